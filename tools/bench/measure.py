"""Running a command for its time and memory, and printing figures as the rows of a Markdown table."""

import os
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fleets import write_fleet

Command = Sequence[str | Path]
NOWHERE = Path(os.devnull)
TIMEOUT_SECONDS = 300
REPEAT_SECONDS = 5
MAX_REPEATS = 101
MIN_REPEATS = 3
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
class Run:
    command: Command
    output: Path = NOWHERE
    directory: Path | None = None
    codes: Collection[int] = (0,)
    own_clock: Callable[[], float] | None = None
    """Reads the seconds that count, where the command times itself."""

    def counted(self, wall_seconds: float) -> float:
        return self.own_clock() if self.own_clock else wall_seconds


@dataclass
class Goal:
    text: str
    holds: bool


@dataclass
class Bench:
    whowins: Path
    work: Path
    nodes: int
    systems: list[str]
    failures: int = 0
    goals: list[Goal] = field(default_factory=list)

    def fleet(self, system: str, size: int, copy: str = "") -> Path:
        """Each name of a `copy` gives the same fleet in another directory."""
        directory = self.work / f"{system}_{size}_{copy}".removesuffix("_")
        if not directory.exists():
            unfinished = Path(tempfile.mkdtemp(dir=self.work))
            write_fleet(system, size, unfinished)
            unfinished.rename(directory)
        return directory

    def asking(self, project: Path, arguments: Command, output: Path = NOWHERE, codes: Collection[int] = (0,)) -> Run:
        form = [] if "--format" in arguments else ["--json"]
        return Run([self.whowins, "-C", project, *arguments, *form], output, codes=codes)

    def row(self, work: str, figure: str, goal: Goal | None = None, detail: str = "") -> None:
        self.goals += [goal] if goal else []
        verdict = [goal.text, "yes" if goal.holds else "**no**"] if goal else ["", ""]
        cells = (" ".join(cell.replace("|", "/").split()) for cell in [work, figure, *verdict, detail])
        print(f"| {' | '.join(cells)} |", flush=True)

    @contextmanager
    def attempt(self, work: str) -> Iterator[None]:
        try:
            yield
        except (Failed, OSError) as error:
            self.failures += 1
            self.row(work, "**failed**", detail=str(error))


def once(
    command: Command, output: Path = NOWHERE, directory: Path | None = None, codes: Collection[int] = (0,)
) -> float:
    """The seconds that it took."""
    with output.open("wb") as stdout, tempfile.TemporaryFile() as stderr:
        watchdog = threading.Timer(TIMEOUT_SECONDS, lambda: os.killpg(process.pid, signal.SIGKILL))
        watchdog.start()
        try:
            started = time.perf_counter()
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, cwd=directory, process_group=0
            )
            code = process.wait()
            seconds = time.perf_counter() - started
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            watchdog.cancel()
        if code not in codes:
            stderr.seek(0)
            complaint = stderr.read().decode(errors="replace").strip()[-300:]
            raise Failed(f"exit {code} after {duration(seconds)}: {complaint}")
    return seconds


def commit(directory: Path) -> None:
    """Makes the directory a git repository with one commit."""
    # The threshold sends every file into one pack, as after a clone.
    settings = ["core.bigFileThreshold=1", "gc.auto=0", "user.name=bench", "user.email=bench@example.com"]
    git = ["git", *(word for setting in settings for word in ["-c", setting])]
    for step in [["init", "-q"], ["add", "-A"], ["commit", "-q", "--no-gpg-sign", "-m", "fleet"]]:
        once([*git, *step], directory=directory)


def medians(*runs: Run) -> list[Cost]:
    """Repeats each run as a new process, by turns, so that a machine whose speed drifts slows them all alike.

    A first run, which is not timed, fills the page cache and gives the peak memory.
    """
    peaks = [peak_bytes(run) for run in runs]
    times: list[list[float]] = [[] for _ in runs]

    def progress(index: int) -> float:
        count, seconds = len(times[index]), sum(times[index])
        return min(count / MIN_REPEATS, max(count / MAX_REPEATS, seconds / REPEAT_SECONDS))

    while progress(behind := min(range(len(runs)), key=progress)) < 1:
        run = runs[behind]
        times[behind].append(run.counted(once(run.command, run.output, run.directory, run.codes)))
    return [Cost(statistics.median(own), peak) for own, peak in zip(times, peaks, strict=True)]


def peak_bytes(run: Run) -> int:
    """Under GNU time, since the peak memory of a child of this script would never be below the script's."""
    with tempfile.NamedTemporaryFile("r") as report:
        command = ["time", "--format=%M", f"--output={report.name}", *run.command]
        once(command, run.output, run.directory, run.codes)
        return int(report.read().split()[-1]) * 1024


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def within(limit_seconds: float, seconds: float) -> Goal:
    return Goal(duration(limit_seconds), seconds <= limit_seconds)


def memory_goal(peak_bytes: int) -> Goal:
    return Goal("400 MiB", peak_bytes <= 400 * MIB)
