"""Local and network storage. `bench/storage.sh` installs what it needs, and runs it."""
