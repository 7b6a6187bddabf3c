"""Batches that are large enough for several workers to mix, a stripe each."""

import numpy as np
import pytest
from making import contents, write

import dlfeed
from dlfeed import transforms as T

ROWS = 24
IMAGES = np.random.default_rng(0).integers(0, 256, (2 * ROWS, 101, 93, 3), np.uint8)
MIXUP, CUTMIX = T.MixUp(num_classes=999), T.CutMix(num_classes=999)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    samples = ({"image": image, "label": 20 * index} for index, image in enumerate(IMAGES))
    return write(tmp_path_factory.mktemp("mixing") / "a.lmdb", samples)


def epoch_of(dataset, steps, mixes, workers):
    with dlfeed.Loader(
        dataset, ROWS, transforms={"image": steps}, batch_transforms=mixes, num_workers=workers
    ) as loader:
        return list(loader)


def test_each_element_is_mixed_once(dataset):
    for rows, batch in zip(
        np.split(np.arange(2 * ROWS), 2), epoch_of(dataset, [T.Cast("float32")], [MIXUP], 7), strict=True
    ):
        share, labels = batch["label"][0, 20 * rows[0]], np.eye(999)[20 * rows]
        assert 0.001 < share < 0.999
        for found, plain in [(batch["image"], IMAGES[rows].astype(float)), (batch["label"], labels)]:
            np.testing.assert_allclose(found, share * plain + (1 - share) * np.roll(plain, 1, axis=0), atol=1e-4)


@pytest.mark.parametrize("steps", [[], [T.ToTensor()], [T.ToTensor("float16", channels_last=True)]])
@pytest.mark.parametrize("mixes", [[MIXUP], [CUTMIX], [CUTMIX, MIXUP, CUTMIX]])
def test_stripes_give_the_bytes_of_one_thread(dataset, steps, mixes):
    assert contents(epoch_of(dataset, steps, mixes, 7)) == contents(epoch_of(dataset, steps, mixes, 0))


def test_a_fault_in_the_stripes_comes_once_for_each_batch(dataset):
    with dlfeed.Loader(
        dataset, ROWS, transforms={"image": [T.Cast("int32")]}, batch_transforms=MIXUP, num_workers=7
    ) as loader:
        batches = iter(loader)
        for _ in range(2):
            with pytest.raises(dlfeed.ArgumentError, match="MixUp needs float32"):
                next(batches)
        assert list(batches) == []
