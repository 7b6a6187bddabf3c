"""The steps for arrays of any rank, and how little a patch reads."""

import random

import h5py
import numpy as np
import pytest
import zarr
from making import bytes_read_so_far, contents, through, write
from numpy.testing import assert_allclose, assert_array_equal
from sequences import numbered_documents, write_megatron

import dlfeed
from dlfeed import transforms as T

KINDS = ["plain.h5", "chunks.h5", "gzip.h5", "whole.h5", "a.npy", "files.csv", "a.zarr", "shards.zarr"]


def stored(folder, kind, arrays, chunk):
    """The path and the fields of a dataset whose `x` is `arrays`."""
    path, fields, chunks = folder / kind, ["x"], (1, *chunk)
    if kind.endswith(".h5"):
        with h5py.File(path, "w") as file:
            options = {"chunks.h5": {"chunks": chunks}, "gzip.h5": {"chunks": chunks, "compression": "gzip"}}
            if kind == "whole.h5":
                fields = {"x": "cases/**"}
                file.update({f"cases/{number}": array for number, array in enumerate(arrays)})
            else:
                file.create_dataset("x", data=arrays, **options.get(kind, {}))
    elif kind.endswith(".zarr"):
        shards = tuple(2 * length for length in chunks) if kind == "shards.zarr" else None
        zarr.create_array(path, data=arrays, chunks=chunks, shards=shards)
    elif kind == "a.npy":
        np.save(path, arrays)
    else:
        for number, array in enumerate(arrays):
            np.save(folder / f"{number}.npy", array)
        fields = {"x": "value"}
        path.write_text("".join(f"{number}.npy\n" for number in range(len(arrays))))
    return path, fields


def numbered(*shape):
    return np.arange(np.prod(shape)).reshape(shape)


@pytest.mark.parametrize("kind", KINDS)
def test_random_patches_are_numpys_slices_however_they_are_read(tmp_path, kind):
    rng = random.Random(kind)
    for number, dtype in enumerate(["<i4", ">i4", "<f8", "<u2"]):
        shape = [rng.randint(1, 11) for _ in range(number + 1)]
        arrays, folder = numbered(3, *shape).astype(dtype), tmp_path / str(number)
        folder.mkdir()
        dataset = dlfeed.open(*stored(folder, kind, arrays, [rng.randint(1, length) for length in shape]))
        for _ in range(6):
            axes = rng.sample(range(len(shape)), rng.randint(1, len(shape)))
            step = T.RandomPatch([rng.randint(1, shape[axis]) for axis in axes], axes)
            patches = through(dataset, step, field="x", io_depth=2)
            # After another step, the whole array is read.
            assert_array_equal(
                patches, through(dataset, T.Cast(dataset.fields["x"].dtype), step, field="x"), strict=True
            )
            for array, patch in zip(arrays, patches, strict=True):
                assert [patch.shape[axis] for axis in axes] == step.size
                corner = np.argwhere(array == patch.flat[0])[0]
                assert_array_equal(patch, array[tuple(map(slice, corner, corner + patch.shape))])


@pytest.mark.parametrize("kind", KINDS)
def test_a_patch_reads_only_its_rows_or_chunks(tmp_path, kind):
    arrays = np.random.default_rng(0).random((2, 64, 64, 64), np.float32)
    dataset = dlfeed.open(*stored(tmp_path, kind, arrays, (16, 16, 16)))
    loader = dlfeed.Loader(dataset, transforms={"x": T.CenterPatch((8, 8, 8))}, num_workers=0)
    before = bytes_read_so_far()
    assert_array_equal([batch["x"][0] for batch in loader], arrays[:, 28:36, 28:36, 28:36])
    # Eight chunks of each, or 64 rows.
    is_chunked = kind in ("chunks.h5", "gzip.h5", "a.zarr", "shards.zarr")
    assert bytes_read_so_far() - before < 2 * (8 * 16**3 * 4 if is_chunked else 64 * 64 * 4 + 1000)


def test_every_place_is_as_likely():
    dataset = dlfeed.from_table({"x": np.tile(numbered(4, 5), (6000, 1, 1))})
    [batch] = dlfeed.Loader(dataset, 6000, transforms={"x": T.RandomPatch((3, 3))})
    corners, counts = np.unique(batch["x"][:, 0, 0], return_counts=True)
    assert corners.tolist() == [0, 1, 2, 5, 6, 7]
    assert_allclose(counts, 1000, atol=120)


def test_the_fields_of_a_key_get_one_patch_and_one_flip(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for case, depth in enumerate([9, 12, 20]):
            labels = numbered(depth, 10, 11).astype(np.int16)
            file.update({f"{case}/image": np.stack([labels, -labels]), f"{case}/label": labels})
    dataset = dlfeed.open(tmp_path / "a.h5", {"image": "**/image", "label": "**/label"})
    steps = [T.RandomPatch((4, 5, 6)), T.RandomFlip(-1), T.RandomFlip(-3), T.Standardize([1, 0], [2, 1], axis=0)]
    options = {"transforms": {("image", "label"): steps}, "masks": ["label"]}
    batches = [list(dlfeed.Loader(dataset, 3, num_workers=workers, **options)) for workers in (0, 3)]
    assert contents(batches[0]) == contents(batches[1])
    [batch] = batches[0]
    assert_array_equal(batch["image"], np.stack([(batch["label"] - 1) / 2, -batch["label"]], axis=1))
    assert (batch["label"].shape, batch["label"].dtype) == ((3, 4, 5, 6), np.int16)
    with pytest.raises(dlfeed.ArgumentError, match="would move 'image' and leave 'label' behind"):
        dlfeed.Loader(dataset, transforms={"image": steps[:1]}, masks=["label"])
    with pytest.raises(dlfeed.SampleError, match=r"sample 0.*patch is larger than 'label': it has 10 on axis 0"):
        through(dataset, T.RandomPatch(10, axes=0), field="label")
    with pytest.raises(dlfeed.SampleError, match="needs its fields to agree"):
        list(dlfeed.Loader(dataset, transforms={("image", "label"): T.RandomPatch(2, axes=0)}))


def test_a_patch_of_a_window_or_of_a_document_reads_only_itself(tmp_path):
    scenes = numbered(6, 200, 1000)
    np.save(tmp_path / "x.npy", scenes)
    documents = numbered_documents([30_000, 20_001])
    windows, texts = (
        dlfeed.windows(dlfeed.open(tmp_path / "x.npy"), 3),
        dlfeed.open(write_megatron(tmp_path / "a", documents), ["x"]),
    )
    before = bytes_read_so_far()
    assert_array_equal(
        through(windows, T.CenterPatch((2, 4)), field="x"), scenes[:, 99:101, 498:502].reshape(2, 3, 2, 4)
    )
    assert_array_equal(
        through(texts, T.CenterPatch(2), field="x"), [documents[0][14_999:15_001], documents[1][9999:10_001]]
    )
    assert bytes_read_so_far() - before < 5000


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_flipping_truncating_and_standardizing_are_numpys(tmp_path, dtype, axis):
    array = np.random.default_rng(0).uniform(0, 99, (3, 3, 3)).astype(dtype)
    dataset = write(tmp_path / "a.lmdb", [{"x": array}])

    def after(step):
        return through(dataset, step, field="x")[0]

    assert_array_equal(after(T.RandomFlip(axis, 1)), np.flip(array, axis), strict=True)
    assert_array_equal(after(T.RandomFlip(axis, 0)), array, strict=True)
    assert_array_equal(after(T.Truncate(2, axis)), array.take([0, 1], axis), strict=True)
    assert_array_equal(after(T.Truncate(5, axis)), array, strict=True)
    if dtype != "complex128":
        exact = np.float64 if dtype == "float64" else np.float32
        mean, std = (np.moveaxis(exact([[each]]), -1, axis) for each in ([1.1, 50, -3], [0.3, 7, 2]))
        expected = ((array.astype(exact) - mean) / std).astype(dtype if "float" in dtype else np.float32)
        assert_array_equal(after(T.Standardize([1.1, 50, -3], [0.3, 7, 2], axis)), expected, strict=True)


def test_vectors_and_scalars_are_standardized():
    dataset = dlfeed.from_table({"v": np.array([[1, 10]], np.uint8), "s": [7.0]})
    [batch] = dlfeed.Loader(dataset, transforms={"v": T.Standardize([1, 2], 4), "s": T.Standardize(1, 2)})
    assert (batch["v"].tolist(), batch["s"].tolist()) == ([[0, 2]], [3])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (
            lambda: T.RandomPatch((5, 2)),
            r"patch is larger than 'x': it has 5 on axis 0, and the array's shape is \(4, 3\)",
        ),
        (lambda: T.RandomPatch((1, 1, 1)), "needs an axis -3"),
        (lambda: T.CenterPatch((1, 1), (0, -2)), "axis 0 of 'x' twice"),
        (lambda: T.RandomPatch((1, 1), 0), "2 size.* for 1 axes"),
        (lambda: T.RandomPatch(0), "at least 1"),
        (lambda: T.RandomFlip(2), "needs an axis 2"),
        (lambda: T.Truncate(0), "at least 1"),
        (lambda: T.Standardize([1, 2], 1), "2 values for axis -1"),
        (lambda: T.Standardize([1, 2], [1, 2, 3]), "as many values"),
        (lambda: T.Standardize(0, 0), "std must be finite and positive"),
    ],
)
def test_steps_that_cannot_work_say_why(make, words):
    with pytest.raises(dlfeed.ArgumentError, match=words):
        through(dlfeed.from_table({"x": np.ones((1, 4, 3))}), make(), field="x")
