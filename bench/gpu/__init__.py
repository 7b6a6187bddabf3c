"""Everything that needs a GPU, in one run and one report."""
