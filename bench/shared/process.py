"""A running contender: the harness's end of the line protocol that `serve.py` describes."""

import contextlib
import os
import select
import signal
import subprocess
import time
from pathlib import Path

from bench.shared.layout import ROOT

# Beyond the length of a round: the warm-up, and a slow last batch.
PATIENCE_SECONDS = 30


class ContenderError(Exception):
    """A contender did not install, start or answer. The others go on without it."""


def last_line(log: Path) -> str:
    lines = log.read_text(errors="replace").strip().splitlines()
    return f"{lines[-1].strip()[:200] if lines else 'no output'} (see {log})"


class Process:
    """A process group that is stopped except inside `measure`, so that its prefetching takes no time from others."""

    def __init__(self, command: list[str], cpus: list[int], log: Path, start_seconds: float) -> None:
        def isolate() -> None:
            # A group, not a session: if the harness is killed, the kernel then hangs up on the stopped processes.
            os.setpgid(0, 0)
            os.sched_setaffinity(0, cpus)

        self._log = log
        self._unread = b""
        log.parent.mkdir(parents=True, exist_ok=True)
        try:
            with log.open("wb") as errors:
                self._child = subprocess.Popen(
                    command,
                    cwd=ROOT,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    bufsize=0,
                    preexec_fn=isolate,
                )
        except OSError as error:
            raise ContenderError(f"cannot run {command[0]}: {error.strerror}") from error
        try:
            deadline = time.monotonic() + start_seconds
            while self._read_line(deadline) != "ready":
                pass  # Some libraries print as they are imported.
            self._signal(signal.SIGSTOP)
        except BaseException:
            self.close()
            raise

    def measure(self, seconds: float) -> float:
        """Images a second over one round."""
        assert self._child.stdin
        self._signal(signal.SIGCONT)
        try:
            with contextlib.suppress(BrokenPipeError):  # The read reports it, with the reason.
                self._child.stdin.write(f"{seconds}\n".encode())
            answer = self._read_line(time.monotonic() + 2 * seconds + PATIENCE_SECONDS)
        finally:
            self._signal(signal.SIGSTOP)
        try:
            return float(answer)
        except ValueError:
            raise ContenderError(f"answered {answer!r}, which is not a rate") from None

    def close(self) -> None:
        if self._child.returncode is None:
            self._signal(signal.SIGKILL)
            with self._child:  # Closes the pipes and waits.
                pass

    def _signal(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._child.pid, number)

    def _read_line(self, deadline: float) -> str:
        assert self._child.stdout
        while b"\n" not in self._unread:
            if not select.select([self._child.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
                raise ContenderError(f"gave no answer within the time limit: {last_line(self._log)}")
            if not (chunk := self._child.stdout.read(4096)):
                raise ContenderError(f"exited: {last_line(self._log)}")
            self._unread += chunk
        line, self._unread = self._unread.split(b"\n", 1)
        return line.decode(errors="replace").strip()
