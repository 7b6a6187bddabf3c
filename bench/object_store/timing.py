"""One cold epoch in a process of its own, which prints what it has measured as JSON."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

from bench.shared.recipe import check_batch


def report_epoch(load: Callable[..., Iterable[tuple[Any, Any]]]) -> None:
    """Times `load(source, **settings)`, given the command line SOURCE SETTINGS_AS_JSON SECONDS. Imports are left
    out."""
    source, settings, seconds = sys.argv[1:]
    start, first_batch, samples, first_rows = time.perf_counter(), 0.0, 0, 0
    whole = None
    for images, labels in load(source, **json.loads(settings)):
        now = time.perf_counter() - start
        samples += len(images)
        if whole is None:
            first_batch, first_rows, whole = now, samples, (images, labels)
        if now > first_batch + float(seconds):
            break
    assert whole is not None
    check_batch(*whole)
    rates = {"rate": samples / now, "rate_after_first": (samples - first_rows) / (now - first_batch)}
    print(json.dumps(rates | {"first_batch": first_batch, "samples": samples}), flush=True)
    # Several loaders hang when the interpreter shuts down in mid-epoch.
    os._exit(0)
