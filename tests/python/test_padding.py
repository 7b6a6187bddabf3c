import numpy as np
import pytest
from making import write

import dlfeed
from dlfeed import transforms as T


@pytest.fixture(scope="module")
def ragged(tmp_path_factory):
    lengths = [2, 2, 3, 0, 1, 5, 4, 4]
    samples = [{"x": np.arange(1, n + 1), "grid": np.full((2, n), n, np.float32), "text": "é" * n} for n in lengths]
    return write(tmp_path_factory.mktemp("ragged") / "a.lmdb", samples)


@pytest.mark.parametrize("workers", [0, 3])
def test_the_first_axis_is_padded_to_the_batchs_longest(ragged, workers):
    loader = dlfeed.Loader(ragged, 2, fields=["x", "text"], num_workers=workers)
    for _ in range(2):  # The second time, the memory holds other rows.
        assert [(batch["x"].tolist(), batch["x_length"].tolist(), batch["text"]) for batch in loader] == [
            ([[1, 2], [1, 2]], [2, 2], ["éé", "éé"]),
            ([[1, 2, 3], [0, 0, 0]], [3, 0], ["ééé", ""]),
            ([[1, 0, 0, 0, 0], [1, 2, 3, 4, 5]], [1, 5], ["é", "ééééé"]),
            ([[1, 2, 3, 4], [1, 2, 3, 4]], [4, 4], ["éééé", "éééé"]),
        ]


def test_lengths_follow_their_field_unless_they_are_given_a_place(ragged):
    def names(fields):
        return list(next(iter(dlfeed.Loader(ragged, 2, fields=fields))))

    assert names(["x", "text"]) == ["x", "x_length", "text"]
    assert names(["x", "text", "x_length"]) == ["x", "text", "x_length"]
    assert names(["x_length"]) == ["x_length"]


def test_another_axis_needs_pad_to(ragged):
    with pytest.raises(dlfeed.Error, match=r"(?s)sample 0 has float32 \(2, 2\).*sample 2 has float32 \(2, 3\).*PadTo"):
        list(dlfeed.Loader(ragged, 3))
    batch = next(iter(dlfeed.Loader(ragged, 3, transforms={"grid": [T.PadTo(5, axis=-1, value=-1)]})))
    assert batch["grid"][1:].tolist() == [[[2, 2, -1, -1, -1]] * 2, [[3, 3, 3, -1, -1]] * 2]
    assert "grid_length" not in batch


def test_pad_to_reports_the_lengths_before_it_and_fills_with_its_value(ragged):
    batch = next(iter(dlfeed.Loader(ragged, 4, fields=["x"], transforms={"x": [T.PadTo(multiple=2, value=-100)]})))
    assert batch["x"].tolist() == [[1, 2, -100, -100], [1, 2, -100, -100], [1, 2, 3, -100], [-100] * 4]
    assert batch["x_length"].tolist() == [2, 2, 3, 0]


def test_pad_to_cuts_nothing_off(ragged):
    with pytest.raises(dlfeed.Error, match="sample 5: PadTo cannot pad axis 0 from 5 to 4"):
        list(dlfeed.Loader(ragged, fields=["x"], transforms={"x": [T.PadTo(length=4)]}))


def test_text_that_a_step_turns_into_tokens_always_has_lengths(ragged):
    loader = dlfeed.Loader(ragged, 2, fields=["text"], transforms={"text": [lambda text: np.ones(len(text), np.int32)]})
    assert [batch["text_length"].tolist() for batch in loader] == [[2, 2], [3, 0], [1, 5], [4, 4]]


def test_images_of_different_sizes_are_an_error_with_both_sizes(photos):
    expected = r"(?s)cat/00.jpg\) has uint8 \(200, 90, 3\).*cat/03.jpg\) has uint8 \(185, 111, 3\).*Resize"
    with pytest.raises(dlfeed.Error, match=expected):
        next(iter(dlfeed.Loader(photos, 4)))


def test_images_that_differ_only_in_height_are_not_padded(photos):
    with pytest.raises(dlfeed.Error, match="Resize"):
        next(iter(dlfeed.Loader(photos, 4, transforms={"image": [lambda image: image[:, :10]]})))


def test_a_value_that_the_dtype_cannot_hold_is_refused(tmp_path):
    dataset = write(tmp_path / "a.lmdb", [{"x": np.arange(3, dtype=np.uint16)}])
    with pytest.raises(dlfeed.ArgumentError, match=r"PadTo cannot put -100 into 'x', which is uint16.* Cast"):
        dlfeed.Loader(dataset, transforms={"x": T.PadTo(5, value=-100)})
    with pytest.raises(dlfeed.ArgumentError, match="PadTo cannot put -100"):
        list(dlfeed.Loader(dataset, transforms={"x": [np.copy, T.PadTo(5, value=-100)]}))
    [batch] = dlfeed.Loader(dataset, transforms={"x": [T.Cast("int64"), T.PadTo(5, value=-100)]})
    assert batch["x"].tolist() == [[0, 1, 2, -100, -100]]


@pytest.mark.parametrize("step", [T.Resize((4, 4)), T.CenterCrop(4), T.RandomVerticalFlip(1), T.RandomRotation(9)])
def test_no_length_is_given_once_the_rows_have_moved(tmp_path, step):
    dataset = write(tmp_path / "a.lmdb", [{"x": np.ones((5, 6), np.uint8)}])
    assert list(next(iter(dlfeed.Loader(dataset, transforms={"x": T.PadTo(8)})))) == ["x", "x_length"]
    assert list(next(iter(dlfeed.Loader(dataset, transforms={"x": [T.PadTo(8), step]})))) == ["x"]
