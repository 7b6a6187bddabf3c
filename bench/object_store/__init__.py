"""Training from an object store, against the loaders that stream from one."""
