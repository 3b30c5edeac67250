"""The commands against the floor, against each other, and on a fleet ten times the size."""

import json
import os
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fleets import COMMON_FILES, FIRST_NODE
from measure import MIB, Bench, Command, Cost, Failed, Goal, Run, commit, duration, medians, memory_goal, once

SECOND_NODE = "api00002.fra1.example.com"
SCREEN_LINES = 24
FLOOR_REPEATS = 5
FOUND_NOTHING_OR_ERRORS = (0, 1)


def floor(bench: Bench) -> None:
    for system in bench.systems:
        arguments = ["export"] if system == "ansible" else ["vars", "--all"]
        work = f"{system} `{' '.join(arguments)}`"
        with bench.attempt(work):
            fleet, output = bench.fleet(system, bench.nodes), bench.work / "ours.json"
            [ours] = medians(bench.asking(fleet, arguments, output))
            size = output.stat().st_size
            files = [bytes(path) for path in fleet.rglob("*") if path.is_file() and ".git" not in path.parts]
            reading = statistics.median(seconds_to_read(files) for _ in range(FLOOR_REPEATS))
            writing = medians(Run(["dd", "if=/dev/zero", f"bs={size // 256 + 1}", "count=256"], output))[0].seconds
            parts = f"{duration(reading)} to read + {duration(writing)} to write {size / MIB:.0f} MiB"
            bench.row(work, f"{ours.seconds / (reading + writing):.1f} times the floor", None, f"{ours} : {parts}")


def seconds_to_read(files: list[bytes]) -> float:
    """With as few system calls as can be; `cat` makes twice as many."""
    buffer, started = [bytearray(MIB)], time.perf_counter()
    for file in files:
        descriptor = os.open(file, os.O_RDONLY)
        while os.readv(descriptor, buffer) == MIB:
            pass
        os.close(descriptor)
    return time.perf_counter() - started


@contextmanager
def edited(bench: Bench, system: str, size: int) -> Iterator[Path]:
    """The fleet as a git repository, with one line added to the file that every node reads."""
    fleet = bench.fleet(system, size)
    if not (fleet / ".git").exists():
        commit(fleet)
    common = fleet / COMMON_FILES[system]
    original = common.read_text()
    common.write_text(original + "added: 1\n")
    try:
        yield fleet
    finally:
        common.write_text(original)


def against_vars(bench: Bench) -> None:
    output = bench.work / "ours.json"
    for system in bench.systems:
        with bench.attempt(f"{system} `diff` and `check`"), edited(bench, system, bench.nodes) as fleet:
            once(bench.asking(fleet, ["diff", "HEAD"]).command, output)
            if (changes := len(json.loads(output.read_bytes())["changes"])) != bench.nodes:
                raise Failed(f"diff found {changes} changes, not {bench.nodes}")
            whole, diff, check = medians(
                bench.asking(fleet, ["vars", "--all"]),
                bench.asking(fleet, ["diff", "HEAD", "--format", "text"], output),
                bench.asking(fleet, ["check"], codes=FOUND_NOTHING_OR_ERRORS),
            )
            compare(bench, f"{system} `diff` of a line that every node reads", diff, whole, 2)
            lines = len(output.read_text().splitlines())
            bench.row(f"{system} `diff`, its text", f"{lines} lines", Goal(f"{SCREEN_LINES}", lines <= SCREEN_LINES))
            compare(bench, f"{system} `check`", check, whole, 4)


def place_and_text(bench: Bench) -> None:
    """Two commands that do more for each node than `vars --all --json`, on ten times as many nodes."""
    for system in bench.systems:
        with bench.attempt(f"{system} `place`"):
            fleet = bench.fleet(system, bench.nodes * 10)
            whole, place, text = medians(
                bench.asking(fleet, ["vars", "--all"]),
                bench.asking(fleet, ["place", *questions(system)["place"]]),
                bench.asking(fleet, ["vars", "--all", "--format", "text"]),
            )
            compare(bench, f"{system} `place` on {bench.nodes * 10:,} nodes", place, whole, 3)
            compare(bench, f"{system} `vars --all` as text", text, whole, 5)


def compare(bench: Bench, work: str, cost: Cost, whole: Cost, most: int) -> None:
    ratio = cost.seconds / whole.seconds
    bench.row(work, f"{ratio:.1f} times `vars --all`", Goal(f"at most {most}", ratio <= most), f"{cost} : {whole}")


def questions(system: str) -> dict[str, Command]:
    key = "nginx::port" if system == "hiera" else "nginx_port"
    shared: dict[str, Command] = {
        "nodes": ["web*"],
        "vars": [FIRST_NODE],
        "vars --all": [],
        "get": [FIRST_NODE, key],
        "explain": [FIRST_NODE, key],
        "compare": [FIRST_NODE, SECOND_NODE],
        "where": [key],
        "place": [key, "web*"],
        "graph": [],
        "diff": ["HEAD"],
        "check": [],
    }
    return shared | ({"export": []} if system == "ansible" else {})


def scaling(bench: Bench) -> None:
    few, many = bench.nodes, bench.nodes * 10
    for system in bench.systems:
        with bench.attempt(system), edited(bench, system, few) as small, edited(bench, system, many) as large:
            for command, arguments in questions(system).items():
                work, codes = f"{system} `{command}`", FOUND_NOTHING_OR_ERRORS if command == "check" else (0,)
                with bench.attempt(work):
                    words = [*command.split(), *arguments]
                    before, after = medians(*(bench.asking(fleet, words, codes=codes) for fleet in (small, large)))
                    growth, memory = after.seconds / before.seconds, after.peak_bytes / before.peak_bytes
                    goal = Goal("at most 12", max(growth, memory) <= 12)
                    figure = f"{growth:.1f} times the time, {memory:.1f} the memory"
                    bench.row(work, figure, goal, f"{before} to {after}")
                    if command == "vars --all":
                        peak = after.peak_bytes
                        bench.row(f"{work}, peak at {many:,}", f"{peak / MIB:.0f} MiB", memory_goal(peak))
