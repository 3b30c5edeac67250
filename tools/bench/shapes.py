"""Awkward shapes of project, on which nothing may fall off a cliff. Each has a node `n0`."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from fleets import Files, write_files
from measure import Bench, Failed, medians

FULL_SIZE = 10_000


@dataclass
class Shape:
    files: Files
    probe: object
    """What the key `probe` must be on `n0`."""


Scale = Callable[[int], int]
"""Shrinks a count along with the fleet, so that a small run stays small."""


def inventory(groups: dict[str, list[str]], other_files: Files | None = None) -> Files:
    text = "".join(f"[{name}]\n" + "".join(f"{line}\n" for line in lines) for name, lines in groups.items())
    return {"ansible.cfg": "[defaults]\ninventory = hosts\n", "hosts": text} | (other_files or {})


def group_vars(names: list[str]) -> Files:
    return {f"group_vars/{name}.yml": f"probe: {name}\nin_{name}: true\n" for name in names}


def hosts(count: int) -> list[str]:
    return [f"n{i}" for i in range(count)]


def many_groups(scale: Scale) -> Shape:
    groups = {f"g{i}": [f"n{2 * i}", f"n{2 * i + 1}"] for i in range(scale(5000))}
    return Shape(inventory(groups, group_vars(list(groups))), "g0")


def deep_chain(scale: Scale) -> Shape:
    names = [f"g{i}" for i in range(200)]
    groups = {f"{parent}:children": [child] for parent, child in pairwise(names)}
    return Shape(inventory(groups | {names[-1]: hosts(scale(10_000))}, group_vars(names)), names[-1])


def lattice(scale: Scale) -> Shape:
    rows = [[f"g{depth}_{i}" for i in range(8)] for depth in range(25)]
    groups = {f"{parent}:children": below for row, below in pairwise(rows) for parent in row}
    groups |= {name: hosts(scale(10_000))[i::8] for i, name in enumerate(rows[-1])}
    return Shape(inventory(groups, group_vars([name for row in rows for name in row])), rows[-1][0])


def host_in_many_groups(scale: Scale) -> Shape:
    groups = {f"g{i:03}": hosts(scale(1000)) for i in range(500)}
    return Shape(inventory(groups, group_vars(list(groups))), "g499")


def large_file(scale: Scale) -> Shape:
    entry = "".join(f"  field_{i}: {'text ' * 17}\n" for i in range(10))
    text = "".join(f"key_{i}:\n{entry}" for i in range(scale(50_000_000) // len(entry)))
    return Shape(inventory({"web": hosts(3)}, {"group_vars/all.yml": text + "probe: last\n"}), "last")


def large_hash(scale: Scale) -> Shape:
    def users(step: int) -> str:
        return "users:\n" + "".join(f"  user{i}: {{uid{step}: {i}}}\n" for i in range(0, scale(100_000), step))

    files = {
        "hiera.yaml": "version: 5\nhierarchy:\n  - {name: levels, paths: [site.yaml, common.yaml]}\n",
        "data/site.yaml": users(2) + "probe: \"%{alias('users.user0')}\"\n",
        "data/common.yaml": users(1) + "lookup_options: {users: {merge: deep}}\n",
        ".whowins.toml": '[options]\nfacts-dir = "facts"\n',
    }
    return Shape(files | {f"facts/{name}.json": "{}" for name in hosts(10)}, {"uid1": 0, "uid2": 0})


def hostvars_loop(scale: Scale) -> Shape:
    names = hosts(scale(2000))
    loop = "{% for host in groups.web %}{{ hostvars[host].rack }}{% endfor %} seen by {{ inventory_hostname }}"
    files = {"group_vars/all.yml": f"probe: {json.dumps(loop)}\n", ".whowins.toml": "[options]\nrender = true\n"}
    return Shape(inventory({"web": [f"{name} rack=r" for name in names]}, files), "r" * len(names) + " seen by n0")


def many_targets(scale: Scale) -> Shape:
    count = scale(5000)
    targets = [[f"n{i}", f"G@rack:r{i}", f"n{i}.*", f"E@n{i}$"][i % 4] for i in range(count)]
    files = {
        "pillar/top.sls": "base:\n" + "".join(f"  '{target}': [s{i}]\n" for i, target in enumerate(targets)),
        ".whowins.toml": '[options]\ngrains-dir = "grains"\n',
    }
    files |= {f"pillar/s{i}.sls": f"probe: s{i}\n" for i in range(count)}
    return Shape(files | {f"grains/n{i}.json": json.dumps({"rack": f"r{i}"}) for i in range(count)}, "s0")


SHAPES = {
    "5,000 groups": ("ansible", many_groups),
    "a chain of groups 200 deep": ("ansible", deep_chain),
    "a lattice of groups, 8 parents each": ("ansible", lattice),
    "hosts in 500 groups": ("ansible", host_in_many_groups),
    "one 50 MB file": ("ansible", large_file),
    "a hash of 100,000 keys, merged": ("hiera", large_hash),
    "hostvars in a loop, on 2,000 hosts": ("ansible", hostvars_loop),
    "a top file with 5,000 targets": ("salt", many_targets),
}


def run(bench: Bench) -> None:
    """The counts in the titles hold at FULL_SIZE and above."""
    output = bench.work / "ours.json"
    for title, (system, make) in SHAPES.items():
        if system not in bench.systems:
            continue
        with bench.attempt(title), tempfile.TemporaryDirectory(dir=bench.work) as directory:
            project = Path(directory)
            shape = make(lambda count: max(8, count * min(bench.nodes, FULL_SIZE) // FULL_SIZE))
            write_files(shape.files, project)
            [one] = medians(bench.asking(project, ["get", "n0", "probe"], output))
            if (found := json.loads(output.read_text())) != shape.probe:
                raise Failed(f"probe is {found!r:.80}, not {shape.probe!r:.80}")
            others = ["explain n0 probe", "vars --all", "where probe", "graph", "check"]
            found = medians(*(bench.asking(project, line.split(), codes=(0, 1)) for line in others))
            costs = [f"`{line}` {cost}" for line, cost in zip(others, found, strict=True)]
            bench.row(f"{system}: {title}", f"`get` {one}", None, "; ".join(costs))
