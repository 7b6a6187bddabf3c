"""Draws a picture, runs each step on it, and writes the page of the results: draw_gallery.py docs/reference"""

import io
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

import dlfeed

WIDTH, HEIGHT = 144, 108
DRAWS = 5
GAP = 4
MASK_COLOURS = {0: (30, 30, 40), 1: (230, 80, 60), 2: (70, 180, 90), 255: (255, 255, 255)}

INTRODUCTION = """# Gallery

Each row shows five draws of a [step](transforms.md), or one where it draws nothing.
`scripts/draw_gallery.py docs/reference` draws the picture, runs the code that is shown, and writes this page.

![The picture](gallery/picture.webp)
"""

SECTIONS = {
    "Geometry": [
        "Resize(64)",
        "RandomResize(40, 108)",
        "CenterCrop(80)",
        "RandomCrop(80)",
        "RandomResizedCrop(108)",
        "RandomHorizontalFlip()",
        "RandomVerticalFlip()",
        "Pad(16, padding_mode='reflect')",
        "RandomRotation(45, 'bilinear')",
        "RandomAffine(10, (0.2, 0.2), (0.7, 1.2), 20, fill=128)",
    ],
    "Colour": [
        "ColorJitter(0.5, 0.5, 0.8, 0.2)",
        "RandomPhotometricDistort()",
        "Grayscale()",
        "RandomGrayscale(0.5)",
        "GaussianBlur(15, (0.1, 4))",
        "RandomAdjustSharpness(8)",
        "RandomSolarize(128)",
        "RandomPosterize(2)",
        "RandomAutocontrast()",
        "RandomEqualize()",
        "RandomInvert()",
    ],
    "Policies and choices": [
        "RandAugment(2, 15)",
        "TrivialAugmentWide()",
        "AutoAugment()",
        "RandomErasing(1)",
        "RandomApply([Grayscale(3), RandomInvert(1)])",
        "RandomChoice([Grayscale(3), RandomInvert(1), RandomPosterize(1, 1)])",
    ],
    "Detection": [
        "RandomIoUCrop()",
        "RandomZoomOut(128, (1, 1.5), p=1)",
        "ScaleJitter(100, (0.5, 1.5))",
        "RandomShortestSize([48, 72, 96])",
        "Letterbox(120, fill=114)",
    ],
    "Views": ["Views(*[RandomResizedCrop(108, (0.4, 1))] * 2, *[RandomResizedCrop(48, (0.05, 0.4))] * 3)"],
    "An image and its mask": ["RandomAffine(30, scale=(0.7, 1.5), interpolation='bilinear', fill={'mask': 255})"],
    "Batches of the picture by day and by night": ["MixUp(2, num_classes=2)", "CutMix(2, num_classes=2)"],
}


def draw_scene(is_night: bool) -> tuple[Image.Image, Image.Image]:
    """A house and a tree, a little pale so that autocontrast shows, and their mask."""
    scale = 4
    size = (WIDTH * scale, HEIGHT * scale)
    top, bottom = ((40, 40, 90), (110, 70, 120)) if is_night else ((80, 130, 205), (205, 200, 180))
    picture = Image.fromarray(np.linspace(top, bottom, size[1]).astype(np.uint8)[:, None]).resize(size)
    mask = Image.new("L", size)
    shapes = [
        ("ellipse", (108, 8, 132, 32), (200, 200, 205) if is_night else (215, 190, 70), 0),
        ("ellipse", (-50, 70, 110, 150), (95, 150, 80), 0),
        ("ellipse", (50, 76, 200, 160), (120, 170, 85), 0),
        ("rectangle", (24, 52, 70, 90), (205, 180, 145), 1),
        ("polygon", (17, 53, 47, 26, 77, 53), (175, 65, 55), 1),
        ("rectangle", (31, 66, 42, 90), (80, 60, 55), 1),
        ("rectangle", (50, 61, 63, 74), (215, 190, 70) if is_night else (70, 105, 160), 1),
        ("rectangle", (103, 66, 109, 96), (105, 75, 55), 2),
        ("ellipse", (88, 40, 124, 74), (55, 115, 70), 2),
    ]
    for shape, corners, colour, kind in shapes:
        for image, fill in [(picture, colour), (mask, kind)]:
            getattr(ImageDraw.Draw(image), shape)([scale * corner for corner in corners], fill=fill)
    if is_night:
        picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT).point(lambda level: level * 0.6)
    return picture.reduce(scale), mask.resize((WIDTH, HEIGHT), Image.Resampling.NEAREST)


def as_png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def results_of(code: str, dataset: dlfeed.Dataset) -> list[list[Any]]:
    """Rows of images."""
    step = eval(code, vars(dlfeed.transforms).copy())
    if isinstance(step, dlfeed.transforms.MixUp | dlfeed.transforms.CutMix):
        mixed = dlfeed.Loader(dataset, 2, sampler=[0, 1] * DRAWS, batch_transforms=step, seed=1)
        return [[batch["image"][0] for batch in mixed]]
    masks = ["mask"] if "mask" in code else []
    key = ("image", *masks, *(["house"] if "IoU" in code else []))
    boxes = {name: "xyxy" for name in key if name == "house"}
    batches = list(
        dlfeed.Loader(dataset, sampler=[0] * DRAWS, transforms={key: step}, masks=masks, boxes=boxes, seed=1)
    )
    if isinstance(step, dlfeed.transforms.Views):
        return [[view[0] for view in batches[0]["image"]]]
    images = [batch["image"][0] for batch in batches]
    if not masks:
        return [images if "Random" in code or len({image.tobytes() for image in images}) > 1 else images[:1]]
    colours = np.array([MASK_COLOURS.get(kind, (0, 0, 0)) for kind in range(256)], np.uint8)
    return [images, [colours[batch["mask"][0]] for batch in batches]]


def save_side_by_side(rows: list[list[Any]], path: Path) -> None:
    width = max(image.shape[1] for row in rows for image in row) + GAP
    height = max(image.shape[0] for row in rows for image in row) + GAP
    sheet = Image.new("RGBA", (len(rows[0]) * width - GAP, len(rows) * height - GAP))
    for y, row in enumerate(rows):
        for x, image in enumerate(row):
            sheet.paste(Image.fromarray(image), (x * width, y * height))
    sheet.save(path, quality=85)


def main(docs: Path) -> None:
    (docs / "gallery").mkdir(exist_ok=True)
    page = INTRODUCTION
    with tempfile.TemporaryDirectory() as folder:
        with dlfeed.Writer(Path(folder, "scenes.lmdb")) as writer:
            for label in (0, 1):
                picture, mask = draw_scene(is_night=bool(label))
                writer.write(
                    {"image": as_png(picture), "mask": as_png(mask), "house": [[17, 26, 77, 90]], "label": label}
                )
        dataset = dlfeed.open(Path(folder, "scenes.lmdb"))
        save_side_by_side([[dataset[0]["image"]]], docs / "gallery/picture.webp")
        for title, codes in SECTIONS.items():
            page += f"\n## {title}\n"
            for code in codes:
                name = "pair" if "mask" in code else code.partition("(")[0]
                save_side_by_side(results_of(code, dataset), docs / f"gallery/{name}.webp")
                page += f"\n`{code}`\n\n![{name}](gallery/{name}.webp)\n".replace("'", '"')
    (docs / "gallery.md").write_text(page)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
