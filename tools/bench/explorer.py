"""The explorer's figures, as someone at a terminal meets them."""

import math
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fleets import COMMON_FILES
from measure import MIB, Bench, duration
from terminal import Terminal

DOWN, BACKSPACE = "\x1b[B", "\x7f"
KEY_PRESSES = 100
BETWEEN_KEYS_SECONDS = 0.015
IDLE_SECONDS = 2
TIMED_SAVES = 3
PATTERN = "web*.ams1*"


@dataclass
class Session:
    terminal: Terminal
    common: Path
    """The file that every node reads, so that a save reaches the whole fleet."""
    original: str
    saves: int = 0

    def save(self) -> tuple[float, float]:
        """Returns when it saved, and the seconds until the open node showed the new value."""
        self.saves += 1
        saved = write_probes(self.common, self.original, self.saves)
        return saved, self.terminal.await_text(f"save{self.saves}x", saved)


def write_probes(common: Path, original: str, save: int) -> float:
    """Saves as editors do, by renaming. Every other save changes two keys, so that its count can be told from the last."""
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
            terminal.await_text("save0x", terminal.started)
            yield Session(terminal, common, original)
    finally:
        common.write_text(original)


def first_screen(bench: Bench, system: str, size: int) -> str:
    def start() -> float:
        with session(bench, system, size) as opened:
            return opened.terminal.last_output - opened.terminal.started

    return f"{duration(statistics.median(start() for _ in range(3)))} to the first node's values"


def keys(bench: Bench, system: str, size: int) -> str:
    def slowest(terminal: Terminal, presses: list[str]) -> str:
        times = []
        for key in presses:
            times.append(terminal.press(key))
            terminal.settle(BETWEEN_KEYS_SECONDS)
        return duration(sorted(times)[math.ceil(len(times) * 0.99) - 1])

    with session(bench, system, size) as opened:
        in_list = slowest(opened.terminal, [DOWN] * min(KEY_PRESSES, size - 1))
        opened.terminal.press("p")
        typing = [*PATTERN, *BACKSPACE * len(PATTERN)]
        in_box = slowest(opened.terminal, typing * (KEY_PRESSES // len(typing)))
        peak = opened.terminal.memory_bytes("VmHWM") / MIB
    return f"{in_list} in the list, {in_box} in the pattern box (99th percentile); peak {peak:.0f} MiB"


def save(bench: Bench, system: str, size: int) -> str:
    with session(bench, system, size) as opened:
        terminal, to_value, to_count = opened.terminal, [], []
        await_rest(terminal)
        for _ in range(TIMED_SAVES):
            saved, seconds = opened.save()
            values = f"{size * (2 - opened.saves % 2):,}".replace(",", ",?")
            to_value.append(seconds)
            to_count.append(terminal.await_text(f"changed {values} values", saved))
            await_rest(terminal)
        before = terminal.cpu_seconds()
        terminal.settle(IDLE_SECONDS)
        idle, peak = terminal.cpu_seconds() - before, terminal.memory_bytes("VmHWM") / MIB
    return (
        f"{duration(statistics.median(to_value))} to the value, {duration(statistics.median(to_count))} to the fleet's"
        f" count; then {duration(idle)} of CPU in {IDLE_SECONDS} s idle; peak {peak:.0f} MiB"
    )


def growth(bench: Bench, system: str, size: int, saves: int) -> str:
    with session(bench, system, size) as opened:
        sizes = []
        for count in (saves // 10, saves - saves // 10):
            for _ in range(count):
                opened.save()
            await_rest(opened.terminal)
            sizes.append(f"{opened.terminal.memory_bytes('VmRSS') / MIB:.1f} MiB after {opened.saves:,} saves")
    return ", ".join(sizes)


def await_rest(terminal: Terminal) -> None:
    """Waits, for a while at most, until work in the background has ended."""
    for _ in range(100):
        before = terminal.cpu_seconds()
        terminal.settle(0.2)
        if terminal.cpu_seconds() == before:
            return
