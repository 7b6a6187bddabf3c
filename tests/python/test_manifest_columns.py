"""Which column of a manifest becomes which field, and that its cells keep their meaning."""

import numpy as np
import pytest
from making import folder_of, red, reds

import dlfeed

PICTURES = {f"p{level}.png": red(level) for level in range(4)}


@pytest.fixture
def opened(tmp_path):
    def open_text(text, *fields, name="list.csv", **options):
        return dlfeed.open(folder_of(tmp_path, PICTURES | {name: text.encode()}) / name, *fields, **options)

    return open_text


def rows(header, *cells, separator=","):
    """A manifest whose lines are a picture and one of the cells."""
    return header + "\n" + "".join(f"p{i}.png{separator}{cell}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize("fields", [None, ["image", "mask"]])
@pytest.mark.parametrize("header", ["mask,image", "Mask,Image", "mask,photo"])
def test_the_header_says_which_column_is_the_image(opened, header, fields):
    dataset = opened(f"{header}\np0.png,p1.png\np2.png,p3.png\n", fields)
    assert (reds(dataset), reds(dataset, "mask")) == ([1, 3], [0, 2])


def test_arrays_before_the_images_are_the_value(opened, tmp_path):
    np.save(tmp_path / "v.npy", [4, 5])
    [sample] = opened("features,image\nv.npy,p2.png\n")
    assert (list(sample), sample["value"].tolist(), sample["image"][0, 0, 0]) == (["image", "value"], [4, 5], 2)


def test_a_field_asked_for_by_name_is_the_column_of_that_name(opened):
    text = "left,right,Species,age\np0.png,p1.png,cat,3\np2.png,p3.png,ant,5\n"
    dataset = opened(text, {"image": "right", "other": "left", "label": "Species", "years": "age"})
    assert (reds(dataset), reds(dataset, "other")) == ([1, 3], [0, 2])
    assert (dataset.classes, dataset.column("label").tolist()) == (["ant", "cat"], [1, 0])
    assert dataset.column("years").tolist() == [3, 5]


@pytest.mark.parametrize(
    "text",
    [
        "image,label\np0,cat\np1.png,dog\np2.png,cat\n",
        "image,label\ngone.png,cat\np1.png,dog\np2.png,cat\n",
        "p0,cat\np1.png,dog\np2.png,cat\n",
        "p9.pgn,1\np1.png,0\np2.png,1\n",
        "image,label\n,cat\np1.png,dog\np2.png,cat\n",
    ],
)
def test_a_first_row_whose_file_is_missing_is_neither_title_nor_header(opened, text):
    with pytest.raises(FileNotFoundError, match=f"line {1 + text.startswith('image')}:"):
        opened(text)


def test_a_row_that_may_be_a_header_or_a_sample_is_told_of_and_the_option_decides(opened):
    text = "whiskers,mood\np1.png,dog\np2.png,cat\n"
    with pytest.warns(dlfeed.Warning, match="line 1 is taken for the header"):
        assert len(opened(text)) == 2
    assert len(opened(text, header=True)) == 2
    with pytest.raises(FileNotFoundError, match="whiskers"):
        opened(text, header=False)


def test_a_header_may_be_numbers(opened):
    dataset = opened(rows("image,0,1,2", "1,0,0", "0,1,0"))
    assert [dataset.column(name).tolist() for name in "012"] == [[1, 0], [0, 1], [0, 0]]
    assert reds(opened(rows("0,1", "5", "6"))) == [0, 1]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("text", ["007", "7"]),
        ("caption", ["1984", "2001"]),
        ("label,code", ["007", "120"]),
        ("label,post_id", ["12e3", "15"]),
        ("label,serial", ["12345678901234567890", "1"]),
        ("label,serial", ["1234567890123456789", ""]),
        ("url", ["https://example.org/a.jpg", "https://example.org/b.jpg"]),
    ],
)
def test_text_and_ids_stay_as_written(opened, header, cells):
    before = "1," if "," in header else ""
    dataset = opened(rows(f"image,{header}", *(before + cell for cell in cells)))
    assert dataset.column(header.split(",")[-1]) == cells


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_a_list_of_urls_and_captions_is_text(opened, separator):
    [sample] = opened(f"url{separator}caption\nhttps://example.org/a.jpg{separator}a cat\n")
    assert sample == {"url": "https://example.org/a.jpg", "caption": "a cat"}


def test_integers_of_19_digits_are_exact_and_a_label_with_a_zero_is_its_number(opened):
    dataset = opened(rows("image,label,serial", "01,1234567890123456789", "10,1234567890123456788"))
    assert dataset.column("label").tolist() == [1, 10]
    assert dataset.column("serial").tolist() == [1234567890123456789, 1234567890123456788]


def test_quoted_spaces_are_kept(opened):
    assert opened(rows("image,caption", '"  a cat "', " a dog ")).column("caption") == ["  a cat ", "a dog"]


@pytest.mark.parametrize(
    "cells",
    [["1,2", "3", "1,20"], ["1 2", "3", "1 20"], ["cat|dog", "cat", "dog"], ["[1, 2]", "[3]", "[1]"]],
)
def test_several_labels_are_no_decimal_and_no_class_of_their_own(opened, cells):
    text = rows("image\tlabel", *cells, separator="\t")
    with pytest.warns(dlfeed.Warning, match="are lists"):
        assert opened(text).column("label") == cells


def test_several_labels_become_a_multi_hot_vector(opened):
    dataset = opened(rows("image,tags", "haze primary", "water", "", "primary water"), kinds={"tags": "classes"})
    assert dataset.classes == ["haze", "primary", "water"]
    assert dataset.column("tags").tolist() == [[1, 1, 0], [0, 0, 1], [0, 0, 0], [0, 1, 1]]
    assert dataset.column("tags").dtype == np.float32


def test_names_of_several_words_stay_classes(opened):
    dataset = opened(rows("image,label", "great white shark", "tiger shark", "hen"))
    assert dataset.classes == ["great white shark", "hen", "tiger shark"]


def test_a_y_beside_an_x_is_no_label(opened):
    assert list(opened(rows("image,x,y", "3,4", "5,6")).fields) == ["image", "x", "y"]
    assert list(opened(rows("image,y,z", "3,4", "5,6")).fields) == ["image", "label", "z"]


@pytest.mark.parametrize("index", ["", "Unnamed: 0", "index"])
def test_the_index_of_a_data_frame_is_no_label(opened, index):
    assert "label" not in opened(f"{index},image\n0,p0.png\n1,p1.png\n2,p2.png\n").fields


def test_a_list_may_have_any_number_of_columns(opened):
    dataset = opened("p0.png p1.png 0 1 0.5\np2.png p3.png 1 0 1.5\n", name="list.txt")
    assert (reds(dataset), reds(dataset, "column2")) == ([0, 2], [1, 3])
    assert [dataset.column(f"column{i}").tolist() for i in (3, 4, 5)] == [[0, 1], [1, 0], [0.5, 1.5]]


def test_kinds_correct_each_guess(opened, tmp_path):
    text = "image,label,copy,where,box\np0.png,20,p1.png,p2.png,1 2.5\np1.png,010,p2.png,p3.png,3 4\n"
    dataset = opened(text, kinds={"label": "class", "copy": "bytes", "where": "path", "box": "array"})
    assert (dataset.classes, dataset.column("label").tolist()) == (["010", "20"], [1, 0])
    assert dataset.column("copy") == [PICTURES["p1.png"], PICTURES["p2.png"]]
    assert dataset.column("where") == [str(tmp_path / "p2.png"), str(tmp_path / "p3.png")]
    assert dataset.column("box").tolist() == [[1, 2.5], [3, 4]]
    assert opened(text, ["label"], kinds={"label": "text"}).column("label") == ["20", "010"]


@pytest.mark.parametrize(
    ("kinds", "message"),
    [({"label": "sound"}, "must be one of"), ({"lable": "text"}, "no field 'lable'"), ("text", "must be a dict")],
)
def test_wrong_kinds_are_refused(opened, kinds, message):
    with pytest.raises(dlfeed.ArgumentError, match=message):
        opened(rows("image,label", "a", "b"), kinds=kinds)
