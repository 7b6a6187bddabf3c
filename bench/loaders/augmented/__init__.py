"""The recipes with more than a crop and a flip, for `bench/run.sh --recipe`."""
