"""A real model on a real GPU, fed by each loader."""
