"""Other loaders, each running the recipe as `python -m peers.NAME` in the peers' own environment."""
