"""The benchmarks, a folder each. Run one from the project's root, as in `python -m bench.hdf5`."""
