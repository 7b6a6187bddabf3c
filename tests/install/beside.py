"""Uses a self-contained dlfeed in one process with the packages that bundle the same libraries.

The arguments are the modules to import first, in order.
"""

import importlib
import sys
import tempfile
from pathlib import Path


def check_images(folder: Path) -> None:
    import numpy as np
    import torch
    from PIL import Image

    import dlfeed
    from dlfeed.torch import DataLoader

    rng = np.random.default_rng(0)
    paths = [folder / "class" / f"a.{ending}" for ending in ("jpg", "png", "tiff", "webp")]
    paths[0].parent.mkdir(parents=True)
    for path in paths:
        # dlfeed leaves RGB-coded files to libjpeg.
        Image.fromarray(rng.integers(0, 256, (40, 56, 3), np.uint8)).save(path, keep_rgb=True)

    ((images, _),) = DataLoader(dlfeed.open(folder), batch_size=len(paths), num_workers=2)
    expected = np.stack([np.asarray(Image.open(path).convert("RGB")) for path in paths])
    assert torch.equal(images, torch.from_numpy(expected))


def check_hdf5(folder: Path) -> None:
    import h5py
    import numpy as np

    import dlfeed

    rows = np.arange(600, dtype=np.float32).reshape(20, 30)
    with h5py.File(folder / "theirs.h5", "w") as file:
        file.create_dataset("x", data=rows, chunks=(4, 30), compression="gzip")
    with h5py.File(folder / "theirs.h5") as file:
        (batch,) = dlfeed.Loader(dlfeed.open(folder / "theirs.h5"), batch_size=20)
        assert np.array_equal(batch["x"], rows)
        assert np.array_equal(file["x"], rows)


def check_that_each_has_its_own_copy() -> None:
    mapped = {Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines()}
    for library, neighbour in (("hdf5", "h5py"), ("jpeg", "pillow"), ("tiff", "pillow"), ("webp", "pillow")):
        folders = {path.parent.name for path in mapped if path.name.startswith(f"lib{library}")}
        assert folders == {"dlfeed.libs", f"{neighbour}.libs"}, (library, folders)


def main(modules: list[str]) -> None:
    for module in modules:
        importlib.import_module(module)
    with tempfile.TemporaryDirectory() as folder:
        check_images(Path(folder, "images"))
        check_hdf5(Path(folder))
    check_that_each_has_its_own_copy()
    print("Works after importing", ", ".join(modules))


if __name__ == "__main__":
    main(sys.argv[1:])
