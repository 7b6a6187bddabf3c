"""Draws chains of Pillow's calls, and holds what deferred images give against what Pillow gives.

As a program it takes the number of chains for each file, and the files, and prints Pillow's version and the counts.
"""

import copy
import io
import json
import pickle
import random
import sys
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import PIL
from PIL import Image, ImageDraw, ImageEnhance, ImageFile, ImageFilter, ImageOps, ImageStat

from dlfeed.torch._deferred import Deferral, ImageCounts
from dlfeed.torch._deferred.self_check import SelfCheck


def box_in(image, rng, beyond=0):
    left, right = sorted(rng.randint(-beyond, image.width + beyond) for _ in range(2))
    top, bottom = sorted(rng.randint(-beyond, image.height + beyond) for _ in range(2))
    return left, top, right + (right < image.width), bottom + (bottom < image.height)


def size_for(image, rng):
    return tuple(rng.choice([side, 2 * side % 300 + 1, side // 3 + 1, rng.randint(1, 200)]) for side in image.size)


def resize_box(image, rng):
    box = box_in(image, rng)
    if rng.random() < 0.3:
        return image.resize((box[2] - box[0], box[3] - box[1]), rng.randrange(6), box)
    box = tuple(
        edge + rng.choice([0, rng.uniform(0, 0.4)]) * way for edge, way in zip(box, (1, 1, -1, -1), strict=True)
    )
    return image.resize(size_for(image, rng), rng.randrange(6), box, rng.choice([None, None, 1.0, 2.5]))


def affine(image, rng):
    amount, shift = rng.uniform(-0.4, 0.4), rng.choice([rng.uniform(-30, 30), rng.randint(-30, 30)])
    matrices = [(1, amount, 0, 0, 1, 0), (1, 0, 0, amount, 1, 0), (1, 0, shift, 0, 1, 0), (1, 0, 0, 0, 1, shift)]
    matrices += [(1 + amount, 0, shift, 0, 1 - amount, 0), [rng.uniform(-2, 2) for _ in range(6)], (0, 1, 0, 1, 0, 0)]
    fill = rng.choice([None, 99, (1, 128, 250), "red"])
    size = rng.choice([image.size, size_for(image, rng)])
    return image.transform(size, Image.Transform.AFFINE, rng.choice(matrices), rng.choice([0, 2, 3]), fillcolor=fill)


def in_place(change):
    def call(image, rng):
        change(image, rng)
        return image

    return call


def set_pixel(image, rng):
    access = image.load()
    access[0, 0] = access[image.width - 1, image.height - 1]


def pasted_into_new(image, rng):
    canvas = Image.new(image.mode, (90, 70))
    canvas.paste(image, (rng.randint(-9, 9), 3))
    return canvas


def saved(image, rng):
    image.save(file := io.BytesIO(), "TIFF")
    return Image.open(file)


def with_many_patches(image, rng):
    return [image.crop(box_in(image, rng)) for _ in range(8)][rng.randrange(8)]


COMMON = [
    lambda image, rng: image.convert(rng.choice(["RGB", "RGB", "L"])),
    lambda image, rng: image.crop(box_in(image, rng)),
    lambda image, rng: image.resize(size_for(image, rng), rng.randrange(6)),
    lambda image, rng: image.transpose(rng.randrange(7)),
    resize_box,
    affine,
]
RARE = [
    lambda image, rng: image.convert(rng.choice([None, "RGBA", "1", "P", "HSV", "CMYK", "F", "LAB", "nonsense"])),
    lambda image, rng: image.convert("L", (0.3, 0.3, 0.3, 0)),
    lambda image, rng: image.crop(box_in(image, rng, 9)),
    lambda image, rng: image.crop(rng.choice([None, (0.5, 1.5, 7.5, 8.4), (5, 5, 2, 9), (3, 3, 3, 3), "box"])),
    lambda image, rng: image.resize(rng.choice([(0, 4), (4.0, 4), [5, 6], np.array([7, 3]), (-1, 1), 5, (1, 2, 3)])),
    lambda image, rng: image.resize((9, 9), rng.choice([None, 6, 7, 99, "x", 2.0])),
    lambda image, rng: image.resize(
        (9, 9), box=rng.choice([(-1, 0, 3, 3), (2, 2, 2, 2), (0, 0, 1e6, 1), [0, 0, 1, 1], (1, 2)])
    ),
    lambda image, rng: image.transpose(rng.choice([7, -1, None])),
    lambda image, rng: image.rotate(
        rng.choice([0, 90, 180, rng.uniform(-180, 180)]), rng.choice([0, 2, 3, 1]), rng.random() < 0.5
    ),
    lambda image, rng: image.point(rng.choice([lambda level: level * 0.7, lambda level: level * 3 - 99, [1] * 256])),
    lambda image, rng: image.filter(rng.choice([ImageFilter.SMOOTH, ImageFilter.SMOOTH, ImageFilter.GaussianBlur(1)])),
    lambda image, rng: ImageEnhance.Color(image).enhance(rng.uniform(-0.5, 2.5)),
    lambda image, rng: ImageEnhance.Contrast(image).enhance(rng.uniform(0, 2)),
    lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.choice([0, 1, rng.uniform(0, 2)])),
    lambda image, rng: ImageEnhance.Sharpness(image).enhance(rng.uniform(0, 2)),
    lambda image, rng: Image.blend(image.transpose(0), image, rng.random()),
    lambda image, rng: rng.choice([ImageOps.autocontrast, ImageOps.equalize, ImageOps.invert, ImageOps.solarize])(
        image
    ),
    lambda image, rng: rng.choice([ImageOps.exif_transpose, ImageOps.mirror, ImageOps.grayscale])(image),
    lambda image, rng: rng.choice([ImageOps.fit, ImageOps.pad, ImageOps.contain])(image, (40, 30)),
    lambda image, rng: ImageOps.expand(image, 3, fill=7),
    lambda image, rng: image.reduce(2),
    lambda image, rng: Image.merge(image.mode, image.split()[::-1]),
    lambda image, rng: Image.fromarray(np.array(image)),
    lambda image, rng: rng.choice([copy.copy, copy.deepcopy, Image.Image.copy])(image),
    lambda image, rng: pickle.loads(pickle.dumps(image)),
    pasted_into_new,
    saved,
    with_many_patches,
    in_place(lambda image, rng: image.draft(rng.choice(["RGB", "L", None]), size_for(image, rng))),
    in_place(lambda image, rng: image.thumbnail(size_for(image, rng))),
    in_place(lambda image, rng: ImageDraw.Draw(image).line(box_in(image, rng), fill=1, width=3)),
    in_place(lambda image, rng: image.paste(5, box_in(image, rng))),
    in_place(lambda image, rng: image.putalpha(9)),
    in_place(lambda image, rng: ImageOps.exif_transpose(image, in_place=True)),
    in_place(
        lambda image, rng: image.info.update(seen=(image.getpixel((0, 0)), image.getbbox(), ImageStat.Stat(image).sum))
    ),
    in_place(lambda image, rng: image.info.update(seen=image.histogram(image if image.mode == "L" else None))),
    in_place(lambda image, rng: image.load()),
    in_place(lambda image, rng: image.close()),
    in_place(lambda image, rng: image.verify()),
    in_place(set_pixel),
]


def attributes_of(image):
    """All that can be seen without asking for the pixels."""
    # The profile of a conversion to LAB has the time in it.
    info = {key: len(value or "") if key == "icc_profile" else value for key, value in image.info.items()}
    names = ("mode", "size", "format", "format_description", "readonly", "tile", "layers", "quantization")
    return (
        type(image),
        repr(info),
        getattr(image, "fp", None) is None,
        [outcome_of(getattr, image, name) for name in names],
    )


def outcome_of(call, *arguments):
    try:
        return call(*arguments)
    except Exception as error:
        return type(error), str(error).partition(" at 0x")[0]


def run_chain(data, seed):
    """What each call gives or raises, and at the end the images, earlier ones too: a later call must not change
    them."""
    rng, seen, images = random.Random(seed), [], []
    with mock.patch.object(ImageFile, "LOAD_TRUNCATED_IMAGES", rng.random() < 0.15):
        image = outcome_of(Image.open, io.BytesIO(data))
        if isinstance(image, tuple):
            return [image], []
        for _ in range(rng.randint(1, 6)):
            result = outcome_of(rng.choice(COMMON if rng.random() < 0.7 else RARE), image, rng)
            seen += [result if isinstance(result, tuple) else attributes_of(result), attributes_of(image)]
            if not isinstance(result, tuple) and result is not image:
                images += [image] * (rng.random() < 0.2)
                image = result
        # Half of the chains get their pixels only when the scope ends.
        if rng.random() < 0.5:
            seen.append(outcome_of(image.tobytes))
    return seen, [*images, image]


def compare(data, seed, deferral):
    """Returns the counts. The self-check is off, because it would put Pillow's pixels in the place of wrong ones."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected, their_images = run_chain(data, seed)
        with mock.patch.object(SelfCheck, "is_due", return_value=False), deferral.scope() as scope:
            seen, images = run_chain(data, seed)
        for ours, theirs in zip(seen, expected, strict=True):
            assert ours == theirs, f"{seed}: {ours!r:.600} is not {theirs!r:.600}"
        for ours, theirs in zip(images, their_images, strict=True):
            assert outcome_of(ours.tobytes) == outcome_of(theirs.tobytes), seed
            assert attributes_of(ours) == attributes_of(theirs), seed
    return scope.counts


def compare_files(paths, chains):
    counts = ImageCounts()
    for path in paths:
        deferral, data = Deferral(), Path(path).read_bytes()
        for number in range(chains):
            counts.add(compare(data, f"{Path(path).name} {number}", deferral))
    return counts


if __name__ == "__main__":
    print(json.dumps({"pillow": PIL.__version__} | compare_files(sys.argv[2:], int(sys.argv[1])).as_stats()))
