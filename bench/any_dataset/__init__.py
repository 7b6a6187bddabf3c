"""Unchanged PyTorch datasets, in PyTorch's loader and on dlfeed's exact path."""
