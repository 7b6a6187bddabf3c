"""torchvision's steps, and the decoders of OpenCV and torchvision, inside a scope."""

import io
import random
from unittest import mock

import cv2
import numpy as np
import pytest
import torch
from comparing import assert_identical, seed_all
from making import encode, photo
from PIL import Image
from timm.data import create_transform
from torchvision import io as tv_io
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

from dlfeed.torch._deferred import Deferral
from dlfeed.torch._deferred.self_check import SelfCheck

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
FILES = [encode(photo(*size), kind) for size, kind in [((150, 110), "JPEG"), ((40, 400), "JPEG"), ((120, 130), "PNG")]]
FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]


@pytest.fixture(autouse=True)
def _no_self_check():
    """It would put the library's result in the place of a wrong one."""
    with mock.patch.object(SelfCheck, "is_due", return_value=False):
        yield


def doubled(step):
    step.register_forward_hook(lambda module, inputs, result: result * 2)
    return step


RECIPES = {
    "v1": v1.Compose([v1.RandomResizedCrop(32), v1.RandomHorizontalFlip(), v1.ToTensor(), v1.Normalize(MEAN, STD)]),
    "v2": v2.Compose(
        [v2.RandomResizedCrop((24, 33), (0.9, 1)), v2.RandomHorizontalFlip(0.3), *FLOATS, v2.Normalize(MEAN, STD)]
    ),
    "bicubic": v1.Compose([v1.RandomResizedCrop(32, ratio=(0.2, 3), interpolation=3), v1.PILToTensor()]),
    "evaluation": v2.Compose([v2.Resize(40), v2.CenterCrop(48), *FLOATS, v2.ToPureTensor()]),
    "half": v2.Compose([v2.Resize(20), v2.PILToTensor(), v2.ToDtype(torch.bfloat16, True), v2.Normalize(MEAN, STD)]),
    "planar half": v1.Compose([v1.Resize(20), v1.ToTensor(), v1.ConvertImageDtype(torch.float16)]),
    "doubles": v2.Compose([v2.Resize(20), v2.ToImage(), v2.ToDtype({tv_tensors.Image: torch.float64}, scale=True)]),
    "grey": v1.Compose([v1.Grayscale(), v1.Resize(20), v1.ToTensor(), v1.Normalize(0.5, 0.3), v1.RandomErasing(1)]),
    "a mean for each pixel": v1.Compose([v1.Resize((16, 16)), v1.ToTensor(), v1.Normalize(torch.rand(3, 16, 16), STD)]),
    "a hook": v1.Compose([v1.Resize(20), v1.ToTensor(), doubled(v1.Normalize(MEAN, STD))]),
    "a fill by class": v2.Compose([v2.Resize(20), v2.Pad(2, fill={Image.Image: 200, "others": 0}), v2.ToImage()]),
    "jitter": v1.Compose(
        [v1.RandomResizedCrop(32), v1.ColorJitter(0.4, 0.4, 0.4, 0.2), v1.RandomGrayscale(), v1.ToTensor()]
    ),
    "policy": v2.Compose([v2.Resize(40), v2.ColorJitter(hue=0.5), v2.TrivialAugmentWide(interpolation=2), *FLOATS]),
    "timm": create_transform(
        32, is_training=True, auto_augment="rand-m9-n3-mstd0.5-inc1", interpolation="random", re_prob=0.5
    ),
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_gives_torchvisions_bits_class_and_strides_and_draws_alike(name):
    def run():
        seed_all(0)
        tensors = [RECIPES[name](Image.open(io.BytesIO(data)).convert("RGB")) for data in FILES * 40]
        return tensors, torch.rand(1), random.random(), np.random.rand()

    expected = run()
    with Deferral().scope() as scope:
        assert_identical(run(), expected)
    assert scope.counts.deferred == 80


def test_a_step_that_is_changed_between_samples_is_followed():
    def run():
        steps = v1.Compose([v1.ToTensor(), v1.Normalize([0.0] * 3, torch.ones(3))])
        for level in range(3):
            steps.transforms[1].mean[1] = level
            steps.transforms[1].std += 1
            yield steps(Image.open(io.BytesIO(FILES[0])))

    expected = list(run())
    with Deferral().scope():
        assert_identical(list(run()), expected)


def test_a_crop_whose_class_has_been_given_other_draws_keeps_them(monkeypatch):
    monkeypatch.setattr(v1.RandomResizedCrop, "get_params", staticmethod(lambda *_: (1, 2, 30, 40)))
    seed_all(0)
    expected = RECIPES["v1"](Image.open(io.BytesIO(FILES[0])).convert("RGB"))
    seed_all(0)
    with Deferral().scope():
        assert_identical(RECIPES["v1"](Image.open(io.BytesIO(FILES[0])).convert("RGB")), expected)


def test_steps_that_cannot_take_the_image_raise_their_own_error():
    with Deferral().scope(), pytest.raises(RuntimeError, match="doesn't match the broadcast shape"):
        RECIPES["v1"](Image.open(io.BytesIO(FILES[0])).convert("L"))


@pytest.fixture
def files_to_decode(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = photo(131, 97)
    files = [encode(picture, "JPEG", subsampling=kind) for kind in range(3)]
    files += [
        encode(picture.convert("L"), "JPEG"),
        encode(picture, "JPEG", exif=exif),
        encode(picture, "PNG"),
        files[0][:-999],
        b"no",
    ]
    for number, data in enumerate(files):
        (tmp_path / f"{number}.jpg").write_bytes(data)
    return [str(tmp_path / f"{number}.jpg") for number in range(len(files) + 1)]


def outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except (RuntimeError, OSError, cv2.error) as error:
        return type(error)


def test_opencv_gives_its_own_arrays(files_to_decode):
    def run():
        flags = [
            cv2.IMREAD_COLOR,
            cv2.IMREAD_UNCHANGED,
            cv2.IMREAD_GRAYSCALE,
            cv2.IMREAD_COLOR_RGB,
            129,
            cv2.IMREAD_REDUCED_COLOR_2,
        ]
        results = [cv2.imread(path) for path in files_to_decode]
        results += [cv2.imread(path, flags=flag) for path in files_to_decode for flag in flags]
        results += [
            outcome(cv2.imdecode, np.fromfile(path, np.uint8), flag) for path in files_to_decode[:-1] for flag in flags
        ]
        return results, [
            each.flags.c_contiguous and each.flags.writeable for each in results if isinstance(each, np.ndarray)
        ]

    expected = run()
    with Deferral().scope() as scope:
        assert_identical(run(), expected)
    assert scope.counts.deferred == 42


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_torchvisions_decoders_give_their_own_tensors(files_to_decode):
    def run():
        cases = [
            (path, mode, turns) for path in files_to_decode for mode in tv_io.ImageReadMode for turns in (False, True)
        ]
        return [outcome(tv_io.decode_image, *case) for case in cases], tv_io.decode_jpeg(
            tv_io.read_file(files_to_decode[0])
        )

    expected = run()
    with Deferral().scope() as scope:
        assert_identical(run(), expected)
    assert scope.counts.deferred == 21


def test_a_decoder_that_differs_gives_its_own_result_and_a_warning(files_to_decode, monkeypatch):
    monkeypatch.setattr(cv2, "imread", lambda path: np.zeros((97, 131, 3), np.uint8))
    with mock.patch.object(SelfCheck, "is_due", return_value=True), Deferral().scope() as scope:
        assert not cv2.imread(files_to_decode[0]).any()
    assert ["OpenCV" in message for message in scope.warnings] == [True]
