"""`serve`, with the check of the recipe that the settings name."""

import functools
import json
import sys
from collections.abc import Callable

from bench.loaders.augmented.recipes import check
from bench.shared.serve import Batches, serve


def serve_recipe(load: Callable[..., Batches]) -> None:
    serve(load, functools.partial(check, json.loads(sys.argv[-1])["recipe"]))
