import os
import signal
import sys
from pathlib import Path

import pytest
from faults import Faults
from making import photo
from servers import ACCESS_KEY, SECRET_KEY, Server

import dlfeed

# Tests run side by side, and PyTorch's idle threads would spin on each other's cores.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# These libraries would ask the network for news.
os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
# No test may meet the machine's own AWS account or proxy, or ask the cloud's metadata address.
for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
    del os.environ[name]
os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull)
# A shell starts its background jobs with Ctrl-C ignored, and the tests that press it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    config.addinivalue_line("markers", "real_files: reads the folder that DLFEED_TEST_DATA names")


def pytest_report_header():
    return f"real files: {os.environ.get('DLFEED_TEST_DATA') or 'left out, because DLFEED_TEST_DATA is not set'}"


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("DLFEED_TEST_DATA"):
        config.hook.pytest_deselected(items=[item for item in items if "real_files" in item.keywords])
        items[:] = [item for item in items if "real_files" not in item.keywords]


@pytest.fixture(scope="session")
def real_files():
    return Path(os.environ["DLFEED_TEST_DATA"])


@pytest.fixture(scope="session")
def photo_folder(tmp_path_factory):
    """24 JPEGs of different sizes in three classes. Tests must not change it."""
    root = tmp_path_factory.mktemp("photos")
    for i in range(24):
        path = root / ["cat", "dog", "eel"][i % 3] / f"{i:02}.jpg"
        path.parent.mkdir(exist_ok=True)
        photo(90 + 7 * i, 200 - 5 * i, seed=i).save(path, quality=90, subsampling=i % 3)
    return root


@pytest.fixture(scope="session")
def photos(photo_folder):
    return dlfeed.open(photo_folder)


@pytest.fixture(scope="session")
def numbers(tmp_path_factory):
    """Ten samples, in which `x` is the index."""
    path = tmp_path_factory.mktemp("numbers") / "numbers.lmdb"
    with dlfeed.Writer(path) as writer:
        for i in range(10):
            writer.write({"x": i})
    return dlfeed.open(path)


@pytest.fixture
def faults():
    yield Faults.of_process()
    Faults.of_process().stop()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It serves `tmp_path`, and is where `s3://` leads. `server.bucket` is the folder of `s3://bucket`."""
    with Server(tmp_path) as server:
        server.bucket = tmp_path / "bucket"
        server.bucket.mkdir()
        keys = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
        for name, value in (keys | {"AWS_ENDPOINT_URL": server.url}).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def without_botocore(monkeypatch):
    """The library then finds credentials by itself, as it does from C++."""
    monkeypatch.setitem(sys.modules, "botocore", None)
