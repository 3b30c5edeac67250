"""Running a command for its time and memory, and printing figures."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import ParamSpec, TypeVar

from fleets import write_fleet

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Command = Sequence[str | Path]
NOWHERE = Path(os.devnull)
TIMEOUT_SECONDS = 300
REPEAT_SECONDS = 1.0
MAX_REPEATS = 15
MIB = 2**20


class Failed(Exception):
    """A command failed, or two answers differ. The other measurements go on."""


@dataclass
class Cost:
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.peak_bytes / MIB:.0f} MiB"


@dataclass
class Bench:
    whowins: Path
    work: Path
    nodes: int
    systems: list[str]
    failures: int = 0

    def fleet(self, system: str, size: int) -> Path:
        directory = self.work / f"{system}_{size}"
        if not directory.exists():
            unfinished = self.work / "unfinished"
            apart(write_fleet, system, size, unfinished)
            unfinished.rename(directory)
        return directory

    def ask(self, project: Path, arguments: Command, output: Path = NOWHERE) -> Cost:
        return median([self.whowins, "-C", project, *arguments, "--json"], output)

    def report(
        self, title: str, work: Callable[Arguments, str], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        try:
            figures = work(*args, **kwargs)
        except (Failed, OSError) as error:
            self.failures += 1
            figures = f"FAILED: {error}"
        print(f"  {title:<42} {figures}", flush=True)


def once(command: Command, output: Path = NOWHERE, directory: Path | None = None) -> Cost:
    with output.open("wb") as stdout, tempfile.TemporaryFile() as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, cwd=directory)
        watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
        watchdog.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        watchdog.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            stderr.seek(0)
            complaint = stderr.read().decode(errors="replace").strip()[-300:]
            raise Failed(
                f"{Path(command[0]).name} ended with {process.returncode} after {duration(seconds)}: {complaint}"
            )
    return Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def median(command: Command, output: Path = NOWHERE, directory: Path | None = None) -> Cost:
    """Repeats a quick command; a slow one is run once. Each run is a new process."""
    costs = [once(command, output, directory)]
    while len(costs) < MAX_REPEATS and sum(cost.seconds for cost in costs) < REPEAT_SECONDS:
        costs.append(once(command, output, directory))
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def apart(work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """Does hungry work in another process: a child's peak memory is never reported below its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(work, *args, **kwargs).result()


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
