"""The quality of dl-tune's choices."""
