"""The soak's jobs on the exact path."""

import contextlib
import itertools
import multiprocessing
import os
import signal
import time
from pathlib import Path

import torch
from PIL import Image
from soak_trainer import digest
from torchvision import transforms as tv

from dlfeed.torch import DataLoader

STEPS = [
    [tv.RandomResizedCrop(32), tv.RandomHorizontalFlip(), tv.ToTensor(), tv.Normalize(0.5, 0.25)],
    [tv.Resize(40), tv.CenterCrop(32), tv.PILToTensor()],
    [tv.RandomResizedCrop(24), tv.ColorJitter(0.4, 0.4, 0.4), tv.RandAugment(), tv.ToTensor()],
]


class Photos(torch.utils.data.Dataset):
    def __init__(self, folder, steps):
        self.paths, self.steps = sorted(folder.rglob("*.jpg")), tv.Compose(steps)

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        with Image.open(self.paths[index]) as image:
            return self.steps(image.convert("RGB")), index


def arrays_of(batch):
    return [tensor.numpy() for tensor in batch]


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


class ExactJobs:
    """One loader with persistent workers lives through them all."""

    def __init__(self, soak, root):
        self._soak, self._rng, self._root = soak, soak.rng, root
        self._lasting = self._seeded_loader(0, {"batch_size": 16}, num_workers=2, persistent_workers=True)
        next(iter(self._lasting))
        self._lasting_workers = set(multiprocessing.active_children())
        self._epochs = itertools.count(1)

    def workers_mb(self):
        return round(sum(resident_mb(worker.pid) for worker in self._lasting_workers), 1)

    def run_round(self):
        for _ in range(2):
            self._follow_pytorch()
            self._resume_after_faults()
        epoch, reference = next(self._epochs), self._seeded_loader(0, {"batch_size": 16}, num_workers=0)
        self._lasting.set_epoch(epoch)
        reference.set_epoch(epoch)
        for batch, expected in zip(self._lasting, reference, strict=True):
            self._check(batch, digest(arrays_of(expected)))

    def close(self):
        self._lasting.close()
        self._lasting = self._lasting_workers = None

    def _check(self, batch, expected):
        assert digest(arrays_of(batch)) == expected
        self._soak.counts["exact batches"] += 1
        if self._rng.random() < 0.1:
            self._soak.keep(arrays_of(batch))
        else:
            batch[0].fill_(1)
        self._soak.pace()

    def _follow_pytorch(self):
        """Two epochs, which break off early unless the workers persist, must give PyTorch's batches."""
        rng = self._rng
        dataset, workers, seed = Photos(self._root / "photos", rng.choice(STEPS)), rng.randrange(4), rng.getrandbits(32)
        options = {"batch_size": rng.choice([3, 8, 32]), "shuffle": True, "num_workers": workers}
        options |= {"drop_last": rng.random() < 0.5, "persistent_workers": workers > 0 and rng.random() < 0.5}
        most = None if options["persistent_workers"] else rng.randrange(1, 20)

        def two_epochs(loader):
            torch.manual_seed(seed)
            return (batch for _ in range(2) for batch in itertools.islice(loader, most))

        expected = [digest(arrays_of(batch)) for batch in two_epochs(torch.utils.data.DataLoader(dataset, **options))]
        with DataLoader(dataset, **options) as loader:
            for batch, its_digest in zip(two_epochs(loader), expected, strict=True):
                self._check(batch, its_digest)

    def _seeded_loader(self, seed, options, **how):
        """Some of its files are truncated."""
        dataset = Photos(self._root / "corrupt", STEPS[seed % len(STEPS)])
        on_error = ["skip", "resample"][seed % 2]
        return DataLoader(dataset, shuffle=True, per_sample_seeds=True, seed=seed, on_error=on_error, **options, **how)

    def _resume_after_faults(self):
        """An epoch that passes from loader to loader, some of which lose a worker, must equal an unbroken one."""
        rng = self._rng
        seed, options, state = rng.getrandbits(32), {"batch_size": rng.choice([4, 16])}, None
        expected = [digest(arrays_of(batch)) for batch in self._seeded_loader(seed, options, num_workers=0)]
        while expected:
            with self._seeded_loader(seed, options, num_workers=rng.randrange(4)) as loader:
                if state is not None:
                    loader.load_state_dict(state)
                    self._soak.counts["exact resumes"] += 1
                batches = iter(loader)
                for _ in range(min(rng.randrange(1, 25), len(expected))):
                    self._check(next(batches), expected.pop(0))
                state = loader.state_dict()
                if rng.random() < 0.05:
                    self._kill_a_worker()

    def _kill_a_worker(self):
        for worker in list(set(multiprocessing.active_children()) - self._lasting_workers)[:1]:
            self._soak.counts["killed workers"] += 1
            # PyTorch's handler of SIGCHLD raises it.
            with contextlib.suppress(RuntimeError):
                os.kill(worker.pid, signal.SIGKILL)
                time.sleep(60)
                raise AssertionError("A worker's death went unnoticed.")
