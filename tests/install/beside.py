"""Uses the portable wheel in one process with the packages that bundle the same libraries.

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
    with h5py.File(folder / "theirs.h5", "w", libver="latest") as file:
        file.create_dataset("x", data=rows, chunks=(4, 30), compression="gzip")
    with h5py.File(folder / "theirs.h5") as file:
        (batch,) = dlfeed.Loader(dlfeed.open(folder / "theirs.h5"), batch_size=20)
        assert np.array_equal(batch["x"], rows)
        assert np.array_equal(file["x"], rows)


def check_parquet(folder: Path) -> None:
    import pyarrow.parquet

    import dlfeed

    pyarrow.parquet.write_table(pyarrow.table({"x": range(100)}), folder / "a.parquet", compression="snappy")
    assert dlfeed.open(folder / "a.parquet").column("x").tolist() == list(range(100))
    assert pyarrow.parquet.read_table(folder / "a.parquet")["x"].to_pylist() == list(range(100))


def check_opencv(folder: Path) -> None:
    import cv2
    import numpy as np

    import dlfeed

    pixels = np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8)
    folder.mkdir()
    assert cv2.imwrite(str(folder / "a.png"), pixels)
    assert np.array_equal(dlfeed.open(folder)[0]["image"], pixels[..., ::-1])


def check_callables() -> None:
    """Each worker keeps a thread state of Python's until it ends."""
    import dlfeed

    with dlfeed.Loader(dlfeed.from_table({"x": [1, 2]}), 2, map=lambda sample: sample, num_workers=2) as loader:
        assert [batch["x"].tolist() for batch in loader] == [[1, 2]]


def check_errors(folder: Path) -> None:
    """The wheel has a C++ runtime of its own, and these exceptions pass through Thrift and oneTBB, which use the
    system's."""
    import dlfeed

    (folder / "class").mkdir(parents=True)
    (folder / "class/a.jpg").write_bytes(b"\xff\xd8\xff")
    (folder / "a.parquet").write_bytes(b"PAR1\x19\xfc\xff\xff\x04\0\0\0PAR1")
    for fail, words in [
        (lambda: dlfeed.open(folder / "a.parquet"), "footer is corrupt"),
        (lambda: dlfeed.convert(folder / "class", folder / "a.lmdb", progress=False), "a.jpg"),
    ]:
        message = ""
        try:
            fail()
        except dlfeed.Error as error:
            message = str(error)
        assert words in message, message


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
        check_parquet(Path(folder))
        check_opencv(Path(folder, "opencv"))
        check_errors(Path(folder, "bad"))
    check_callables()
    check_that_each_has_its_own_copy()
    print("Works after importing", ", ".join(modules))


if __name__ == "__main__":
    main(sys.argv[1:])
