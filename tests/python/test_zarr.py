import json
import random
import shutil
import warnings

import numcodecs
import numpy as np
import pytest
import zarr
from making import bytes_read_so_far, folder_of, red, reds, run_program, through
from numpy.testing import assert_array_equal
from tables import seeds
from zarr import codecs

import dlfeed
from dlfeed import transforms as T

DTYPES = ["?", "u1", "<i2", ">i2", "<u4", "<i8", "<u8", "<f2", "<f4", ">f8", "<c8", ">c16"]
COMPRESSORS = {
    2: [None, numcodecs.Blosc(), numcodecs.Zstd(), numcodecs.GZip(), numcodecs.Zlib(), numcodecs.LZ4()],
    3: [
        None,
        "auto",
        [codecs.GzipCodec()],
        [codecs.BloscCodec(cname="lz4", shuffle="bitshuffle")],
        [codecs.ZstdCodec(checksum=True), codecs.Crc32cCodec()],
        [codecs.Crc32cCodec()],
    ],
}
pytestmark = pytest.mark.filterwarnings(
    "ignore::zarr.errors.ZarrUserWarning", "ignore::zarr.errors.UnstableSpecificationWarning"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.zarr"


def random_array(path, seed):
    rng, version = random.Random(seed), 2 + seed % 2
    shape = [rng.randint(1, 9) for _ in range(rng.randint(1, 4))]
    chunks = [rng.randint(1, length + 1) for length in shape]
    dtype = np.dtype(rng.choice(DTYPES))
    fills = {
        "b": [True],
        "i": [-7],
        "u": [np.iinfo(dtype).max] if dtype.kind == "u" else [],
        "f": [np.nan, -np.inf, 0.1],
    }
    options = {
        "compressors": COMPRESSORS[version][seed // 2 % 6],
        "fill_value": rng.choice([None, *fills.get(dtype.kind, [1.5 - 2j])]),
        "chunk_key_encoding": {"name": rng.choice(["v2", "default"][: version - 1]), "separator": rng.choice("./")},
    }
    if version == 2:
        options |= {"order": rng.choice("CF"), "filters": rng.choice([None, [numcodecs.Shuffle(dtype.itemsize)]])}
    else:
        options["filters"] = [
            codecs.TransposeCodec(order=rng.sample(range(len(shape)), len(shape))) for _ in range(rng.randint(0, 2))
        ]
        options["serializer"] = codecs.BytesCodec(endian=rng.choice(["little", "big"]))
        if rng.random() < 0.5:
            shards = tuple(length * rng.randint(1, 3) for length in chunks)
            options["shards"] = {"shape": shards, "index_location": rng.choice(["start", "end"])}
    array = zarr.create_array(path, shape=shape, chunks=chunks, dtype=dtype, zarr_format=version, **options)
    written = tuple(slice(rng.choice([0, 0, length // 2]), length) for length in shape)
    array[written] = np.random.default_rng(seed).uniform(0, 100, shape)[written].round(1).astype(dtype)
    return zarr.open_array(path)[:].astype(dtype.newbyteorder("="))


@pytest.mark.parametrize("seed", seeds(48))
def test_random_arrays_are_zarr_pythons(path, seed):
    expected, dataset = random_array(path, seed), dlfeed.open(path)
    assert_array_equal(dataset.column("value"), expected, strict=True)
    size = [(length + 1) // 2 for length in expected.shape]
    middle = tuple(
        slice((length - part) // 2, (length + part) // 2) for length, part in zip(expected.shape, size, strict=True)
    )
    [patch] = through(dlfeed.windows(dataset, len(expected)), T.CenterPatch(size), field="value")
    assert_array_equal(patch, expected[middle], strict=True)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("is_consolidated", [False, True])
def test_groups_open_as_those_of_hdf5_do(path, version, is_consolidated):
    root = zarr.create_group(path, zarr_format=version, attributes={"valid_range": [float("nan"), float("inf")]})
    for number in (10, 2):
        root.create_array(f"data/run_{number}/x", data=np.full((3, 2), number))
        root.create_array(f"data/run_{number}/y", data=np.arange(3) + number)
        root.create_array(f"scores/{number}", data=np.array(number / 4))
    if is_consolidated:
        zarr.consolidate_metadata(path)
        for file in [*path.glob("*/**/zarr.json"), *path.glob("*/**/.z*")]:
            file.unlink()
    else:
        assert list(dlfeed.open(path / "data/run_2").fields) == ["x", "y"]
    with pytest.raises(dlfeed.Error, match=r'(?s)several groups.*"x": "data/\*/x"'):
        dlfeed.open(path)
    rows = dlfeed.open(path, {"x": "data/*/x", "y": "data/run_*/y"})
    assert (rows.column("y").tolist(), rows.key(4), rows[4]["x"].tolist()) == (
        [2, 3, 4, 10, 11, 12],
        "data/run_10/1",
        [10, 10],
    )
    whole = dlfeed.open(path, {"x": "**/x", "score": "scores/**"})
    assert (whole.column("score").tolist(), whole[1]["x"].shape, whole.key(1)) == ([0.5, 2.5], (3, 2), "data/run_10")
    assert dlfeed.open(path, {"y": "/data/run_2/y"}).column("y").tolist() == [2, 3, 4]
    with pytest.raises(dlfeed.ArgumentError, match=r"(?s)no array 'z'.*'data/run_2/x': int64 \(3, 2\)"):
        dlfeed.open(path, ["z"])


@pytest.mark.parametrize("version", [2, 3])
def test_strings_and_images(path, version):
    root, words = zarr.create_group(path, zarr_format=version), ["é語", "", "x" * 5000]
    root.create_array("any", shape=5, chunks=2, dtype=str, fill_value="none")[:3] = words
    root.create_array("wide", shape=5, chunks=2, dtype="<U3", fill_value="é")[:2] = words[:2]
    root.create_array("narrow", shape=5, chunks=2, dtype="S4", fill_value=b"ab")[:2] = [b"abcd", b"x"]
    files = root.create_array("image", shape=5, chunks=3, dtype=zarr.dtype.VariableLengthBytes())
    files[:] = np.array([red(i) for i in range(5)], object)
    dataset = dlfeed.open(path)
    assert dataset.column("any") == [*words, "none", "none"]
    assert dataset.column("wide") == ["é語", "", "é", "é", "é"]
    assert dataset.column("narrow") == ["abcd", "x", "ab", "ab", "ab"]
    assert reds(dataset) == [0, 1, 2, 3, 4]


def test_what_cannot_be_read_is_named_and_the_other_arrays_open(path):
    root, data = zarr.create_group(path, zarr_format=2), np.arange(4)
    root.create_array("good", data=data, compressors=numcodecs.GZip())
    root.create_array("packed", data=data, compressors=numcodecs.BZ2())
    root.create_array("delta", data=data, filters=[numcodecs.Delta("<i8")])
    root.create_array("dates", data=data.astype("M8[D]"))
    with pytest.warns(dlfeed.Warning) as warned:
        assert list(dlfeed.open(path).fields) == ["good"]
    for words in ["'packed': Its codec 'bz2' is not", "'delta': Its codec 'delta'", "'dates': Its type is '<M8[D]'"]:
        assert words in str(warned[0].message)
    with pytest.raises(dlfeed.Error, match="codec 'bz2'"):
        dlfeed.open(path, ["packed"])
    assert "chunks of (4,), gzip" in run_program("dl-inspect", path / "good").stdout


@pytest.mark.parametrize("shards", [None, (4, 100)])
def test_a_cut_or_altered_chunk_is_a_bad_sample_that_names_its_file(path, shards):
    zarr.create_array(path, data=np.ones((8, 100)), chunks=(2, 100), shards=shards, compressors=[codecs.Crc32cCodec()])
    whole = (path / "c/1/0").read_bytes()
    for altered in (b"", whole[:-1], whole[:900] + b"x" + whole[901:], whole[:-9] + b"x" + whole[-8:]):
        (path / "c/1/0").write_bytes(altered)
        dataset = dlfeed.open(path)
        assert dataset[0]["value"].sum() == 100
        with pytest.raises(dlfeed.SampleError, match=r"a.zarr/c/1/0: It is (truncated|corrupt)"):
            list(dataset)


@pytest.mark.parametrize("written", ["0e90", "0.0e-99", "1e-310", "0.1", "NaN", "-Infinity"])
def test_a_fill_value_is_pythons_however_it_is_written(path, written):
    zarr.create_array(path, shape=(2,), dtype="f8", fill_value=12345.5)
    (path / "zarr.json").write_text((path / "zarr.json").read_text().replace("12345.5", written))
    np.testing.assert_array_equal(dlfeed.open(path)[0]["value"], float(written))


def test_a_store_that_has_gone_is_not_taken_for_fill_values(path):
    zarr.create_array(path, data=np.ones(4), chunks=(1,))
    dataset = dlfeed.open(path)
    shutil.rmtree(path)
    with pytest.raises(dlfeed.IoError, match="no longer there"):
        dataset[0]


def test_shared_chunks_are_read_once(path):
    zarr.create_array(path, data=np.random.default_rng(0).random((200, 500)), chunks=(50, 250))
    before = bytes_read_so_far()
    list(dlfeed.Loader(dlfeed.open(path), 8, shuffle=True, num_workers=2))
    assert bytes_read_so_far() - before < 1.1 * 200 * 500 * 8


def places_in(value, place=()):
    yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places_in(value[key], (*place, key))


@pytest.mark.parametrize(("seed", "name"), [(2, ".zarray"), (9, "zarr.json"), (11, "zarr.json")])
def test_any_wrong_value_in_the_metadata_gives_samples_or_an_error_of_ours(path, seed, name):
    random_array(path, seed)
    whole, outcomes = (path / name).read_text(), set()
    for *outer, key in filter(None, places_in(json.loads(whole))):
        for wrong in (None, -1, 0, 2**40, 2**64, 0.5, "", "x", [], [0], [2**31] * 3, {}, {"name": 1}):
            parent = metadata = json.loads(whole)
            for step in outer:
                parent = parent[step]
            parent[key] = wrong
            (path / name).write_text(json.dumps(metadata))
            try:
                with warnings.catch_warnings(action="ignore"):
                    dlfeed.open(path, limits={"sample_bytes": 10**6})[0]
                outcomes.add("read")
            except dlfeed.Error:
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}
    folder_of(path, {name: whole[:-5].encode()})
    with pytest.raises(dlfeed.Error, match="truncated or corrupt"):
        dlfeed.open(path)
