import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from faults import make_source
from making import DL_CONVERT, encode, in_terminal, photo, run_program, write
from objects import coco_contents, write_coco
from playwright.sync_api import sync_playwright

import dlfeed
from dlfeed import transforms as T

QUICK = ["--seconds", "1", "--batch-size", "8", "--size", "64"]


def tune(*arguments):
    return json.loads(run_program("dl-tune", *arguments, "--json").stdout)


def test_the_best_settings_make_a_loader(photo_folder, photos):
    tuning = tune(photo_folder, *QUICK)
    cpus = len(os.sched_getaffinity(0))
    assert {0, 1, tuning["cpus"]} <= {result["num_workers"] for result in tuning["results"]}
    assert tuning["cpus"] <= cpus
    assert all(min(each["rates"]) <= each["samples_per_second"] <= max(each["rates"]) for each in tuning["results"])
    with dlfeed.Loader(photos, transforms={"image": [T.Resize((8, 8))]}, **tuning["best"]) as loader:
        assert len(loader) == 3


def test_options_and_callables_reach_the_trials(numbers):
    """Verdicts and advice depend on timings, so `tests/tune/verdict_test.cc` checks them on a simulated clock."""
    tuning = dlfeed.tune(numbers, 2, map=lambda sample: sample, num_workers=[1, 3], step_ms=5, seconds=0.5, prefetch=4)
    assert [(each["num_workers"], each["prefetch"]) for each in tuning["results"]] == [(1, 4), (3, 4)]
    assert all(each["seconds"]["callables"] > 0 for each in tuning["results"])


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


def test_ctrl_c_prints_what_there_is(photo_folder):
    ours, theirs = pty.openpty()
    command = [DL_CONVERT.with_name("dl-tune"), photo_folder, "--workers", "1,2,3", "--seconds", "30", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        os.close(theirs)
        # The first trial does not count, so one that does has ended when a third count of workers is shown.
        progress = b""
        while len(set(re.findall(rb"trying (\d) worker", progress))) < 3:
            progress += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        tuning = json.load(process.stdout)
    os.close(ours)
    assert (process.returncode, tuning["stopped"], len(tuning["results"]) > 0) == (-signal.SIGINT, True, True)


def test_ctrl_c_in_python_prints_what_there_is(numbers, capsys):
    workers = set()
    signals = [signal.SIGINT]

    def interrupt_once(sample):
        # Each trial has new threads, and the first trial does not count.
        workers.add(threading.get_native_id())
        if len(workers) > 6 and signals:
            os.kill(os.getpid(), signals.pop())
        return sample

    with pytest.raises(KeyboardInterrupt):
        dlfeed.tune(numbers, 1, map=interrupt_once, num_workers=[1, 2, 3], seconds=30)
    assert "Tuning was stopped early" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    "arguments",
    [["--workers=-1"], ["--batch-size=0"], ["--seconds=0"], ["--step-ms=nan"], ["--preset=fun"], ["--report=a.lmdb"]],
)
def test_wrong_usage_exits_2(photo_folder, arguments):
    assert run_program("dl-tune", photo_folder, *arguments, status=2).stdout == ""


def test_the_report_in_a_browser(photo_folder, tmp_path):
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
        assert {"cpu": "the CPU", "storage": "the storage"}[tuning["bottleneck"]] in page.inner_text("#verdict")
        assert page.locator("#advice li").all_inner_texts() == [each["text"] for each in tuning["advice"]]

        # Other prefetches are tried too, and other reads in flight if the page cache has dropped the photos.
        usual_prefetch = [each for each in tuning["results"] if each["prefetch"] == (3 if each["num_workers"] else 1)]
        sweep = [each for each in usual_prefetch if "io_depth" not in each]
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


def uneven(folder, make_sample):
    write(folder / "uneven.lmdb", [make_sample(size) for size in range(20, 30)])
    return [folder / "uneven.lmdb"]


def coco(folder):
    return [write_coco(folder, coco_contents())]


def tokens(folder):
    np.arange(5000, dtype=np.uint16).tofile(folder / "tokens.bin")
    return [folder / "tokens.bin", "--dtype", "uint16"]


KINDS = {
    "graphs": lambda folder: uneven(folder, lambda n: {"x": np.ones((n, 4)), "edges": np.zeros((2, 2 * n), int)}),
    "volumes": lambda folder: uneven(folder, lambda n: {"scan": np.ones((n, n + 1, n + 2), np.int16)}),
    "text": lambda folder: uneven(folder, lambda n: {"text": "a" * n, "words": ["a"] * n, "tokens": np.arange(n)}),
    "pixels": lambda folder: uneven(folder, lambda n: {"image": np.zeros((n, 2 * n, 3), np.uint8)}),
    "whole photos": lambda folder: [
        *uneven(folder, lambda n: {"image": encode(photo(n, 9), "JPEG")}),
        "--preset",
        "none",
    ],
    "boxes and masks": lambda folder: [*coco(folder), "--field", "image", "--field", "boxes", "--field", "masks"],
    "whole masks": lambda folder: [*coco(folder), "--field", "image", "--field", "masks", "--preset", "none"],
    "tokens": tokens,
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_runs_on_every_kind_of_dataset(tmp_path, kind):
    tuning = tune(*KINDS[kind](tmp_path), "--workers", "1", "--batch-size", "4", "--seconds", "0.3")
    assert tuning["results"][0]["samples"] >= 8


def test_a_conversion_is_tried_on_a_ragged_dataset_and_leaves_no_file(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    file = encode(photo(900, 700), "PNG")
    dataset = write(tmp_path / "a.lmdb", [{"image": file, "edges": np.zeros((2, n), int)} for n in range(1, 5)])
    list(dataset)  # From a cold disk, the trial would give only a bound.
    options = {"transforms": {"image": [T.Resize((8, 8))]}, "ragged": ["edges"]}
    advice = {each["kind"]: each for each in dlfeed.tune(dataset, 2, num_workers=1, seconds=0.5, **options)["advice"]}
    assert advice["max-side"]["measured"]
    assert all(("upper bound" in each["text"]) != each["measured"] for each in advice.values())
    assert not list(temporary.iterdir())
