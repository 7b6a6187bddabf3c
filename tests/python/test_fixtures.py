"""A failure here means that users' files, checkpoints or results would not survive an upgrade. Mend the code, and leave
the fixtures as they are."""

import json
import shutil

import fixtures
import lmdb
import numpy as np
import pytest
import torch
from fixtures import CLASSES, FOLDER, PHOTOS, SAMPLES, STORED, WRITTEN, photo_files, sample
from making import pillow, run_program, values

import dlfeed
from dlfeed import transforms as T

ORDERS = json.loads((FOLDER / "orders.json").read_text())
STATES = json.loads((STORED / "states.json").read_text())


def check_samples(dataset):
    assert (len(dataset), dataset.classes) == (SAMPLES, CLASSES)
    for index, found in enumerate(dataset):
        expected = sample(index) | {"image": pillow(sample(index)["image"])}
        assert (list(found), dataset.key(index)) == (list(expected), f"key-{index}")
        for name, value in expected.items():
            if isinstance(value, str | bytes):
                assert found[name] == value
            else:
                np.testing.assert_array_equal(found[name], value, name, strict=True)


@pytest.mark.parametrize("name", WRITTEN)
def test_a_dataset_of_version_1_gives_what_was_written(name):
    check_samples(dlfeed.open(STORED / name))


def test_a_dataset_of_version_1_needs_no_offset_table(tmp_path):
    check_samples(dlfeed.open(shutil.copy(STORED / "zstd.lmdb/data.mdb", tmp_path)))


@pytest.mark.parametrize(("name", "photos"), [("shards.lmdb", PHOTOS), ("shards.h5", PHOTOS), ("raw.lmdb", PHOTOS[1:])])
def test_a_conversion_of_version_1_gives_its_source(name, photos):
    dataset = dlfeed.open(STORED / name)
    assert [dataset.key(index) for index in range(len(dataset))] == photos
    for found, key in zip(dataset, photos, strict=True):
        assert dataset.classes[found["label"]] == key.partition("/")[0]
        np.testing.assert_array_equal(found["image"], pillow(photo_files()[key]), strict=True)


@pytest.mark.parametrize("name", ["none.lmdb", "none.h5"])
def test_a_seek_index_of_version_1_spares_the_scan(name):
    with dlfeed.Loader(dlfeed.open(STORED / name), sampler=[0], transforms={"image": [T.CenterCrop(64)]}) as loader:
        (batch,) = loader
        assert loader.stats()["jpeg"]["scanned"] == 0
    np.testing.assert_array_equal(batch["image"][0], pillow(photo_files()[PHOTOS[0]])[64:128, 96:160])


@pytest.mark.parametrize(("name", "slow"), [("indexed.lmdb", 3), ("repacked.lmdb", 0)])
def test_tiles_and_the_indices_of_other_jpegs_give_their_source(name, slow):
    with dlfeed.Loader(dlfeed.open(fixtures.REPACKED / name)) as loader:
        for batch, path in zip(loader, sorted(fixtures.REPACKED.glob("source/a/*")), strict=True):
            np.testing.assert_array_equal(batch["image"][0], pillow(path.read_bytes()))
        assert (loader.stats()["jpeg"]["scanned"], loader.stats()["slow_images"]["count"]) == (0, slow)


def test_the_datasets_of_version_1_pass_verification():
    for name in ["gzip.lmdb", "gzip.h5"]:
        assert json.loads(run_program("dl-inspect", "--verify", "--json", STORED / name).stdout)["problems"] == []


def test_new_records_are_those_of_version_1_so_that_older_releases_read_them(tmp_path):
    with dlfeed.Writer(tmp_path / "new.lmdb", classes=CLASSES) as writer:
        for index in range(SAMPLES):
            writer.write(sample(index), key=f"key-{index}")

    def records(path):
        with lmdb.open(str(path), readonly=True, lock=False) as env, env.begin() as txn:
            return [txn.get(index.to_bytes(8, "big")) for index in range(1, SAMPLES)]  # The first has a seek index.

    assert records(tmp_path / "new.lmdb") == records(STORED / "none.lmdb") != [None] * (SAMPLES - 1)


@pytest.mark.parametrize("name", sorted({*ORDERS, *fixtures.ORDERS}))
def test_orders_are_those_of_the_first_release(name):
    assert fixtures.orders_of(name) == ORDERS[name]


@pytest.mark.parametrize("name", sorted({*STATES, *fixtures.STATES}))
def test_a_state_of_version_1_goes_on_as_its_unbroken_run_did(tmp_path, name):
    with fixtures.loader_for(name, tmp_path, seed=0) as loader:
        loader.load_state_dict(STATES[name]["state"])
        assert loader.epoch == 2
        assert [fixtures.checksum(fixtures.indices_of(loader)) for _ in range(2)] == STATES[name]["then"]


def test_a_state_of_version_1_resumes_in_pytorchs_order(tmp_path):
    name = "distributed, like torch"
    theirs = torch.utils.data.DistributedSampler(range(fixtures.COUNT), 3, 1, seed=fixtures.STATE_SEED + 1)
    theirs.set_epoch(2)
    with fixtures.loader_for(name, tmp_path, seed=0) as loader:
        loader.load_state_dict(STATES[name]["state"])
        assert values(loader, "_index") == list(theirs)[16:]


@pytest.fixture(scope="module")
def patterns(tmp_path_factory):
    return fixtures.patterns_in(tmp_path_factory.mktemp("patterns"))


@pytest.fixture(scope="module")
def draws():
    with np.load(FOLDER / "draws.npz") as file:
        return dict(file)


def differ_only_in_rounding(images, others):
    """A threshold, or the edge of a turned image, can make much of a little in a few pixels."""
    is_off = np.abs(images.astype(int) - others) > 2
    return is_off.reshape(-1, np.prod(images.shape[-3:])).mean(axis=1).max() < 0.02


@pytest.mark.parametrize("name", fixtures.RECIPES)
def test_draws_are_those_of_the_first_release(patterns, draws, name):
    assert differ_only_in_rounding(fixtures.draws_of(name, patterns), draws[name])
    assert not differ_only_in_rounding(fixtures.draws_of(name, patterns, seed=0), draws[name])


def test_every_step_that_draws_and_every_sampler_is_on_record(draws):
    never_draw = "AutoAugmentPolicy Cast CenterCrop Compose Decode Grayscale InterpolationMode Normalize Pad PadTo"
    never_draw += " Resize ToTensor Transform CenterPatch Standardize Truncate"
    never_draw += " ClampBoundingBoxes Letterbox PadToLargest SanitizeBoundingBoxes"
    assert set(T.__all__) - set(never_draw.split()) <= {name.partition(",")[0] for name in draws}
    assert set(draws) == set(fixtures.RECIPES)
    recorded = {type(make(**fixtures.RANKS)) for make in fixtures.SAMPLERS.values()}
    assert recorded == {kind for kind in dlfeed.RankSampler.__subclasses__() if kind.__module__.startswith("dlfeed")}
