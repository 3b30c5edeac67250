"""Generates fleets, runs whowins and the real tools side by side, checks that they agree, and prints Markdown tables.

    cargo build --profile dist && python3 tools/bench [SECTION...]

Sections (default: all):
  ratios    against Ansible, Puppet and Salt
  checkout  diff HEAD~ on --checkout, against ansible-inventory
  floor     against just reading the input files and writing as many bytes
  fleet     diff and check, against vars --all
  scaling   each command, on NODES nodes and on ten times as many
  place     place, and vars --all as text, against vars --all --json on ten times as many nodes
  files     files, diff --files, get --role and the Files view, on fleets with roles, modules or formulas
  files10   files and diff --files, on NODES nodes and on ten times as many
  uses      uses against grep -rn, on the repository that --search names
  shapes    awkward projects
  growth    awkward projects, and the same with ten times the input
  explorer  the first screen, key presses, saves and idling, in a pseudo-terminal
  saves     the explorer's memory over many saves
  editor    the language server's hovers and diagnostics, on the Ansible fleet and on --checkout
  edits     the language server's memory over many edits

It needs Linux, git and GNU time; `ratios` also needs the real tools, and apt-get for Debian's Puppet modules. Times are
wall-clock medians of new processes, with the files in the page cache. The goals are set for 10,000 nodes on two cores.
The exit code is 1 if a command failed or two answers differ, but not for a missed goal.
"""

import argparse
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import commands
import editor
import explorer
import files
import growth
import shapes
import uses
from fleets import SYSTEMS
from measure import Bench
from rivals import Rivals

TOOLS = ["ansible-inventory", "puppet", "ruby", "salt-call", "octocatalog-diff"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/bench", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument("--whowins", type=Path, default=Path("target/dist/whowins"), metavar="PATH")
    parser.add_argument("--system", action="append", choices=SYSTEMS, help="only this one; repeatable")
    parser.add_argument("--nodes", type=int, default=10_000, help="default: %(default)s")
    parser.add_argument("--sample", type=int, default=40, help="nodes for a real tool in one process: %(default)s")
    parser.add_argument("--saves", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--edits", type=int, default=10_000, help="default: %(default)s")
    parser.add_argument(
        "--checkout",
        nargs=4,
        metavar=("DIR", "OPTIONS", "TEMPLATE", "DATA"),
        help="an Ansible checkout for `checkout` and `editor`, the options that open it, and two of its files",
    )
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the fleets here, and use those that are there")
    parser.add_argument("--search", type=Path, metavar="DIR", help="for `uses`; default: a generated fleet")
    parser.add_argument("--key", default="nginx_port", help="for `uses`, with any options after it: %(default)s")
    for tool in TOOLS:
        parser.add_argument(f"--{tool}", default=tool, metavar="PATH", type=program)
    parser.add_argument("--salt-python", default="python3", metavar="PATH", type=program, help="a Python that has Salt")
    return parser.parse_intermixed_args()


def program(name: str) -> str:
    return os.path.abspath(name) if "/" in name else name


def checkout(directory: str, options: str, template: str, data: str) -> editor.Project:
    root = Path(directory).resolve()
    return editor.Project(root.name, root, shlex.split(options), ["diff", "HEAD~"], [template], data)


def main() -> int:
    options, started = parse(), time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="whowins-bench-") as scratch:
        work = (options.work or Path(scratch)).absolute()
        work.mkdir(parents=True, exist_ok=True)
        bench = Bench(options.whowins.absolute(), work, options.nodes, options.system or list(SYSTEMS))
        tools = [getattr(options, tool.replace("-", "_")) for tool in TOOLS]
        rivals = Rivals(bench, options.sample, options.salt_python, *tools)
        repository = checkout(*options.checkout) if options.checkout else None
        sections: dict[str, Callable[[], None]] = {
            "ratios": rivals.run,
            "checkout": lambda: rivals.of_checkout(repository.root, repository.options) if repository else None,
            "floor": lambda: commands.floor(bench),
            "fleet": lambda: commands.against_vars(bench),
            "scaling": lambda: commands.scaling(bench),
            "place": lambda: commands.place_and_text(bench),
            "files": lambda: files.run(bench),
            "files10": lambda: files.scaling(bench),
            "uses": lambda: uses.run(bench, options.search, options.key),
            "growth": lambda: growth.run(bench),
            "shapes": lambda: shapes.run(bench),
            "explorer": lambda: explorer.run(bench),
            "saves": lambda: explorer.growth(bench, options.saves),
            "editor": lambda: editor.run(bench, repository),
            "edits": lambda: editor.growth(bench, options.edits),
        }
        if unknown := set(options.sections) - set(sections):
            sys.exit(f"no such section: {min(unknown)}")
        for name in options.sections or sections:
            print(f"### {name}, from {bench.nodes:,} nodes\n")
            print("| work | measured | goal | holds | detail |\n|---|---|---|---|---|")
            sections[name]()
            print()
    held, seconds = sum(goal.holds for goal in bench.goals), time.perf_counter() - started
    cores = len(os.sched_getaffinity(0))
    print(f"{held} of {len(bench.goals)} goals hold; {bench.failures} failed; {seconds:.0f} s on {cores} cores.")
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
