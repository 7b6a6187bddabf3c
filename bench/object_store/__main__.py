"""Times one cold, shuffled epoch of the training recipe from a slow object store on loopback, for dlfeed and its
peers."""

import argparse
import collections
import contextlib
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.shared.layout import DLFEED_VENV, LOGS, PROGRAMS, ROOT, WORK
from bench.shared.rounds import progress
from bench.shared.samples import link_samples, list_samples

STORE = WORK / "object-store"
BUCKET = STORE / "bucket"
PEERS_PYTHON = WORK / "streaming-peers/bin/python"
OURS: dict[str, tuple[str, dict[str, Any]]] = {
    "LMDB": ("images.lmdb", {}),
    "HDF5": ("images.h5", {}),
    "folder": ("images", {}),
    "tars": ("tars/*.tar", {}),
    "LMDB, blocks": ("images.lmdb", {"blocks": True}),
}
# The numbers of workers that each tries, as multiples of the CPUs.
PEERS = {
    "litdata": [1, 2],
    "streaming": [1, 2],
    "webdataset": [1, 2],
    "s3torchconnector, tars": [1, 2],
    "s3torchconnector, files": [16],
}
Result = dict[str, float]


def make_data(photos: Path, count: int) -> int:
    """Returns the bytes of the photos."""
    samples = list_samples(photos)
    link_samples(samples, max(count // len(samples), 2), BUCKET)
    if not (BUCKET / "complete").exists():
        for name in ("litdata", "mds", "tars"):
            shutil.rmtree(BUCKET / name, ignore_errors=True)
        subprocess.run(
            [PEERS_PYTHON, "-m", "bench.object_store.peers", "convert", BUCKET], stdout=sys.stderr, check=True
        )
        for arguments in (
            ["images", "images.lmdb"],
            ["images", "images.h5"],
            ["--index", "images"],
            ["--index", "tars/*.tar"],
        ):
            command = [str(DLFEED_VENV / "bin/dl-convert"), *arguments, "--overwrite"]
            subprocess.run(command, cwd=BUCKET, stdout=subprocess.DEVNULL, check=True)
        (BUCKET / "complete").touch()
        os.sync()
    return sum(path.stat().st_size for path, _ in list_samples(BUCKET / "images"))


class Store:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin
        assert process.stdout
        self._questions, self._answers = process.stdin, process.stdout
        self.url = f"http://127.0.0.1:{self._answers.readline().strip()}"

    def totals(self) -> Result:
        print(file=self._questions, flush=True)
        return dict(zip(["requests", "bytes", "server_cpu"], map(float, self._answers.readline().split()), strict=True))


@contextlib.contextmanager
def running_store(delay_ms: float) -> Iterator[Store]:
    command = [str(PROGRAMS / "slow-store"), str(STORE), str(delay_ms)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Store(process)


def run_epoch(python: Path, module: str, source: str, settings: dict[str, Any], seconds: float, store: Store) -> Result:
    keys = {"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up", "AWS_REGION": "us-east-1"}
    quiet = {"AWS_EC2_METADATA_DISABLED": "true", "LITDATA_DISABLE_VERSION_CHECK": "1", "PATH": os.environ["PATH"]}
    command = [str(python), "-m", f"bench.object_store.{module}", source, json.dumps(settings), str(seconds)]
    before = store.totals()
    with tempfile.TemporaryDirectory(dir=WORK) as home, (LOGS / "object-store.log").open("a") as log:
        places = {
            "HOME": home,
            "TMPDIR": home,
            "AWS_ENDPOINT_URL": store.url,
            "S3_ENDPOINT_URL": store.url,
        }
        with subprocess.Popen(
            command,
            cwd=ROOT,
            env=keys | quiet | places,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        ) as child:
            assert child.stdout
            # Streaming hangs at times.
            watchdog = threading.Timer(seconds + 40, os.killpg, (child.pid, signal.SIGKILL))
            watchdog.start()
            try:
                line = next((each for each in child.stdout if each.startswith('{"rate"')), None)
            finally:
                watchdog.cancel()
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
    if line is None:
        raise ChildProcessError(f"{source} with {settings} has failed. See {log.name}.")
    result: Result = json.loads(line)
    return result | {name: total - before[name] for name, total in store.totals().items()}


def run_ours(name: str, store: Store, workers: int, photo_bytes: int) -> Result:
    """Between two runs from the page cache, so that drift in the machine's speed cancels."""
    path, settings = OURS[name]
    before, remote, after = (
        run_epoch(
            DLFEED_VENV / "bin/python", "with_dlfeed", f"{place}/{path}", settings | {"workers": workers}, 600, store
        )
        for place in (BUCKET, "s3://bucket", BUCKET)
    )
    local = (before["rate"] + after["rate"]) / 2
    return remote | {"local": local, "kept": remote["rate"] / local, "fetched": remote["bytes"] / photo_bytes}


def run_peer(name: str, store: Store, cpus: int, seconds: float) -> Result:
    """At its best number of workers, of those with which it runs."""
    settings = {"peer": name, "shards": len(list(BUCKET.glob("tars/*.tar")))}
    tried = []
    for workers in (times * cpus for times in PEERS[name]):
        try:
            result = run_epoch(PEERS_PYTHON, "peers", "s3://bucket", settings | {"workers": workers}, seconds, store)
            tried.append(result | {"workers": workers})
        except ChildProcessError as error:
            progress(str(error))
    if not tried:
        sys.exit(f"{name} has failed with every number of workers.")
    return max(tried, key=lambda result: result["rate_after_first"])


def print_table(results: dict[tuple[float, str], list[Result]]) -> None:
    print("| ms | | Samples/s | After the first batch | First batch, s | Of local | Bytes | Requests | Server, µs |")
    print(f"|--:|---|{'--:|' * 7}")
    for (delay, name), rounds in results.items():
        of = {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}
        rates = f"{of['rate']:,.0f} | {of['rate_after_first']:,.0f} | {of['first_batch']:.2f}"
        costs = f"{of['requests']:,.0f} | {1e6 * of['server_cpu'] / of['samples']:.0f}"
        if name in OURS:
            print(f"| {delay:g} | {name} | {rates} | {of['kept']:.0%} | {of['fetched']:.2f} | {costs} |")
        else:
            print(f"| {delay:g} | {name}, {of['workers']:.0f} workers | {rates} | | | {costs} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/object_store.sh", description=__doc__)
    parser.add_argument("photos", type=Path, help="class folders of JPEGs")
    parser.add_argument("--samples", type=int, default=16_000, help="the photos are copied to about this many")
    parser.add_argument("--delays", type=float, nargs="+", default=[10, 30, 100], metavar="MS")
    parser.add_argument("--only", nargs="+", choices=[*OURS, *PEERS], default=[*OURS, *PEERS], metavar="NAME")
    parser.add_argument("--rounds", type=int, default=3, help="for dlfeed; the peers run in the first")
    parser.add_argument("--seconds", type=float, default=10, help="after its first batch, at which a peer is stopped")
    options = parser.parse_args()
    LOGS.mkdir(parents=True, exist_ok=True)
    photo_bytes, cpus = make_data(options.photos.resolve(), options.samples), len(os.sched_getaffinity(0))
    results = collections.defaultdict(list)
    for delay in options.delays:
        with running_store(delay) as store:
            for number in range(options.rounds):
                for name in (each for each in options.only if each in OURS or number == 0):
                    result = (
                        run_ours(name, store, cpus, photo_bytes)
                        if name in OURS
                        else run_peer(name, store, cpus, options.seconds)
                    )
                    progress(f"{delay:g} ms, {name}: {result['rate']:,.0f} samples/s")
                    results[delay, name].append(result)
    print_table(results)


if __name__ == "__main__":
    main()
