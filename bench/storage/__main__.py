"""Times the training recipe over a folder, LMDB and HDF5, on local and network storage: cold, warm and cached."""

import argparse
import contextlib
import functools
import json
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.shared.layout import PROGRAMS, WORK
from bench.shared.rounds import progress
from bench.storage.contenders import Epoch, Result, dlfeed_epochs, plain_epochs, torch_epochs
from bench.storage.data import FORMATS, make_cold, make_data
from bench.storage.mount import Mount
from bench.storage.report import draw_chart, print_table

DATA = WORK / "storage"
PLAIN_THREADS = 64


@dataclass
class Place:
    name: str
    folder: Path
    delay_ms: float | None = None  # For a mount of `folder`.
    is_wide: bool = True

    @contextlib.contextmanager
    def cold(self, name: str) -> Iterator[tuple[Path, Callable[[], int]]]:
        """The dataset, and the bytes that the storage has given so far. A mount's server has them in its memory."""
        if self.delay_ms is None:
            if (share := make_cold(self.folder / name)) > 0.01:
                sys.exit(f"{self.name} cannot be made cold: {share:.0%} of {name} stays in memory. Is it a RAM disk?")
            yield self.folder / name, lambda: int(Path("/proc/self/io").read_text().split()[9])
            return
        plain_epochs(self.folder / name, 2, int((DATA / "made-from").read_text().split()[-1]))(60)
        with contextlib.closing(Mount(self.folder, self.delay_ms, is_wide=self.is_wide)) as mount:
            yield mount.path / name, mount.bytes_sent


def run(
    make: Callable[[], Epoch], fetched: Callable[[], int], states: dict[str, float], patience: float
) -> dict[str, Result]:
    """An epoch for each state, of at most its seconds, in a process of its own. A warm one needs a whole one before."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def epochs() -> None:
        os.setpgid(0, 0)
        results, epoch, before = {}, make(), fetched()
        for state, seconds in states.items():
            results[state] = epoch(seconds) | {"bytes_fetched": fetched() - before}
            before = fetched()
        sender.send(results)
        signal.pause()

    child = multiprocessing.get_context("fork").Process(target=epochs)
    child.start()
    sender.close()
    try:
        if not receiver.poll(patience):
            raise EOFError
        results: dict[str, Result] = receiver.recv()
        return results
    except EOFError:
        return {}
    finally:
        assert child.pid
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.join()


def measure(place: Place, format: str, options: argparse.Namespace, with_peers: bool) -> Iterator[dict[str, Any]]:
    def record(
        contender: str, workers: int, make: Callable[[Path], Epoch], states: dict[str, float]
    ) -> Iterator[dict[str, Any]]:
        with place.cold(FORMATS[format]) as (path, fetched):
            results = run(lambda: make(path), fetched, states, options.patience)
        if not results:
            progress(f"{contender} with {workers} workers gave no result on {format} at {place.name}")
        for state, result in results.items():
            if (
                state == "cold"
                and place.delay_ms is not None
                and result["bytes_fetched"] < 0.9 * result.get("bytes_used", 1)
            ):
                sys.exit(f"The run of {contender} on {place.name} was not cold: {result}")
            yield {
                "place": place.name,
                "format": format,
                "contender": contender,
                "workers": workers,
                "state": state,
            } | result

    workers, whole = options.workers, options.patience
    yield from record("dlfeed", workers, lambda path: dlfeed_epochs(path, workers), {"cold": whole, "warm": whole})
    if not with_peers:
        return
    with tempfile.TemporaryDirectory(dir=WORK) as cache:
        states = {"filling": whole, "cached": whole}
        yield from record("dlfeed", workers, lambda path: dlfeed_epochs(path, workers, Path(cache)), states)
    yield from record(
        "plain",
        PLAIN_THREADS,
        lambda path: plain_epochs(path, PLAIN_THREADS, options.samples),
        {"cold": options.seconds},
    )
    for count in options.torch_workers:
        yield from record("torch", count, functools.partial(torch_epochs, workers=count), {"cold": options.seconds})


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/storage.sh", description=__doc__)
    add = parser.add_argument
    add("photos", type=Path, metavar="PHOTOS", help="a folder of class folders; its JPEG files are used")
    add(
        "places",
        nargs="*",
        metavar="NAME=FOLDER",
        help="where to put copies of the data while this runs (default: the local disk, and mounts on loopback)",
    )
    add("--delays", type=float, nargs="*", default=[0, 1, 4, 10], metavar="MS", help="of the mounts")
    add("--stock-sshfs", action="store_true", help="leave sshfs its limit of 10 requests in flight")
    add("--formats", nargs="+", choices=list(FORMATS), default=list(FORMATS))
    add("--samples", type=int, default=4096, help="a multiple of 64")
    add("--workers", type=int, default=2, help="dlfeed's")
    add("--torch-workers", type=int, nargs="*", default=[2, 8, 32], metavar="N")
    add("--rounds", type=int, default=3, help="for dlfeed with no cache; all else runs in the first")
    add("--seconds", type=float, default=2, help="for each run that need not be a whole epoch")
    add("--patience", type=float, default=90, help="seconds after which a run is given up")
    add("--output", type=Path, default=WORK / "storage-results", help="gets the extensions .json and .svg")
    options = parser.parse_args()
    if not options.photos.is_dir():
        parser.error(f"{options.photos} is not a folder")
    if wrong := [each for each in options.places if "=" not in each or not Path(each.split("=", 1)[1]).is_dir()]:
        parser.error(f"{wrong[0]} is not NAME=FOLDER, with a folder that exists")
    if not options.places and not options.stock_sshfs and not (PROGRAMS / "libwide-sshfs.so").exists():
        parser.error("the mounts need libfuse 3.12 or later, or --stock-sshfs")
    return options


def main() -> None:
    options = parse_options()
    make_data(options.photos.resolve(), options.samples, DATA)
    records = []
    with contextlib.ExitStack() as copies:
        places = []
        for name, folder in (each.split("=", 1) for each in options.places):
            copy = Path(copies.enter_context(tempfile.TemporaryDirectory(prefix="dlfeed-bench-", dir=folder)))
            places.append(Place(name, shutil.copytree(DATA, copy / "data")))
        os.sync()
        mounts = [Place(f"{delay:g} ms", DATA, delay, not options.stock_sshfs) for delay in options.delays]
        places = places or [Place("local", DATA), *mounts]
        for number in range(options.rounds):
            for format in options.formats:
                for place in reversed(places) if number % 2 else places:
                    progress(f"Round {number + 1} of {options.rounds}: {format} at {place.name}")
                    records += [each | {"round": number} for each in measure(place, format, options, number == 0)]
    options.output.with_suffix(".json").write_text(json.dumps(records, indent=1) + "\n")
    print_table(records)
    draw_chart(records, options.output.with_suffix(".svg"))
    print(f"\nThe chart is {options.output.with_suffix('.svg')}, and every run is in the JSON beside it.")


if __name__ == "__main__":
    # Leaving by an exception ends the mounts.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
