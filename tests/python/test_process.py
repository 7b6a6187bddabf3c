"""Exit, Ctrl-C, fork, imports and memory, each in an interpreter of its own."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from making import convert, encode, folder_of, photo, python_command, run_python

import dlfeed

# An epoch that would take hours. A test that waited for it, or for the stuck step, would run into its time limit.
ENDLESS = """
import os, signal, sys, threading, time, dlfeed
from dlfeed import transforms as T
signal.signal(signal.SIGINT, signal.default_int_handler)

def busy(image):
    return image[::-1] + sum(range(2000)) % 2

def stuck(image):
    time.sleep(3600)

def make(kind, batch_size):
    steps = [T.Resize((8, 8))] + {"busy": [busy], "stuck": [stuck]}.get(kind, [])
    dataset = dlfeed.open(sys.argv[1])
    workers = 0 if kind == "no workers" else 3
    return dlfeed.Loader(dataset, batch_size, sampler=iter(int, 1), transforms={"image": steps}, num_workers=workers)
"""


@pytest.mark.parametrize("kind", ["native", "no workers", "busy", "stuck"])
def test_ctrl_c_ends_a_wait_for_a_batch(photo_folder, kind):
    code = f"""{ENDLESS}
loader = make({kind!r}, 300_000)
threading.Timer(1, print, ["waiting"], dict(flush=True)).start()
next(iter(loader))
"""
    with subprocess.Popen(
        python_command(code, photo_folder), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout.readline() == "waiting\n"
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=20)[1]
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT
    assert errors.endswith("KeyboardInterrupt\n")


@pytest.mark.parametrize("kind", ["native", "busy"])
@pytest.mark.parametrize(
    "ending",
    [
        "batches = iter(loader); batch = next(batches)",
        "for batch in loader: sys.exit()",
        "next(iter(loader)); del loader",
        "threading.Thread(target=lambda: all(loader), daemon=True).start(); threading.excepthook = id; time.sleep(0.1)",
    ],
    ids=["fall off the end", "exit", "del", "daemon thread"],
)
def test_the_interpreter_ends_cleanly_in_mid_epoch(photo_folder, kind, ending):
    for _ in range(3):
        assert run_python(ENDLESS + f"loader = make({kind!r}, 16)\nprint('made')\n{ending}", photo_folder) == "made\n"


def test_a_step_that_wakes_while_the_interpreter_ends_does_no_harm(photo_folder):
    code = """
def spin(image):
    while True:
        time.sleep(0.001)
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
loader = dlfeed.Loader(dlfeed.open(sys.argv[1]), transforms={"image": [spin]}, num_workers=2, timeout=0.1)
try:
    next(iter(loader))
except dlfeed.TimeoutError:
    sys.modules["slow"] = Slow()
    print("left")
"""
    assert run_python(ENDLESS + code, photo_folder) == "left\n"


def test_after_a_fork_the_dataset_works_and_a_running_loader_says_why_it_does_not(photo_folder):
    code = """
import warnings
warnings.simplefilter("ignore", DeprecationWarning)
loader = make("busy", 4)
batches = iter(loader)
kept = next(batches)
if os.fork() == 0:
    try:
        next(batches)
    except dlfeed.Error as error:
        print("fork" in str(error), len(list(dlfeed.Loader(loader.dataset, fields=["label"]))))
    sys.exit()
print(os.wait()[1], len(next(batches)["label"]))
"""
    assert run_python(ENDLESS + code, photo_folder) == "True 24\n0 4\n"


def test_iterating_again_and_again_leaks_no_threads_or_files(photo_folder):
    code = """
def counts():
    return [len(os.listdir(f"/proc/self/{name}")) for name in ("task", "fd")]
def more_than(before):
    time.sleep(0.2)  # The kernel lists a thread for a moment after its join.
    return [now - then for now, then in zip(counts(), before)]
before = counts()
loader = make("busy", 2)
for _ in range(200):
    next(iter(loader))
print(more_than(before))
for _ in range(30):
    loader = make("native", 2)
    next(iter(loader))
del loader
print(more_than(before))
"""
    assert run_python(ENDLESS + code, photo_folder) == "[3, 0]\n[0, 0]\n"


@pytest.mark.parametrize(
    "imports", ["dlfeed, torch, torchvision, h5py, PIL.Image", "PIL.Image, h5py, torch, torchvision, dlfeed"]
)
def test_it_works_beside_other_packages_in_either_order(photo_folder, imports):
    code = f"""
        import sys, {imports}
        dataset = dlfeed.open(sys.argv[1])
        path = sys.argv[1] + "/" + dataset.key(0)
        ours = dataset[0]["image"].tobytes()
        torchs = torchvision.io.decode_image(path).permute(1, 2, 0).numpy().tobytes()
        print(ours == torchs == PIL.Image.open(path).tobytes())
    """
    assert run_python(code, photo_folder, env={"PYTHONWARNINGS": "ignore"}) == "True\n"


def test_the_package_has_stubs_and_does_not_import_torch():
    assert {"py.typed", "_core.pyi"} <= {file.name for file in Path(dlfeed.__file__).parent.iterdir()}
    assert run_python("import sys, dlfeed; print('torch' in sys.modules)") == "False\n"


@pytest.mark.parametrize("workers", [2, 16])
def test_memory_stays_within_the_batches_and_100_mb_and_does_not_grow(tmp_path, workers):
    files = {f"{i}.jpg": encode(photo(300 + 40 * i, 500 - 20 * i, i), "JPEG") for i in range(8)}
    convert(*[folder_of(tmp_path / "photos", files)] * 32, tmp_path / "a.lmdb")
    code = """
        import json, re, sys, dlfeed
        from dlfeed import transforms as T
        def peak():
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        steps = [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.Normalize(0.5, 0.25)]
        dataset, workers = dlfeed.open(sys.argv[1]), int(sys.argv[2])
        loader = dlfeed.Loader(dataset, 64, shuffle=True, transforms={"image": steps}, num_workers=workers)
        peaks = []
        for epoch in range(20):
            for batch in loader:
                pass
            peaks.append(peak())
        print(json.dumps(peaks))
    """
    peaks = json.loads(run_python(code, tmp_path / "a.lmdb", workers))
    # Three are prefetched. While one is handed over, the loop still holds the one before.
    assert peaks[-1] < 5 * (64 * 3 * 224 * 224 * 4) + 100e6
    assert peaks[-1] - peaks[4] < 5e6


def test_the_python_example_runs(photo_folder):
    example = Path(__file__).parents[2] / "examples" / "train.py"
    lines = subprocess.run(
        [sys.executable, example, photo_folder], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert [line.split(":")[0] for line in lines[:2]] == ["epoch 0", "epoch 1"]
    assert "(24, 3, 224, 224)" in lines[0]
    assert lines[-1].endswith(" images/s")
