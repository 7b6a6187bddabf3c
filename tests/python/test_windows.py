import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from making import contents, encode, photo, pillow, through, write
from numpy.testing import assert_array_equal
from sequences import write_episodes

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader


def random_episodes(rng):
    shapes = {"obs": (4, 5, 3), "action": (2,), "reward": ()}
    lengths = [12, *rng.integers(1, 12, 11)]
    return [{name: rng.random((n, *shape), np.float32) for name, shape in shapes.items()} for n in lengths]


def stored(folder, kind, episodes):
    """The dataset, and what else `windows` needs to know its episodes."""
    if kind.endswith(".h5"):
        options = {"compression": "gzip", "chunks": True} if kind == "gzip.h5" else {}
        return dlfeed.open(folder / kind, write_episodes(folder / kind, episodes, **options)), None
    if kind == "a.zarr":
        for number, episode in enumerate(episodes):
            for name, rows in episode.items():
                zarr.create_array(folder / kind, name=f"{number}/{name}", data=rows, chunks=(5, *rows.shape[1:]))
        return dlfeed.open(folder / kind, {name: f"*/{name}" for name in episodes[0]}), None
    if kind == "npz":
        for number, episode in enumerate(episodes):
            np.savez(folder / f"{number}.npz", **episode)
        return dlfeed.open(folder / "*.npz"), None
    rows = [
        {name: episode[name][row] for name in episode} | {"episode": number % 2}
        for number, episode in enumerate(episodes)
        for row in range(len(episode["reward"]))
    ]
    if kind == "a.lmdb":
        return write(folder / kind, rows), "episode"
    columns = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
    tensors = {name: pa.FixedShapeTensorArray.from_numpy_ndarray(columns[name]) for name in ("obs", "action")}
    pq.write_table(pa.table(columns | tensors), folder / kind, row_group_size=10)
    return dlfeed.open(folder / kind), "episode"


def expected_windows(episodes, length, stride, offsets, edge):
    for episode in episodes:
        size = len(episode["reward"])
        for start in range(0, size, stride):
            rows = {name: start + np.array(offsets.get(name, range(length))) for name in episode}
            valid = {f"{name}_valid": (each >= 0) & (each < size) for name, each in rows.items()}
            window = {name: episode[name][each.clip(0, size - 1)] for name, each in rows.items()}
            if edge == "repeat":
                yield window | valid
            elif all(each.all() for each in valid.values()):
                yield window


@pytest.mark.parametrize("kind", ["plain.h5", "gzip.h5", "a.zarr", "npz", "a.lmdb", "a.parquet"])
@pytest.mark.filterwarnings("ignore:.*too short for a window")
def test_random_windows_are_numpys(tmp_path, kind):
    episodes, rng = random_episodes(np.random.default_rng(len(kind))), random.Random(kind)
    dataset, within = stored(tmp_path, kind, episodes)
    for _ in range(25):
        length, stride, edge = rng.randint(1, 5), rng.randint(1, 4), rng.choice(["drop", "repeat"])
        offsets = {
            name: rng.choices(range(-3, 5), k=rng.randint(1, 4))
            for name in rng.sample(["obs", "action"], rng.randint(0, 2))
        }
        expected = list(expected_windows(episodes, length, stride, offsets, edge))
        windows = dlfeed.windows(dataset, length, stride, within=within, offsets=offsets, edge=edge)
        batches = list(dlfeed.Loader(windows, 6, num_workers=rng.choice([0, 2]), io_depth=2))
        for name in expected[0]:
            got = np.concatenate([batch[name] for batch in batches])
            assert_array_equal(got, np.stack([window[name] for window in expected]), strict=True)


def test_the_windows_of_the_manual():
    episode = dlfeed.from_table({"obs": np.arange(5), "action": np.arange(5), "words": list("abcde")})
    assert dlfeed.windows(episode, 3, 1).column("action").tolist() == [[0, 1, 2], [1, 2, 3], [2, 3, 4]]
    assert dlfeed.windows(episode, 3, 1, offsets={"obs": [-1, 0]}).column("obs").tolist() == [[0, 1], [1, 2]]
    last = dlfeed.windows(episode, 3, 1, edge="repeat")[4]
    assert (last["words"], last["obs_valid"].tolist()) == (["e", "e", "e"], [True, False, False])


def test_views_keep_the_ends_of_episodes(tmp_path):
    episodes = [{"x": np.arange(0, 4)}, {"x": np.arange(4, 8)}]
    dataset = dlfeed.open(tmp_path / "a.h5", write_episodes(tmp_path / "a.h5", episodes))
    beside = dlfeed.zip([dlfeed.from_table({"y": np.arange(8)}), dataset])
    assert dlfeed.windows(beside, 3, 1).column("y")[:, 0].tolist() == [0, 1, 4, 5]
    assert dlfeed.windows(dataset.subset([0, 2, 3, 4, 5]), 2, 1).column("x").tolist() == [[0, 2], [2, 3], [4, 5]]
    assert len(dlfeed.windows(dlfeed.concat([dataset, dataset]), 3)) == 4
    assert dlfeed.windows(dlfeed.windows(dataset, 2), 2)[1]["x"].tolist() == [[4, 5], [6, 7]]


def test_short_episodes_are_counted_and_no_window_at_all_is_an_error():
    dataset = dlfeed.from_table({"e": ["a", "a", "a", "b", "a", "a"], "raw": [b"x"] * 6}, ["e"])
    with pytest.warns(dlfeed.Warning, match="2 of the 3 sequences are too short for a window, which needs 3"):
        assert len(dlfeed.windows(dataset, 3, within="e")) == 1
    with pytest.raises(
        dlfeed.ArgumentError, match="No window fits: it needs a sequence of 4 samples, and the longest has 3"
    ):
        dlfeed.windows(dataset, 4, within="e")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"length": 0}, "length"),
        ({"stride": 0}, "stride"),
        ({"within": "y"}, "'y'"),
        ({"offsets": {"y": [0]}}, "'y'"),
        ({"offsets": {"x": []}}, "one or more"),
        ({"offsets": {"x": 1}}, "must be a list"),
        ({"offsets": [0]}, "must be a dict"),
        ({"edge": "wrap"}, "'drop', 'repeat'"),
    ],
)
def test_wrong_arguments_are_named(numbers, options, words):
    with pytest.raises(dlfeed.ArgumentError, match=words):
        dlfeed.windows(numbers, **({"length": 2} | options))


def test_rows_that_make_no_array_are_named(tmp_path):
    dataset = write(tmp_path / "a.lmdb", [{"x": np.arange(n), "b": b"1"} for n in (2, 2, 3, 2)])
    with pytest.raises(dlfeed.ArgumentError, match=r"'b' is bytes.*`fields`"):
        dlfeed.windows(dataset, 2)
    windows = dlfeed.windows(dlfeed.open(tmp_path / "a.lmdb", ["x"]), 2)
    assert windows[0]["x"].shape == (2, 2)
    with pytest.raises(dlfeed.SampleError, match=r"The window at .*a.lmdb, sample 2: Its rows of 'x' make no array"):
        windows[1]


FILES = [encode(photo(48, 40, seed), "JPEG") for seed in range(6)]
RECIPES = [
    [],
    [T.RandomResizedCrop(16), T.RandomHorizontalFlip(), T.ColorJitter(0.4, 0.4), T.Normalize(0.5, 0.2)],
    [T.RandomApply([T.RandomRotation(30)], 0.7), T.RandomChoice([T.RandomInvert(), T.Grayscale(3)])],
    [T.TrivialAugmentWide(), T.ToTensor(channels_last=True), T.RandomErasing(1)],
    [T.ToTensor(), np.negative, T.Normalize(0.5, 0.2), T.Cast("float16")],
]


@pytest.mark.parametrize("steps", RECIPES)
@pytest.mark.parametrize("frames", [FILES, [pillow(file) for file in FILES]], ids=["files", "arrays"])
def test_one_draw_serves_all_frames_of_a_window(tmp_path, frames, steps):
    dataset = write(tmp_path / "a.lmdb", [{"image": frame} for frame in frames])
    windows = dlfeed.windows(dataset, 3, 1)
    assert_array_equal(windows[1]["image"], np.stack([pillow(file) for file in FILES[1:4]]))
    # Draws depend on the place in the order, so each of these has at place i the draws of window i.
    alone = [through(dataset.subset(range(row, row + 4)), *steps) for row in range(3)]
    assert_array_equal(np.stack(through(windows, *steps)), np.stack(alone, axis=1), strict=True)


def test_masks_follow_their_frames_in_views(tmp_path):
    masks = [photo(20, 20, seed).convert("L") for seed in range(4)]
    samples = [{"image": encode(mask.convert("RGB"), "PNG"), "mask": encode(mask, "PNG")} for mask in masks]
    windows = dlfeed.windows(write(tmp_path / "a.lmdb", samples), 2)
    steps = {("image", "mask"): [T.RandomCrop(16), T.Views([T.RandomCrop(8)], [T.RandomVerticalFlip()])]}
    [batch] = dlfeed.Loader(windows, 2, transforms=steps, masks=["mask"])
    assert [view.shape for view in batch["mask"]] == [(2, 2, 8, 8), (2, 2, 16, 16)]
    for images, view in zip(batch["image"], batch["mask"], strict=True):
        assert_array_equal(images[..., 0], view)


def test_frames_of_different_sizes_are_a_bad_sample(photos):
    with pytest.raises(dlfeed.SampleError, match="The frames of 'image' make no array"):
        next(iter(dlfeed.Loader(dlfeed.windows(photos, 2))))


def test_pytorchs_loader_takes_windows_with_torchvisions_steps(tmp_path):
    from torchvision.transforms import v2

    windows = dlfeed.windows(write(tmp_path / "a.lmdb", [{"image": file} for file in FILES]), 2)
    [[ours]] = DataLoader(windows, 3, transforms={"image": [T.CenterCrop(8), T.ToTensor()]})
    [[theirs]] = DataLoader(windows, 3, transforms={"image": [v2.CenterCrop(8), v2.ToImage()]})
    assert ours.shape == (3, 2, 3, 8, 8)
    assert_array_equal((ours * 255).round(), theirs)


def test_windows_resume_on_other_ranks(tmp_path):
    dataset, _ = stored(tmp_path, "plain.h5", random_episodes(np.random.default_rng(0)))
    windows = dlfeed.windows(dataset, 3, 1, edge="repeat")

    def loader(ranks, workers):
        sampler = dlfeed.DistributedSampler(windows, rank=0, world_size=ranks)
        return dlfeed.Loader(windows, sampler=sampler, num_workers=workers, transforms={"obs": T.RandomCrop(3)})

    before, after = loader(2, 0), loader(1, 3)
    next(iter(before))
    after.load_state_dict(before.state_dict())
    assert contents(after) == contents(loader(1, 0))[2:]
