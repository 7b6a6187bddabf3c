"""What several benchmarks use: the recipe, the photos, and timing contenders in alternating rounds."""
