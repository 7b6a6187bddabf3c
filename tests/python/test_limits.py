"""Oversized input is refused in a process that may take 1 GB of memory more, and one second of CPU time."""

import gzip
import json
import lzma
import struct
import zipfile
import zlib

import hdf5plugin
import making_oversized as make
import numpy as np
import pytest
import xxhash
import zstandard
from making import folder_of, run_python
from making_oversized import GB, IMAGE

import dlfeed

# The cap is on address space, so it also catches memory that is asked for and never touched.
CAPPED = """
    import json, resource, signal, sys, time
    import numpy, dlfeed

    in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 10**9,) * 2)
    signal.setitimer(signal.ITIMER_PROF, 1)
    try:
        dataset = dlfeed.open(sys.argv[1], **json.loads(sys.argv[2]))
        exec(sys.argv[3])
    except dlfeed.Error as error:
        print(error)
    signal.setitimer(signal.ITIMER_PROF, 0)
"""


def refusal(path, use="dataset[0]", **options):
    return run_python(CAPPED, path, json.dumps(options), use)


def naming(limit, value):
    return f'the limit `{limit}` of {value}. Raise it with limits={{"{limit}": N}} or --limit {limit}=N.'


DEFAULTS = {"pixels": 2**28, "sample_bytes": 2**31, "scans": 500, "fields": 10_000, "depth": 64, "line_bytes": 2**20}
DEEP = "d/" * 65 + "a.jpg"

OVERSIZED = {
    "pixels": {
        "JPEG": lambda to: make.image_file(to, make.jpeg(65000)),
        "PNG": lambda to: make.image_file(to, make.png(2**20)),
        "WebP": lambda to: make.image_file(to, make.webp(60000)),
        "TIFF": lambda to: make.image_file(to, make.tiff(2**20, tile=2**20)),
        "TIFF's tiles": lambda to: make.image_file(to, make.tiff(16, tile=2**20)),
        "GIF": lambda to: make.image_file(to, b"GIF89a\xff\xff\xff\xff\0\0\0,\0\0\0\0\1\0\1\0\0\2\2L\1\0;"),
        "BMP": lambda to: make.image_file(to, b"BM" + struct.pack("<8xIIiiHH24x", 54, 40, 2**20, 2**20, 1, 24)),
        "PNM": lambda to: make.image_file(to, b"P6 100000 100000 255\n"),
    },
    "scans": {"a large JPEG": lambda to: make.image_file(to, make.jpeg(16000, extra_scans=500))},
    "sample_bytes": {
        "a file": lambda to: make.sparse(to / "a.jpg", IMAGE, 3 * GB).parent,
        "in a tar": make.tar,
        "in a gzipped tar": lambda to: make.compressed_tar(to, gzip.compress),
        "in a zstd tar": lambda to: make.compressed_tar(to, zstandard.compress),
        "in a zip": lambda to: make.zip_of(to, {"0.bin": b"x"}, zipfile.ZIP_DEFLATED, file_size=3 * GB),
        "in a zip, as stored": make.zip_with_long_stream,
        "the window of a tar": lambda to: make.tar_with_window(to, 39),
        "that after a filter": lambda to: make.tar_with_window(to, 40, [{"id": lzma.FILTER_DELTA}]),
        "that of xz in a zip": lambda to: make.zip_packed_by(to, 95, make.xz_with_window(b"x", 39)),
        "that of LZMA": lambda to: make.zip_packed_by(to, 14, b"\x09\4\5\0\x5d" + struct.pack("<I", 3 * GB)),
        "a gzipped member": lambda to: make.zip_of(to, {"0.bin.gz": make.gzip_file(3 * GB)}),
        "members that are missing": lambda to: make.zip_of(to, {f"{i}.e{i % 10_000}": b"" for i in range(30_000)}),
        "a row of .npy": lambda to: make.npy(to, (1, 3 * GB)),
        "Fortran's order": lambda to: make.npy(to, (3, GB), is_fortran=True),
        "in .npz": lambda to: make.zip_of(
            to, {"x.npy": make.npy_header((3, GB))}, zipfile.ZIP_DEFLATED, file_size=128 + 3 * GB
        ),
        "a row of HDF5": lambda to: make.hdf5(to, lambda file: file.create_dataset("x", (2, 2**40), "u1")),
        "a chunk": lambda to: make.hdf5(to, lambda file: file.create_dataset("x", (3, GB), "u1", chunks=(3, GB))),
        "in HDF5's heap": make.hdf5_with_long_value,
        "in our HDF5": make.our_hdf5_with_long_value,
        "in LMDB": lambda to: make.lmdb_with_long_value(to, b"key"),
        "zstd in our LMDB": lambda to: make.our_lmdb(to, make.metadata(), 1, make.zstd_frame(2**40)),
        "gzip in our LMDB": lambda to: make.our_lmdb(to, make.metadata(), 3, struct.pack("<Q", 2**40)),
        "our metadata": lambda to: make.lmdb_with_long_value(to, b"dlfeed"),
        "cells that are missing": lambda to: make.manifest(to, "a.jpg" + ",1" * 9_000 + "\na.jpg" * 100_000),
    },
    "fields": {
        "our metadata": lambda to: make.our_lmdb(to, b'{"version":1,"fields":[' + b"{}," * 10**7 + b"{}]}"),
        "a manifest": lambda to: make.manifest(to, "a.jpg" + ",1" * 10_000),
        "endings": lambda to: make.zip_of(to, {f"0.e{i}": b"" for i in range(10_001)}),
        ".npz": lambda to: make.zip_of(to, {f"x{i}.npy": make.npy_header((0,)) for i in range(10_001)}),
        "StyleGAN": lambda to: make.lmdb_of(to, {b"length": b"1"} | {b"%d-0" % i: b"" for i in range(10_001)}),
    },
    "depth": {
        "folders": lambda to: folder_of(to, {DEEP: IMAGE}),
        "an archive": lambda to: make.zip_of(to, {DEEP: IMAGE}),
        "groups": lambda to: make.hdf5(to, lambda file: file.create_dataset(DEEP, data=[1])),
        "our metadata": lambda to: make.our_lmdb(to, b'{"version":1,"more":' + b"[" * 2 * 10**7),
    },
    "line_bytes": {
        "the first": lambda to: make.manifest(to, "a.jpg," + "x" * 2**21, 3 * GB),
        "a later one": lambda to: make.manifest(to, "a.jpg,1\n" * 1000 + "a.jpg,", 3 * GB),
    },
}


@pytest.mark.parametrize(("limit", "case"), [(limit, case) for limit, cases in OVERSIZED.items() for case in cases])
def test_what_is_over_a_limit_is_refused_by_its_name(limit, case, tmp_path):
    assert naming(limit, DEFAULTS[limit]) in refusal(OVERSIZED[limit][case](tmp_path))


def bomb(stream, **options):
    return lambda to: make.hdf5(to, lambda file: make.chunk_bomb(file, stream(), **options))


FALSE_SIZES = {
    "a zip file's directory": (make.zip_with_long_directory, "truncated or corrupt"),
    "a zip bomb": (
        lambda to: make.zip_of(to, {"0.bin": bytes(10**7)}, zipfile.ZIP_DEFLATED, file_size=10),
        "does not hold 10 bytes",
    ),
    "a gzip chunk": (bomb(lambda: zlib.compress(bytes(10**7)), compression="gzip"), "holds more than"),
    "a zstd chunk": (bomb(make.zstd_bomb, **hdf5plugin.Zstd()), "holds more than"),
    "an lz4 chunk": (bomb(lambda: struct.pack(">QI", 2**40, GB), **hdf5plugin.LZ4()), "holds more than"),
    "a chunk that the library converts": (bomb(make.zstd_bomb, dtype="g", **hdf5plugin.Zstd()), "holds more than"),
    "a chunk's index": (make.hdf5_with_long_chunk, f"stored in {3 * GB} bytes"),
    "LMDB's slots": (make.lmdb_with_shared_nodes, "more keys than the file has room for"),
    "our count of samples": (make.our_lmdb_with_many_samples, f"should have {2**40} samples"),
    "a float for a count": (lambda to: make.our_lmdb(to, make.metadata(samples=1e300)), "not a whole number"),
}


@pytest.mark.parametrize("case", FALSE_SIZES)
def test_a_size_that_cannot_be_true_is_corruption(case, tmp_path):
    build, message = FALSE_SIZES[case]
    assert message in refusal(build(tmp_path))


@pytest.mark.filterwarnings("ignore:.*compressed as a whole")
def test_a_window_opens_once_the_limit_is_raised_to_it(tmp_path):
    path, window = make.tar_with_window(tmp_path, 29), 96 * 2**20
    with pytest.raises(dlfeed.Error, match=f"would take {window} bytes"):
        dlfeed.open(path, limits={"sample_bytes": window - 1})
    assert dlfeed.open(path, limits={"sample_bytes": window})[0] == {"bin": b"x"}


def test_the_memory_of_ppmd_keeps_to_the_limit(tmp_path):
    path = make.zip_packed_by(tmp_path, 98, struct.pack("<H", 199 << 4 | 7))
    assert f"would take {200 * 2**20} bytes" in refusal(path, limits={"sample_bytes": 10**8})


def test_a_window_that_libarchive_cannot_have_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONWARNINGS", f"ignore:{tmp_path}/a.zip is compressed as a whole")
    path = make.zip_of(tmp_path, {"0.bin": b"x"}, zipfile.ZIP_LZMA)
    # LZMA's properties, which end with the size of the window.
    path.write_bytes(make.replaced(path.read_bytes(), b"\x5d\0\0\x80\0", b"\x5d" + struct.pack("<I", 2 * GB)))
    assert "The archive is truncated, corrupt" in refusal(path)


def test_a_virtual_arrays_source_keeps_to_the_limit(tmp_path):
    path = make.hdf5(tmp_path, make.virtual_bomb)
    assert naming("sample_bytes", 10**7) in refusal(path, fields=["x"], limits={"sample_bytes": 10**7})


def test_hdf5_arrays_keep_to_the_limit_on_fields(tmp_path):
    path = make.hdf5(tmp_path, lambda file: make.many_links(file, 101))
    assert naming("fields", 100) in refusal(path, limits={"fields": 100})


def test_a_column_of_oversized_rows_is_refused(tmp_path):
    path = OVERSIZED["sample_bytes"]["a row of HDF5"](tmp_path)
    assert naming("sample_bytes", 2**31) in refusal(path, "dataset.column('x')")


def test_an_oversized_sample_is_not_read_ahead(tmp_path):
    use = """
def bytes_read():
    return int(open("/proc/self/io").read().split()[1])
before = bytes_read()
try:
    next(iter(dlfeed.Loader(dataset, batch_size=8, num_workers=1, io_depth=2)))
finally:
    time.sleep(0.2)
    assert bytes_read() - before < 10**7
"""
    path = make.npy(tmp_path, (64, 10**7))
    assert naming("sample_bytes", 1000) in refusal(path, use, limits={"sample_bytes": 1000})


def test_an_oversized_state_is_refused(tmp_path):
    use = "loader = dlfeed.Loader(dataset); loader.load_state_dict(loader.state_dict() | {'more': [{}] * 10**5})"
    assert "a state has at most 65536" in refusal(make.npy(tmp_path, (4, 1)), use)


def test_a_manifest_of_byte_order_marks_takes_linear_time(tmp_path):
    path = folder_of(tmp_path, {"a.jpg": IMAGE, "list": b"\xef\xbb\xbf" * 700_000 + b"a.jpg"}) / "list"
    assert refusal(path, "print(dataset.key(0))") == "a.jpg\n"


def test_a_raised_limit_lets_the_same_input_through(tmp_path):
    assert dlfeed.open(make.zip_of(tmp_path, {DEEP: IMAGE}), limits={"depth": 65}).key(0).endswith("a.jpg")
    text = make.metadata()[:-1] + b',"more":' + b"[" * 64 + b"]" * 64 + b"}"
    path = make.our_lmdb(tmp_path, text, part=b"value")
    with pytest.raises(dlfeed.Error, match="`depth` of 64"):
        dlfeed.open(path)
    assert dlfeed.open(path, limits={"depth": 65})[0] == {"x": b"value"}


def test_a_directory_that_is_read_in_pieces_lists_every_member(tmp_path):
    keys = [f"{i:060000}" for i in range(150)]
    dataset = dlfeed.open(make.zip_of(tmp_path, {f"{key}.cls": str(i) for i, key in enumerate(keys)}))
    assert [dataset.key(i) for i in range(len(dataset))] == keys
    np.testing.assert_array_equal(dataset.column("label"), np.arange(150))


@pytest.mark.parametrize("listing", [b"fa.jpg", b"d\0", b"f../b.jpg\0"], ids=["no end", "no name", "a way out"])
def test_a_forged_listing_in_the_cache_is_ignored(listing, tmp_path):
    photos = folder_of(tmp_path, {"photos/a.jpg": IMAGE, "b.jpg": IMAGE}) / "photos"
    dlfeed.open(photos, cache_dir=tmp_path / "cache")
    (entry,) = [path for path in tmp_path.glob("cache/*/*/*/*") if path.read_bytes().startswith(b"fa.jpg\0")]
    status = photos.stat()
    size_and_time = xxhash.xxh3_64_intdigest(struct.pack("<q", status.st_mtime_ns), status.st_size)
    with_tag = xxhash.xxh3_64_intdigest(struct.pack("<Q", status.st_ctime_ns | 1 << 63), size_and_time)
    version = size_and_time % 2**32 << 32 | with_tag % 2**32 | 3

    def sealed(content):
        seed = xxhash.xxh3_64_intdigest(f"names in {photos}/".encode(), version)
        return content + struct.pack("<Q", xxhash.xxh3_64_intdigest(content, seed))

    assert entry.read_bytes() == sealed(b"fa.jpg\0")
    entry.write_bytes(sealed(listing))
    assert refusal(photos, "print(len(dataset), dataset.key(0))", cache_dir=str(tmp_path / "cache")) == "1 a.jpg\n"
