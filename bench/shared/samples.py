"""The folder that all contenders read: links to the user's JPEG files, and copies where there are few."""

import hashlib
import os
import shutil
from pathlib import Path


def list_samples(folder: Path) -> list[tuple[Path, int]]:
    """Each JPEG file under the class folders, with the number of its class."""
    samples = []
    for label, class_folder in enumerate(sorted(path for path in folder.iterdir() if path.is_dir())):
        for parent, _, names in sorted(os.walk(class_folder, followlinks=True)):
            jpegs = [name for name in names if name.lower().endswith((".jpg", ".jpeg")) and not name.startswith(".")]
            samples += [(Path(parent, name), label) for name in sorted(jpegs)]
    return samples


def write_copy(photo: Path, number: int, to: Path) -> None:
    """With its number in a comment, so that nothing that knows a file by its content has seen it before."""
    data = photo.read_bytes()
    to.write_bytes(data[:2] + b"\xff\xfe\x00\x0a" + number.to_bytes(8, "big") + data[2:])


def link_samples(samples: list[tuple[Path, int]], repeats: int, data: Path) -> None:
    """Fills `data`/images. Whatever else is in `data` was made from those images, and goes when they change."""
    digest = hashlib.sha256(str(repeats).encode())
    for path, label in samples:
        status = path.stat()
        digest.update(repr((path, label, status.st_size, status.st_mtime_ns)).encode())
    stamp = data / "fingerprint"
    if stamp.exists() and stamp.read_text() == digest.hexdigest():
        return

    shutil.rmtree(data, ignore_errors=True)
    for index, (path, label) in enumerate(samples * repeats):
        link = data / "images" / f"{label:06}" / f"{index:09}.jpg"
        link.parent.mkdir(parents=True, exist_ok=True)
        if repeats == 1:
            link.symlink_to(path)
        else:
            write_copy(path, index, link)
    stamp.write_text(digest.hexdigest())
