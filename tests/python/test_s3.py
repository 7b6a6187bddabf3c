"""Against MinIO, a real S3 server, which checks every signature."""

import json
import pickle
import shutil

import h5py
import numpy as np
import pytest
from faults import ARRAYS, KINDS, check, loader_of, make_source
from making import contents, convert, folder_of, red, reds, run_program, write
from servers import ACCESS_KEY, MINIO_REGION, SECRET_KEY, running_minio

import dlfeed

FEW = ARRAYS[:24]
ODD_NAMES = ["a b", "a+b", "100%", "%41", "a#b", "a?b=c&d", "café", "日本", "a~*'(b)", "a:b@c", "[a]{b}"]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as minio:
        yield minio


@pytest.fixture
def minio(running, monkeypatch, without_botocore):
    variables = {"ACCESS_KEY_ID": ACCESS_KEY, "SECRET_ACCESS_KEY": SECRET_KEY, "REGION": MINIO_REGION}
    for name, value in (variables | {"ENDPOINT_URL": running.url}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    return running


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_gives_the_local_batches(minio, tmp_path, kind):
    local = dlfeed.open(make_source(tmp_path / "data", kind, FEW))
    remote = dlfeed.open(f"{minio.upload(tmp_path / 'data', f'formats/{kind}-in')}/{kind}")
    with loader_of(local) as expected, loader_of(pickle.loads(pickle.dumps(remote))) as loader:
        assert contents(loader) == contents(expected)
        assert check(loader, FEW) == len(FEW)
        expected.load_state_dict(loader.state_dict())
    assert remote.key(5) == local.key(5)


def test_keys_may_hold_any_characters(minio, tmp_path):
    files = {f"{name}/{name}.png": red(level) for level, name in enumerate(sorted(ODD_NAMES))}
    for level, name in enumerate(ODD_NAMES):
        np.save(tmp_path / f"{name}.npy", [level])
    folder_of(tmp_path / "100% a+b#", files)
    url = minio.upload(tmp_path, "odd é")
    dataset = dlfeed.open(f"{url}/100% a+b#")
    assert (dataset.classes, reds(dataset)) == (sorted(ODD_NAMES), list(range(len(files))))
    for level, name in enumerate(ODD_NAMES):
        assert [*dlfeed.open(f"{url}/{name}.npy")[0].values()] == [level]


def test_a_prefix_of_5000_objects_is_listed_whole_with_and_without_an_index(minio, tmp_path):
    pictures = [red(level) for level in range(250)]
    url = minio.upload(folder_of(tmp_path, {f"{i:04}.png": pictures[i % 250] for i in range(5000)}), "many")
    assert len(dlfeed.open(url)) == 5000
    convert("--index", url)
    minio.client.delete_object(Bucket="bucket", Key="many/0949.png")
    minio.client.put_object(Bucket="bucket", Key="many/2500a.png", Body=red(255))
    dataset = dlfeed.open(url)
    names = sorted({*(f"{i:04}.png" for i in range(5000)), "2500a.png"} - {"0949.png"})
    assert [dataset.key(index) for index in range(len(dataset))] == names
    assert reds(dataset.subset([0, 2500, 4999])) == [0, 255, 249]


def test_globs_braces_shards_and_links_lead_to_their_files(minio, tmp_path, monkeypatch):
    for number in range(3):
        write(tmp_path / f"part-{number}.lmdb", [{"x": number}])
    for number in range(2):
        convert(tmp_path / "part-*.lmdb", tmp_path / "all.h5", "--shard", f"{number}/2")
    with h5py.File(tmp_path / "target.h5", "w") as target, h5py.File(tmp_path / "link.h5", "w") as link:
        target["x"], link["x"] = range(3), h5py.ExternalLink("target.h5", "x")
    url = minio.upload(tmp_path, "patterns/in")
    for pattern in ["part-*.lmdb", "part-{0..2}.lmdb", "part-[012].lmdb/", "all.h5", "link.h5"]:
        assert dlfeed.open(f"{url}/{pattern}").column("x").tolist() == [0, 1, 2]
    assert len(dlfeed.open("s3://bucket/patterns/*/part-?.lmdb")) == 3
    # Local files come before URLs, from a working folder on either side of them in the alphabet.
    for name in ["a", "z"]:
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        assert dlfeed.open([tmp_path / "part-0.lmdb", f"{url}/part-1.lmdb"]).column("x").tolist() == [0, 1]
    with pytest.raises(FileNotFoundError, match="Nothing matches"):
        dlfeed.open(f"{url}/*.tar")


def test_a_local_manifest_may_have_its_files_in_a_bucket(minio, tmp_path):
    url = minio.upload(folder_of(tmp_path / "files", {"a/1.png": red(1), "b/2.png": red(2)}), "listed")
    shutil.rmtree(tmp_path / "files")
    (tmp_path / "list.csv").write_text("./a/1.png\na/../b/2.png\n")
    assert reds(pickle.loads(pickle.dumps(dlfeed.open(tmp_path / "list.csv", root=url)))) == [1, 2]


def test_the_three_programs_read_from_it(minio, tmp_path):
    make_source(tmp_path / "data", "a.tar", FEW)
    url = minio.upload(tmp_path / "data", "programs") + "/a.tar"
    [index] = json.loads(convert("--index", url, "--json").stdout)["indexes"]
    stored = minio.client.head_object(Bucket="bucket", Key="programs/a.tar.dlfeed-index")
    assert (index["samples"], index["bytes_written"]) == (len(FEW), stored["ContentLength"])
    convert(url, tmp_path / "copy.lmdb", "--cache-dir", tmp_path / "cache")
    assert np.array_equal([sample["image"] for sample in dlfeed.open(tmp_path / "copy.lmdb")], FEW)
    assert f"{len(FEW)} samples" in run_program("dl-inspect", "--verify", url).stdout
    tuning = run_program("dl-tune", url, "--seconds", 0.2, "--workers", 2, "--batch-size", 4, "--size", 8).stdout
    assert "requests/s" in tuning
    assert "only to a local folder" in convert(url, "s3://bucket/copy.lmdb", status=2).stderr


def test_a_replaced_object_is_an_error(minio, tmp_path):
    path = make_source(tmp_path / "data", "image.npy")
    dataset = dlfeed.open(minio.upload(tmp_path / "data", "replaced") + "/image.npy")
    minio.client.put_object(Bucket="bucket", Key="replaced/image.npy", Body=path.read_bytes()[:-1] + b"\xff")
    with loader_of(dataset) as loader, pytest.raises(dlfeed.IoError, match="has changed since it was opened"):
        check(loader)


@pytest.mark.parametrize(
    ("source", "options", "variables", "message"),
    [
        ("s3://bucket/missing.tar", {}, {}, "there is no such object"),
        ("s3://other/a.tar", {}, {}, "there is no such bucket"),
        ("s3://bucket/a.tar", {"anon": True}, {}, "denies access.*not signed"),
        ("s3://bucket/*.tar", {}, {"AWS_SECRET_ACCESS_KEY": "wrong"}, "credentials are wrong.*SignatureDoesNotMatch"),
        ("s3://bucket/a.tar", {"region": "us-west-2"}, {}, f"in the region '{MINIO_REGION}', and not in 'us-west-2'"),
    ],
)
def test_each_refusal_has_its_message(minio, monkeypatch, source, options, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(dlfeed.IoError, match=message):
        dlfeed.open(source, storage_options=options)


def test_with_no_region_set_the_buckets_own_is_found(minio, tmp_path, monkeypatch):
    url = minio.upload(folder_of(tmp_path, {"a.png": red(7)}), "region")
    monkeypatch.delenv("AWS_REGION")
    assert reds(dlfeed.open(url)) == [7]
