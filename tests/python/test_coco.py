"""COCO's JSON gives what pycocotools does, and YOLO's folders what their lines say."""

import io
import json
import pickle

import numpy as np
import pytest
from making import encode, folder_of, photo, pillow
from numpy.testing import assert_allclose, assert_array_equal
from objects import ALL_FIELDS, coco_contents, write_coco
from PIL import Image, ImageOps
from pycocotools import mask as rle
from pycocotools.coco import COCO

import dlfeed
from dlfeed import transforms as T

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


@pytest.mark.parametrize("seed", range(6))
def test_samples_are_pycocotools(tmp_path, seed):
    path = write_coco(tmp_path, coco_contents(seed, 16), indent=[None, 1][seed % 2], sort_keys=seed > 2)
    dataset, coco = dlfeed.open(path, ALL_FIELDS, root="images"), COCO(path)
    for sample, image_id in zip(dataset, sorted(coco.imgs), strict=True):
        image, objects = coco.imgs[image_id], coco.imgToAnns[image_id]
        assert sample["image_id"] == image_id
        assert_array_equal(sample["image"], pillow((tmp_path / "images" / image["file_name"]).read_bytes()))
        boxes = np.array([each["bbox"] for each in objects], np.float32).reshape(-1, 2, 2)
        assert_array_equal(sample["boxes"], boxes.cumsum(1).reshape(-1, 4), strict=True)
        assert sample["labels"].tolist() == [each["category_id"] for each in objects]
        assert sample["iscrowd"].tolist() == [each["iscrowd"] for each in objects]
        assert sample["keypoints"].reshape(-1, 9).tolist() == [each["keypoints"] for each in objects]
        masks = np.array([coco.annToMask(each) for each in objects], np.uint8)
        assert_array_equal(sample["masks"], masks.reshape(-1, image["height"], image["width"]), strict=True)


@pytest.mark.parametrize("fields", [["boxes"], ["boxes", "masks"]])
def test_numbers_are_pythons_however_they_are_written(tmp_path, fields):
    contents, written = coco_contents(count=1), "[0e90, 0.0e-99, 125E-1, 0.000000000000000000000000000035e29]"
    contents["annotations"] = [{"image_id": 0, "category_id": 1, "bbox": "here", "segmentation": [[0, 0, 9, 0, 9, 9]]}]
    path = write_coco(tmp_path, contents)
    path.write_text(path.read_text().replace('"here"', written))
    assert dlfeed.open(path, fields, root="images")[0]["boxes"].tolist() == [json.loads(written)]


def test_thousands_of_polygons_have_pycocotools_pixels(tmp_path):
    rng, contents = np.random.default_rng(0), coco_contents(count=1)
    polygons = [
        (rng.uniform(-9, 69, 2 * rng.integers(3, 7)) / rng.integers(1, 4)).round(i % 3).tolist() for i in range(3000)
    ]
    contents["annotations"] = [
        {"image_id": 0, "category_id": 1, "bbox": [0, 0, 1, 1], "segmentation": [each]} for each in polygons
    ]
    ours = dlfeed.open(write_coco(tmp_path, contents), ["masks"])[0]["masks"]
    assert_array_equal(ours, rle.decode(rle.frPyObjects(polygons, 60, 30)).transpose(2, 0, 1))


def test_it_has_the_usual_fields_with_their_roles_and_finds_its_images(tmp_path):
    dataset = pickle.loads(pickle.dumps(dlfeed.open(write_coco(tmp_path, coco_contents()))))
    assert list(dataset.fields) == ["image", "boxes", "labels", "iscrowd", "image_id"]
    assert dataset.roles == {"boxes": {"boxes": "xyxy"}, "keypoints": [], "per_box": ["labels", "iscrowd"], "masks": []}
    assert (dataset.classes, dataset.key(2)) == (["N/A", "cat", "N/A", "dög"], "2.jpg")
    renamed = dlfeed.open(tmp_path / "instances.json", {"x": "image", "y": "boxes"}).subset([1])
    assert dlfeed.concat([renamed, renamed]).roles["boxes"] == {"y": "xyxy"}


def test_it_is_read_from_s3(server):
    local = dlfeed.open(write_coco(server.bucket, coco_contents()))
    steps = {("image", "boxes"): T.Resize((8, 8))}
    [[ours], [expected]] = [
        dlfeed.Loader(each, 8, transforms=steps)
        for each in (dlfeed.open("s3://bucket/instances.json", root="images"), local)
    ]
    np.testing.assert_equal(ours, expected)


def test_what_other_tools_write_opens(tmp_path):
    write_coco(tmp_path, {})
    image = {"id": "5", "coco_url": "http://example.org/images/0.jpg", "extra": {"id": [1, {"width": "x"}]}}
    annotation = {"id": "a-b", "image_id": 5.0, "category_id": "2", "bbox": ["1", 2, 3.5, 4], "iscrowd": False}
    text = json.dumps(
        {"licenses": [], "annotations": [annotation | {"area": float("nan"), "segmentation": None}], "images": [image]}
    )
    (tmp_path / "a.json").write_text(text, "utf-8-sig")
    sample = dlfeed.open(tmp_path / "a.json")[0]
    assert (sample["boxes"].tolist(), sample["labels"].tolist(), sample["image_id"]) == ([[1, 2, 4.5, 6]], [2], 5)


def test_json_lines_with_such_keys_stays_json_lines(tmp_path):
    (tmp_path / "a.json").write_text('{"info": {"x": 1}, "images": [{"y": 2}]}\n' * 2)
    assert dlfeed.open(tmp_path / "a.json")[1]["info/x"] == 1


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("annotations", {"bbox": [1, 2, 3]}, "Entry 1 of its 'annotations' needs a 'bbox' of four"),
        ("annotations", {"bbox": [1, 2, 3, "wide"]}, "finite numbers for 'bbox'"),
        ("annotations", {"image_id": "seven"}, "whole number .* for 'image_id'"),
        ("annotations", {"category_id": None}, "has no 'category_id'"),
        ("annotations", {"keypoints": [1, 2]}, "three numbers for each"),
        ("annotations", {"segmentation": [1, 2, 3, 4, 5, 6]}, "list of polygons"),
        ("annotations", {"segmentation": [[1, 2, 3, 4, 5, 1e9]]}, "vertex at"),
        ("annotations", {"segmentation": {"counts": "~"}}, "run lengths are corrupt"),
        ("annotations", {"segmentation": {"counts": [9999]}}, "do not fit"),
        ("annotations", {"segmentation": {"counts": [1], "size": [2, 3]}}, "A mask has 3x2 pixels"),
        ("images", {"id": 14}, "Two of its images have the id 14"),
        ("images", {"file_name": None}, "has no 'file_name'"),
        ("images", {"file_name": "gone.jpg"}, "There is no file .*gone.jpg"),
        ("images", {"width": 640}, "was annotated at 640x"),
    ],
)
def test_a_fault_is_an_error_that_says_what_it_is(tmp_path, part, change, message):
    contents = coco_contents()
    contents[part][1] |= change
    with pytest.raises(dlfeed.Error, match=message):
        list(dlfeed.open(write_coco(tmp_path, contents), ALL_FIELDS))


def test_a_truncated_file_is_an_error(tmp_path):
    path = write_coco(tmp_path, coco_contents())
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(dlfeed.Error, match=r"instances\.json.*truncated or corrupt"):
        dlfeed.open(path)


def turned_photo():
    exif = Image.Exif()
    exif[0x0112] = 6
    file = encode(photo(40, 20), "JPEG", exif=exif)
    return file, np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))


def test_images_that_were_annotated_upright_need_that_layout(tmp_path):
    file, upright = turned_photo()
    contents = {"images": [{"id": 1, "file_name": "a.jpg", "width": 20, "height": 40}]}
    folder_of(tmp_path, {"a.jpg": file, "a.json": json.dumps(contents).encode()})
    with pytest.raises(dlfeed.SampleError, match='layout="upright"'):
        dlfeed.open(tmp_path / "a.json")[0]
    assert_array_equal(dlfeed.open(tmp_path / "a.json", layout="upright")[0]["image"], upright)


def yolo_folder(root, **labels):
    images = {f"images/{name}.jpg": encode(photo(40, 20), "JPEG") for name in labels}
    return folder_of(
        root, images | {f"labels/{name}.txt": text.encode() for name, text in labels.items() if text is not None}
    )


def test_a_yolo_folder_gives_boxes_in_pixels(tmp_path):
    root = yolo_folder(tmp_path, a="1 0.5 0.5 0.25 0.5\r\n\n0  .1 .2 .2 .4", b=None, c="")
    (root / "classes.txt").write_text("cat\ndög\n", "utf-8")
    dataset = dlfeed.open(root)
    assert_allclose(dataset[0]["boxes"], [[15, 5, 25, 15], [0, 0, 8, 8]], atol=1e-5)
    assert [sample["labels"].tolist() for sample in dataset] == [[1, 0], [], []]
    assert (dataset.classes, dataset.roles["per_box"]) == (["cat", "dög"], ["labels", "iscrowd"])
    (root / "classes.txt").unlink()
    assert dlfeed.open(root, classes=["x", "y"]).classes == ["x", "y"]


def test_yolos_polygons_and_keypoints(tmp_path):
    root = yolo_folder(tmp_path / "segment", a="0 0.1 0.1 0.9 0.2 0.5 0.8")
    sample = dlfeed.open(root, ["boxes", "masks"], layout="segment")[0]
    assert_allclose(sample["boxes"], [[4, 2, 36, 16]])
    assert_array_equal(sample["masks"][0], rle.decode(rle.frPyObjects([[4, 2, 36, 4, 20, 16]], 20, 40))[..., 0])
    root = yolo_folder(tmp_path / "pose", a="0 0.5 0.5 1 1 0.25 0.5 2 0 0 0")
    assert dlfeed.open(root, ["keypoints"], layout="pose")[0]["keypoints"].tolist() == [[[10, 10, 2], [0, 0, 0]]]


def test_yolos_images_are_upright_also_after_converting(tmp_path):
    file, upright = turned_photo()
    root = folder_of(tmp_path / "set", {"images/a.jpg": file, "labels/a.txt": b"0 0.5 0.5 1 1"})
    dlfeed.convert(root, tmp_path / "a.lmdb", progress=False)
    for dataset in (dlfeed.open(root), dlfeed.open(tmp_path / "a.lmdb")):
        [batch] = dlfeed.Loader(dataset, transforms={("image", "boxes"): T.RandomVerticalFlip(1)})
        assert_array_equal(batch["image"][0], upright[::-1])
        assert batch["boxes"].tolist() == [[[0, 0, 20, 40]]]


def test_a_yolo_folder_with_splits_needs_one_to_be_chosen(tmp_path):
    root = yolo_folder(tmp_path / "a", **{"train/a": "0 .5 .5 .1 .1", "val/b": "1 .5 .5 .1 .1"})
    with pytest.raises(dlfeed.ArgumentError, match=r"has the splits 'train'.*'val'"):
        dlfeed.open(root)
    yolo_folder(tmp_path / "b/val", b="1 .5 .5 .1 .1")
    for folder in (root, tmp_path / "b"):
        assert [sample["labels"].tolist() for sample in dlfeed.open(folder, split="val")] == [[1]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 .1 .1 .2 .2 .3 .3", 'layout="segment"'),
        ("0 10 10 5 5", "shares"),
        ("cat .5 .5 .1 .1", "no number"),
        ("-1 .5 .5 .1 .1", "class is -1"),
    ],
)
def test_a_wrong_line_of_yolos_is_an_error_that_names_it(tmp_path, line, message):
    with pytest.raises(dlfeed.SampleError, match=rf"a\.jpg.*Line 2 .*{message}"):
        dlfeed.open(yolo_folder(tmp_path, a=f"0 .5 .5 .1 .1\n{line}"))[0]


def test_images_beside_masks_are_no_yolo_folder(tmp_path):
    files = {name: encode(photo(4, 4), "PNG") for name in ("images/a.png", "labels/a.png")}
    assert dlfeed.open(folder_of(tmp_path, files)).classes == ["images", "labels"]
