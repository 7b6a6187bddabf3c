"""The steps that run in C++.

Those that torchvision has too take its arguments, draw from its distributions, and give its results on Pillow images.
As there, resizing always antialiases, whatever `antialias` says.

A `fill` is a number, one for each channel, or a dict of those by the fields' names, with "others" for the rest.
"""

from ._arrays import CenterPatch, RandomFlip, RandomPatch, Standardize, Truncate
from ._base import Transform
from ._color import (
    ColorJitter,
    GaussianBlur,
    Grayscale,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPhotometricDistort,
    RandomPosterize,
    RandomSolarize,
)
from ._containers import Compose, RandomApply, RandomChoice, Views
from ._detection import (
    ClampBoundingBoxes,
    Letterbox,
    PadToLargest,
    RandomIoUCrop,
    RandomShortestSize,
    RandomZoomOut,
    SanitizeBoundingBoxes,
    ScaleJitter,
)
from ._geometry import (
    CenterCrop,
    Pad,
    RandomAffine,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResize,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
    Resize,
)
from ._parsing import InterpolationMode
from ._policies import AutoAugment, AutoAugmentPolicy, RandAugment, TrivialAugmentWide
from ._regularizers import CutMix, MixUp, RandomErasing
from ._values import Cast, Decode, Normalize, PadTo, ToTensor

__all__ = [
    "AutoAugment",
    "AutoAugmentPolicy",
    "Cast",
    "CenterCrop",
    "CenterPatch",
    "ClampBoundingBoxes",
    "ColorJitter",
    "Compose",
    "CutMix",
    "Decode",
    "GaussianBlur",
    "Grayscale",
    "InterpolationMode",
    "Letterbox",
    "MixUp",
    "Normalize",
    "Pad",
    "PadTo",
    "PadToLargest",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomFlip",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomPatch",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomZoomOut",
    "Resize",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
    "Standardize",
    "ToTensor",
    "Transform",
    "TrivialAugmentWide",
    "Truncate",
    "Views",
]
