"""Peak memory with large samples."""
