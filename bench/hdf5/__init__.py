"""Shuffled reading of HDF5."""
