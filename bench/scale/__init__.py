"""Datasets of ten times the usual size."""
