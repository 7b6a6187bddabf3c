import multiprocessing
import pickle
import resource

import h5py
import hdf5plugin
import numpy as np
import pytest
from making import bytes_read_so_far, encode, photo, pillow, run_python, values
from making_hdf5 import hdf5_of, plain, rows, rows_of
from numpy.testing import assert_array_equal

import dlfeed

X = np.arange(60, dtype=np.float32).reshape(5, 4, 3)
Y = np.arange(5)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.h5"


@pytest.mark.parametrize("group", ["", "train/set/"])
def test_the_arrays_of_the_commonest_length_are_the_fields(path, group):
    hdf5_of(path, {f"{group}x": X, f"{group}y": Y, f"{group}list_classes": [b"cat", b"dog"], f"{group}version": 3})
    dataset = dlfeed.open(path)
    assert dataset.fields == {"x": ("array", np.float32, (4, 3)), "y": ("array", np.int64, ())}
    assert rows(dataset) == rows_of(X)
    assert_array_equal(dataset.column("y"), Y)
    assert rows(dlfeed.open(path, {"new": "y"}), "new") == rows_of(Y)


@pytest.mark.parametrize(
    ("arrays", "samples"),
    [
        ({"x": X, "y": Y[:3]}, 5),
        ({"train/x": X, "train/y": Y, "test/x": X[:2], "test/y": Y[:2]}, 5),
        ({"data/demo_0/x": X, "data/demo_1/x": X[:2]}, 7),
        ({"scans/a1": X, "scans/a2": X[:2]}, 2),
    ],
)
def test_where_the_fields_are_in_doubt_the_error_has_some_to_paste(path, arrays, samples):
    with pytest.raises(dlfeed.Error) as raised:
        dlfeed.open(hdf5_of(path, arrays))
    message = str(raised.value)
    assert str(path) in message
    assert all(f"'{name}': {data.dtype}" in message for name, data in arrays.items())
    assert len(dlfeed.open(path, eval(message.split("fields=")[1].split(" or ")[0]))) == samples


def test_a_star_joins_episodes_in_natural_order(path):
    episodes = {10: X[:1], 2: X[1:4], 1: X[4:]}
    arrays = {f"data/demo_{i}/obs/x": data for i, data in episodes.items()}
    hdf5_of(path, arrays | {f"data/demo_{i}/step": np.arange(len(data)) for i, data in episodes.items()})
    dataset = dlfeed.open(path, {"x": "data/*/obs/x", "step": "data/*/step"})
    assert rows(dataset) == rows_of(X[[4, 1, 2, 3, 0]])
    assert dataset.column("step").tolist() == [0, 0, 1, 2, 0]
    assert dataset.key(2) == "data/demo_2/1"
    assert rows(pickle.loads(pickle.dumps(dataset))) == rows(dataset)


def test_two_stars_make_each_match_a_sample(path):
    cases = {"cases/b/p10": X, "cases/b/p9": X[:2], "cases/a": X[2:]}
    hdf5_of(path, {f"{k}/scan": v for k, v in cases.items()} | {f"{k}/mask": v > 9 for k, v in cases.items()})
    dataset = dlfeed.open(path, {"x": "cases/**/scan", "mask": "cases/**/mask"})
    assert [dataset.key(i) for i in range(3)] == ["cases/a", "cases/b/p9", "cases/b/p10"]
    assert dataset.fields["x"].shape == (None, 4, 3)
    assert rows(dataset) == rows_of([X[2:], X[:2], X])
    assert rows(dataset, "mask") == rows_of([X[2:] > 9, X[:2] > 9, X > 9])
    assert rows(dlfeed.open(hdf5_of(path, {"scans/7": X, "scans/x/11": X[:1]}), {"x": "scans/**"})) == rows_of(
        [X, X[:1]]
    )


@pytest.mark.parametrize(
    ("arrays", "fields", "message"),
    [
        ({"x": X, "y": Y[:3]}, ["x", "y"], "'x' has 5 samples, and 'y' has 3"),
        # The totals agree, and yet the samples would not belong together.
        (
            {"a/x": X[:2], "a/y": Y[:3], "b/x": X[:3], "b/y": Y[:2]},
            {"x": "*/x", "y": "*/y"},
            "'a/x' has 2 .*'a/y' has 3",
        ),
        ({"a/x": X, "a/y": Y, "b/x": X, "c/y": Y}, {"x": "*/x", "y": "*/y"}, "'b/x' has no partner"),
        ({"a/x": X, "b/x": Y}, {"x": "*/x"}, r"cannot join 'a/x'.*float32.*'b/x'.*int64"),
        ({"x": X}, ["z"], r"no array 'z'(.|\n)*'x': float32"),
        ({"scans/a": X}, ["scans"], r"only a group; 'scans/\*\*'"),
    ],
)
def test_fields_that_do_not_line_up_are_an_error(path, arrays, fields, message):
    with pytest.raises(dlfeed.Error, match=f"a.h5.*{message}"):
        dlfeed.open(hdf5_of(path, arrays), fields)


@pytest.mark.parametrize("options", [{}, {"chunks": (2,), "compression": "gzip"}])
@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        ([1, -2, 300], ">i4"),
        ([0.5, np.inf, -3], ">f2"),
        ([1 + 2j, -3j, 4], ">c16"),
        ([True, False, True], bool),
        ([0, 42, 1], h5py.enum_dtype({"red": 0, "green": 1, "blue": 42}, ">i2")),
        ([b"ab", b"", b"a b c"], "S5"),
        (["grün", "", "猫" * 3000], h5py.string_dtype()),
        ([(1, 2, 3), (4, 5, 6), (7, 8, 9)], np.dtype((">u2", (3,)))),
    ],
)
def test_every_type_has_the_values_of_h5py(path, data, dtype, options):
    with h5py.File(path, "w") as file:
        array = file.create_dataset("a/b/x", (3,), dtype, **options)
        array[...] = np.array(data, np.dtype(dtype).base)
        expected = rows_of(array[...])
    dataset = dlfeed.open(path)
    assert rows(dataset) == expected
    assert isinstance(dataset[0]["x"], str) or dataset[0]["x"].dtype.isnative


def test_links_are_followed_but_not_in_circles(path, tmp_path):
    hdf5_of(tmp_path / "other.h5", {"deep/y": Y})
    with h5py.File(path, "w") as file:
        file["g/x"] = X
        file["g/loop"] = h5py.SoftLink("/g")
        file["g/soft"] = h5py.SoftLink("/g/x")
        file["g/hard"] = file["g/x"]
        file["g/far"] = h5py.ExternalLink("other.h5", "deep/y")
        file["g/broken"] = h5py.ExternalLink("gone.h5", "y")
    with pytest.warns(UserWarning, match="'g/broken': It is a link to something that is missing"):
        dataset = dlfeed.open(path)
    assert list(dataset.fields) == ["far", "hard", "soft", "x"]
    assert [rows(dataset, name) for name in dataset.fields] == [rows_of(Y), *[rows_of(X)] * 3]


def test_arrays_of_variable_length_are_padded(path):
    with h5py.File(path, "w") as file:
        array = file.create_dataset("x", (3,), h5py.vlen_dtype(np.int16))
        array[0], array[2] = [1, 2, 3], [4]
    with dlfeed.Loader(dlfeed.open(path), 3) as loader:
        batch = next(iter(loader))
    assert batch["x"].tolist() == [[1, 2, 3], [0, 0, 0], [4, 0, 0]]
    assert batch["x_length"].tolist() == [3, 0, 1]


def test_encoded_images_are_images(path):
    files = [encode(photo(40 + 200 * i, 30, seed=i), "PNG" if i % 2 else "JPEG") for i in range(4)]
    with h5py.File(path, "w") as file:
        array = file.create_dataset("x", (4,), h5py.vlen_dtype(np.uint8))
        for i, data in enumerate(files):
            array[i] = file[f"each/{i}"] = np.frombuffer(data, np.uint8)
    for stored in ["x", "each/**"]:
        dataset = dlfeed.open(path, {"x": stored})
        assert dataset.fields["x"].kind == "image"
        assert rows(dataset) == [plain(pillow(data)) for data in files]


def test_a_member_of_a_compound_and_a_column_of_strings_are_fields(path):
    table = np.array([(1, 0.5, b"a"), (2, 1.5, b"bc")], [("n", ">i4"), ("w", "f8"), ("s", "S2")])
    hdf5_of(path, {"table": table, "names": [[b"a", b"b"], [b"c", b"d"]]})
    dataset = dlfeed.open(path, {"n": "table/n", "s": "table/s", "name": "names/1"})
    assert list(dataset) == [{"n": 1, "s": "a", "name": "b"}, {"n": 2, "s": "bc", "name": "d"}]


def test_two_files_zip(tmp_path):
    both = dlfeed.zip([dlfeed.open(hdf5_of(tmp_path / f"{k}.h5", {k: v})) for k, v in {"x": X, "y": Y}.items()])
    assert (rows(both), rows(both, "y")) == (rows_of(X), rows_of(Y))


@pytest.mark.parametrize(("shards", "options"), [(2000, {}), (200, {"scaleoffset": 0})])
def test_thousands_of_shards_need_few_descriptors(tmp_path, shards, options):
    for i in range(shards):
        hdf5_of(tmp_path / f"part-{i}.h5", {"x": np.full((2, 20), i)}, **options)
    code = """
        import sys, dlfeed
        dataset = dlfeed.open(sys.argv[1] + "/part-*.h5")
        for batch in dlfeed.Loader(dataset, 50, shuffle=True, num_workers=4, fields=["x", "_index"]):
            assert (batch["x"].T == batch["_index"] // 2).all()
        print(len(dataset))
    """
    printed = run_python(code, tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert int(printed) == 2 * shards


@pytest.fixture(scope="module")
def badly_chunked(tmp_path_factory):
    """64 MB in 16 bands of chunks."""
    path = tmp_path_factory.mktemp("chunks") / "bad.h5"
    data = np.random.default_rng(0).integers(0, 16, (4096, 64, 64, 4), np.uint8)
    return hdf5_of(path, {"x": data}, chunks=(256, 32, 32, 1), **hdf5plugin.Zstd(1)), data


def test_chunks_that_span_samples_get_a_warning_and_are_decoded_once_for_all_workers(badly_chunked):
    path, data = badly_chunked
    with pytest.warns(UserWarning, match=r"'x'.*span 256 samples.*4\.2 MB.*16\.4 kB.*dl-convert.*BlockSampler"):
        dataset = dlfeed.open(path)
    before = bytes_read_so_far()
    with dlfeed.Loader(dataset, 64, shuffle=True, num_workers=4, fields=["x", "_index"]) as loader:
        assert all(np.array_equal(batch["x"], data[batch["_index"]]) for batch in loader)
    assert bytes_read_so_far() - before < 1.02 * path.stat().st_size


def test_the_chunk_cache_is_bounded(badly_chunked, monkeypatch):
    monkeypatch.setenv("DLFEED_CHUNK_CACHE_MB", "9")
    code = """
        import sys, warnings, dlfeed
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        warnings.simplefilter("ignore")
        dataset = dlfeed.open(sys.argv[1])
        before, total = peak(), 0
        for batch in dlfeed.Loader(dataset, 16, num_workers=2):
            total += int(batch["x"].sum())
        print(total, (peak() - before) // 1024)
    """
    total, megabytes = map(int, run_python(code, badly_chunked[0]).split())
    assert total == badly_chunked[1].sum()
    assert megabytes < 32


@pytest.mark.filterwarnings("ignore:.*span")
def test_the_block_sampler_takes_its_sizes_from_the_chunks(path):
    # Each band holds 16 MiB, so that 8 fill a quarter of the cache.
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (64 * 40, 2**18), np.uint8, chunks=(64, 2**14), compression="gzip")
    order = np.array(list(dlfeed.BlockSampler(dlfeed.open(path))))
    assert sorted(order) == list(range(64 * 40))
    places = np.argsort(order).reshape(40, 64)
    bands_in_use = [((places.min(axis=1) <= now) & (now <= places.max(axis=1))).sum() for now in range(len(order))]
    assert max(bands_in_use) == 8


def compact(file, data):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_layout(h5py.h5d.COMPACT)
    file.create_dataset("x", data=data, dcpl=creation)


def virtual(file, data):
    layout = h5py.VirtualLayout(data.shape, data.dtype)
    for name, part in {"first.h5": slice(0, 2), "rest.h5": slice(2, None)}.items():
        hdf5_of(file.filename.replace("a.h5", name), {"part": data[part]}, compression="lzf")
        layout[part] = h5py.VirtualSource(name, "part", data[part].shape)
    file.create_virtual_dataset("x", layout)


def external(file, data):
    file.create_dataset("x", data=data, external=[(file.filename + ".raw", 7, h5py.h5f.UNLIMITED)])


def szip(file, data):
    file.create_dataset("x", data=data, compression="szip")


def matlab(file, data):
    file["x"] = data
    file["#refs#/a"] = [1, 2]


def netcdf(file, data):
    file["x"] = data
    file.create_dataset("time", (len(data),), ">f4").make_scale(
        f"This is a netCDF dimension but not a netCDF variable.{len(data):10}"
    )


@pytest.mark.parametrize("store", [compact, virtual, external, szip, matlab, netcdf])
def test_every_kind_of_storage_is_read(path, store):
    data = np.arange(5 * 200, dtype=np.int32).reshape(5, 200)
    with h5py.File(path, "w", userblock_size=512) as file:
        store(file, data)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    dataset = dlfeed.open(path)
    assert list(dataset.fields) == ["x"]
    with dlfeed.Loader(dataset, 2, num_workers=3) as loader:
        assert values(loader) == data.tolist()


def test_a_virtual_array_that_lacks_a_source_is_an_error(path):
    with h5py.File(path, "w") as file:
        virtual(file, X)
    path.with_name("rest.h5").unlink()
    with pytest.raises(dlfeed.Error, match=r"'x' cannot be read.*its source rest.h5:part is missing"):
        dlfeed.open(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": X, **hdf5plugin.Bitshuffle()}, r"unknown filter 32008 \(bitshuffle"),
        ({"shape": (5,), "dtype": h5py.ref_dtype}, "reference"),
        ({"shape": (5,), "dtype": [("a", "i4"), ("b", "f4")]}, "compound of 'a', 'b'"),
    ],
)
def test_an_unknown_filter_or_type_is_named_and_the_other_fields_open(path, options, message):
    with h5py.File(path, "w") as file:
        file["y"] = Y
        file.create_dataset("x", **options)
    with pytest.raises(dlfeed.Error, match=f"a.h5.*'x'.*{message}"):
        dlfeed.open(path, ["x", "y"])
    assert rows(dlfeed.open(path, ["y"]), "y") == rows_of(Y)
    with pytest.warns(UserWarning, match=f"'x'.*{message}"):
        assert list(dlfeed.open(path).fields) == ["y"]


def test_groups_are_limited_in_depth(path):
    hdf5_of(path, {"a/b/c/d/x": X})
    with pytest.raises(dlfeed.Error, match="depth"):
        dlfeed.open(path, limits={"depth": 2})


def test_a_file_opens_while_h5py_holds_it(path):
    with h5py.File(path, "w") as file:
        file["x"] = X
        file.flush()
        assert rows(dlfeed.open(path)) == rows_of(X)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_dataset_works_in_a_child_that_was_forked_while_workers_read(path):
    data = np.arange(200 * 50).reshape(200, 50)
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=data, chunks=(10, 50), compression="gzip")
        file.create_dataset("y", data=data, scaleoffset=0)
    dataset = dlfeed.open(path)

    def check():
        assert rows(dataset) == rows(dataset, "y") == rows_of(data)

    with dlfeed.Loader(dataset, 100, shuffle=True, num_workers=3, prefetch=50) as loader:
        for _ in range(5):
            next(iter(loader))
            child = multiprocessing.get_context("fork").Process(target=check)
            child.start()
            child.join(60)
            assert child.exitcode == 0


def test_wildcard_fields_must_pair_off_also_after_a_field_that_has_none(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["labels"] = [0, 1]
        for path in ["img/a", "img/b", "mask/a", "mask/c"]:
            file[path] = np.zeros((2, 2))
    with pytest.raises(dlfeed.Error, match="img/b' has no partner"):
        dlfeed.open(tmp_path / "a.h5", {"label": "labels", "image": "img/**", "mask": "mask/**"})
