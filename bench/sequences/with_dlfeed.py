"""dlfeed, on each of the jobs."""

import warnings
from pathlib import Path
from typing import Any

import dlfeed
from bench.sequences import jobs
from bench.shared.serve import Batches, serve
from dlfeed import transforms as T

Job = tuple[dlfeed.Dataset, int, dict[str, Any]]


def tokens(data: Path) -> Job:
    return dlfeed.windows(dlfeed.open(data, dtype="uint16"), jobs.WINDOW, 1), jobs.WINDOWS_IN_BATCH, {"shuffle": True}


def documents(data: Path) -> Job:
    sources = [dlfeed.open(data.with_name(data.name.replace("web", name))) for name in jobs.MIXTURE]
    packed = [dlfeed.pack(source, "value", jobs.WINDOW, seed=0) for source in sources]
    sampler = dlfeed.MixtureSampler(packed, list(jobs.MIXTURE.values()))
    return dlfeed.concat(packed), jobs.ROWS_IN_BATCH, {"sampler": sampler}


def patches(data: Path) -> Job:
    options = {"shuffle": True, "transforms": {"value": T.RandomPatch([jobs.PATCH] * 3)}}
    return dlfeed.open(data), jobs.PATCHES_IN_BATCH, options


def episodes(data: Path) -> Job:
    steps = dlfeed.open(data, {name: f"data/*/{name}" for name in jobs.EPISODE_FIELDS})
    return dlfeed.windows(steps, jobs.HORIZON, 1), jobs.STEPS_IN_BATCH, {"shuffle": True}


def graphs(data: Path) -> Job:
    options = {"shuffle": True, "ragged": ["x", "edge_index", "edge_attr"], "indexes": {"edge_index": "x"}}
    return dlfeed.open(data), jobs.GRAPHS_IN_BATCH, options


def load(data: Path, workers: int, job: str) -> Batches:
    warnings.simplefilter("ignore")
    dataset, batch_size, options = {each.__name__: each for each in (tokens, documents, patches, episodes, graphs)}[
        job
    ](data)
    loader = dlfeed.Loader(dataset, batch_size, num_workers=workers, last_batch="drop", **options)
    while True:
        for batch in loader:
            yield range(batch_size), list(batch.values())


if __name__ == "__main__":
    serve(load, jobs.check)
