"""The commands that follow values into roles, modules and formulas, against those that stop at the data."""

import json
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from commands import compare
from explorer import AN_ANSWER, TIMED_SAVES, await_rest
from fleet_code import CODE
from fleets import FIRST_NODE, write_files
from measure import MIB, Bench, Failed, Goal, commit, duration, medians, once, within
from terminal import Terminal

MOST_BYTES = 600 * MIB
DEFAULTS = {
    "ansible": ("roles/apt/defaults/main.yml", "retries: 3", "retries: {}"),
    "hiera": ("modules/apt/manifests/init.pp", "retries = 3", "retries = {}"),
    "salt": ("salt/apt/map.jinja", "'retries': 5", "'retries': {}"),
}
"""For each system, a default that the first node's first file prints: its file, its text, and that text's pattern."""


def run(bench: Bench) -> None:
    for system in bench.systems:
        for measure in [whole_fleet, one_edit, saves]:
            with bench.attempt(f"{system}: {measure.__name__}"):
                measure(bench, system)
    if "ansible" in bench.systems:
        with bench.attempt("ansible `get --role`"):
            one_role(bench)


def scaling(bench: Bench) -> None:
    few, many = bench.nodes, bench.nodes * 10
    for system in bench.systems:
        with bench.attempt(system), edited(bench, system, few) as small, edited(bench, system, many) as large:
            for words in [["files", "--all"], ["diff", "HEAD"], ["diff", "HEAD", "--files", "--format", "text"]]:
                before, after = medians(bench.asking(small, words), bench.asking(large, words))
                growth = after.seconds / before.seconds
                goal = Goal("at most 12, under 600 MiB", growth <= 12 and after.peak_bytes < MOST_BYTES)
                work = f"{system} `{' '.join(words[:3])}`"
                bench.row(work, f"{growth:.1f} times the time", goal, f"{before} to {after}")


def fleet_with_code(bench: Bench, system: str, size: int) -> Path:
    fleet = bench.fleet(system, size, "with_code")
    if not (fleet / ".git").exists():
        write_files(CODE[system](), fleet)
        commit(fleet)
    return fleet


@contextmanager
def edited(bench: Bench, system: str, size: int) -> Iterator[Path]:
    """The fleet with one default changed."""
    fleet = fleet_with_code(bench, system, size)
    path, old, pattern = DEFAULTS[system]
    original = (fleet / path).read_text()
    (fleet / path).write_text(original.replace(old, pattern.format(7000)))
    try:
        yield fleet
    finally:
        (fleet / path).write_text(original)


def whole_fleet(bench: Bench, system: str) -> None:
    fleet = fleet_with_code(bench, system, bench.nodes)
    output = bench.work / "ours.json"
    once(bench.asking(fleet, ["files", "--all"]).command, output)
    if (count := len(json.loads(output.read_bytes()))) != bench.nodes:
        raise Failed(f"{count} nodes get files, not {bench.nodes}")
    data, files = medians(bench.asking(fleet, ["vars", "--all"]), bench.asking(fleet, ["files", "--all"]))
    compare(bench, f"{system} `files --all`", files, data, 10)


def one_edit(bench: Bench, system: str) -> None:
    output = bench.work / "ours.json"
    with edited(bench, system, bench.nodes) as fleet:
        once(bench.asking(fleet, ["diff", "HEAD", "--files"]).command, output)
        if not json.loads(output.read_bytes())["files"]:
            raise Failed("diff found no changed file")
        data, values, files = medians(
            bench.asking(fleet, ["vars", "--all"]),
            bench.asking(fleet, ["diff", "HEAD"]),
            bench.asking(fleet, ["diff", "HEAD", "--files"]),
        )
    compare(bench, f"{system} `diff` of one default", values, data, 5)
    compare(bench, f"{system} `diff --files` of one default", files, data, 10)


def one_role(bench: Bench) -> None:
    fleet = fleet_with_code(bench, "ansible", bench.nodes)
    question = ["get", FIRST_NODE, "nginx_port"]
    plain, of_role = medians(bench.asking(fleet, question), bench.asking(fleet, [*question, "--role", "nginx"]))
    ratio = of_role.seconds / plain.seconds
    figure = f"{ratio:.1f} times a plain `get`"
    bench.row("ansible `get --role`", figure, Goal("at most 2", ratio <= 2), f"{of_role} : {plain}")


def saves(bench: Bench, system: str) -> None:
    """From the save of a default to the new line in the Files view."""
    fleet = fleet_with_code(bench, system, bench.nodes)
    path, old, pattern = DEFAULTS[system]
    original = (fleet / path).read_text()
    times = []
    try:
        with closing(Terminal([bench.whowins, "-C", fleet])) as terminal:
            first_screen = terminal.await_text(AN_ANSWER, terminal.started)
            terminal.press("p")
            for letter in f"{FIRST_NODE}\r8":
                terminal.press(letter)
            terminal.await_text(r"retries \d", terminal.started)
            for value in range(7001, 7001 + TIMED_SAVES):
                await_rest(terminal)
                draft = fleet / f"{path}~"
                draft.write_text(original.replace(old, pattern.format(value)))
                saved = time.perf_counter()
                draft.replace(fleet / path)
                times.append(terminal.await_text(f"retries {value}", saved))
    finally:
        (fleet / path).write_text(original)
    seconds = statistics.median(times)
    bench.row(f"{system}: the first screen, with code", duration(first_screen), within(0.1, first_screen))
    bench.row(f"{system}: a save to the Files view", duration(seconds), within(0.1, seconds))
