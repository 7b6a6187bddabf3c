"""What `dl-tune MODULE:FUNCTION` runs. Its arguments are that name, the program's options as JSON, and the report's
path."""

import contextlib
import functools
import importlib
import json
import signal
import sys
from pathlib import Path
from typing import Any

from ._dataset import Dataset
from ._tune import tune
from .errors import ArgumentError, Error


def _function_named(name: str) -> Any:
    """The module is looked for as `python -m` does, or is a file."""
    module_name, _, function = name.rpartition(":")
    if module_name.endswith(".py"):
        sys.path.insert(0, str(Path(module_name).resolve().parent))
        module_name = Path(module_name).stem
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        raise ArgumentError(f"There is no file {name}, and no module {module_name}.") from None
    try:
        return functools.reduce(getattr, function.split("."), module)
    except AttributeError:
        raise ArgumentError(f"The module {module_name} has no {function}.") from None


def _dataset_and_options(made: Any) -> tuple[Any, dict[str, Any]]:
    """Of a DataLoader, what its batches depend on is kept, and the rest is tuned."""
    data = sys.modules.get("torch.utils.data")
    if data is None or not isinstance(made, data.DataLoader):
        return made, {"shuffle": True} if isinstance(made, Dataset) else {}
    options = {"collate_fn": made.collate_fn, "worker_init_fn": made.worker_init_fn} | getattr(made, "_ours", {})
    # In a Subset, a dataset of ours is tuned with the DataLoader too, which alone takes these options.
    dataset = made.dataset
    return data.Subset(dataset, range(len(dataset))) if isinstance(dataset, Dataset) else dataset, options


def _run(name: str, options: dict[str, Any], report: str) -> None:
    wants_json = options.pop("json")
    # What the user's code prints must not get into the JSON.
    with contextlib.redirect_stdout(sys.stderr if wants_json else sys.stdout):
        function = _function_named(name)
        if not callable(function):
            raise ArgumentError(f"{name} must be a function that returns a dataset.")
        dataset, of_loader = _dataset_and_options(function())
        tuning = tune(dataset, report=report or None, **options, **of_loader)
    print(json.dumps(tuning, indent=2) + "\n" if wants_json else tuning.text, end="")


def main() -> int:
    name, options, report = sys.argv[1:]
    try:
        _run(name, json.loads(options), report)
    except Error as error:
        print(f"dl-tune: {error}", file=sys.stderr)
        return 2 if isinstance(error, ArgumentError) else 1
    except KeyboardInterrupt:
        print("dl-tune: Interrupted.", file=sys.stderr)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    return 0


if __name__ == "__main__":
    sys.exit(main())
