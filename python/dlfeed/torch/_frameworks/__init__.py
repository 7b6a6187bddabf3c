"""Hooks in Lightning, Fabric and Accelerate, which act on dlfeed's loaders alone.

These frameworks take any subclass of PyTorch's DataLoader for their own: they build a new loader from its attributes,
and split whatever sampler it has. That would lose our options, and split a sampler that is split already. None of them
has an extension point for this, so the few functions that do it are wrapped, once a DataLoader exists and they are
imported.
"""

import functools

from .._import_hook import when_imported
from . import accelerate_hooks, lightning_hooks


@functools.cache
def install_hooks(loader_class: type) -> None:
    when_imported("accelerate.data_loader", functools.partial(accelerate_hooks.hook_data_loader, loader_class))
    # Lightning is published under two sets of names.
    for trainer, fabric in [("lightning.pytorch", "lightning.fabric"), ("pytorch_lightning", "lightning_fabric")]:
        when_imported(
            f"{trainer}.trainer.connectors.data_connector",
            functools.partial(lightning_hooks.hook_trainer, loader_class),
        )
        when_imported(
            f"{trainer}.utilities.combined_loader", functools.partial(lightning_hooks.hook_states, loader_class)
        )
        when_imported(f"{fabric}.fabric", functools.partial(lightning_hooks.hook_fabric, loader_class))
