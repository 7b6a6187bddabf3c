"""Times contenders in turn, so that drift in the machine's speed falls on all of them alike."""

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from bench.shared.contender import Contender, Settings
from bench.shared.layout import LOGS
from bench.shared.process import ContenderError, Process


@dataclass
class Entry:
    """One contender at one worker count and choice of settings, and what it measured."""

    contender: Contender
    workers: int
    settings: Settings = field(default_factory=dict)
    rates: list[float] = field(default_factory=list)
    error: str | None = None
    versions: dict[str, str] = field(default_factory=dict)
    trials: list["Entry"] = field(default_factory=list)  # The settings that these were chosen from.
    process: Process | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.rates)

    def ratio_to(self, other: "Entry") -> float:
        """The median of the ratios within each round, which drift between rounds does not move."""
        return statistics.median(mine / theirs for mine, theirs in zip(self.rates, other.rates, strict=True))

    def start(self, cpus: list[int], start_seconds: float) -> None:
        parts = [self.contender.name, str(self.workers), *(f"{key}={value}" for key, value in self.settings.items())]
        command = self.contender.command(self.workers, self.settings)
        try:
            self.process = Process(command, cpus, LOGS / f"{'-'.join(parts)}.log", start_seconds)
        except ContenderError as error:
            self.error = str(error)

    def measure(self, seconds: float) -> None:
        if self.process:
            try:
                self.rates.append(self.process.measure(seconds))
            except ContenderError as error:
                self.error = str(error)
                self.close()

    def close(self) -> None:
        if self.process:
            self.process.close()
            self.process = None


def run_round(entries: list[Entry], number: int, seconds: float) -> None:
    # Every other round runs backwards, so that a steady drift favours no place in the list.
    for entry in reversed(entries) if number % 2 else entries:
        entry.measure(seconds)


def start_fastest(contender: Contender, workers: int, seconds: float, start: Callable[[Entry], None]) -> Entry:
    """Tries each variant for `seconds` in all, and leaves only the fastest running."""
    trials = [Entry(contender, workers, settings) for settings in contender.variants[: None if seconds else 1]]
    for trial in trials:
        start(trial)
    if len(trials) == 1:
        return trials[0]

    rounds = 3
    for number in range(rounds):
        run_round(trials, number, seconds / rounds)
    working = [trial for trial in trials if not trial.error]
    best = max(working, key=lambda trial: trial.ratio_to(working[0]), default=trials[0])
    entry = Entry(contender, workers, best.settings, error=best.error, trials=trials, process=best.process)
    best.process = None
    for trial in trials:
        trial.close()
    return entry


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
