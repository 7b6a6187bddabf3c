"""Times the usual recipe on the same photos saved in each way, as they are and repacked, against PyTorch; and
CIFAR's on small arrays, against FFCV.

It runs in the environment of scripts/test.sh: build/venv/bin/python -m bench.kinds FOLDER
"""

import argparse
import dataclasses
from pathlib import Path

from bench.kinds import files
from bench.loaders.__main__ import run_ours
from bench.loaders.contenders import CONTENDERS, TORCH_VARIANTS, variant_of_dlfeed
from bench.loaders.install_peer import install_peer
from bench.shared.comparison import compare
from bench.shared.contender import Contender
from bench.shared.layout import LOGS, WORK

PARTS = [*files.KINDS, "arrays"]


def megabytes_of(dataset: Path) -> float:
    return (dataset / "data.mdb").stat().st_size / 1e6


def compare_kind(kind: str, options: argparse.Namespace) -> None:
    folder = files.saved_as(kind, options.folder.resolve(), options.samples)
    as_it_is, repacked = folder.with_suffix(".lmdb"), folder.with_name(f"{folder.name}-repacked.lmdb")
    run_ours("dl-convert", folder, as_it_is, "--overwrite")
    run_ours("dl-convert", folder, repacked, "--overwrite", "--repack")
    print(f"\n{kind}: {megabytes_of(as_it_is):.0f} MB, and {megabytes_of(repacked):.0f} MB repacked", end="")
    contenders = [
        Contender("PyTorch with decode_image", "bench.loaders.peers.torch_decode", folder, variants=TORCH_VARIANTS[:2]),
        variant_of_dlfeed("dlfeed, from the files at first sight", folder, epochs="first"),
        variant_of_dlfeed("dlfeed, from LMDB", as_it_is),
        variant_of_dlfeed("dlfeed, repacked", repacked),
    ]
    compare(contenders, 1, options)


def compare_small_arrays(options: argparse.Namespace) -> None:
    ours = Contender(
        "dlfeed", "bench.kinds.small_arrays", WORK / "kinds", variants=[{"ending": "h5"}, {"ending": "lmdb"}]
    )
    ffcv = next(contender for contender in CONTENDERS if contender.name == "ffcv")
    install_peer(ffcv)
    print("\narrays", end="")
    compare(
        [dataclasses.replace(ffcv, module=ours.module, data=ours.data, variants=[{"ending": "beton"}]), ours],
        1,
        options,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="class folders of JPEGs")
    parser.add_argument("--samples", type=int, default=2000, help="the photos are repeated to about this many")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    LOGS.mkdir(parents=True, exist_ok=True)
    for part in options.only:
        if part == "arrays":
            compare_small_arrays(options)
        else:
            compare_kind(part, options)


if __name__ == "__main__":
    main()
