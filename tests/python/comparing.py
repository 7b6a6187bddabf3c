"""Holds what dlfeed's DataLoader gives against what PyTorch's does."""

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
