"""The explorer's figures, as someone at a terminal meets them."""

import math
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fleets import COMMON_FILES
from measure import MIB, Bench, Goal, duration, memory_goal, within
from terminal import Terminal

DOWN, BACKSPACE = "\x1b[B", "\x7f"
TO_THE_PROBES = "lg\x1b[Z"
"""Into Variables, to its first row, and back to Nodes."""
AN_ANSWER = r"Why \S+ is "
KEY_PRESSES = 100
BETWEEN_KEYS_SECONDS = 0.015
IDLE_SECONDS = 2
REST_SECONDS = 0.6
"""Longer than the explorer waits before it gives memory back."""
TIMED_SAVES = 3
NOISE_BYTES = 2 * MIB
PATTERN = "web*.ams1*"


@dataclass
class Session:
    terminal: Terminal
    common: Path
    """The file that every node reads, so that a save reaches the whole fleet."""
    original: str
    first_screen_seconds: float
    saves: int = 0

    def save(self) -> tuple[float, float]:
        """Returns when it saved, and the seconds until the open node showed the new value."""
        self.saves += 1
        saved = write_probes(self.common, self.original, self.saves)
        return saved, self.terminal.await_text(f"save{self.saves}x", saved)


def write_probes(common: Path, original: str, save: int) -> float:
    """Saves as editors do, by renaming. Every other save changes two keys, so that each count is a new text."""
    draft = common.with_name(f"{common.name}~")
    draft.write_text(f"aa_first: save{save}x\naa_second: {save // 2}\n" + original.removeprefix("---\n"))
    saved = time.perf_counter()
    draft.replace(common)
    return saved


@contextmanager
def session(bench: Bench, system: str, size: int) -> Iterator[Session]:
    fleet = bench.fleet(system, size)
    common = fleet / COMMON_FILES[system]
    original = common.read_text()
    write_probes(common, original, 0)
    try:
        with closing(Terminal([bench.whowins, "-C", fleet])) as terminal:
            seconds = terminal.await_text(AN_ANSWER, terminal.started)
            terminal.press(TO_THE_PROBES)
            terminal.await_text("Why aa_first", terminal.started)
            yield Session(terminal, common, original, seconds)
    finally:
        common.write_text(original)


def run(bench: Bench) -> None:
    few, many = bench.nodes, bench.nodes * 10
    for system in bench.systems:
        for size, goal_seconds in [(few, 0.1), (many, 0.6)]:
            work = f"{system} {size:,}: the first screen, with values"
            with bench.attempt(work):
                seconds = statistics.median(first_screen(bench, system, size) for _ in range(3))
                bench.row(work, duration(seconds), within(goal_seconds, seconds))
        for size, measure in [(many, keys), (few, saves_and_rest)]:
            with bench.attempt(f"{system} {size:,}: {measure.__name__}"), session(bench, system, size) as opened:
                measure(bench, f"{system} {size:,}", opened, size)


def first_screen(bench: Bench, system: str, size: int) -> float:
    with session(bench, system, size) as opened:
        return opened.first_screen_seconds


def keys(bench: Bench, fleet: str, opened: Session, size: int) -> None:
    """The keys come at once, while the work that follows opening still runs."""
    terminal = opened.terminal

    def press_all(place: str, presses: list[str]) -> None:
        times = []
        for key in presses:
            terminal.drain(BETWEEN_KEYS_SECONDS)
            times.append(terminal.press(key))
        slow = sorted(times)[math.ceil(len(times) * 0.99) - 1]
        detail = f"median {duration(statistics.median(times))} of {len(times)} keys"
        bench.row(f"{fleet}: key to frame {place}, 99th percentile", duration(slow), within(0.016, slow), detail)

    press_all("in the list", [DOWN] * min(KEY_PRESSES, size - 1))
    terminal.press("p")
    typing = [*PATTERN, *BACKSPACE * len(PATTERN)]
    press_all("in the pattern box", typing * (KEY_PRESSES // len(typing)))
    await_rest(terminal)
    peak = terminal.memory_bytes("VmHWM")
    bench.row(f"{fleet}: the explorer's peak memory", f"{peak / MIB:.0f} MiB", memory_goal(peak))


def saves_and_rest(bench: Bench, fleet: str, opened: Session, size: int) -> None:
    terminal, to_value, to_count = opened.terminal, [], []
    await_rest(terminal)
    for _ in range(TIMED_SAVES):
        saved, seconds = opened.save()
        values = f"{size * (2 - opened.saves % 2):,}".replace(",", ",?")
        to_value.append(seconds)
        to_count.append(terminal.await_text(f"changed {values} values", saved))
        await_rest(terminal)
    for what, times, goal_seconds in [("the open node's value", to_value, 0.1), ("the fleet's count", to_count, 0.5)]:
        seconds = statistics.median(times)
        bench.row(f"{fleet}: a save to {what}", duration(seconds), within(goal_seconds, seconds))
    before = terminal.cpu_seconds()
    terminal.drain(IDLE_SECONDS)
    idle = terminal.cpu_seconds() - before
    bench.row(f"{fleet}: CPU time in {IDLE_SECONDS} idle seconds", duration(idle), Goal("none", idle == 0))


def growth(bench: Bench, saves: int) -> None:
    """One system is enough for the explorer's own leaks, and a save takes a while."""
    system = bench.systems[0]
    work = f"{system} {bench.nodes:,}: memory over {saves:,} saves"
    with bench.attempt(work), session(bench, system, bench.nodes) as opened:
        sizes = []
        for tenth in range(1, 11):
            while opened.saves < saves * tenth // 10:
                opened.save()
            await_rest(opened.terminal)
            sizes.append(opened.terminal.memory_bytes("VmRSS"))
        grown = min(sizes[-3:]) - min(sizes[:3])
        goal = Goal(f"within {NOISE_BYTES // MIB} MiB", grown <= NOISE_BYTES)
        detail = f"the least of the last and first three of: {' '.join(f'{size / MIB:.0f}' for size in sizes)} MiB"
        bench.row(work, f"{grown / MIB:+.1f} MiB", goal, detail)


def await_rest(terminal: Terminal) -> None:
    """Waits, for a while at most, until work in the background has ended."""
    for _ in range(100):
        before = terminal.cpu_seconds()
        terminal.drain(REST_SECONDS)
        if terminal.cpu_seconds() == before:
            return
