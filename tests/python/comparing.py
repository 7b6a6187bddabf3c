"""Holds what dlfeed's DataLoader gives against what PyTorch's does."""

import random
from collections.abc import Mapping

import numpy as np
import torch
from PIL import Image
from torchvision import transforms as tv

from dlfeed.torch import DataLoader


def small_steps():
    return tv.Compose([tv.Resize(10), tv.CenterCrop(8), tv.ToTensor()])


def both(*arguments, **options):
    return torch.utils.data.DataLoader(*arguments, **options), DataLoader(*arguments, **options)


def assert_same(ours, theirs, tolerance=1e-5, values=True, context=None):
    assert type(ours) is type(theirs), context
    if isinstance(theirs, torch.Tensor):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), context
        assert ours.is_contiguous() or not theirs.is_contiguous(), context
        assert not values or (ours.double() - theirs.double()).abs().max() <= tolerance, context
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs), context
        assert_same(list(ours.values()), list(theirs.values()), tolerance, values, context)
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), context
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, tolerance, values, context)
    elif isinstance(theirs, Image.Image):
        assert (ours.mode, ours.size, ours.tobytes()) == (theirs.mode, theirs.size, theirs.tobytes()), context
    else:
        assert not values or ours == theirs, context


def assert_identical(ours, theirs, context=None):
    """Bit for bit, with the same classes and strides."""
    assert type(ours) is type(theirs), context
    if isinstance(theirs, torch.Tensor):
        assert (ours.dtype, ours.shape, ours.stride()) == (theirs.dtype, theirs.shape, theirs.stride()), context
        assert torch.equal(*(each.contiguous().flatten().view(torch.uint8) for each in (ours, theirs))), context
    elif isinstance(theirs, np.ndarray):
        assert (ours.dtype, ours.shape, ours.tobytes()) == (theirs.dtype, theirs.shape, theirs.tobytes()), context
    elif isinstance(theirs, Mapping):
        assert_identical(list(ours.items()), list(theirs.items()), context)
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), context
        for one, other in zip(ours, theirs, strict=True):
            assert_identical(one, other, context)
    else:
        assert ours == theirs, context


def seed_all(seed):
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
