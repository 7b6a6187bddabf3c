"""A program that a benchmark times, and the settings that it may choose from."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from bench.shared.layout import DLFEED_VENV, IMAGES, PEERS_VENV

Settings = dict[str, int | str]


@dataclass(frozen=True)
class Contender:
    name: str
    module: str | Path  # Its Python module, or its program.
    data: Path = IMAGES
    packages: tuple[str, ...] = ()  # Whose versions to report.
    requirements: str | None = None  # Peers only: the file that installs it.
    system_packages: tuple[str, ...] = ()
    variants: list[Settings] = field(default_factory=lambda: [{}])  # The likeliest to win comes first.
    differences: str = ""

    @property
    def is_peer(self) -> bool:
        return self.requirements is not None

    @property
    def python(self) -> Path:
        return (PEERS_VENV if self.is_peer else DLFEED_VENV) / "bin/python"

    def command(self, workers: int, settings: Settings) -> list[str]:
        if isinstance(self.module, Path):
            return [str(self.module), str(self.data), str(workers)]
        return [str(self.python), "-m", self.module, str(self.data), str(workers), json.dumps(settings)]
