import os

import h5py
import numpy as np
import pytest
from making import run_python, values, write
from making_hdf5 import FILTERS, hdf5_of

import dlfeed

X = np.random.default_rng(0).integers(0, 4, (40, 500), np.int32)


@pytest.fixture(autouse=True)
def nothing_reaches_the_terminal(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("options", [{}, {"chunks": (1, 500), "compression": "gzip"}])
def test_a_truncated_file_names_the_field_that_is_lost(tmp_path, options):
    path = hdf5_of(tmp_path / "a.h5", {"x": X}, **options)
    size = path.stat().st_size
    os.truncate(path, size - 1500)
    with pytest.raises(
        dlfeed.Error, match=rf"a.h5.* truncated: it has {size - 1500} of its {size} bytes.*'x' is lost from"
    ):
        dlfeed.open(path)
    for length in [3000, 500, 40, 8]:
        os.truncate(path, length)
        with pytest.raises(dlfeed.Error, match=r"a.h5.*(truncated|HDF5)"):
            dlfeed.open(path)


@pytest.mark.parametrize("name", ["gzip", "lzf", "zstd", "lz4", "blosc", "fletcher32"])
def test_a_corrupt_chunk_is_a_bad_sample(tmp_path, name):
    path = hdf5_of(tmp_path / "a.h5", {"x": X}, chunks=(1, 500), **FILTERS.get(name, {"fletcher32": True}))
    with h5py.File(path) as file:
        chunk = file["x"].id.get_chunk_info(7)
    overwrite(path, chunk.byte_offset, b"\xff" * 24)
    dataset = dlfeed.open(path)
    with pytest.raises(dlfeed.SampleError, match=r"a.h5, sample 7: The field 'x' .*corrupt"):
        dataset[7]
    with dlfeed.Loader(dataset, 8, on_error="skip") as loader, pytest.warns(UserWarning, match="sample 7"):
        assert values(loader) == X[[*range(7), 8, *range(8, 40)]].tolist()


@pytest.mark.parametrize("field", ["x", "text"])
def test_our_own_file_notices_one_wrong_bit(tmp_path, field):
    path = tmp_path / "a.h5"
    write(path, [{"x": np.full(3, 1000 + i), "text": f"line {i}."} for i in range(9)])
    wanted = np.full(3, 1004).tobytes() if field == "x" else b"line 4."
    overwrite(path, path.read_bytes().index(wanted), bytes([wanted[0] ^ 1]))
    dataset = dlfeed.open(path)
    assert dataset[5]["text"] == "line 5."
    with pytest.raises(dlfeed.SampleError, match=rf"a.h5, sample 4: The field '{field}' .*checksum"):
        dataset[4]


@pytest.mark.parametrize("libver", ["earliest", "v110"])
def test_random_corruption_never_crashes_or_prints(tmp_path, libver):
    with h5py.File(tmp_path / "valid.h5", "w", libver=(libver, "v110")) as file:
        file["plain"] = X[:, :3].astype(">f4")
        file.create_dataset("packed", data=X[:, :20], chunks=(4, 10), compression="gzip", shuffle=True, fletcher32=True)
        file.create_dataset("text", data=[str(i) for i in range(40)], chunks=(8,), compression="lzf")
        file["flags"] = X[:, 0] > 1
        file["table"] = np.zeros(40, [("n", "i2"), ("v", "f4", (2,))])
        file.create_dataset("ragged", (40,), h5py.vlen_dtype(np.int16))[3] = [1, 2]
        file.create_dataset("filled", (40, 2), "i4", chunks=(5, 2), fillvalue=7).attrs["NAME"] = np.bytes_("name")
    code = """
        import random, sys, warnings, pathlib, dlfeed
        warnings.simplefilter("ignore")
        folder, noticed = pathlib.Path(sys.argv[1]), 0
        valid = (folder / "valid.h5").read_bytes()
        used = [i for i in range(8, len(valid)) if any(valid[i - 2 : i + 2])]
        for seed in range(int(sys.argv[2])):
            draw, corrupt = random.Random(seed), bytearray(valid)
            for at in draw.sample(used, draw.randint(1, 3)):
                corrupt[at] = draw.choice([draw.randrange(256), corrupt[at] ^ 1 << draw.randrange(8), 255])
            path = folder / f"{seed}.h5"
            path.write_bytes(corrupt)
            try:
                fields = ["plain", "packed", "text", "flags", "table/v", "ragged", "filled"] if seed % 4 else None
                dataset = dlfeed.open(path, fields, limits={"sample_bytes": 2**24})
                for i in range(min(len(dataset), 50)):
                    dataset[i]
            except dlfeed.Error as error:
                assert path.name in str(error), error
                noticed += 1
            path.unlink()
        print(noticed)
    """
    rounds = int(os.environ.get("DLFEED_CORRUPTION_ROUNDS", "5000"))
    assert int(run_python(code, tmp_path, rounds)) > rounds / 3
