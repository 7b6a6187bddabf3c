"""The soak's trainer, which treats a loader as badly as its manual allows and checks each batch that it gets."""

import contextlib
import dataclasses
import hashlib
import json
import re

import numpy as np

import dlfeed

END = "the end of the iteration"
PATIENCE_SECONDS = 5
MOST_TIMEOUTS_IN_A_ROW = 24


def arrays_in(batch):
    values = (each for value in batch.values() for each in (value if isinstance(value, list) else [value]))
    return [value for value in values if isinstance(value, np.ndarray)]


def digest(value):
    if isinstance(value, dict):
        return {name: digest(each) for name, each in value.items()}
    if isinstance(value, list):
        return [digest(each) for each in value]
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()[:16]
    return value


def next_outcome(batches):
    """The batch if one came, and something that is equal only for the same bytes, bad sample or end."""
    try:
        batch = next(batches)
    except StopIteration:
        return None, END
    except dlfeed.SampleError as error:
        return None, re.search(r"sample \d+", str(error))[0]
    return batch, digest(batch)


class Reference:
    """One iteration by a new loader with no threads, which is never interrupted and reads a copy with no faults."""

    def __init__(self, job, dataset, epoch, passes):
        loader = job.loader(dataset, job.seed, num_workers=0)
        loader.set_epoch(epoch)
        for _ in range(passes):
            next_outcome(iter(loader))
        self._batches, self._outcomes = iter(loader), []

    def at(self, step):
        while len(self._outcomes) <= step and self._outcomes[-1:] != [END]:
            self._outcomes.append(next_outcome(self._batches)[1])
        return self._outcomes[min(step, len(self._outcomes) - 1)]


@dataclasses.dataclass(frozen=True)
class Position:
    """Where the manual says that the loader is. It is never taken from a loader."""

    epoch: int = 0
    passes: int = 0
    step: int = 0
    epoch_was_set: bool = False


class Trainer:
    """`soak` gives the draws, the faults and the datasets, and takes the counts and the kept batches."""

    def __init__(self, soak, job, **how):
        self._soak, self._rng, self._job = soak, soak.rng, job
        self._keeps_loader = bool(how)
        self._timeout = None
        self._loader = self._new_loader(job.seed, **how)
        self._batches = self._reference = self._checkpoint = None
        # A batch that failed moves the first, and not the one that a state holds.
        self._position = self._delivered = Position()

    def train(self, steps):
        for _ in range(steps):
            self._step()
            self._soak.pace()
            if self._rng.random() < 0.12:
                self._rng.choice([self._disturb, self._soak.change_faults])()

    def finish(self):
        """Some loaders are closed, some only dropped, and some while their storage hangs."""
        hangs = self._rng.random() < 0.02
        self._soak.counts["stops on hung storage"] += hangs
        stats = self._loader.stats()
        self._soak.counts.update({f"JPEGs {path}": count for path, count in stats["jpeg"].items()})
        if stats["requests"]:
            self._soak.counts["batches from S3"] += stats["batches"]
            self._soak.counts["retries of requests"] += stats["requests"]["retries"]
        self._soak.counts["loaders reading ahead"] += stats["io_depth"] > 0
        with self._soak.hung() if hangs else contextlib.nullcontext():
            if self._rng.random() < 0.7:
                self._loader.close()
            self._loader = self._batches = None

    def _new_loader(self, seed, **how):
        how = how or {
            "num_workers": self._rng.choice([0, 1, 2, 2, 3, 4, 8, 16, 64]),
            "prefetch": self._rng.choice([None, None, 1, 2, 7]),
            "io_depth": self._rng.choice([None, None, None, 0, 1, 16]),
            "pin_memory": self._rng.random() < 0.2,
        }
        self._timeout = self._rng.choice([0.05, PATIENCE_SECONDS]) if how["num_workers"] else None
        self._soak.counts["loaders"] += 1
        self._soak.end_refusals()
        return self._job.loader(self._soak.dataset(self._job.source), seed, timeout=self._timeout, **how)

    def _expected(self):
        at = self._position
        if self._reference is None or self._reference[0] != (at.epoch, at.passes):
            dataset = self._soak.clean_dataset(self._job.source)
            self._reference = (at.epoch, at.passes), Reference(self._job, dataset, at.epoch, at.passes)
        # With the answers in hand, the trainer is faster than the workers.
        self._reference[1].at(at.step + (20 if self._rng.random() < 0.05 else 0))
        return self._reference[1].at(at.step)

    def _next_outcome(self):
        self._batches = self._batches or iter(self._loader)
        if self._timeout and self._timeout < 1 and self._rng.random() < 0.02:
            with self._soak.hung(), contextlib.suppress(dlfeed.TimeoutError):
                return next_outcome(self._batches)
            self._soak.counts["timeouts"] += 1
        for _ in range(round(MOST_TIMEOUTS_IN_A_ROW * PATIENCE_SECONDS / (self._timeout or 1))):
            with contextlib.suppress(dlfeed.TimeoutError):
                return next_outcome(self._batches)
            self._soak.counts["timeouts"] += 1
        raise AssertionError(f"The loader is stuck at {self._position} of {self._job}.")

    def _step(self):
        expected, at = self._expected(), self._position
        try:
            batch, outcome = self._next_outcome()
        except dlfeed.IoError as error:
            self._soak.accept(error, expected)
            batch, outcome = None, expected
        else:
            assert outcome == expected, f"At {at} of {self._job}:\ngot      {outcome}\nexpected {expected}"
            self._soak.counts["iterations" if outcome == END else "bad samples" if batch is None else "batches"] += 1

        self._position = dataclasses.replace(at, step=at.step + 1)
        if outcome == END:
            advances = self._job.epoch_advances and not at.epoch_was_set
            self._go_to(Position(at.epoch + 1) if advances else Position(at.epoch, at.passes + 1, 0, at.epoch_was_set))
        elif batch is not None:
            self._delivered = self._position
            self._use(batch)

    def _use(self, batch):
        self._soak.counts["samples"] += len(batch["_index"])
        if self._rng.random() < 0.1:
            self._soak.keep(self._rng.choice([batch, self._rng.choice(arrays_in(batch))]))
        else:
            # The memory is the trainer's, so the next batch in it must not rely on what was there.
            for array in arrays_in(batch):
                array.fill(1)

    def _go_to(self, position):
        self._position = self._delivered = position
        self._batches = None
        # The reference starts each earlier pass, so these must stay few.
        if position.passes > 6:
            self._set_epoch()

    def _disturb(self):
        acts = [self._break, self._break, self._save, self._rewind, self._set_epoch]
        self._rng.choice(acts if self._keeps_loader else [*acts, self._resume, self._resume, self._resume])()

    def _break(self):
        if self._batches is not None:
            self._soak.counts["breaks"] += 1
            self._go_to(dataclasses.replace(self._position, passes=self._position.passes + 1, step=0))

    def _set_epoch(self):
        # Mostly the one that the workers have guessed, and never that of a state which was just loaded.
        epoch = self._position.epoch + self._rng.choice([1, 1, 1, 5])
        self._loader.set_epoch(epoch)
        self._go_to(Position(epoch, epoch_was_set=True))

    def _save(self):
        self._soak.end_refusals()
        self._checkpoint = json.dumps(self._loader.state_dict()), self._delivered

    def _rewind(self):
        if self._checkpoint is not None:
            self._soak.counts["resumes"] += 1
            self._loader.load_state_dict(json.loads(self._checkpoint[0]))
            self._go_to(self._checkpoint[1])

    def _resume(self):
        self._save()
        self.finish()
        self._loader = self._new_loader(self._rng.getrandbits(64))  # The state brings the right seeds.
        self._rewind()
