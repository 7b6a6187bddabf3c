"""The time and memory that a sampler takes."""
