"""Generates fleets, runs whowins and the real tools side by side, checks that they agree, and prints the figures.

    cargo build --release && python3 tools/bench [SECTION...]

Sections (default: all):
  ratios    against Ansible, Puppet and Salt
  floor     against just reading the input files and writing as many bytes
  scaling   each command, on NODES nodes and on ten times as many
  shapes    awkward projects
  explorer  the first screen, key presses, saves and idling, in a pseudo-terminal
  saves     the explorer's memory over many saves

Times are wall-clock medians of new processes, with the files in the page cache. Peak memory is never reported below
this script's own, about 20 MiB. The exit code is 1 if a command failed or two answers differ.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import explorer
from fleets import FIRST_NODE, SYSTEMS
from measure import MIB, Bench, Command, Failed, apart, duration, median
from rivals import Rivals
from shapes import SHAPES, write_shape

SECOND_NODE = "api00002.fra1.example.com"


def floor(bench: Bench, system: str) -> str:
    fleet, output = bench.fleet(system, bench.nodes), bench.work / "ours.json"
    ours = bench.ask(fleet, ["export"] if system == "ansible" else ["vars", "--all"], output).seconds
    size = output.stat().st_size
    reading = median(["find", fleet, "-type", "f", "-exec", "cat", "{}", "+"]).seconds
    writing = median(["dd", "if=/dev/zero", f"bs={size // 256 + 1}", "count=256"], output).seconds
    parts = f"{duration(reading)} to read + {duration(writing)} to write {size / MIB:.0f} MiB"
    return f"{ours / (reading + writing):6.1f} times the floor   {duration(ours)} : {parts}"


def commands(system: str) -> dict[str, Command]:
    key = "nginx::port" if system == "hiera" else "nginx_port"
    shared: dict[str, Command] = {
        "nodes": ["web*"],
        "vars": [FIRST_NODE],
        "vars --all": [],
        "explain": [FIRST_NODE, key],
        "compare": [FIRST_NODE, SECOND_NODE],
        "where": [key],
        "place": [key, "web*"],
        "graph": [],
        "check": [],
    }
    return shared | ({"export": []} if system == "ansible" else {})


def scaling(bench: Bench, system: str, arguments: Command) -> str:
    small, large = (bench.ask(bench.fleet(system, size), arguments) for size in (bench.nodes, bench.nodes * 10))
    time, memory = large.seconds / small.seconds, large.peak_bytes / small.peak_bytes
    return f"{time:5.1f} times the time, {memory:4.1f} the memory   {small} -> {large}"


def shape(bench: Bench, title: str) -> str:
    output = bench.work / "ours.json"
    with tempfile.TemporaryDirectory(dir=bench.work) as directory:
        project = Path(directory)
        expected = apart(write_shape, title, bench.nodes, project)
        one = bench.ask(project, ["get", "n0", "probe"], output)
        if (found := json.loads(output.read_text())) != expected:
            raise Failed(f"probe is {found!r:.80}, not {expected!r:.80}")
        why, everything = bench.ask(project, ["explain", "n0", "probe"]), bench.ask(project, ["vars", "--all"])
    return f"get {one}; explain {why}; vars --all {everything}"


def run_section(name: str, bench: Bench, options: argparse.Namespace) -> None:
    if name == "ratios":
        tools = [options.ansible_inventory, options.puppet, options.ruby, options.salt_call, options.salt_python]
        ansible_inventory, puppet, ruby, salt_call, salt_python = (os.path.abspath(t) if "/" in t else t for t in tools)
        Rivals(bench, ansible_inventory, puppet, ruby, salt_call, salt_python, options.sample).run()
    elif name == "shapes":
        for title in SHAPES:
            bench.report(title, shape, bench, title)
    elif name == "saves":
        system, size = bench.systems[0], max(2, bench.nodes // 10)
        bench.report(f"{system} {size:,}", explorer.growth, bench, system, size, options.saves)
    else:
        for system in bench.systems:
            run_for_system(name, bench, system)


def run_for_system(name: str, bench: Bench, system: str) -> None:
    if name == "floor":
        bench.report(f"{system}, the whole fleet", floor, bench, system)
    elif name == "scaling":
        for command, arguments in commands(system).items():
            bench.report(f"{system} {command}", scaling, bench, system, [*command.split(), *arguments])
    else:
        small, large = bench.nodes, bench.nodes * 10
        for size in (small, large):
            bench.report(f"{system} {size:,}: first screen", explorer.first_screen, bench, system, size)
        bench.report(f"{system} {large:,}: key to frame", explorer.keys, bench, system, large)
        bench.report(f"{system} {small:,}: save", explorer.save, bench, system, small)


def main() -> int:
    sections = ["ratios", "floor", "scaling", "shapes", "explorer", "saves"]
    parser = argparse.ArgumentParser("tools/bench", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument("--whowins", type=Path, default=Path("target/release/whowins"), metavar="PATH")
    parser.add_argument("--system", action="append", choices=SYSTEMS, help="only this one; repeatable")
    parser.add_argument("--nodes", type=int, default=10_000, help="default: %(default)s")
    parser.add_argument("--sample", type=int, default=40, help="nodes for a real tool in one process: %(default)s")
    parser.add_argument("--saves", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the fleets here, and use those that are there")
    for tool in ["ansible-inventory", "puppet", "ruby", "salt-call"]:
        parser.add_argument(f"--{tool}", default=tool, metavar="PATH")
    parser.add_argument("--salt-python", default="python3", metavar="PATH", help="a Python that has Salt")
    options = parser.parse_intermixed_args()
    if unknown := set(options.sections) - set(sections):
        parser.error(f"no such section: {min(unknown)}")

    with tempfile.TemporaryDirectory(prefix="whowins-bench-") as scratch:
        work = (options.work or Path(scratch)).absolute()
        work.mkdir(parents=True, exist_ok=True)
        bench = Bench(options.whowins.absolute(), work, options.nodes, options.system or list(SYSTEMS))
        for name in options.sections or sections:
            print(f"{name} ({bench.nodes:,} nodes, {os.cpu_count()} cores)", flush=True)
            run_section(name, bench, options)
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
