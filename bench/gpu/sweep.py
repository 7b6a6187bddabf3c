"""Each loader's rate against its workers, with batches that reach the device and no model."""

import dataclasses

from bench.gpu.feeds import LOADERS, images_per_second
from bench.gpu.setup import Setup, table
from bench.shared.recipe import BATCH_SIZE


def worker_counts(most: int) -> list[int]:
    """`most`, and up to four halvings of it."""
    return sorted({max(most >> halvings, 1) for halvings in range(5)})


def run(setup: Setup) -> bool:
    batch_size = min(setup.batch_size, BATCH_SIZE)
    print(f"Images a second, in batches of {batch_size}; one turn each.\n")
    print(table(["Workers", *LOADERS], []))
    for workers in worker_counts(setup.workers):
        turn = dataclasses.replace(setup, workers=workers, batch_size=batch_size, seconds=setup.seconds / 2)
        rates = [images_per_second(feed(turn), lambda *_: None, turn) for feed in LOADERS.values()]
        print(f"| {workers} | {' | '.join(f'{rate:,.0f}' for rate in rates)} |")
    return True
