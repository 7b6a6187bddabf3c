"""What a Loader must know of torchvision's steps, which it can only call, on NumPy's arrays. It imports neither PyTorch
nor torchvision."""

from typing import Any

import numpy as np

from .errors import ArgumentError

_CONTAINERS = {"Compose", "Sequential", "RandomApply", "RandomChoice", "RandomOrder"}
# Of the first version's steps, these take an array. Those of v2 list the types that they take.
_TAKE_ARRAYS = {"ToTensor", "ToPILImage", "Lambda"}
_MOVE_AT_RANDOM = {
    *(
        "RandomCrop",
        "RandomResizedCrop",
        "RandomHorizontalFlip",
        "RandomVerticalFlip",
        "RandomRotation",
        "RandomAffine",
    ),
    *("RandomPerspective", "ElasticTransform", "RandomZoomOut", "RandomIoUCrop", "ScaleJitter", "RandomShortestSize"),
    *("RandomResize", "AutoAugment", "RandAugment", "TrivialAugmentWide", "AugMix"),
}


def _is_theirs(kind: type) -> bool:
    return kind.__module__.startswith("torchvision.") or kind.__module__ == "torch.nn.modules.container"


def _base_name(step: Any) -> str | None:
    """The name of torchvision's class that the step is, or derives from."""
    return next((kind.__name__ for kind in type(step).__mro__ if _is_theirs(kind)), None)


def _children(step: Any) -> list[Any]:
    return list(step if _base_name(step) == "Sequential" else step.transforms)


def moves_at_random(step: Any) -> bool:
    """Whether it is random geometry of torchvision's, or holds any."""
    name = _base_name(step)
    return any(map(moves_at_random, _children(step))) if name in _CONTAINERS else name in _MOVE_AT_RANDOM


def check_takes_arrays(step: Any) -> None:
    """Refuses a step of torchvision's that would get an array: v2's would hand it back untouched, without a word."""
    _may_give_array(step)


def _may_give_array(step: Any) -> bool:
    """Checks a step that gets an array. False where its result is another thing, or unknown."""
    name = _base_name(step)
    own_classes = (kind for kind in type(step).__mro__ if not kind.__module__.startswith(("torch.", "torchvision.")))
    if name is None or any({"forward", "__call__"} & set(vars(kind)) for kind in own_classes):
        return False
    if name in _CONTAINERS:
        if name in ("RandomChoice", "RandomOrder"):
            return any([_may_give_array(each) for each in _children(step)])
        return all(map(_may_give_array, _children(step))) or name == "RandomApply"
    if name == "Identity":
        return True
    types = [kind for kind in getattr(step, "_transformed_types", ()) if isinstance(kind, type)]
    if issubclass(np.ndarray, tuple(types)) if types else name in _TAKE_ARRAYS:
        return False
    raise ArgumentError(
        f"torchvision's {type(step).__name__} would get a NumPy array here, which it ignores or refuses. Use the step "
        "from dlfeed.transforms, or give it in `transforms` to dlfeed.torch.DataLoader, which runs torchvision's steps "
        "natively. Within one Compose that starts with ToImage, it runs here too, in Python."
    )
