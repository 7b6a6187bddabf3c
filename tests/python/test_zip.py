import pickle

import numpy as np
import pytest
from making import encode, folder_of, values, write
from PIL import Image

import dlfeed


def greys(root, levels, field):
    files = {name: encode(Image.new("L", (2, 2), level), "PNG") for name, level in levels.items()}
    return dlfeed.open(folder_of(root, files), {field: "image"})


def test_by_position(numbers, tmp_path):
    both = dlfeed.zip([numbers, write(tmp_path / "b.h5", [{"y": np.full(30, -i), "z": str(i)} for i in range(10)])])
    assert list(both.fields) == ["x", "y", "z"]
    with dlfeed.Loader(pickle.loads(pickle.dumps(both)), 4, fields=["y", "x"]) as loader:
        assert values(loader) == list(range(10))
        assert values(loader, "y") == [[-i] * 30 for i in range(10)]


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        # The two sort differently: "a-b.jpg" before "a.jpg", and the masks by their folders.
        ({"a-b.jpg": 1, "a.jpg": 2, "c.d.jpg": 3}, {"x/c.d.png": 3, "x/a.png": 2, "y/a-b.bmp": 1}),
        ({"x/1.jpg": 1, "y/1.jpg": 2}, {"x/1.png": 1, "y/1.png": 2}),
    ],
)
def test_by_key_pairs_names_less_their_extensions(tmp_path, images, masks):
    both = dlfeed.zip([greys(tmp_path / "i", images, "image"), greys(tmp_path / "m", masks, "mask")], by="key")
    assert [(sample["image"].max(), sample["mask"].max()) for sample in both] == [(v, v) for v in images.values()]
    assert [both.key(i) for i in range(len(both))] == list(images)


@pytest.mark.parametrize(
    ("masks", "field", "by", "message"),
    [
        ({"a.png": 0}, "mask", "position", "has 2 samples.*has 1"),
        ({"a.png": 0, "b.png": 0}, "image", "position", "a field 'image'"),
        ({"a.png": 0, "c.png": 0}, "mask", "key", "'b.jpg'.*no partner"),
        ({"a.png": 0, "b.png": 0, "c.png": 0}, "mask", "key", "'c.png'.*no partner"),
        ({"a.png": 0, "a.bmp": 0, "b.png": 0}, "mask", "key", "both 'a.bmp' and 'a.png'"),
        ({"a.png": 0, "b.png": 0}, "mask", "name", "'position', 'key'"),
    ],
)
def test_what_does_not_pair_off_is_an_error(tmp_path, masks, field, by, message):
    with pytest.raises(dlfeed.ArgumentError, match=message):
        dlfeed.zip([greys(tmp_path / "i", {"a.jpg": 0, "b.jpg": 0}, "image"), greys(tmp_path / "m", masks, field)], by)
