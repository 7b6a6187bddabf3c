"""dlfeed against other loaders, on photos. `bench/run.sh` installs what it needs, and runs it."""
