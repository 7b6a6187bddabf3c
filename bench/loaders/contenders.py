"""Who runs, with which settings to choose from, and how each one's work differs from the recipe's."""

from pathlib import Path

from bench.shared.contender import Contender, Settings
from bench.shared.layout import IMAGES, LMDB, PROGRAMS


def variant_of_dlfeed(name: str, data: Path, **settings: int | str) -> Contender:
    differences = "Resize(256) and CenterCrop" if settings.get("recipe") == "eval" else ""
    return Contender(
        name, "bench.loaders.dlfeed_loader", data, ("dlfeed",), variants=[settings], differences=differences
    )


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
DROP_IN = Contender("dlfeed-torch", "bench.loaders.dlfeed_torch", IMAGES, ("dlfeed", "torch"))
USUAL = Contender(
    "torch-usual",
    "bench.loaders.peers.torch_usual",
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
        "bench.loaders.peers.torch_pillow",
        packages=("torch", "torchvision", "pillow"),
        requirements="requirements-torch.txt",
        variants=TORCH_VARIANTS,
    ),
    Contender(
        "torch-decode",
        "bench.loaders.peers.torch_decode",
        packages=("torch", "torchvision"),
        requirements="requirements-torch.txt",
        variants=TORCH_VARIANTS,
    ),
    Contender(
        "torch-codec",
        "bench.loaders.peers.torch_codec",
        packages=("torch", "torchcodec", "torchvision"),
        requirements="requirements-torchcodec.txt",
        variants=TORCH_VARIANTS,
    ),
    Contender(
        "dali",
        "bench.loaders.peers.dali_cpu",
        packages=("nvidia-dali-cuda120",),
        requirements="requirements-dali.txt",
        variants=[{"antialias": True, **variant} for variant in DALI_VARIANTS],
    ),
    Contender(
        "dali-no-antialias",
        "bench.loaders.peers.dali_cpu",
        packages=("nvidia-dali-cuda120",),
        requirements="requirements-dali.txt",
        variants=[{"antialias": False, **variant} for variant in DALI_VARIANTS],
        differences="no antialiasing",
    ),
    Contender(
        "ffcv",
        "bench.loaders.peers.ffcv_loader",
        packages=("ffcv", "numba"),
        requirements="requirements-ffcv.txt",
        system_packages=("g++", "pkg-config", "libopencv-dev", "libturbojpeg0-dev", "libgl1"),
        differences="re-encoded at quality 90, often to fewer bytes; inexact IDCT; area resampling; channels-last",
    ),
    Contender(
        "spdl",
        "bench.loaders.peers.spdl_loader",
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
        "bench.loaders.peers.turbo_loader",
        packages=("turboloader",),
        requirements="requirements-turboloader.txt",
        variants=[{"antialias": False, **variant} for variant in TURBO_VARIANTS],
        differences=f"no antialiasing; {TURBO_DIFFERENCES}",
    ),
    Contender(
        "turboloader-antialias",
        "bench.loaders.peers.turbo_loader",
        packages=("turboloader",),
        requirements="requirements-turboloader.txt",
        variants=[{"antialias": True, **variant} for variant in TURBO_VARIANTS],
        differences=TURBO_DIFFERENCES,
    ),
]
