"""Small or sparse files that claim far more memory than they should get. Each function returns the path to open."""

import gzip
import io
import json
import lzma
import struct
import tarfile
import zipfile
import zlib

import h5py
import hdf5plugin
import lmdb
import numpy as np
import xxhash
import zstandard
from making import encode, folder_of, photo, write
from PIL import Image

GB = 2**30
IMAGE = b"P5 1 1 255 x"


def sparse(path, start, size, end=b""):
    """`start`, zeros that take no room on the disk up to `size`, and `end`."""
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
        file.seek(size)
        file.write(end)
    return path


def replaced(data, old, new):
    assert data.count(old) == 1
    return data.replace(old, new)


def image_file(folder, data):
    return folder_of(folder / "photos", {"a.jpg": data})


def jpeg(side, extra_scans=0):
    data = encode(photo(16, 16), "JPEG", progressive=True, subsampling=0)
    data = replaced(data, b"\x08\x00\x10\x00\x10\x03", struct.pack(">BHHB", 8, side, side, 3))
    return data[:-2] + data[data.rindex(b"\xff\xda") : -2] * extra_scans + data[-2:]


def png(side):
    data = bytearray(encode(photo(4, 4), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


def webp(side):
    file = io.BytesIO()
    Image.new("RGB", (4, 4)).save(file, "WEBP", save_all=True, append_images=[photo(4, 4)])
    data = file.getvalue()
    return data[:24] + (side - 1).to_bytes(3, "little") * 2 + data[30:]


def tiff(side, tile):
    tags = {256: side, 257: side, 258: 8, 259: 8, 262: 1, 277: 1, 322: tile, 323: tile, 324: 8, 325: 8}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I8xH", 16, len(tags)) + entries + bytes(4)


def zip_of(folder, members, method=zipfile.ZIP_STORED, **claims):
    """`claims` go into the directory's entry of each member."""
    with zipfile.ZipFile(folder / "a.zip", "w", method) as file:
        for name, data in members.items():
            file.writestr(name, data)
            for member, value in claims.items():
                setattr(file.getinfo(name), member, value)
    return folder / "a.zip"


def zip_packed_by(folder, method, stream):
    path = zip_of(folder, {"0.bin": stream}, compress_type=method)
    path.write_bytes(path.read_bytes()[:8] + struct.pack("<H", method) + path.read_bytes()[10:])
    return path


def xz_with_window(data, code, before=()):
    """The window is 2 or 3, as `code` is even or odd, times 2 ** (code // 2 + 11). `before` are more filters."""
    stream = lzma.compress(data, filters=[*before, {"id": lzma.FILTER_LZMA2, "dict_size": 4096}])
    end = 12 + 4 * stream[12]
    header = replaced(stream[12:end], b"\x21\1\0", b"\x21\1" + bytes([code]))
    return stream[:12] + header + struct.pack("<I", zlib.crc32(header)) + stream[end + 4 :]


def tar_with_window(folder, code, before=()):
    (folder / "a.tar.xz").write_bytes(xz_with_window(tar_header("0.bin", 1) + b"x" + bytes(1535), code, before))
    return folder / "a.tar.xz"


def zip_with_long_directory(folder):
    start = zip_of(folder, {"0.bin": b"x"}).read_bytes()
    at = start.index(b"PK\1\2")
    return sparse(folder / "a.zip", start[:-22], 3 * GB, start[-22:-10] + struct.pack("<IIH", 3 * GB - at, at, 0))


def zip_with_long_stream(folder):
    data = zip_of(folder, {"0.bin": b"x"}, zipfile.ZIP_DEFLATED, compress_size=2 * GB - 1).read_bytes()
    at = data.index(b"PK\1\2")
    entry = data[at : at + 20] + struct.pack("<I", 3 * GB) + data[at + 24 : -6]
    return sparse(folder / "a.zip", data[:at], 3 * GB + at, entry + struct.pack("<IH", 3 * GB + at, 0))


def tar_header(name, size):
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf()


def tar(folder):
    return sparse(folder / "a.tar", tar_header("0.bin", 3 * GB), 3 * GB + 2048)


def compressed_tar(folder, compress):
    (folder / "a.tgz").write_bytes(compress(tar_header("0.bin", 8 * GB - 512)) + compress(bytes(2**22)) * 2049)
    return folder / "a.tgz"


def npy_header(shape, is_fortran=False):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": is_fortran, "shape": shape})
    return file.getvalue()


def npy(folder, shape, is_fortran=False):
    return sparse(folder / "x.npy", npy_header(shape, is_fortran), 128 + shape[0] * shape[1])


def hdf5(folder, fill):
    with h5py.File(folder / "a.h5", "w") as file:
        fill(file)
    return folder / "a.h5"


def zstd_bomb():
    return zstandard.compress(bytes(2**24)) * 128


def chunk_bomb(file, stream, dtype="u1", **options):
    file.create_dataset("x", (2, 1000), dtype, chunks=(1, 1000), **options)
    for row in range(2):
        file["x"].id.write_direct_chunk((row, 0), stream)


def virtual_bomb(file):
    chunk_bomb(file.create_group("source"), zstd_bomb(), **hdf5plugin.Zstd())
    layout = h5py.VirtualLayout((2, 1000), "u1")
    layout[:] = h5py.VirtualSource(file["source/x"])
    file.create_virtual_dataset("x", layout)


def hdf5_with_long_chunk(folder):
    stream = zlib.compress(bytes(1000))
    path = hdf5(folder, lambda file: chunk_bomb(file, stream, compression="gzip"))
    # The key of the first chunk in the B-tree, after the address of the node's right sibling.
    key = b"\xff" * 8 + struct.pack("<I", len(stream)) + bytes(28)
    data = replaced(path.read_bytes(), key, key[:8] + struct.pack("<I", 3 * GB) + key[12:])
    # The superblock states the file's size.
    return sparse(path, data[:40] + struct.pack("<Q", 4 * GB) + data[48:], 4 * GB)


def hdf5_with_long_value(folder):
    def fill(file):
        file.create_dataset("x", (1,), h5py.vlen_dtype("u1"))[0] = np.zeros(5, "u1")

    with h5py.File(hdf5(folder, fill)) as file:
        offset = file["x"].id.get_offset()
    data = (folder / "a.h5").read_bytes()
    return sparse(folder / "a.h5", data[:offset] + struct.pack("<I", 3 * GB) + data[offset + 4 :], 4 * GB)


def many_links(file, count):
    file["0"] = [1]
    for number in range(1, count):
        file[str(number)] = file["0"]


def lmdb_of(folder, values):
    with lmdb.open(str(folder / "a.lmdb"), map_size=GB, sync=False) as env, env.begin(write=True) as txn:
        for key, value in values.items():
            txn.put(key, value)
    return folder / "a.lmdb"


def lmdb_with_long_value(folder, key):
    data = lmdb_of(folder, {key: bytes(5001)}) / "data.mdb"
    node = struct.pack("<HH", 1, len(key)) + key
    old, new = (struct.pack("<I", size) + node for size in (5001, 3 * GB))
    return sparse(data, replaced(data.read_bytes(), old, new), 4 * GB).parent


def lmdb_with_shared_nodes(folder):
    """Each of a leaf's 16,000 slots is the same key of 30,000 bytes, and the root leads to that leaf 20 times."""
    page = 65536
    meta = struct.pack("<16xIIQQI44x4xHH5Q2Q", 0xBEEFC0DE, 1, 0, 0, page, 0, 2, 0, 0, 0, 1, 2, 29, 1)
    root = struct.pack("<Q4H20HIHH", 2, 0, 1, 56, 0, *[56] * 20, 3, 0, 0)
    leaf = struct.pack("<Q4H16000HIHH", 3, 0, 2, 32016, 0, *[32016] * 16000, 0, 0, 30000)
    return sparse(
        folder / "data.mdb", b"".join(part.ljust(page, b"\0") for part in [meta, meta, root, leaf]), 30 * page
    )


def metadata(samples=1, fields=({"name": "x", "kind": "bytes"},)):
    return json.dumps({"version": 1, "samples": samples, "content": "0", "fields": fields, "classes": []}).encode()


def our_lmdb(folder, text, kind=0, part=b""):
    """As docs/reference/stored-format.md describes it, with one record of one part."""
    sealed = struct.pack("<QIIQ", 1, kind << 24, len(part), xxhash.xxh3_64_intdigest(part))
    record = struct.pack("<Q", xxhash.xxh3_64_intdigest(sealed)) + sealed + part
    checksum = xxhash.xxh3_64_hexdigest(text).encode()
    return lmdb_of(folder, {bytes(8): record, b"dlfeed": text, b"dlfeed.checksum": checksum})


def our_lmdb_with_many_samples(folder):
    data = our_lmdb(folder, metadata(samples=2**40)) / "data.mdb"
    # The main database's count of entries, and its root.
    data.write_bytes(replaced(data.read_bytes(), struct.pack("<QQ", 3, 2), struct.pack("<QQ", 2**40, 2)))
    return data.parent


def our_hdf5_with_long_value(folder):
    write(folder / "a.h5", [{"x": b"abc"}])
    with h5py.File(folder / "a.h5", "r+") as file:
        file["x"].resize((3 * GB,))
        file["x@ends"][0] = 3 * GB
    return folder / "a.h5"


def zstd_frame(size):
    return struct.pack("<IBQ", 0xFD2FB528, 0xE0, size) + b"\1\0\0"


def gzip_file(size):
    return gzip.compress(b"x")[:-4] + struct.pack("<I", size)


def manifest(folder, text, size=0):
    return sparse(folder_of(folder, {"a.jpg": IMAGE}) / "list.csv", text.encode(), max(size, len(text)))
