"""Boxes, keypoints and instance masks follow their image, as they do in torchvision's v2."""

import numpy as np
import pytest
import torch
from making import contents, photo, write
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from scipy.stats import ks_2samp
from torchvision import tv_tensors
from torchvision.ops import box_convert
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

import dlfeed
from dlfeed import transforms as T

KEY = ("image", "boxes", "points", "masks")
ROLES = {"boxes": {"boxes": "xyxy"}, "keypoints": ["points"], "masks": ["masks"]}
ROLES["per_box"] = ["labels", "points", "masks"]
SIZE = (60, 80)


def sample_of(corners, size=SIZE):
    """Each box is painted in a mask of its own, and the first also in the image. Its point is its centre."""
    boxes = np.array(corners, np.int64).reshape(-1, 4)
    masks = np.zeros((len(boxes), *size), np.uint8)
    for mask, (left, top, right, bottom) in zip(masks, boxes, strict=True):
        mask[top:bottom, left:right] = 1
    image = np.repeat(255 * masks[:1].sum(0, np.uint8)[..., None], 3, 2)
    points = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    return {"image": image, "boxes": boxes, "labels": np.arange(len(boxes)), "points": points, "masks": masks}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    corners = [[[20, 10, 50, 40], [0, 0, 12, 9], [60, 30, 80, 60]], [], [[30, 20, 45, 50]]]
    return write(tmp_path_factory.mktemp("scenes") / "a.lmdb", map(sample_of, corners), **ROLES)


def run(dataset, steps, key=KEY, draws=1, index=0, **options):
    with dlfeed.Loader(dataset, sampler=[index] * draws, transforms={key: steps}, num_workers=0, **options) as loader:
        return [{name: value[0] for name, value in batch.items()} for batch in loader]


def assert_same(ours, image, boxes, points):
    assert ours["image"].shape[:2] == (image.height, image.width)
    assert_allclose(ours["boxes"], boxes, atol=0.01)
    assert_allclose(ours["points"], points, atol=0.01)


def draw_fixed_step(rng, size):
    """The name and arguments of a step that leaves nothing to chance."""
    angle, side, scale = rng.uniform(-180, 180), rng.integers(30, 90, 2).tolist(), rng.uniform(0.7, 1.3)
    shear = [rng.uniform(-20, 20)] * 2 + [rng.uniform(-20, 20)] * 2
    steps = [
        ("Resize", {"size": side}),
        ("Resize", {"size": side[0], "max_size": 95}),
        ("CenterCrop", {"size": np.minimum(side, size).tolist()}),
        ("CenterCrop", {"size": [size[0] + 6, size[1] + 2]}),
        ("Pad", {"padding": rng.integers(-5, 15, 4).tolist()}),
        ("RandomHorizontalFlip", {"p": 1}),
        ("RandomVerticalFlip", {"p": 1}),
        ("RandomRotation", {"degrees": (angle, angle), "expand": bool(rng.integers(2))}),
        ("RandomRotation", {"degrees": (angle, angle), "center": side}),
        ("RandomAffine", {"degrees": (angle, angle), "scale": (scale, scale), "shear": shear}),
        ("RandomShortestSize", {"min_size": side[0], "max_size": 100}),
        ("ScaleJitter", {"target_size": side, "scale_range": (scale, scale)}),
    ]
    return steps[rng.integers(len(steps))]


def as_torchvisions(boxes, points, box_format="xyxy"):
    return (
        Image.new("RGB", SIZE[::-1]),
        tv_tensors.BoundingBoxes(boxes, format=box_format.upper(), canvas_size=SIZE),
        tv_tensors.KeyPoints(points, canvas_size=SIZE),
    )


@pytest.mark.parametrize("box_format", ["xyxy", "xywh", "cxcywh"])
def test_seeded_chains_give_torchvisions_boxes_and_keypoints(tmp_path, box_format):
    rng = np.random.default_rng(len(box_format))
    corners = np.sort(rng.random((6, 2, 2)) * SIZE[::-1], axis=1).reshape(6, 4)
    boxes = box_convert(torch.tensor(corners).float(), "xyxy", box_format)
    points = torch.tensor(rng.random((6, 3, 2)) * SIZE[::-1]).float()
    dataset = write(tmp_path / "a.lmdb", [{"image": photo(*SIZE[::-1]), "boxes": boxes, "points": points}])
    for _ in range(150):
        theirs, steps = as_torchvisions(boxes, points, box_format), []
        for _ in range(rng.integers(1, 6)):
            name, arguments = draw_fixed_step(rng, theirs[0].size[::-1])
            theirs = getattr(v2, name)(**arguments)(*theirs)
            # After an expanding rotation, torchvision's canvas can be a pixel off that of Pillow's image.
            theirs[1].canvas_size = theirs[2].canvas_size = theirs[0].size[::-1]
            steps.append(getattr(T, name)(**arguments))
        [ours] = run(dataset, steps, KEY[:3], boxes={"boxes": box_format}, keypoints=["points"])
        assert_same(ours, *theirs)


RANDOM_STEPS = [
    T.RandomCrop(50, padding=9),
    T.RandomResizedCrop(64),
    T.RandomResize(40, 90),
    T.RandomZoomOut(p=1, side_range=(1, 2)),
    T.ScaleJitter(80, (0.7, 2)),
    T.RandomShortestSize([50, 70]),
    T.Letterbox((70, 50)),
    T.RandomIoUCrop(),
]


@pytest.mark.parametrize("step", RANDOM_STEPS, ids=lambda step: type(step).__name__)
def test_for_the_same_draws_random_steps_give_torchvisions_boxes(tmp_path, step):
    """Two keypoints, which are never clamped, show the scale and the shift that were drawn."""
    sample = sample_of([[20, 10, 50, 40], [0, 0, 12, 9], [60, 30, 80, 60]]) | {"points": [[0.0, 0.0], [80.0, 60.0]]}
    dataset = write(tmp_path / "a.lmdb", [sample], boxes={"boxes": "xyxy"}, keypoints=["points"])
    before = tv_tensors.BoundingBoxes(sample["boxes"].astype(np.float32), format="XYXY", canvas_size=SIZE)
    for ours in run(dataset, step, KEY[:3], 30, fields=KEY[:3]):
        scale = (ours["points"][1] - ours["points"][0]) / SIZE[::-1]
        left, top, width, height = (
            np.round([*-ours["points"][0] / scale, *ours["image"].shape[1::-1] / scale]).astype(int).tolist()
        )
        if isinstance(step, T.Letterbox):
            theirs = F.pad(F.resize(before, [38, 50]), [0, 16, 0, 16])
        else:
            theirs = F.resized_crop(before, top, left, height, width, ours["image"].shape[:2])
        if isinstance(step, T.RandomIoUCrop):
            centres = sample["boxes"].reshape(3, 2, 2).mean(1) - (left, top)
            theirs[~((centres > 0) & (centres < (width, height))).all(1)] = 0
        assert_allclose(ours["boxes"], theirs, atol=0.01)


def test_a_painted_rectangle_stays_in_its_box_through_every_chain(scenes):
    rng = np.random.default_rng(0)
    warps = [T.RandomRotation(40, expand=True), T.RandomAffine(20, (0.2, 0.2), (0.8, 1.2), 10), T.Pad((3, 0, 9, 5))]
    flips = [T.RandomHorizontalFlip(), T.RandomVerticalFlip(), T.CenterCrop((71, 55))]
    choices = [*RANDOM_STEPS[1:], T.RandomCrop(50, pad_if_needed=True), *warps, *flips, T.RandAugment(1)]
    choices += [T.RandomApply([T.RandomChoice([*warps, *flips])]), T.Compose(flips)]
    checked = 0
    for seed in range(120):
        steps = [choices[i] for i in rng.integers(len(choices), size=3)]
        [ours] = run(scenes, [*steps, T.SanitizeBoundingBoxes()], seed=seed)
        assert ours["masks"].shape == (len(ours["boxes"]), *ours["image"].shape[:2])
        # The pixel that a warp or a resize may be off by grows with later steps.
        slack = 1 + 2 * max(np.ptp(ours["boxes"].reshape(-1, 2, 2), axis=1).max(initial=0) / 20, 1)
        painted = list(zip(ours["masks"], ours["boxes"], strict=True))
        if 0 in ours["labels"] and not any(isinstance(step, T.RandAugment) for step in steps):
            painted.append((ours["image"][..., 0] > 127, ours["boxes"][0]))
        for mask, box in painted:
            places = np.argwhere(mask)[:, ::-1] + 0.5
            assert ((places > box[:2] - slack) & (places < box[2:] + slack)).all(), steps
            checked += len(places) > 0
    assert checked > 250


@pytest.mark.parametrize("name", ["RandomIoUCrop", "RandomZoomOut", "ScaleJitter", "RandomShortestSize"])
def test_draws_are_distributed_as_torchvisions(scenes, name):
    arguments = {"ScaleJitter": [(70, 50)], "RandomShortestSize": [[30, 50, 90], 100]}.get(name, [])
    ours = run(scenes, getattr(T, name)(*arguments), KEY[:3], 400, fields=KEY[:3])
    torch.manual_seed(0)
    given = as_torchvisions(scenes[0]["boxes"].astype(np.float32), scenes[0]["points"].astype(np.float32))
    theirs = [getattr(v2, name)(*arguments)(*given) for _ in range(400)]
    mine = np.array([[*each["image"].shape[:2], *each["points"][0, 0], *each["boxes"].any(1)] for each in ours])
    other = np.array([[*image.size[::-1], *points[0, 0], *boxes.any(1)] for image, boxes, points in theirs])
    assert ks_2samp(mine.round(2), other.round(2), method="asymp").pvalue.min() > 1e-3


def test_photometric_distortion_is_one_of_torchvisions_results_and_each_comes_up(tmp_path):
    image = photo(12, 9)
    ranges = {"brightness": (1.1, 1.1), "contrast": (1.4, 1.4), "saturation": (0.6, 0.6), "hue": (0.04, 0.04), "p": 1}
    torch.manual_seed(0)
    theirs = {v2.RandomPhotometricDistort(**ranges)(image).tobytes() for _ in range(150)}
    dataset = write(tmp_path / "a.lmdb", [{"image": image}])
    assert {
        each["image"].tobytes() for each in run(dataset, T.RandomPhotometricDistort(**ranges), "image", 150)
    } == theirs
    assert len(theirs) == 2 * 6
    unchanged = [
        each["image"].tobytes() == image.tobytes() for each in run(dataset, T.RandomPhotometricDistort(), "image", 2000)
    ]
    assert np.mean(unchanged) == pytest.approx(0.5**4 * (0.5 + 0.5 / 6), abs=0.015)


@pytest.mark.parametrize("size", [(64, 64), (40, 90), (200, 120)])
def test_letterbox_is_pillows_pad(tmp_path, size):
    image = photo(80, 60)
    [ours] = run(write(tmp_path / "a.lmdb", [{"image": image}]), T.Letterbox(size, 114, center=False), "image")
    assert_array_equal(ours["image"], ImageOps.pad(image, size[::-1], Image.BILINEAR, (114,) * 3, (0, 0)))


def test_a_box_that_vanishes_takes_its_label_its_points_and_its_mask(scenes):
    [ours] = run(scenes, [T.Pad((-15, 0, 0, 0)), T.SanitizeBoundingBoxes()])
    assert ours["boxes"].tolist() == [[5, 10, 35, 40], [45, 30, 65, 60]]
    assert (ours["labels"].tolist(), ours["points"].tolist()) == ([0, 2], [[[20, 25]], [[55, 45]]])
    assert_array_equal(ours["masks"], scenes[0]["masks"][[0, 2], :, 15:])
    [labels] = run(scenes, [T.SanitizeBoundingBoxes(min_size=10, min_area=700)], fields=["labels"])
    assert labels["labels"].tolist() == [0]
    [none] = run(scenes, [T.SanitizeBoundingBoxes(99), T.Resize((7, 5))])
    assert [none[name].shape for name in (*KEY[1:], "labels")] == [(0, 4), (0, 1, 2), (0, 7, 5), (0,)]


def test_a_batch_pads_or_joins_its_objects_also_where_an_image_has_none(scenes):
    steps = {KEY: [T.RandomIoUCrop(sampler_options=[1]), T.Resize((30, 40)), T.ToTensor()]}
    [padded] = dlfeed.Loader(scenes, 3, transforms=steps, pad_values={"labels": -1})
    assert padded["labels"].tolist() == [[0, 1, 2], [-1, -1, -1], [0, -1, -1]]
    assert padded["boxes_length"].tolist() == padded["masks_length"].tolist() == [3, 0, 1]
    assert (padded["masks"].shape, padded["boxes"][2].tolist()) == (
        (3, 3, 30, 40),
        [[15, 10, 22.5, 25], [0] * 4, [0] * 4],
    )
    [joined] = dlfeed.Loader(scenes, 3, transforms=steps, ragged=["boxes", "masks"])
    assert (joined["masks"].shape, joined["boxes_offsets"].tolist()) == ((4, 30, 40), [0, 3, 3, 4])


def test_an_iou_crop_that_nothing_satisfies_leaves_the_image_whole(scenes):
    for index in (0, 1):
        [ours] = run(scenes, T.RandomIoUCrop(0.1, 0.12, sampler_options=[0.99]), index=index)
        assert ours["image"].shape[:2] == SIZE


def test_a_flip_swaps_pairs_and_a_crop_hides_what_it_leaves_out(tmp_path):
    sample = {"image": photo(80, 60), "points": [[[40, 5, 2], [10, 20, 2], [60, 25, 1]]]}
    dataset = write(tmp_path / "a.lmdb", [sample], keypoints=["points"])
    flip = T.RandomHorizontalFlip(1, keypoint_pairs=[(1, 2)])
    [ours] = run(dataset, [flip, T.Pad((0, 0, -20, 0)), T.Pad((0, 0, 20, 0))], ("image", "points"))
    assert ours["points"].tolist() == [[[39, 5, 2], [19, 25, 1], [69, 20, 0]]]
    with pytest.raises(dlfeed.ArgumentError, match="has 3 points"):
        run(dataset, T.RandomHorizontalFlip(0, keypoint_pairs=[(1, 3)]), ("image", "points"))


def test_each_view_has_its_own_boxes_and_labels(scenes):
    views = T.Views([T.Pad((-15, 0, 0, 0))], [T.Pad((0, 0, -25, 0))])
    [batch] = dlfeed.Loader(scenes, 3, transforms={KEY: [views, T.SanitizeBoundingBoxes()]})
    assert [view[0].tolist() for view in batch["labels"]] == [[0, 2], [0, 1]]
    assert [view.tolist() for view in batch["boxes_length"]] == [[2, 0, 1], [2, 0, 1]]
    assert [view[0, 0].tolist() for view in batch["boxes"]] == [[5, 10, 35, 40], [20, 10, 50, 40]]


@pytest.mark.parametrize("last", [[], [T.ToTensor("uint8")], [T.ToTensor("uint8", channels_last=True)]])
def test_images_and_masks_are_padded_to_the_largest_with_their_sizes(tmp_path, last):
    samples = [sample_of([[1, 2, 9, 9]] * count, size) for count, size in [(1, (20, 33)), (2, (41, 10)), (0, (9, 9))]]
    dataset = write(tmp_path / "a.lmdb", samples, **ROLES)
    loader = dlfeed.Loader(dataset, 3, transforms={KEY: [*last, T.PadToLargest(16)]}, pad_values={"image": 7})
    for [batch] in (loader, loader):
        assert batch["image_size"].tolist() == [[20, 33], [41, 10], [9, 9]]
        assert "image_length" not in batch
        images = batch["image"].transpose(0, 2, 3, 1) if last else batch["image"]
        for sample, image, masks in zip(samples, images, batch["masks"], strict=True):
            count, height, width = sample["masks"].shape
            sides = [(0, 48 - height), (0, 48 - width)]
            assert_array_equal(image, np.pad(sample["image"], [*sides, (0, 0)], constant_values=7))
            assert_array_equal(masks, np.pad(sample["masks"], [(0, 2 - count), *sides]))


def test_batches_are_the_same_for_any_number_of_workers(scenes):
    steps = [
        T.RandomPhotometricDistort(),
        T.RandomZoomOut(),
        T.RandomIoUCrop(),
        T.SanitizeBoundingBoxes(),
        T.PadToLargest(),
    ]
    options = {"sampler": [0, 1, 2, 0] * 6, "transforms": {KEY: steps}}
    assert contents(dlfeed.Loader(scenes, 4, num_workers=0, **options)) == contents(
        dlfeed.Loader(scenes, 4, num_workers=3, **options)
    )


def test_a_step_of_ones_own_gets_the_boxes_and_must_keep_the_labels_in_step(scenes):
    def first_only(image, *objects):
        return image, *(each[:1] for each in objects)

    [ours] = run(scenes, [first_only, T.RandomVerticalFlip(1)], (*KEY, "labels"))
    assert (ours["boxes"].tolist(), ours["labels"].tolist()) == ([[20, 20, 50, 50]], [0])
    with pytest.raises(dlfeed.SampleError, match="'labels' needs a row for each of the 1 in 'boxes'"):
        run(scenes, first_only)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transforms": {"image": T.Resize(9)}}, "Resize would move 'image' and leave 'boxes' behind"),
        ({"transforms": {KEY[:3]: T.CenterCrop(9)}}, "leave 'masks' behind"),
        ({"transforms": {"boxes": T.Resize(9)}}, "needs the image that 'boxes' belongs to"),
        ({"transforms": {"image": T.RandomIoUCrop()}}, "needs an image and one field of boxes"),
        ({"transforms": {KEY: T.Pad(2, padding_mode="reflect")}}, "would show objects again"),
        ({"transforms": {KEY: T.RandomFlip(1)}}, "Use RandomHorizontalFlip"),
        ({"transforms": {KEY: T.RandomPatch(4, 0)}}, "Use RandomCrop"),
        ({"transforms": {KEY: T.RandomApply([T.PadToLargest()])}}, "cannot be drawn"),
        ({"boxes": {"points": "xyxy"}}, "must be an array of 4 columns"),
        ({"boxes": {"boxes": "ltrb"}}, "xyxy"),
        ({"boxes": ["boxes"]}, "dict"),
        ({"keypoints": ["boxes"], "masks": ["boxes"]}, "cannot be both"),
        ({"per_box": ["nothing"]}, "nothing"),
    ],
)
def test_what_would_misplace_an_object_is_refused_before_a_sample_is_read(scenes, options, message):
    with pytest.raises(dlfeed.ArgumentError, match=message):
        dlfeed.Loader(scenes, **options)
