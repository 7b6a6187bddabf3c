"""Writes the first inputs of each fuzz target into a folder of its name. All of them must read with no error.

python tests/fuzz/seeds FOLDER
"""

import sys
from pathlib import Path

import detection_files
import files
import hdf5_parts
import images
import indexes
import lmdb_files
import sequence_files
import table_files

SEEDS = {
    "jpeg": images.jpeg,
    "seek_index": images.seek_index,
    "images": images.others,
    "png": images.png,
    "tiles": images.tiles,
    "lmdb": lmdb_files.lmdb,
    "caffe": lmdb_files.caffe,
    "hdf5": hdf5_parts.hdf5,
    "manifest": files.manifest,
    "arrays": files.arrays,
    "state": files.state,
    "cache": files.cache,
    "index": indexes.index,
    "parquet": table_files.parquet,
    "arrow": table_files.arrow,
    "json_lines": table_files.json_lines,
    "zarr": sequence_files.zarr_arrays,
    "megatron": sequence_files.megatron,
    "coco": detection_files.coco,
    "yolo": detection_files.yolo,
}

for target, make in SEEDS.items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(make()):
        (folder / f"seed-{number}").write_bytes(seed)
