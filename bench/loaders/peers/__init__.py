"""Other loaders, each running the recipe as `python -m bench.loaders.peers.NAME` in the peers' own environment."""
