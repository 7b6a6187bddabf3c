"""The steps that draw from a list of colour changes, shears, shifts and turns. Masks follow those that move pixels."""

import dataclasses
import enum
from typing import Any

from .. import _arguments, _core
from . import _parsing
from ._base import Transform
from ._parsing import MOST_INT, Fill, InterpolationMode


class AutoAugmentPolicy(enum.Enum):
    """The dataset that a policy was learned on. AutoAugment also takes these as strings, and as torchvision's enum."""

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"


@dataclasses.dataclass(eq=False)
class RandAugment(Transform):
    """Draws `num_ops` operations, all of one magnitude."""

    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31
    interpolation: Any = InterpolationMode.NEAREST
    fill: Fill = None

    def _make(self) -> _core.Step:
        return _core.rand_augment(
            _arguments.whole("num_ops", self.num_ops, 0, MOST_INT),
            _arguments.whole("magnitude", self.magnitude, 0, MOST_INT),
            _arguments.whole("num_magnitude_bins", self.num_magnitude_bins, 2, MOST_INT),
            _parsing.interpolation(self.interpolation),
            _parsing.fill(self.fill),
        )


@dataclasses.dataclass(eq=False)
class TrivialAugmentWide(Transform):
    """Draws one operation, and its magnitude."""

    num_magnitude_bins: int = 31
    interpolation: Any = InterpolationMode.NEAREST
    fill: Fill = None

    def _make(self) -> _core.Step:
        bins = _arguments.whole("num_magnitude_bins", self.num_magnitude_bins, 2, MOST_INT)
        return _core.trivial_augment_wide(bins, _parsing.interpolation(self.interpolation), _parsing.fill(self.fill))


@dataclasses.dataclass(eq=False)
class AutoAugment(Transform):
    """Draws one of the policy's pairs of operations."""

    policy: Any = AutoAugmentPolicy.IMAGENET
    interpolation: Any = InterpolationMode.NEAREST
    fill: Fill = None

    def _make(self) -> _core.Step:
        policies = _core.AutoAugmentPolicy
        policy = policies[_arguments.one_of("policy", getattr(self.policy, "value", self.policy), policies.__members__)]
        return _core.auto_augment(policy, _parsing.interpolation(self.interpolation), _parsing.fill(self.fill))
