"""The soak's datasets: four kinds of content, each in the formats that can hold it."""

import dataclasses
import shutil
import tarfile
from io import BytesIO

import h5py
import lmdb
import numpy as np
from making import encode, folder_of, photo
from PIL import Image

import dlfeed

CLASSES = ["ant", "bee", "cat", "dog", "eel"]
SAMPLES = 149  # A prime, so that ranks and batches always leave a tail.


@dataclasses.dataclass(frozen=True)
class Source:
    """Several paths are zipped."""

    content: str
    paths: tuple[str, ...]

    def open(self, root, **options):
        renamed = {"masks": {"mask": "image"}}
        parts = [dlfeed.open(f"{root}/{path}", renamed.get(path), **options) for path in self.paths]
        return parts[0] if len(parts) == 1 else dlfeed.zip(parts)


PHOTO_PATHS = "photos photos.lmdb photos.h5 unindexed.lmdb shard-*.lmdb photos.tar photos.zip web.tar photos.csv"
SOURCES = [
    *(Source("photos", (path,)) for path in PHOTO_PATHS.split()),
    Source("photos", ("corrupt",)),
    Source("photos", ("web.tar.gz",)),
    Source("photos", ("vlen.h5",)),
    Source("photos", ("foreign.lmdb", "label.npy")),
    Source("pairs", ("pairs.lmdb",)),
    Source("pairs", ("pairs.h5",)),
    Source("pairs", ("photos", "masks")),
    *(Source("pixels", (path,)) for path in ["pixels.lmdb", "pixels.h5", "flat.h5", "chunked.h5", "pixels.npz"]),
    Source("pixels", ("image.npy", "label.npy")),
    Source("tokens", ("tokens.lmdb",)),
    Source("tokens", ("tokens.h5",)),
]


def write(path, samples, **options):
    with dlfeed.Writer(path, classes=CLASSES, **options) as writer:
        for sample in samples:
            writer.write(sample)


def photo_file(index, width, height):
    """Mostly JPEGs that our decoder takes, and a few for each other path."""
    image = photo(width, height, seed=index)
    odd = {3: ("PNG", {}), 7: ("WEBP", {"method": 0}), 11: ("JPEG", {"progressive": True})}
    format, options = odd.get(index % 25, ("JPEG", {"subsampling": index % 3, "quality": 60 + index % 35}))
    return encode(image.convert("L") if index % 17 == 5 else image, format, **options)


def write_web_dataset(path, mode, samples):
    with tarfile.open(path, mode) as archive:
        for index, sample in enumerate(samples):
            for ending, data in [("jpg", sample["image"]), ("cls", b"%d" % sample["label"])]:
                member = tarfile.TarInfo(f"{index:03}.{ending}")
                member.size = len(data)
                archive.addfile(member, BytesIO(data))


def write_photos(root, labels, rng):
    sizes = rng.integers(48, 160, (SAMPLES, 2)).tolist()
    files = {f"{CLASSES[labels[i]]}/{i:03}.jpg": photo_file(i, *sizes[i]) for i in range(SAMPLES)}
    samples = [{"image": data, "label": label} for data, label in zip(files.values(), labels, strict=True)]
    folder_of(root / "photos", files)
    folder_of(root / "corrupt", {name: data[: 700 if "8." in name else None] for name, data in files.items()})
    (root / "photos.csv").write_text("".join(f"photos/{name},{name[:3]}\n" for name in files))
    for format in ["tar", "zip"]:
        shutil.make_archive(root / "photos", format, root / "photos")
    write_web_dataset(root / "web.tar", "w", samples)
    # Each step back in it unpacks it from the start.
    write_web_dataset(root / "web.tar.gz", "w:gz", samples[:23])
    write(root / "photos.lmdb", samples)
    write(root / "photos.h5", samples)
    write(root / "unindexed.lmdb", samples, seek_index=False)
    (root / "unindexed.lmdb/offsets.v1").unlink()
    for shard in range(4):
        write(root / f"shard-{shard}.lmdb", samples[shard::4])
    with lmdb.open(str(root / "foreign.lmdb"), lock=False) as env, env.begin(write=True) as txn:
        for name, data in files.items():
            txn.put(name.encode(), data)
    with h5py.File(root / "vlen.h5", "w") as file:
        file["label"], images = labels, file.create_dataset("image", (SAMPLES,), h5py.vlen_dtype(np.uint8))
        for i, data in enumerate(files.values()):
            images[i] = np.frombuffer(data, np.uint8)

    patches = rng.integers(0, 21, (SAMPLES, 6, 6), np.uint8)
    masks = [encode(Image.fromarray(patches[i]).resize(sizes[i], Image.NEAREST), "PNG") for i in range(SAMPLES)]
    folder_of(root / "masks", {f"{i:03}.png": data for i, data in enumerate(masks)})
    for name in ["pairs.lmdb", "pairs.h5"]:
        write(root / name, [sample | {"mask": mask} for sample, mask in zip(samples, masks, strict=True)])


def write_pixels(root, labels, rng):
    pixels = rng.integers(0, 16, (SAMPLES, 40, 40, 3), np.uint8) * np.uint8(17)
    samples = [{"image": image, "label": label} for image, label in zip(pixels, labels, strict=True)]
    write(root / "pixels.lmdb", samples, compress="zstd")
    write(root / "pixels.h5", samples, compress="gzip")
    chunked = {"chunks": (16, 20, 40, 3), "compression": "lzf", "shuffle": True, "fletcher32": True}
    for name, options in [("flat.h5", {}), ("chunked.h5", chunked)]:
        with h5py.File(root / name, "w") as file:
            file.create_dataset("image", data=pixels, **options)
            file["label"] = labels
    np.savez_compressed(root / "pixels.npz", image=pixels, label=labels)
    np.save(root / "image.npy", pixels)
    np.save(root / "label.npy", labels)


def write_tokens(root, rng):
    lengths = rng.integers(1, 200, SAMPLES)
    samples = [{"tokens": rng.integers(1, 999, n, np.int32), "text": "é" * n, "length": n} for n in lengths]
    write(root / "tokens.lmdb", samples)
    write(root / "tokens.h5", samples, compress="zstd")


def write_sources(root):
    root.mkdir()
    rng = np.random.default_rng(0)
    labels = np.sort(rng.integers(0, len(CLASSES), SAMPLES))
    write_photos(root, labels, rng)
    write_pixels(root, labels, rng)
    write_tokens(root, rng)
