"""MixUp and CutMix. What they draw is in test_draws.py."""

import numpy as np
import pytest
import torch
from making import write
from numpy.testing import assert_allclose, assert_array_equal
from torchvision.transforms import v2

import dlfeed
from dlfeed import transforms as T

SIZE = (19, 27)


def plain_and_mixed(dataset, step, last=(), batch_size=5, **options):
    options |= {"transforms": {"image": [T.Resize(SIZE), *last]}, "sampler": [0, 8, 16, 1, 9, 17, 2, 10, 18, 3, 11, 19]}
    plain = dlfeed.Loader(dataset, batch_size, **options)
    return zip(plain, dlfeed.Loader(dataset, batch_size, batch_transforms=[step], **options), strict=True)


def share_of(plain, mixed):
    """What the first row keeps of itself. Its class is not that of the last row."""
    return float(mixed["label"][0, plain["label"][0]])


def soft_labels(labels, share, classes=3):
    hot = np.eye(classes, dtype=np.float32)[labels]
    return share * hot + (1 - share) * np.roll(hot, 1, axis=0)


@pytest.mark.parametrize(
    ("last", "tolerance"),
    [([T.Normalize(0.5, 0.2)], 1e-5), ([T.ToTensor("float16", channels_last=True)], 1e-3), ([], 0.501)],
)
def test_mix_up_gives_torchvisions_blend_for_the_share_that_it_drew(photos, last, tolerance):
    for plain, mixed in plain_and_mixed(photos, T.MixUp(4), last):
        theirs = v2.MixUp(num_classes=3)
        theirs.make_params = lambda _, share=share_of(plain, mixed): {"lam": share}  # noqa: B008
        images, labels = theirs(torch.from_numpy(plain["image"]).float(), torch.from_numpy(plain["label"]))
        assert (mixed["image"].dtype, mixed["image"].strides) == (plain["image"].dtype, plain["image"].strides)
        assert_allclose(mixed["image"], images, atol=tolerance, rtol=0)
        assert_allclose(mixed["label"], labels.numpy(), atol=1e-6, strict=True)
        assert 0.01 < share_of(plain, mixed) < 0.99


@pytest.mark.parametrize("last", [[T.ToTensor()], [T.ToTensor("float16", channels_last=True)], []])
def test_cut_mix_pastes_one_rectangle_of_the_row_before_and_labels_by_its_area(photos, last):
    for plain, mixed in plain_and_mixed(photos, T.CutMix(4), last):
        before, after = (batch["image"] if last else batch["image"].transpose(0, 3, 1, 2) for batch in (plain, mixed))
        places = np.argwhere((before != after).any(axis=(0, 1)))
        (top, left), (bottom, right) = places.min(axis=0), places.max(axis=0) + 1
        expected = before.copy()
        expected[..., top:bottom, left:right] = np.roll(before, 1, axis=0)[..., top:bottom, left:right]
        assert_array_equal(after, expected)
        share = 1 - (bottom - top) * (right - left) / np.prod(SIZE)
        assert_allclose(mixed["label"], soft_labels(plain["label"], share), atol=1e-6)


def test_a_choice_takes_each_by_its_weight_and_labels_are_soft_also_where_nothing_is_mixed(tmp_path):
    rows = [{"image": np.full((20, 20), i, np.float32), "label": i} for i in range(2)]
    step = T.RandomApply([T.RandomChoice([T.MixUp(9, num_classes=4), T.CutMix(9, num_classes=4)], [1, 3])], 0.8)
    kinds = []
    for batch in dlfeed.Loader(write(tmp_path / "a.lmdb", rows).subset([0, 1] * 1000), 2, batch_transforms=step):
        first = batch["image"][0]
        assert_allclose(batch["label"], soft_labels([0, 1], 1 - first.mean(), 4), atol=1e-5)
        kinds.append("cut" if np.ptp(first) else "blend" if first.any() else "none")
    assert [kinds.count(kind) for kind in ("none", "blend", "cut")] == pytest.approx([200, 200, 600], abs=60)


def test_other_names_soft_labels_and_rows_that_are_no_images_mix_too(tmp_path):
    shares = np.array([[0.5, 0.5, 0], [0, 0.25, 0.75]])
    dataset = write(tmp_path / "a.lmdb", [{"x": np.full(5000, i, np.float32), "y": shares[i]} for i in range(2)])
    [batch] = dlfeed.Loader(dataset, 2, batch_transforms=[T.MixUp(5, label="y")])
    other = batch["x"][0, 0]
    assert 0 < other < 1
    assert_allclose(batch["x"], np.repeat([[other], [1 - other]], 5000, axis=1), atol=1e-6)
    assert_allclose(batch["y"], (1 - other) * shares + other * shares[::-1], atol=1e-6)


@pytest.mark.parametrize("step", [T.MixUp(), T.CutMix()])
def test_a_batch_of_one_row_stays_as_it_is(photos, step):
    for plain, mixed in plain_and_mixed(photos, step, [T.ToTensor()], batch_size=1):
        assert_allclose(mixed["image"], plain["image"], atol=1e-6)
        assert_allclose(mixed["label"], soft_labels(plain["label"], 1), atol=1e-6)


def test_a_label_beyond_num_classes_is_an_error_at_its_sample(tmp_path):
    dataset = write(tmp_path / "a.lmdb", [{"image": np.zeros((2, 2), np.float32), "label": i} for i in (0, 5)])
    with pytest.raises(dlfeed.Error, match=r"sample 1.*MixUp has num_classes=5, but the label is 5"):
        list(dlfeed.Loader(dataset, 2, batch_transforms=[T.MixUp(num_classes=5)]))


@pytest.mark.parametrize(("shape", "others"), [((4, 16, 20, 3), (0, 3)), ((4, 3, 16, 20), (0, 1))])
def test_cut_mix_pastes_the_same_rectangle_into_every_frame_and_channel_of_a_clip(tmp_path, shape, others):
    dataset = write(tmp_path / "a.lmdb", [{"image": np.full(shape, i, np.uint8), "label": i} for i in range(2)])
    for batch in dlfeed.Loader(dataset.subset([0, 1] * 20), 2, batch_transforms=T.CutMix(9, num_classes=2)):
        clip = batch["image"][0]
        assert_array_equal(clip.min(axis=others), clip.max(axis=others))
        assert 0 < clip.mean() == pytest.approx(batch["label"][0, 1])


@pytest.mark.parametrize("mix", [T.MixUp, T.CutMix])
@pytest.mark.parametrize("chance", [0, 1])
@pytest.mark.parametrize("labels", [np.arange(8) % 4, np.eye(4)[np.arange(8) % 4]], ids=["numbers", "shares"])
def test_smoothed_labels_give_the_loss_that_pytorch_gives_with_label_smoothing(mix, chance, labels):
    dataset = dlfeed.from_table({"image": np.zeros((8, 6, 6), np.float32), "label": labels})

    def labels_with(smoothing):
        step = T.RandomApply([mix(num_classes=4, label_smoothing=smoothing)], chance)
        [batch] = dlfeed.Loader(dataset, 8, batch_transforms=[step])
        return torch.from_numpy(batch["label"])

    logits, loss = torch.randn(8, 4), torch.nn.functional.cross_entropy
    expected = loss(logits, labels_with(0), label_smoothing=0.1, reduction="none")
    assert_allclose(loss(logits, labels_with(0.1), reduction="none"), expected, rtol=1e-5)


def test_label_smoothing_is_a_share_on_which_the_steps_agree(photos):
    with pytest.raises(dlfeed.ArgumentError, match=r"label_smoothing.*from 0 to 1"):
        T.MixUp(label_smoothing=1.5)
    with pytest.raises(dlfeed.ArgumentError, match="must agree in their label_smoothing"):
        dlfeed.Loader(photos, batch_transforms=[T.RandomChoice([T.MixUp(label_smoothing=0.1), T.CutMix()])])
