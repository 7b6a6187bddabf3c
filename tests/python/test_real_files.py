import warnings

import numpy as np
import pytest
import torchvision
from making import convert, decode, through
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from torchvision import transforms as tv

import dlfeed
from dlfeed import transforms as T

pytestmark = pytest.mark.real_files

ENDINGS = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".ppm", ".pgm", ".gif", ".tif", ".tiff"}


def pillows_rgb(path):
    """None for a file that Pillow refuses, and for lossless JPEG, which only its newer builds read."""
    if path.parent.name.startswith("lossless") and path.suffix == ".jpg":
        return None
    try:
        with warnings.catch_warnings(), Image.open(path) as image:
            warnings.simplefilter("ignore")
            if image.mode.startswith("I"):  # Pillow clips 16-bit grey to white.
                return np.stack([np.asarray(image) >> 8] * 3, axis=-1).astype(np.uint8)
            return np.asarray(image.convert("RGB"))
    except (OSError, SyntaxError, ValueError):
        return None


def test_every_sample_image_has_pillows_pixels_or_is_refused_as_there(real_files):
    paths = sorted(path for path in real_files.glob("samples/img-*/**/*") if path.suffix.lower() in ENDINGS)
    assert len(paths) > 50
    wrong = []
    for path in paths:
        try:
            ours = decode(path.read_bytes())
        except dlfeed.SampleError:
            ours = None
        if not np.array_equal(ours, pillows_rgb(path)):
            wrong.append(path.relative_to(real_files))
    assert wrong == []


def test_photos_turn_upright_as_in_pillow(real_files):
    paths = sorted(real_files.glob("samples/img-exif-orientation/**/*.jpg"))
    assert len(paths) == 9
    for path in paths:
        with Image.open(path) as image:
            assert_array_equal(
                decode(path.read_bytes(), T.Decode(exif=True)), ImageOps.exif_transpose(image).convert("RGB")
            )


def test_converted_photos_are_those_of_image_folder(real_files, tmp_path):
    reference = torchvision.datasets.ImageFolder(real_files / "imagenet")
    convert(real_files / "imagenet", tmp_path / "photos.lmdb")
    dataset = dlfeed.open(tmp_path / "photos.lmdb")
    assert dataset.classes == reference.classes
    assert dataset.column("label").tolist() == reference.targets

    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    evaluation = tv.Compose([tv.Resize(256), tv.CenterCrop(224), tv.ToTensor(), tv.Normalize(mean, std)])
    ours = through(dataset, T.Resize(256), T.CenterCrop(224), T.Normalize(mean, std))
    for i, (image, _) in enumerate(reference):
        assert np.array_equal(dataset[i]["image"], image), dataset.key(i)
        assert_allclose(ours[i], evaluation(image), atol=1e-5, rtol=0, err_msg=dataset.key(i))


def test_training_crops_of_photos_are_those_of_the_whole_image(real_files):
    dataset = dlfeed.open(real_files / "imagenet")
    recipe = [T.RandomResizedCrop(96), T.RandomHorizontalFlip()]
    cropped = through(dataset, *recipe)
    whole = through(dataset, T.Decode("unchanged"), T.Decode("RGB"), *recipe)
    assert all(np.array_equal(a, b) for a, b in zip(cropped, whole, strict=True))
