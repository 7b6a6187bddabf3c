"""Opens annotations of the size of COCO's training set, each time in a new process."""

import os
import statistics
import subprocess
import sys

from bench.detection.annotations import write_annotations
from bench.shared.layout import IMAGES, WORK

FOLDER = WORK / "coco"
IMAGE_COUNT = 118_287
WAYS = {
    "dlfeed": ("import dlfeed", "dlfeed.open(path, root='images')"),
    "dlfeed, with masks": ("import dlfeed", "dlfeed.open(path, ['image', 'boxes', 'labels', 'masks'], root='images')"),
    "pycocotools": ("from pycocotools.coco import COCO", "COCO(path)"),
}
SCRIPT = """
import pathlib, time
{}
path, start = "instances.json", time.perf_counter()
opened = {}
seconds = time.perf_counter() - start
print(seconds, pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def write_large_dataset() -> None:
    (FOLDER / "images").mkdir(parents=True, exist_ok=True)
    photos = sorted(IMAGES.glob("*/*.jpg"))
    names = [f"{number:012}.jpg" for number in range(IMAGE_COUNT)]
    for number, name in enumerate(names):
        if not (FOLDER / "images" / name).exists():
            os.link(photos[number % len(photos)], FOLDER / "images" / name)
    write_annotations(FOLDER / "instances.json", ((name, 640, 480) for name in names))


def time_opening(rounds: int) -> None:
    if not (FOLDER / "instances.json").exists():
        write_large_dataset()
    text = (FOLDER / "instances.json").read_bytes()  # This also brings it into the page cache.
    print(f"\n{len(text) / 1e6:.0f} MB, {text.count(b'bbox'):,} objects\n| | Seconds | Peak MB |")
    del text
    for name, code in WAYS.items():
        command = [sys.executable, "-c", SCRIPT.format(*code)]
        runs = [subprocess.check_output(command, cwd=FOLDER, text=True).split()[-2:] for _ in range(rounds)]
        seconds, kibibytes = (statistics.median(map(float, column)) for column in zip(*runs, strict=True))
        print(f"| {name} | {seconds:.1f} | {kibibytes * 1024 / 1e6:,.0f} |", flush=True)
