"""Who runs, with which settings to choose from, and how each one's work differs from the recipe's."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from layout import DLFEED_VENV, IMAGES, LMDB, PEERS_VENV, PROGRAMS

Settings = dict[str, int | str]


@dataclass(frozen=True)
class Contender:
    name: str
    module: str | Path  # Its Python module, or its program.
    data: Path = IMAGES
    packages: tuple[str, ...] = ()  # Whose versions to report.
    requirements: str | None = None  # Peers only: the file that installs it.
    system_packages: tuple[str, ...] = ()
    variants: list[Settings] = field(default_factory=lambda: [{}])  # The likeliest to win comes first.
    differences: str = ""

    @property
    def is_peer(self) -> bool:
        return self.requirements is not None

    @property
    def python(self) -> Path:
        return (PEERS_VENV if self.is_peer else DLFEED_VENV) / "bin/python"

    def command(self, workers: int, settings: Settings) -> list[str]:
        if isinstance(self.module, Path):
            return [str(self.module), str(self.data), str(workers)]
        return [str(self.python), "-m", self.module, str(self.data), str(workers), json.dumps(settings)]


def variant_of_dlfeed(name: str, data: Path, **settings: int | str) -> Contender:
    differences = "Resize(256) and CenterCrop" if settings.get("recipe") == "eval" else ""
    return Contender(name, "dlfeed_loader", data, ("dlfeed",), variants=[settings], differences=differences)


TORCH_VARIANTS: list[Settings] = [
    {"normalize_in": "trainer", "extra_workers": 0},
    {"normalize_in": "trainer", "extra_workers": 1},
    {"normalize_in": "worker", "extra_workers": 0},
]
DALI_VARIANTS: list[Settings] = [
    {"dynamic_executor": False, "extra_workers": 0},
    {"dynamic_executor": False, "extra_workers": 1},
    {"dynamic_executor": True, "extra_workers": 0},
]
TURBO_VARIANTS: list[Settings] = [{"reuse_batches": True}, {"reuse_batches": False}]
TURBO_DIFFERENCES = "inexact IDCT; shrinks large images as it decodes, so that small crops lose detail"

BOUND = Contender("libjpeg-bound", PROGRAMS / "libjpeg-bound", LMDB, differences="only decodes the crops, from memory")
DLFEED = variant_of_dlfeed("dlfeed", LMDB)
EVAL = variant_of_dlfeed("dlfeed-eval", LMDB, recipe="eval")
EVAL_BY_LIBJPEG = variant_of_dlfeed("dlfeed-eval-libjpeg", LMDB, recipe="eval", decoder="libjpeg")
DROP_IN = Contender("dlfeed-torch", "dlfeed_torch", IMAGES, ("dlfeed", "torch"))
USUAL = Contender(
    "torch-usual",
    "peers.torch_usual",
    packages=("torch", "torchvision", "pillow"),
    requirements="requirements-torch.txt",
)
CONTENDERS = [
    BOUND,
    DLFEED,
    variant_of_dlfeed("dlfeed-folder", IMAGES, epochs="later"),
    variant_of_dlfeed("dlfeed-first-sight", IMAGES, epochs="first"),
    variant_of_dlfeed("dlfeed-libjpeg", LMDB, decoder="libjpeg"),
    EVAL,
    EVAL_BY_LIBJPEG,
    DROP_IN,
    USUAL,
    Contender(
        "torch-pillow",
        "peers.torch_pillow",
        packages=("torch", "torchvision", "pillow"),
        requirements="requirements-torch.txt",
        variants=TORCH_VARIANTS,
    ),
    Contender(
        "torch-decode",
        "peers.torch_decode",
        packages=("torch", "torchvision"),
        requirements="requirements-torch.txt",
        variants=TORCH_VARIANTS,
    ),
    Contender(
        "dali",
        "peers.dali_cpu",
        packages=("nvidia-dali-cuda120",),
        requirements="requirements-dali.txt",
        variants=[{"antialias": True, **variant} for variant in DALI_VARIANTS],
    ),
    Contender(
        "dali-no-antialias",
        "peers.dali_cpu",
        packages=("nvidia-dali-cuda120",),
        requirements="requirements-dali.txt",
        variants=[{"antialias": False, **variant} for variant in DALI_VARIANTS],
        differences="no antialiasing",
    ),
    Contender(
        "ffcv",
        "peers.ffcv_loader",
        packages=("ffcv", "numba"),
        requirements="requirements-ffcv.txt",
        system_packages=("g++", "pkg-config", "libopencv-dev", "libturbojpeg0-dev", "libgl1"),
        differences="re-encoded at quality 90, often to fewer bytes; inexact IDCT; area resampling; channels-last",
    ),
    Contender(
        "spdl",
        "peers.spdl_loader",
        packages=("spdl", "torchvision"),
        requirements="requirements-spdl.txt",
        system_packages=("ffmpeg",),
        variants=[
            {"decoder": "torchvision", "extra_workers": 0},
            {"decoder": "torchvision", "extra_workers": 1},
            {"decoder": "ffmpeg", "extra_workers": 0},
        ],
        differences="delivers batches as they finish, not in order",
    ),
    Contender(
        "turboloader",
        "peers.turbo_loader",
        packages=("turboloader",),
        requirements="requirements-turboloader.txt",
        variants=[{"antialias": False, **variant} for variant in TURBO_VARIANTS],
        differences=f"no antialiasing; {TURBO_DIFFERENCES}",
    ),
    Contender(
        "turboloader-antialias",
        "peers.turbo_loader",
        packages=("turboloader",),
        requirements="requirements-turboloader.txt",
        variants=[{"antialias": True, **variant} for variant in TURBO_VARIANTS],
        differences=TURBO_DIFFERENCES,
    ),
]
