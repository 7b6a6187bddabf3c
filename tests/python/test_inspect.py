import io
import json

import numpy as np
import pytest
from making import encode, folder_of, in_terminal, photo, run_program, write
from making_hdf5 import hdf5_of
from PIL import Image

JPEG = encode(photo(300, 200), "JPEG")


def inspect(*arguments, status=0):
    return json.loads(run_program("dl-inspect", *arguments, "--json", status=status).stdout)


def test_a_folder_has_its_sizes_and_the_balance_of_its_classes(tmp_path):
    files = {f"{'cat' if i < 4 else 'dog'}/{i}.png": encode(photo(10 + i, 20), "PNG") for i in range(5)}
    (folder_of(tmp_path, files) / "eel").mkdir()
    found, sizes = inspect(tmp_path), sorted(map(len, files.values()))
    assert (found["format"], found["samples"], "problems" in found) == ("a folder of images", 5, False)
    assert found["fields"]["image"] == {
        "kind": "image",
        "bytes": {"min": sizes[0], "median": sizes[2], "max": sizes[4]},
        "width": {"min": 10, "median": 12, "max": 14},
        "height": {"min": 20, "median": 20, "max": 20},
        "seen": 5,
        "missing": 0,
        "empty": 0,
    }
    assert [(each["name"], each["samples"]) for each in found["classes"]] == [("cat", 4), ("dog", 1), ("eel", 0)]
    assert "no images, such as 'eel'" in found["warnings"][0]


def test_hdf5_has_its_chunks_and_a_warning_for_slow_ones(tmp_path):
    path = hdf5_of(
        tmp_path / "a.h5",
        {"train/x": np.zeros((64, 50, 50), "f4")},
        chunks=(32, 10, 50),
        compression="gzip",
        shuffle=True,
    )
    found = inspect(path, "--field", "scan=train/x")
    assert found["fields"]["scan"]["shape"] == [50, 50]
    assert found["fields"]["scan"]["storage"] == "chunks of (32, 10, 50), shuffle, gzip"
    assert "span 32 samples" in found["warnings"][0]


@pytest.mark.parametrize("jobs", [1, 5])
@pytest.mark.parametrize("name", ["a.lmdb", "a.h5"])
def test_verify_finds_exactly_the_planted_faults(tmp_path, name, jobs):
    samples = [
        {"image": JPEG, "x": np.ones((3, 400), "f4"), "h": np.float16(1), "z": np.ones(2, "c8"), "text": f"text {i:02}"}
        for i in range(40)
    ]
    write(tmp_path / name, samples)
    assert inspect(tmp_path / name, "--verify")["problems"] == []

    samples[0]["x"][2, 399] = np.nan
    samples[7]["h"] = np.float16("-inf")
    samples[8]["z"][1] = complex(0, np.inf)
    # A crop above the cut would not notice.
    samples[20]["image"] = JPEG[: len(JPEG) * 9 // 10]
    write(tmp_path / name, samples, overwrite=True)
    file = tmp_path / name / "data.mdb" if name == "a.lmdb" else tmp_path / name
    file.write_bytes(file.read_bytes().replace(b"text 39", b"text 38"))

    problems = inspect(tmp_path / name, "--verify", "-j", jobs, status=1)["problems"]
    causes = {
        0: "'x' has NaN at element 1199",
        7: "'h' has infinity",
        8: "'z' has infinity at element 1",
        20: "JPEG",
        39: "checksum",
    }
    assert [(each["index"], each["key"]) for each in problems] == [(i, str(i)) for i in causes]
    assert all(causes[each["index"]] in each["message"] for each in problems)


def test_verify_lists_files_that_are_missing(tmp_path):
    folder_of(tmp_path, {"a.jpg": JPEG, "list.txt": b"a.jpg 0\nb.jpg 1\n"})
    (tmp_path / "c.jpg").symlink_to("gone")
    assert [each["key"] for each in inspect(tmp_path / "list.txt", "--verify", status=1)["problems"]] == ["b.jpg"]
    assert [each["key"] for each in inspect(tmp_path, "--verify", status=1)["problems"]] == ["c.jpg"]


def test_odd_names_stay_text(tmp_path):
    odd = "<b>\"'\x1b[2J\n\x9b"
    root = folder_of(tmp_path / odd, {f"{odd}/{odd}.jpg": b"no image", "plain/a.jpg": JPEG})
    found = inspect(root, "--verify", "--preview", tmp_path / "a.png", status=1)
    assert (found["classes"][0]["name"], found["problems"][0]["key"]) == (odd, f"{odd}/{odd}.jpg")
    shown = in_terminal("dl-inspect", root, "--verify").replace("\r\033[K", "").replace("\033[K", "")
    for text in (shown, run_program("dl-inspect", root, "--verify", status=1).stdout):
        assert text.count("<b>\"'\\x1b[2J\\x0a") == 5  # The title, the class, and three in the problem.
        assert all(letter in "\r\n" or letter.isprintable() for letter in text)


def test_the_summary_fits_80_columns(photo_folder):
    lines = run_program("dl-inspect", photo_folder.name, "--verify", cwd=photo_folder.parent).stdout.splitlines()
    assert max(map(len, lines)) < 80
    assert {"3 classes, with 8 sample(s) each:", "All 24 samples are sound."} <= set(lines)


@pytest.mark.parametrize("form", ["image", "hwc", "chw"])
def test_the_contact_sheet_shows_samples_from_all_over_with_their_labels(tmp_path, form):
    def sample(i):
        pixels = np.full((30, 30, 3), (5 * i, 255, 0), np.uint8)
        forms = {"image": encode(Image.fromarray(pixels), "PNG"), "hwc": pixels, "chw": pixels.transpose(2, 0, 1) / 99}
        return {"x": forms[form], "label": i // 24}

    write(tmp_path / "a.lmdb", map(sample, range(48)), classes=["cat", "a much longer name than fits: é猫"])
    inspect(tmp_path / "a.lmdb", "--preview", tmp_path / "a.png")
    sheet = np.asarray(Image.open(io.BytesIO((tmp_path / "a.png").read_bytes())))
    tiles = [sheet[12 + 254 * (i // 6) :, 12 + 212 * (i % 6) :] for i in range(24)]
    assert [tile[100, 100].tolist() for tile in tiles] == [[10 * i, 255, 0] for i in range(24)]
    labels = [tile[202:226, :212].tobytes() for tile in tiles]
    assert labels == [labels[0]] * 12 + [labels[12]] * 12
    assert labels[0] != labels[12]
    assert len({tile[227:242, :212].tobytes() for tile in tiles}) == 24


def test_a_preview_needs_pictures_and_a_name_of_its_own(tmp_path):
    write(tmp_path / "a.h5", [{"x": 1}])
    assert (
        "needs images" in run_program("dl-inspect", tmp_path / "a.h5", "--preview", tmp_path / "a.png", status=2).stderr
    )
    assert (
        "must end in .png"
        in run_program("dl-inspect", "--preview", tmp_path / "a.h5", tmp_path / "a.h5", status=2).stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5"]


def test_lengths_ranges_and_missing_cells_are_counted_and_are_no_bad_samples(tmp_path):
    rows = [{"score": i / 2, "text": "é" * (i % 7), "ids": [i, -i][: i % 3], "count": 2**62 + i} for i in range(1000)]
    rows[3]["score"] = rows[500]["score"] = rows[5]["count"] = None
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    report = json.loads(run_program("dl-inspect", tmp_path / "a.jsonl", "--json").stdout)
    score, text, ids, count = report["fields"].values()
    assert (score["values"], score["missing"], score["seen"]) == ({"min": 0, "max": 499.5}, 2, 1000)
    assert (text["length"], text["empty"]) == ({"min": 0, "median": 3, "max": 6}, 143)
    assert (ids["length"]["max"], ids["values"]) == (2, {"min": -998, "max": 998})
    assert (count["values"]["max"], count["missing"], report["warnings"]) == (2**62 + 999, 1, [])
    printed = run_program("dl-inspect", tmp_path / "a.jsonl", "--verify", "--field", "score").stdout
    assert "values from 0 to 499.5; 2 of 1000 missing" in printed
    assert "All 1000 samples are sound" in printed
