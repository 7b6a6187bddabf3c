"""The steps that hold others, which may be any callables. All but Views also work in `batch_transforms`."""

import abc
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import _arguments, _core
from ..errors import ArgumentError
from ._base import Transform

Step = Transform | Callable[..., Any]
MakeNative = Callable[[Any], _core.Step]


def check_step(step: Any) -> None:
    if not isinstance(step, Transform) and (
        not callable(step) or (isinstance(step, type) and issubclass(step, Transform))
    ):
        raise ArgumentError(f"A step must be a function, or a transform made with its arguments, not {step!r}.")


def listed(steps: Any) -> list[Any]:
    """One step stands for a list of it."""
    return list(steps) if isinstance(steps, Sequence) else [steps]


def all_within(steps: Any) -> Iterator[Any]:
    """The steps, and all that they hold."""
    if isinstance(steps, list | tuple):
        for step in steps:
            yield from all_within(step)
        return
    yield steps
    if isinstance(steps, Container):
        yield from all_within(listed(steps.transforms))


def _stand_in(step: Any) -> _core.Step:
    for each in listed(step):
        check_step(each)
    return _core.compose([])


class Container(Transform):
    """Only a loader can make its steps native, because it keeps their callables alive."""

    transforms: Sequence[Any]

    @abc.abstractmethod
    def _around(self, make_native: MakeNative) -> _core.Step:
        """`make_native` also takes a list of steps."""

    def _make(self) -> _core.Step:
        return self._around(_stand_in)


@dataclasses.dataclass(eq=False)
class Compose(Container):
    """Several steps as one."""

    transforms: Sequence[Step]

    def _around(self, make_native: MakeNative) -> _core.Step:
        return make_native(listed(self.transforms))


@dataclasses.dataclass(eq=False)
class RandomApply(Container):
    """Runs all of its steps, or none."""

    transforms: Sequence[Step]
    p: float = 0.5

    def _around(self, make_native: MakeNative) -> _core.Step:
        return _core.random_apply([*map(make_native, listed(self.transforms))], _arguments.real("p", self.p))


@dataclasses.dataclass(eq=False)
class RandomChoice(Container):
    """Runs one of its steps, or lists of steps. `p` has their weights."""

    transforms: Sequence[Step | Sequence[Step]]
    p: Sequence[float] | None = None

    def _around(self, make_native: MakeNative) -> _core.Step:
        weights = [] if self.p is None else _arguments.reals("p", self.p)
        return _core.random_choice([*map(make_native, listed(self.transforms))], weights)


class Views(Container):
    """Makes a field a list of outputs, each with its own steps and draws. Steps before it run once, and those after it
    on each view. What the views' first crops share of an image is decoded once."""

    def __init__(self, *views: Step | Sequence[Step]) -> None:
        self.transforms = views
        self._native()

    def __repr__(self) -> str:
        return f"Views({', '.join(map(repr, self.transforms))})"

    def _around(self, make_native: MakeNative) -> _core.Step:
        return _core.views([[make_native(view)] for view in self.transforms])
