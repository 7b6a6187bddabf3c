"""Refuses, on import, a PyTorch or a torchvision that lacks what this package calls."""

import importlib.metadata
import re
import sys

# torchvision has had `tv_tensors` since 0.16, which goes with PyTorch 2.1.
_OLDEST = {"torch": (2, 1), "torchvision": (0, 16)}


def _version_of(package: str) -> str | None:
    """None if it is not installed. It imports nothing, because torchvision is optional and slow to import."""
    if version := getattr(sys.modules.get(package), "__version__", None):
        return str(version)
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def _check_versions() -> None:
    for package, oldest in _OLDEST.items():
        version = _version_of(package)
        if version is not None and tuple(map(int, re.findall(r"\d+", version)[:2])) < oldest:
            needed = ".".join(map(str, oldest))
            raise ImportError(
                f"dlfeed.torch needs {package} {needed} or later, and this is {version}. Upgrade it, or use "
                "dlfeed.Loader, which needs only NumPy."
            )


_check_versions()
