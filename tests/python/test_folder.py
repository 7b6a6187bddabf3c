import os

import pytest
import torchvision
from making import encode, folder_of, photo

import dlfeed

PNG = encode(photo(4, 4), "PNG")


def folder(root, *names):
    return folder_of(root, dict.fromkeys(names, PNG))


def keys(dataset):
    return [dataset.key(i) for i in range(len(dataset))]


def test_classes_and_order_are_image_folders(tmp_path):
    not_utf8 = os.fsdecode(b"\xe9t\xe9")
    names = ["b/z.png", "b/a/1.png", "b/a b/1.png", "b/a/b/1.png", "b/a-/1.png", "b/10.JPG", "b/9.Jpeg", "B/x.bmp"]
    names += [
        "a b/été.webp",
        f"a b/{not_utf8}.tif",
        "a b/😀.ppm",
        "a b/ｚ.png",
        "a b/語.png",
        f"{not_utf8}/.a.png",
        "10/a.png",
        "9/a.png",
    ]
    root = folder(tmp_path / "root", *names)
    (root / "linked").symlink_to(folder(tmp_path / "elsewhere", "deep/a.png"))
    (root / "B" / "link.png").symlink_to(root / "9" / "a.png")

    dataset, reference = dlfeed.open(root), torchvision.datasets.ImageFolder(root)
    assert dataset.classes == reference.classes
    assert keys(dataset) == [os.path.relpath(path, root) for path, _ in reference.samples]
    assert [sample["label"] for sample in dataset] == reference.targets
    assert dataset.fields == {"image": ("image", "uint8", (None, None, 3)), "label": ("array", "int64", ())}


def test_clutter_is_neither_a_sample_nor_a_class(tmp_path):
    clutter = [".DS_Store", "README.md", "cat/._a.jpg", "cat/Thumbs.db", "cat/.ipynb_checkpoints/a-checkpoint.jpg"]
    dataset = dlfeed.open(folder(tmp_path, "cat/a.jpg", *clutter, ".ipynb_checkpoints/a.jpg", "__MACOSX/cat/b.jpg"))
    assert (dataset.classes, keys(dataset)) == (["cat"], ["cat/a.jpg"])


def test_images_with_no_class_folders_have_no_label(tmp_path):
    dataset = dlfeed.open(folder(tmp_path, "b.gif", "a.png", "notes/README.md"))
    assert (list(dataset.fields), dataset.classes, keys(dataset)) == (["image"], [], ["a.png", "b.gif"])


@pytest.mark.parametrize(
    ("names", "classes", "message"),
    [
        (["train/cat/a.png", "val/cat/a.png"], ["train", "val"], "'train', 'val', and these became the classes"),
        (["cat/a.png", "stray.png"], ["cat"], "stray.png. They have no class"),
        (["cat/notes.txt", "dog/a.png"], ["cat", "dog"], "no images, such as 'cat'"),
    ],
)
def test_a_doubtful_layout_gets_a_warning_at_the_users_line(tmp_path, names, classes, message):
    with pytest.warns(UserWarning, match=message) as caught:
        dataset = dlfeed.open(folder(tmp_path, *names))
    assert dataset.classes == classes
    assert [warning.filename for warning in caught] == [__file__]


def test_a_class_may_be_named_train(tmp_path):
    assert dlfeed.open(folder(tmp_path, "bus/a.png", "train/a.png")).classes == ["bus", "train"]


@pytest.mark.parametrize("target", ["..", "../cat", "loop"])
def test_a_loop_of_links_is_an_error(tmp_path, target):
    (folder(tmp_path, "cat/a.png") / "cat" / "loop").symlink_to(target)
    with pytest.raises(dlfeed.Error, match=r"cat/loop is a .*link"):
        dlfeed.open(tmp_path)


def test_depth_is_limited(tmp_path):
    folder(tmp_path, "a/b/c/d.png")
    assert len(dlfeed.open(tmp_path, limits={"depth": 3})) == 1
    with pytest.raises(dlfeed.Error, match="limit `depth` of 2"):
        dlfeed.open(tmp_path, limits={"depth": 2})


def test_what_is_no_dataset_says_so(tmp_path):
    with pytest.raises(dlfeed.Error, match="holds no images"):
        dlfeed.open(tmp_path)
    with pytest.raises(dlfeed.IoError, match="No such file"):
        dlfeed.open(tmp_path / "missing")
    with pytest.raises(dlfeed.IoError, match="Nothing matches"):
        dlfeed.open(tmp_path / "*.lmdb")
    with pytest.raises(dlfeed.Error, match="not a dataset that dlfeed knows"):
        dlfeed.open(folder(tmp_path, "a.png") / "a.png")


def test_a_file_that_cannot_be_read_is_an_io_error_that_skip_does_not_hide(tmp_path):
    os.mkfifo(folder(tmp_path, "a.png", "c.png") / "b.png")
    dataset = dlfeed.open(tmp_path)
    (tmp_path / "c.png").unlink()
    for index, cause in [(1, "not a regular file"), (2, "No such file")]:
        with pytest.raises(dlfeed.IoError, match=f"sample {index} .*{cause}"):
            list(dlfeed.Loader(dataset, sampler=[index], on_error="skip"))
