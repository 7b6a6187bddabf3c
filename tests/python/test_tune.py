import json
import os
import re
import resource
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from faults import make_source
from making import DL_CONVERT, encode, folder_of, in_terminal, photo, run_program
from making_hdf5 import hdf5_of
from playwright.sync_api import sync_playwright
from test_stats import hold_the_gil

import dlfeed
from dlfeed import transforms as T

QUICK = ["--seconds", "1", "--batch-size", "8", "--size", "64"]


def tune(*arguments):
    return json.loads(run_program("dl-tune", *arguments, "--json").stdout)


def advice(tuning):
    return {each["kind"]: each for each in tuning["advice"]}


def test_warm_photos_wait_for_the_cpu_and_the_best_settings_make_a_loader(photo_folder, photos):
    list(photos)
    tuning = tune(photo_folder, *QUICK)
    cpus = len(os.sched_getaffinity(0))
    assert (tuning["bottleneck"], tuning["cold"]) == ("cpu", False)
    assert {0, 1, tuning["cpus"]} <= {result["num_workers"] for result in tuning["results"]}
    assert tuning["cpus"] <= cpus
    assert all(min(each["rates"]) <= each["samples_per_second"] <= max(each["rates"]) for each in tuning["results"])
    with dlfeed.Loader(photos, transforms={"image": [T.Resize((8, 8))]}, **tuning["best"]) as loader:
        assert len(loader) == 3


def test_a_slow_trainer_needs_one_worker_at_most(photo_folder):
    """The step is long, so that a busy machine's late wake-ups stay within the 3% that a choice may fall short."""
    tuning = tune(photo_folder, "--step-ms", "600", "--seconds", "12", "--batch-size", "16")
    assert (tuning["bottleneck"], list(advice(tuning))) == ("trainer", ["trainer"])
    assert tuning["best"]["num_workers"] <= 1
    assert all(each["seconds"]["idle"] > each["seconds"]["steps"] for each in tuning["results"] if each["num_workers"])
    assert all(result["samples_per_second"] <= 16 / 0.6 for result in tuning["results"])


def test_the_fewest_workers_that_keep_a_trainer_fed(numbers):
    """Each sample waits 40 ms and a step has 12 of them, so a step of 180 ms needs 3 workers. Batches that were
    prefetched must not make 2 look enough. The waits are long so that a busy machine's late wake-ups hardly count."""
    tuning = dlfeed.tune(
        numbers.subset([0] * 1200),
        12,
        map=lambda sample: time.sleep(0.04) or sample,
        num_workers=[1, 2, 3],
        step_ms=180,
        seconds=20,
        prefetch=4,
    )
    assert tuning["best"] == {"batch_size": 12, "num_workers": 3, "prefetch": 4}
    assert [result["samples_per_second"] < 55 for result in tuning["results"]] == [True, True, False]


def test_a_mount_with_little_bandwidth_is_the_bottleneck_and_a_cache_the_cure(tmp_path, faults):
    path = make_source(tmp_path / "mount", "own.lmdb")
    # The trials are long, so that reads which a busy machine reports late hardly count.
    faults.start(tmp_path / "mount", bytes_a_second=1_250_000, delay_microseconds=4000)
    tuning = dlfeed.tune(dlfeed.open(path), 8, shuffle=True, seconds=12)
    assert (tuning["bottleneck"], tuning["cold"]) == ("storage", True)
    assert advice(tuning)["cache"]["gain"] > 12
    # A sample has 10.8 kB.
    assert all(max(result["rates"]) < 1.25 * 1_250_000 / 10_800 for result in tuning["results"])
    assert (
        dlfeed.tune(dlfeed.open(path, cache_dir=tmp_path / "cache"), 8, shuffle=True, seconds=2)["bottleneck"] == "cpu"
    )


def test_reads_that_have_caught_up_with_a_slow_trainer_do_not_count_against_the_rate(tmp_path, faults):
    """The read-ahead soon has all that it knows of, and then fetches nothing although the trainer goes on."""
    dataset = dlfeed.open(make_source(tmp_path / "mount", "folder"))
    faults.start(tmp_path / "mount", delay_microseconds=1000)
    tuning = dlfeed.tune(dataset, 25, num_workers=[1], io_depth=128, prefetch=3, step_ms=300, seconds=12)
    assert (tuning["bottleneck"], tuning["cold"]) == ("trainer", True)
    assert all(min(result["rates"]) > 0.5 * 25 / 0.3 for result in tuning["results"])


def test_a_step_that_holds_the_gil_is_named(photos):
    steps = [T.Resize((32, 32)), lambda image: hold_the_gil(0.003) or image]
    tuning = dlfeed.tune(photos, 8, transforms={"image": steps}, num_workers=[1, 4], seconds=2)
    assert tuning["advice"][0]["kind"] == "python"
    assert "holds the GIL" in str(tuning)


def test_large_photos_should_be_shrunk(tmp_path):
    folder_of(tmp_path, {f"{i}.jpg": encode(photo(1200, 900, seed=i), "JPEG") for i in range(4)})
    shrinking = advice(tune(tmp_path, *QUICK))["max-side"]
    assert "--max-side 96" in shrinking["text"]
    assert shrinking["gain"] > 5


def test_chunks_that_span_samples_should_be_rewritten(tmp_path, monkeypatch):
    data = np.random.default_rng(0).integers(0, 9, (2048, 4096), np.uint8)
    monkeypatch.setenv("DLFEED_CHUNK_CACHE_MB", "1")
    tuning = tune(hdf5_of(tmp_path / "a.h5", {"x": data}, chunks=(128, 4096), compression="gzip"), *QUICK)
    assert tuning["advice"][0]["kind"] == "chunks"


def test_only_what_is_asked_for_is_tried(photo_folder):
    tuning = tune(
        photo_folder, "--workers", "0,3", "--batch-size", "4,2", "--seconds", "1", "--preset", "eval", "--cold"
    )
    assert {result["num_workers"] for result in tuning["results"]} == {0, 3}
    assert {result["batch_size"] for result in tuning["results"]} == {2, 4}
    assert tuning["cold"]


def test_cold_trials_leave_the_page_cache_of_other_datasets_alone(tmp_path):
    tuned, other = (dlfeed.open(make_source(tmp_path / name, "image.npy")) for name in ("tuned", "other"))
    os.sync()  # Pages that wait to be written cannot be dropped.

    def blocks_read_for_other():
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_inblock
        list(other)
        return resource.getrusage(resource.RUSAGE_THREAD).ru_inblock - before

    blocks = []
    with ThreadPoolExecutor(1) as trainer:
        trainer.submit(blocks_read_for_other).result()
        steps = {"image": [lambda image: blocks.append(trainer.submit(blocks_read_for_other).result()) or image]}
        assert dlfeed.tune(tuned, 8, transforms=steps, num_workers=[1], seconds=1, cold=True)["cold"]
    assert min(blocks) == 0


def test_a_rank_tunes_for_its_share_of_the_cpus(photo_folder, monkeypatch):
    for name, value in {"RANK": 1, "LOCAL_RANK": 1, "WORLD_SIZE": 512, "LOCAL_WORLD_SIZE": 512}.items():
        monkeypatch.setenv(name, str(value))
    assert tune(photo_folder, *QUICK)["cpus"] == 1


def test_the_table_fits_a_terminal_and_a_pipe_gets_no_control_codes(photo_folder):
    shown = in_terminal("dl-tune", photo_folder, *QUICK)
    progress, table = shown.rsplit("\r\033[K", 1)
    assert re.search(r"\r\[#+ *\] +\d+%  trying \d+ worker", progress)
    piped = run_program("dl-tune", photo_folder, *QUICK).stdout
    for text in (table.replace("\r\n", "\n"), piped):
        assert max(map(len, text.splitlines())) < 80
        assert all(letter == "\n" or letter.isprintable() for letter in text)
        assert "■■■" in text
        assert "dlfeed::Loader loader(dataset, {.batch_size = 8, .num_workers = " in text
    pasted = eval(
        piped.split("Python:\n")[1].split("C++:")[0], {"dlfeed": dlfeed, "dataset": dlfeed.open(photo_folder)}
    )
    assert pasted.batch_size == 8


def test_ctrl_c_prints_what_there_is(photo_folder, photos, capsys):
    command = [DL_CONVERT.with_name("dl-tune"), photo_folder, "--batch-size", "8", "--seconds", "30", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        time.sleep(2.5)
        process.send_signal(signal.SIGINT)
        tuning = json.load(process.stdout)
    assert (process.returncode, tuning["stopped"], len(tuning["results"]) > 0) == (-signal.SIGINT, True, True)

    threading.Timer(2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        dlfeed.tune(photos, 1, seconds=30)
    assert "Tuning was stopped early" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    "arguments",
    [["--workers=-1"], ["--batch-size=0"], ["--seconds=0"], ["--step-ms=nan"], ["--preset=fun"], ["--report=a.lmdb"]],
)
def test_wrong_usage_exits_2(photo_folder, arguments):
    assert run_program("dl-tune", photo_folder, *arguments, status=2).stdout == ""


def test_the_report_in_a_browser(photo_folder, photos, tmp_path):
    list(photos)  # Outside the page cache, the verdict would rightly be the storage.
    odd = tmp_path / "<img src=x onerror=alert(1)>\"'&amp;\x1b[2J\n"
    odd.symlink_to(photo_folder)
    tuning = tune(odd, *QUICK, "--workers", "0,1,2", "--report", tmp_path / "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))
        page = browser.new_page(offline=True)
        requests, faults = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: faults.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())

        assert (requests, faults) == ([(tmp_path / "report.html").as_uri()], [])
        assert page.inner_text("h1") == f"{tmp_path}/<img src=x onerror=alert(1)>\"'&amp;\\x1b[2J\\x0a"
        assert page.locator("img, script").count() == 0
        assert "the CPU" in page.inner_text("#verdict")
        assert page.locator("#advice li").all_inner_texts() == [each["text"] for each in tuning["advice"]]

        sweep = [each for each in tuning["results"] if each["prefetch"] == (3 if each["num_workers"] else 1)]
        heights = np.array([bar.bounding_box()["height"] for bar in page.locator("#throughput rect").all()])
        rates = np.array([each["samples_per_second"] for each in sweep])
        assert heights / heights.max() == pytest.approx(rates / rates.max(), abs=0.01)
        widths = np.array([part.bounding_box()["width"] for part in page.locator(".stack").last.locator("i").all()])
        seconds = np.array(list(sweep[-1]["seconds"].values()))
        assert widths / widths.sum() == pytest.approx(seconds / seconds.sum(), abs=0.01)

        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        browser.close()


def test_the_best_settings_go_with_the_callers_timeout(numbers):
    result = dlfeed.tune(numbers, 2, timeout=60, step_ms=5, seconds=0.5)
    assert min(each["num_workers"] for each in result["results"]) == 1
