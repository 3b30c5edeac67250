"""Shapes of project on which a careless algorithm is quadratic: each at one size, and at ten times that."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fleets import Files, write_files
from measure import Bench, Goal, Run, commit, medians
from shapes import group_vars, hosts, inventory

MOST_GROWTH = 15
HIERA_OPTIONS = {".whowins.toml": '[options]\nfacts-dir = "facts"\n'}


@dataclass
class Growth:
    title: str
    system: str
    make: Callable[[int], Files]
    size: int
    """The larger of the two sizes."""
    commands: list[str]
    edit: Files | None = None
    """Written after a commit, for `diff`."""


def hosts_in_groups(count: int) -> Files:
    groups = {f"g{i:04}": hosts(100) for i in range(count)}
    return inventory(groups, group_vars(list(groups)))


def hiera_glob(count: int) -> Files:
    files = {"hiera.yaml": "version: 5\nhierarchy:\n  - {name: parts, glob: 'parts/*.yaml'}\n"}
    files |= {f"data/parts/p{i:04}.yaml": f"probe: {i}\nin_{i}: true\n" for i in range(count)}
    return files | HIERA_OPTIONS | {f"facts/{name}.json": "{}" for name in hosts(100)}


def node_blocks(count: int) -> Files:
    blocks = "".join(f"node '{name}' {{ notify {{ 'a': message => lookup('probe') }} }}\n" for name in hosts(count))
    files = {"hiera.yaml": "version: 5\n", "data/common.yaml": "probe: 1\n", "manifests/site.pp": blocks}
    return files | HIERA_OPTIONS | {f"facts/{name}.json": "{}" for name in hosts(count)}


def redundant_keys(count: int) -> Files:
    keys = "".join(f"key_{i}: {i}\n" for i in range(count))
    return inventory({"web": hosts(3)}, {"group_vars/all.yml": keys, "group_vars/web.yml": keys})


SHAPES = [
    Growth("hosts in 2,000 groups", "ansible", hosts_in_groups, 2000, ["place probe n0"]),
    Growth("a glob of 2,000 files", "hiera", hiera_glob, 2000, ["place probe n0"]),
    Growth(
        "3,000 node blocks",
        "hiera",
        node_blocks,
        3000,
        ["check", "diff HEAD --resources"],
        {"data/common.yaml": "probe: 2\n"},
    ),
    Growth("20,000 redundant keys in one file", "ansible", redundant_keys, 20_000, ["check --patch"]),
]


def run(bench: Bench) -> None:
    for shape in SHAPES:
        if shape.system not in bench.systems:
            continue
        with bench.attempt(shape.title), tempfile.TemporaryDirectory(dir=bench.work) as directory:
            projects = [Path(directory, "small"), Path(directory, "large")]
            for project, size in zip(projects, [shape.size // 10, shape.size], strict=True):
                write_files(shape.make(size), project)
                if shape.edit:
                    commit(project)
                    write_files(shape.edit, project)
            for line in shape.commands:
                small, large = medians(*(Run([bench.whowins, "-C", project, *line.split()]) for project in projects))
                growth = large.seconds / small.seconds
                goal = Goal(f"at most {MOST_GROWTH}", growth <= MOST_GROWTH)
                bench.row(f"`{line}`: {shape.title}", f"{growth:.1f} times the time", goal, f"{small} to {large}")
