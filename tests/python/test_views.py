"""Several outputs of one sample."""

import numpy as np
import pytest
from making import convert, encode, photo, pillow, write
from numpy.testing import assert_array_equal
from PIL import Image
from twins import assert_alike

import dlfeed
from dlfeed import transforms as T


def views_of(dataset, *steps, batch_size=1, **options):
    with dlfeed.Loader(dataset, batch_size, transforms={"image": steps}, **options) as loader:
        return [batch["image"] for batch in loader]


def test_each_view_has_its_own_steps_between_those_before_and_after(photos):
    small, grey = [T.CenterCrop(8), T.RandomInvert(1)], [T.Resize((5, 6)), T.Grayscale()]
    before, after = T.Resize((20, 30)), [T.RandomHorizontalFlip(1), T.Normalize(0.5, 0.5)]
    [views] = views_of(photos, before, T.Views(small, grey, []), *after, batch_size=24)
    assert [view.shape for view in views] == [(24, 3, 8, 8), (24, 1, 5, 6), (24, 3, 20, 30)]
    for view, own in zip(views, [small, grey, []], strict=True):
        assert_array_equal(view, views_of(photos, before, *own, *after, batch_size=24)[0])


@pytest.mark.parametrize("source", ["JPEG", "indexed JPEG", "PNG"])
def test_views_that_share_a_decode_are_crops_of_pillows_image(tmp_path, source):
    data = encode(photo(210, 150), source.split()[-1], subsampling=2)
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/a.jpg").write_bytes(data)
    if source == "indexed JPEG":
        convert(tmp_path / "photos", tmp_path / "photos.lmdb")
    dataset = dlfeed.open(tmp_path / ("photos.lmdb" if source == "indexed JPEG" else "photos")).subset([0] * 80)
    grid = np.stack(np.meshgrid(np.arange(150), np.arange(210), indexing="ij"), axis=-1).astype(np.uint8)

    def crops(*arguments, **options):
        large, small = (T.RandomResizedCrop(*arguments, scale=scale, **options) for scale in [(0.2, 1), (0.01, 0.1)])
        return T.Views(large, small, small)

    # The same seed draws the same crops from a grid of the same size, which shows where they lie.
    places = views_of(write(tmp_path / "grid.lmdb", [{"image": grid}]).subset([0] * 80), crops(256, interpolation=0))
    for sample_places, sample in zip(places, views_of(dataset, crops((24, 33))), strict=True):
        for [place], [view] in zip(sample_places, sample, strict=True):
            (top, left), (bottom, right) = place[0, 0], place[-1, -1] + 1
            crop = Image.fromarray(pillow(data)[top:bottom, left:right])
            assert_array_equal(view, crop.resize((33, 24), Image.BILINEAR))


def test_views_draw_independently_and_steps_before_them_draw_once(tmp_path):
    dataset = write(tmp_path / "a.lmdb", [{"image": np.full((1, 1), 100, np.uint8)}]).subset([0] * 4000)
    jitter = T.ColorJitter(0.9)
    for steps in ([T.Views(jitter, jitter)], [T.Views([], []), jitter]):
        [(first, second)] = views_of(dataset, *steps, batch_size=4000)
        assert_alike(first, second)
        assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.06  # Four standard deviations.
    [(first, second)] = views_of(dataset, jitter, T.Views([], []), batch_size=4000)
    assert_array_equal(first, second)
    assert np.ptp(first) > 170


def test_a_view_that_works_in_place_does_not_change_the_others(photos):
    def spoil(image):
        image[:] = 0
        return image

    before = [T.Resize((12, 12)), T.ColorJitter(saturation=(2, 2))]
    spoilers = [T.ColorJitter(hue=0.4), T.RandomErasing(1), spoil, T.RandomInvert(1)]
    [views] = views_of(photos, *before, T.Views(*spoilers, []), batch_size=24)
    assert_array_equal(views[-1], views_of(photos, *before, batch_size=24)[0])


def test_views_of_a_pair_stay_pairs_and_a_map_sees_lists(tmp_path):
    data = encode(photo(40, 30).convert("L"), "PNG")
    dataset = write(tmp_path / "a.lmdb", [{"image": data, "mask": data}] * 6)
    steps = {("image", "mask"): [T.Views(T.RandomCrop(9), T.RandomCrop(5))]}
    [batch] = dlfeed.Loader(dataset, 6, transforms=steps, masks=["mask"])
    assert [view.shape for view in batch["mask"]] == [(6, 9, 9), (6, 5, 5)]
    for image, mask in zip(batch["image"], batch["mask"], strict=True):
        assert_array_equal(image[..., 1], mask)

    def swap(sample):
        return {"mask": sample["mask"][::-1], "count": len(sample["image"])}

    [mapped] = dlfeed.Loader(dataset, 6, transforms=steps, masks=["mask"], map=swap)
    assert mapped["count"].tolist() == [2] * 6
    for one, other in zip(mapped["mask"], batch["mask"][::-1], strict=True):
        assert_array_equal(one, other)


def test_a_bad_sample_gets_a_filler_in_every_view(tmp_path):
    files = [encode(Image.new("RGB", (16, 16), (level,) * 3), "PNG") for level in (10, 20, 30)]
    (tmp_path / "photos").mkdir()
    for i, data in enumerate([files[0], files[1][:50], files[2]]):
        (tmp_path / f"photos/{i}.png").write_bytes(data)
    with pytest.warns(UserWarning, match="1.png"):
        [views] = views_of(dlfeed.open(tmp_path / "photos"), T.Views([], T.Resize(4)), batch_size=3, on_error="skip")
    assert [view[:, 0, 0, 0].tolist() for view in views] == [[10, 30, 30]] * 2


def test_a_jpeg_is_decoded_once_for_views_that_overlap_and_in_pieces_for_small_ones(tmp_path):
    def decodes(*views):
        with dlfeed.Loader(dataset, 8, transforms={"image": T.Views(*views)}, num_workers=0) as loader:
            list(loader)
            return sum(loader.stats()["jpeg"][path] for path in ("indexed", "remembered", "scanned"))

    dataset = write(tmp_path / "a.lmdb", [{"image": encode(photo(400, 300), "JPEG")}] * 8)
    large, small = T.RandomResizedCrop(16, (0.6, 1)), T.RandomCrop(16)
    assert decodes(large, large, *[small] * 6) == 8
    assert decodes(*[small] * 3) == 24
