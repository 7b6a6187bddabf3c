"""What every part of the run is given."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Setup:
    """`seconds` is the length of one timed turn. On the device "cpu" the run is only a rehearsal."""

    folder: Path
    device: str
    model: str
    batch_size: int
    workers: int
    rounds: int
    seconds: float

    @property
    def images(self) -> Path:
        return self.folder / "data/images"

    @property
    def lmdb(self) -> Path:
        return self.folder / "images.lmdb"

    @property
    def has_gpu(self) -> bool:
        return self.device != "cpu"


def table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """In Markdown. All columns but the first are aligned as numbers."""
    first, *others = headings
    lines = [[first, *others], ["---", *("--:" for _ in others)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
