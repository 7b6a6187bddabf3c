"""Hooks in Lightning, Fabric and Accelerate, which act on dlfeed's loaders alone.

These frameworks take any subclass of PyTorch's DataLoader for their own: they build a new loader from its attributes,
and split whatever sampler it has. That would lose our options, and split a sampler that is split already. None of them
has an extension point for this, so the few functions that do it are wrapped, once a DataLoader exists and they are
imported.
"""

import functools

from .._import_hook import when_imported
from . import accelerate_hooks, lightning_hooks, lightning_states


@functools.cache
def install_hooks(loader_class: type) -> None:
    hooks = {"accelerate.data_loader": accelerate_hooks.hook_data_loader}
    # Lightning is published under two sets of names.
    for trainer, fabric in [("lightning.pytorch", "lightning.fabric"), ("pytorch_lightning", "lightning_fabric")]:
        hooks[f"{trainer}.trainer.connectors.data_connector"] = lightning_hooks.hook_trainer
        hooks[f"{trainer}.loops.fetchers"] = lightning_states.hook_fetcher
        hooks[f"{trainer}.utilities.combined_loader"] = lightning_states.hook_combined_loader
        hooks[f"{fabric}.fabric"] = lightning_hooks.hook_fabric
    for module, hook in hooks.items():
        when_imported(module, functools.partial(hook, loader_class))
