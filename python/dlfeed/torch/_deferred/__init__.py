"""Deferred images: dlfeed's decoder and resampler behind the calls that a dataset makes to Pillow.

A `Deferral` belongs to a dataset, and opens a `Scope` around each fetch. While any scope is open, `patches` has the
hooks of `pillow_hooks`, `tensor_hooks` and `decoder_hooks` in place, which act only for a thread that is inside a
scope. A deferred image is one of Pillow's own, whose C object is replaced by a `DeferredCore`.
"""

from .deferral import Deferral
from .patches import hooks_in_place
from .scope import ImageCounts

__all__ = ["Deferral", "ImageCounts", "hooks_in_place"]
