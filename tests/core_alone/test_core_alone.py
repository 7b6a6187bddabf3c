"""The core alone, as a shared library. scripts/test_core.sh builds it, and runs these."""

import re
import subprocess
import tarfile
import zipfile
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/core"
LIBRARY = BUILD / "libdlfeed.so"
PICTURE = Image.radial_gradient("L").convert("RGB")
TABLE = pa.table({"x": [1, 2, 3]})


def output_of(*command):
    return subprocess.check_output(command, text=True)


def write_image(path):
    path.mkdir()
    PICTURE.save(path / f"picture{path.suffix}")


def write_archive(path):
    write_image(folder := path.with_suffix(".jpg"))
    if path.suffix == ".tar":
        with tarfile.open(path, "w") as archive:
            archive.add(folder / "picture.jpg", "cat/picture.jpg")
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(folder / "picture.jpg", "cat/picture.jpg")


def hdf5_with(compression):
    def write(path):
        with h5py.File(path, "w") as file:
            file.create_dataset("x", data=np.zeros((3, 1000)), chunks=(1, 1000), compression=compression)

    return write


def write_zarr(path):
    path.mkdir()
    (path / "zarr.json").write_text('{"zarr_format": 3, "node_type": "group"}')


IN_THE_CORE = {
    "a.jpg": (write_image, 1),
    "a.bmp": (write_image, 1),
    "a.zip": (write_archive, 1),
    "gzip.h5": (hdf5_with("gzip"), 3),
    "zstd.h5": (hdf5_with(hdf5plugin.Zstd()), 3),
    "a.npy": (lambda path: np.save(path, np.zeros((3, 2))), 3),
}
# A source's name and its writer, and then the option and a package that the error must name.
LEFT_OUT = [
    ("a.png", write_image, "PNG", "libpng-dev"),
    ("a.webp", write_image, "WEBP", "libwebp-dev"),
    ("a.avif", write_image, "AVIF", "libavif-dev"),
    ("a.tiff", write_image, "TIFF", "libtiff-dev"),
    ("a.gif", write_image, "GIF", "libgif-dev"),
    ("lzf.h5", hdf5_with("lzf"), "LZF", "liblzf-dev"),
    ("lz4.h5", hdf5_with(hdf5plugin.LZ4()), "LZ4", "liblz4-dev"),
    ("blosc.h5", hdf5_with(hdf5plugin.Blosc()), "BLOSC", "libblosc-dev"),
    ("a.tar", write_archive, "TAR", "libarchive-dev"),
    ("a.parquet", lambda path: pyarrow.parquet.write_table(TABLE, path), "PARQUET", "libthrift-dev"),
    ("a.arrow", lambda path: pyarrow.feather.write_feather(TABLE, path), "ARROW", "libflatbuffers-dev"),
    ("a.jsonl", lambda path: path.write_text('{"x": 1}\n'), "JSON_LINES", "rapidjson-dev"),
    ("a.json", lambda path: path.write_text('{"images": [{"id": 1}]}'), "COCO", "rapidjson-dev"),
    ("a.zarr", write_zarr, "ZARR", "libboost-dev"),
    ("http://127.0.0.1:1/a.lmdb", None, "HTTP", "libcurl4-openssl-dev"),
    ("s3://bucket/a.lmdb", None, "S3", "libpugixml-dev"),
]


@pytest.mark.parametrize("name", IN_THE_CORE)
def test_what_needs_only_the_core_loads(tmp_path, name):
    write, samples = IN_THE_CORE[name]
    write(tmp_path / name)
    assert output_of(BUILD / "clients/open-each", tmp_path / name) == f"{samples} samples\n"


@pytest.mark.parametrize(("name", "write", "option", "package"), LEFT_OUT, ids=[each[2] for each in LEFT_OUT])
def test_the_error_for_a_missing_component_names_its_option_and_package(
    tmp_path, monkeypatch, name, write, option, package
):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    if write:
        write(tmp_path / name)
    error = output_of(BUILD / "clients/open-each", tmp_path / name if write else name)
    assert f"-DDLFEED_WITH_{option}=ON" in error
    assert package in error
    assert name in error or not write


def test_it_links_and_includes_only_the_cores_libraries():
    linked = set(re.findall(r"NEEDED.*\[lib(\w+?)(?:_serial)?\.", output_of("readelf", "--dynamic", LIBRARY)))
    of_the_core = {"lmdb", "hdf5", "jpeg", "tbb", "zstd", "deflate", "z", "xxhash", "utf8proc", "fmt"}
    assert {"lmdb", "hdf5"} <= linked <= of_the_core | {"c", "m", "gcc_s", "dl", "pthread"}
    headers = output_of("ninja", "-C", BUILD, "-t", "deps")
    assert "/jpeglib.h" in headers
    others = "png|webp|avif|tiff|lcms|gif_|lz4|lzf|blosc|snappy|brotli|archive|thrift|boost|flatbuffers|rapidjson|curl"
    others += "|openssl|pugi|SimpleIni"
    assert not re.findall(rf"/usr/include/(?:[\w-]+/)?(?:{others}).*", headers)


def test_it_exports_just_the_public_api():
    declared = set(re.findall(r"\w+", " ".join(path.read_text() for path in (ROOT / "include").rglob("*.h"))))
    opaque = set(re.findall(r"(?:class|struct) (\w+);", (ROOT / "include/dlfeed/opaque.h").read_text()))
    symbols = output_of(
        "nm", "--dynamic", "--defined-only", "--demangle", "--format=just-symbols", LIBRARY
    ).splitlines()
    assert any(symbol.startswith("dlfeed::open(") for symbol in symbols)
    for symbol in symbols:
        name = re.match(r"(?:(?:vtable|typeinfo|typeinfo name) for )?(dlfeed(?:::~?\w+)+)", symbol)
        assert name, symbol
        assert set(re.findall(r"\w+", name[1])) <= (declared | {"operator"}) - opaque, symbol


def test_it_exports_all_of_the_public_api():
    """Whatever the static library of the full build has with default visibility, which the public headers give."""
    lines = output_of("readelf", "--wide", "--symbols", ROOT / "build/python/libdlfeed.a").splitlines()
    public = {line.split()[-1] for line in lines if re.search(r"FUNC +GLOBAL +DEFAULT +\d+ _ZNK?6dlfeed", line)}
    assert len(public) > 200
    assert public <= set(output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY).split())
