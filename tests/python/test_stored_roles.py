"""Datasets remember their roles, and the programs heed them."""

import json

import numpy as np
import pytest
from making import convert, encode, folder_of, photo, run_program, write
from numpy.testing import assert_allclose, assert_array_equal
from objects import ALL_FIELDS, coco_contents, write_coco
from PIL import Image

import dlfeed

NO_ROLES = {"boxes": {}, "keypoints": [], "per_box": [], "masks": []}


def jpeg(width, height):
    return encode(photo(width, height), "JPEG")


@pytest.mark.parametrize("name", ["a.lmdb", "a.h5"])
def test_a_writer_stores_roles_also_where_the_first_image_is_empty_and_when_it_appends(tmp_path, name):
    roles = NO_ROLES | {"boxes": {"b": "cxcywh"}, "per_box": ["labels"]}
    samples = [
        {"image": jpeg(8, 8), "b": [], "labels": []},
        {"image": jpeg(8, 8), "b": [[4.0, 4, 2, 2]], "labels": [3]},
    ]
    assert write(tmp_path / name, samples, **roles).roles == roles
    appended = write(tmp_path / name, samples, append=True)
    assert (appended.roles, [sample["b"].shape for sample in appended]) == (roles, [(0, 4), (1, 4)] * 2)
    with pytest.raises(dlfeed.SampleError, match="'labels' needs a row for each of the 1 in 'b'"):
        write(tmp_path / name, [samples[1] | {"labels": [1, 2]}], append=True)


def test_datasets_with_other_roles_are_not_joined(tmp_path):
    write(tmp_path / "a.lmdb", [{"b": [[1, 2, 3, 4]]}])
    parts = [dlfeed.open(tmp_path / "a.lmdb", boxes={"b": box_format}) for box_format in ("xyxy", "xywh")]
    with pytest.raises(dlfeed.ArgumentError, match=r"is boxes as xywh.*is boxes as xyxy"):
        dlfeed.concat(parts)


@pytest.mark.parametrize("name", ["a.lmdb", "a.h5"])
def test_max_side_scales_boxes_keypoints_and_masks_with_the_image(tmp_path, name):
    source = dlfeed.open(write_coco(tmp_path, coco_contents()), ALL_FIELDS)
    dlfeed.convert(source, tmp_path / name, max_side=52, compress="zstd", progress=False)
    converted = dlfeed.open(tmp_path / name)
    assert (converted.roles, converted.classes) == (source.roles, source.classes)
    for before, after in zip(source, converted, strict=True):
        size = after["image"].shape[1::-1]
        scale = np.divide(size, before["image"].shape[1::-1])
        assert max(size) == min(52, max(before["image"].shape))
        assert_allclose(after["boxes"], before["boxes"] * np.tile(scale, 2), atol=1e-4)
        assert_allclose(after["keypoints"], before["keypoints"] * [*scale, 1], atol=1e-4)
        masks = [Image.fromarray(mask).resize(size, Image.NEAREST) for mask in before["masks"]]
        assert_array_equal(after["masks"], np.reshape(masks, (-1, *size[::-1])))


def test_dl_convert_warns_of_four_columns_until_they_have_a_role(tmp_path):
    mask = np.kron(np.arange(8, dtype=np.uint8).reshape(2, 4), np.ones((20, 20), np.uint8))
    colours = Image.fromarray(np.dstack([mask * 30] * 3))
    write(tmp_path / "a.lmdb", [{"image": jpeg(80, 40), "b": [[8, 4, 21, 10]], "array": mask, "file": colours}])
    arguments = [tmp_path / "a.lmdb", tmp_path / "b.lmdb", "--max-side", "40", "--overwrite"]
    assert "--boxes b=xyxy" in run_program("dl-convert", *arguments).stderr
    assert "--boxes" not in run_program("dl-convert", *arguments, "--boxes", "b=xywh", "--masks", "array,file").stderr
    sample = dlfeed.open(tmp_path / "b.lmdb")[0]
    assert sample["b"].tolist() == [[4, 2, 10.5, 5]]
    assert_array_equal(sample["array"], mask[::2, ::2])
    assert_array_equal(sample["file"], np.asarray(colours)[::2, ::2])


def test_dl_tune_moves_boxes_and_advises_max_side_only_with_a_word_on_them(tmp_path):
    write(tmp_path / "a.lmdb", [{"image": jpeg(900, 900), "b": [[8, 4, 21, 10]]}] * 4)
    for flags, is_said in [([], True), (["--boxes", "b=xyxy"], False)]:
        arguments = ["--size", "32", "--seconds", "0.5", "--batch-size", "4", "--json", *flags]
        advice = json.loads(run_program("dl-tune", tmp_path / "a.lmdb", *arguments).stdout)["advice"]
        [text] = [json.dumps(each) for each in advice if "--max-side" in json.dumps(each)]
        assert ("--boxes" in text) == is_said


def test_verify_reports_each_kind_of_wrong_annotation(tmp_path):
    contents = coco_contents()
    boxes = {7: [5, 5, 0, 9], 14: [20, 5, -9, 9], 21: [40, 5, 9, 9], 99: [1, 1, 2, 2]}
    contents["annotations"] += [{"image_id": key, "category_id": 1, "bbox": box} for key, box in boxes.items()]
    next(image for image in contents["images"] if image["id"] == 28)["height"] = 480
    report = json.loads(
        run_program("dl-inspect", "--verify", "--json", write_coco(tmp_path, contents), status=1).stdout
    )
    faults = [
        "is empty",
        "is reversed",
        "outside its image of 45x51",
        "annotated at 50x480",
        "1 annotation(s) with no image",
    ]
    assert [fault in each["message"] for fault, each in zip(faults, report["problems"], strict=True)] == [True] * 5
    assert report["fields"]["boxes"]["role"] == "boxes as xyxy"
    convert(write_coco(tmp_path, coco_contents()), tmp_path / "a.lmdb")
    assert "All 8 samples are sound" in run_program("dl-inspect", "--verify", tmp_path / "a.lmdb").stdout


def test_verify_reports_a_label_file_with_no_image(tmp_path):
    folder_of(tmp_path, {"images/a.jpg": jpeg(8, 8), "labels/a.txt": b"", "labels/b.txt": b"0 .5 .5 .1 .1"})
    assert "'b.txt'" in run_program("dl-inspect", "--verify", tmp_path, status=1).stdout


def test_the_preview_draws_boxes_keypoints_and_masks(tmp_path):
    masks = np.zeros((1, 400, 400), np.uint8)
    masks[:, 300:, 300:] = 1
    sample = {
        "image": Image.new("RGB", (400, 400)),
        "b": [[40, 80, 100, 120]],
        "p": [[200, 20, 1], [240, 20, 0]],
        "m": masks,
    }
    write(tmp_path / "a.lmdb", [sample], boxes={"b": "xywh"}, keypoints=["p"], masks=["m"], per_box=["m"])
    run_program("dl-inspect", tmp_path / "a.lmdb", "--preview", tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as sheet:
        is_drawn = np.asarray(sheet)[12:212, 12:212].any(2)
    expected = np.zeros((200, 200), bool)
    expected[40:101, 20:71], expected[41:100, 21:70] = True, False
    expected[9:12, 99:102] = expected[150:, 150:] = True
    assert_array_equal(is_drawn, expected)
