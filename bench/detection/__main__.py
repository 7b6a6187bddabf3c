"""Times torchvision's recipes for detection against PyTorch and DALI, and the opening of COCO against pycocotools.

It runs in the environment of scripts/test.sh: build/venv/bin/python -m bench.detection FOLDER
"""

import argparse
from pathlib import Path

from PIL import Image

from bench.detection import recipes
from bench.detection.annotations import write_annotations
from bench.detection.opening import time_opening
from bench.loaders.__main__ import prepare_data, run_ours
from bench.loaders.contenders import DALI_VARIANTS
from bench.loaders.install_peer import install_peer
from bench.shared.comparison import compare
from bench.shared.contender import Contender, Settings
from bench.shared.layout import IMAGES

PARTS = [*recipes.SIZES, "opening"]


def size_of(path: Path) -> tuple[int, int]:
    with Image.open(path) as image:
        return image.size


def prepare_annotations() -> None:
    if not recipes.ANNOTATIONS.exists():
        photos = sorted(IMAGES.glob("*/*.jpg"))
        write_annotations(recipes.ANNOTATIONS, ((str(path.relative_to(IMAGES)), *size_of(path)) for path in photos))
    run_ours("dl-convert", recipes.ANNOTATIONS, recipes.CONVERTED, "--root", IMAGES, "--overwrite")


def contenders_of(recipe: str) -> list[Contender]:
    def contender(
        name: str,
        module: str,
        variants: list[Settings],
        data: Path = recipes.ANNOTATIONS,
        requirements: str | None = None,
    ) -> Contender:
        settings: list[Settings] = [{"recipe": recipe, **each} for each in variants]
        return Contender(name, f"bench.detection.{module}", data, requirements=requirements, variants=settings)

    at_best: list[Settings] = [{"way": way, "extra_workers": more} for way in ("tensors", "pillow") for more in (0, 1)]
    return [
        contender("PyTorch at its best", "with_torch", at_best),
        contender("DALI", "with_dali", DALI_VARIANTS, requirements="requirements-dali.txt"),
        contender("PyTorch as it is usually written", "with_torch", [{"way": "usual"}]),
        contender("The same with dlfeed.torch", "with_torch", [{"way": "dlfeed"}]),
        contender("dlfeed, from the files", "with_dlfeed", [{}]),
        contender("dlfeed, from LMDB", "with_dlfeed", [{}], recipes.CONVERTED),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="class folders of JPEGs")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    prepare_data(options.folder.resolve(), 4000, need_lmdb=False)
    prepare_annotations()
    for part in options.only:
        if part == "opening":
            time_opening(options.rounds)
            continue
        contenders = contenders_of(part)
        install_peer(contenders[1])
        print(f"\n{part}", end="")
        compare(contenders, 2, options)


if __name__ == "__main__":
    main()
