"""Tests and times dlfeed on a GPU, and writes one report. It exits with 1 if a test or a part has failed."""

import argparse
import contextlib
import importlib
import importlib.metadata
import importlib.util
import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.gpu.setup import Setup
from bench.loaders.__main__ import cpu_model
from bench.shared.layout import ROOT
from bench.shared.samples import link_samples, list_samples

# Each part's heading, and the most seconds that it may take. They add up to nine minutes.
PARTS = {
    "checks": ("Tests", 120),
    "copies": ("Copies to the GPU", 40),
    "training": ("A model's wait for data", 240),
    "sweep": ("Workers", 140),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/gpu.sh", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="class folders of JPEGs [pictures that it draws]")
    parser.add_argument("--report", type=Path, default=Path("gpu-report.md"), help="[%(default)s]")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"], help="cpu rehearses the run")
    parser.add_argument("--model", default="resnet50", help="one of torchvision's [%(default)s]")
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)), help="the most [the CPUs]")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="of one timed turn [%(default)s]")
    return parser.parse_args()


def prepare_data(photos: Path | None, setup: Setup) -> str:
    """Returns a description of the data."""
    import dlfeed

    kind = "drawn pictures, which decode faster than photos" if photos is None else f"photos from {photos}"
    if photos is None:
        photos = setup.folder / "drawn"
        subprocess.run([sys.executable, ROOT / "scripts/draw_pictures.py", photos], check=True)
    samples = list_samples(photos.resolve())
    if not samples:
        sys.exit(f"{photos} has no JPEG files in class folders, such as {photos / 'cat/1.jpg'}.")
    wanted = 16 * setup.batch_size
    samples = samples[:: max(len(samples) // wanted, 1)]
    link_samples(samples, math.ceil(wanted / len(samples)), setup.images.parent)
    dlfeed.convert(dlfeed.open(setup.images), setup.lmdb, progress=False)
    return f"{len(samples)} {kind}"


def run_part(module: str, setup: Setup, limit: float) -> tuple[str, bool]:
    """Runs the module's `run` in a process of its own, so that a crash or a hang costs only that part. Returns its
    text, and whether it succeeded."""
    code = f"import pickle, sys, {module} as part; sys.exit(not part.run(pickle.load(sys.stdin.buffer)))"
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        command = [sys.executable, "-u", "-c", code]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=errors, start_new_session=True)
        try:
            process.communicate(pickle.dumps(setup), timeout=limit)
            failure = process.returncode and f"It ended with status {process.returncode}."
        except subprocess.TimeoutExpired:
            failure = f"It was stopped after {limit:.0f} s."
        finally:
            # The session also holds the part's worker processes.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        errors.seek(0)
        text, complaints = output.read().strip(), errors.read()[-4000:].strip()
    if not failure:
        return text, True
    return f"{text}\n\n**Failed.** {failure}" + (f"\n\n```\n{complaints}\n```" if complaints else ""), False


def describe_machine(setup: Setup) -> str:
    torch = importlib.import_module("torch")
    if setup.has_gpu and not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU. To rehearse the run without one, pass --device cpu.")
    gpu = torch.cuda.get_device_name() if setup.has_gpu else "**No GPU: this is a rehearsal**"
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("dlfeed", "torch", "torchvision"))
    return f"{gpu}. {len(os.sched_getaffinity(0))} CPUs of {cpu_model()}. {versions}."


def main() -> None:
    options = parse_options()
    if missing := [name for name in ("dlfeed", "torch", "torchvision") if importlib.util.find_spec(name) is None]:
        sys.exit(f"{sys.executable} lacks {' and '.join(missing)}. Install dlfeed[torch], or set PYTHON.")
    with tempfile.TemporaryDirectory() as folder, options.report.open("w", buffering=1) as report:

        def write(text: str) -> None:
            for file in (report, sys.stdout):
                print(text, end="\n\n", file=file, flush=True)

        sizes = (options.batch_size, options.workers, options.rounds, options.seconds)
        setup = Setup(Path(folder), options.device, options.model, *sizes)
        write(f"# dlfeed on a GPU\n\n{describe_machine(setup)} The data is {prepare_data(options.folder, setup)}.")
        failed = []
        for part in options.only:
            heading, limit = PARTS[part]
            text, has_succeeded = run_part(f"bench.gpu.{part}", setup, limit)
            write(f"## {heading}\n\n{text}")
            failed += [] if has_succeeded else [heading]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}. See {options.report}.")


if __name__ == "__main__":
    main()
