"""Writes small JPEGs of each kind that our decoder takes into a folder, as inputs of the fuzzer in `jpeg.cc`."""

import io
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

rng = np.random.default_rng(0)
samplings = [["-grayscale"], *(["-sample", factors] for factors in ["1x1", "2x1", "1x2", "2x2"])]
kinds = itertools.product(samplings, [(9, 7), (45, 33), (150, 70)], [5, 75, 98], [[], ["-optimize"]])
for number, (sampling, (width, height), quality, tables) in enumerate(kinds):
    smooth = Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8)).resize((width, height), Image.BICUBIC)
    noisy = np.asarray(smooth) + rng.normal(0, rng.choice([0, 3, 30]), (height, width, 3))
    pixels = io.BytesIO()
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(pixels, "PPM")
    command = ["cjpeg", "-quality", str(quality), *sampling, *tables]
    file = subprocess.run(command, input=pixels.getvalue(), capture_output=True, check=True).stdout
    (Path(sys.argv[1]) / f"seed-{number}").write_bytes(file + bytes(40) + bytes([40]))
