"""whowins and the real tools, side by side on one fleet. A ratio is printed only if the answers agree."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fleets import FIRST_NODE
from measure import Bench, Command, Cost, Failed, apart, duration, median, once

HERE = Path(__file__).parent
HIERA_KEY = "nginx::options"


@dataclass
class Rivals:
    bench: Bench
    ansible_inventory: str
    puppet: str
    ruby: str
    salt_call: str
    salt_python: str
    sample: int

    @property
    def ours(self) -> Path:
        return self.bench.work / "ours.json"

    @property
    def theirs(self) -> Path:
        return self.bench.work / "theirs.json"

    def run(self) -> None:
        races = [
            ("ansible", "export : ansible-inventory --list", self.ansible_list),
            ("ansible", "vars NODE : --host", self.ansible_host),
            ("hiera", "get : puppet lookup", self.puppet_lookup),
            ("hiera", "vars --all : lookup in one process", self.puppet_in_process),
            ("salt", "vars NODE : salt-call pillar.items", self.salt_pillar_items),
            ("salt", "vars --all : compiler in one process", self.salt_in_process),
        ]
        for system, title, race in races:
            if system in self.bench.systems:
                self.bench.report(f"{system} {title}", race, self.bench.fleet(system, self.bench.nodes))

    def ansible_list(self, fleet: Path) -> str:
        return self.race(fleet, ["export"], [self.ansible_inventory, "--list"])

    def ansible_host(self, fleet: Path) -> str:
        return self.race(fleet, ["vars", FIRST_NODE], [self.ansible_inventory, "--host", FIRST_NODE])

    def puppet_lookup(self, fleet: Path) -> str:
        with tempfile.TemporaryDirectory() as state:
            command = [self.puppet, "lookup", HIERA_KEY, "--render-as=json", f"--node={FIRST_NODE}"]
            command += [f"--facts=facts/{FIRST_NODE}.json", f"--certname={FIRST_NODE}"]
            command += [f"--environmentpath={fleet.parent}", f"--environment={fleet.name}"]
            command += [f"--{name}={state}" for name in ["confdir", "codedir", "vardir", "logdir", "rundir"]]
            return self.race(fleet, ["get", FIRST_NODE, HIERA_KEY], command)

    def salt_pillar_items(self, fleet: Path) -> str:
        grains = json.loads((fleet / f"grains/{FIRST_NODE}.json").read_text())
        with tempfile.TemporaryDirectory() as state:
            minion = {"id": FIRST_NODE, "root_dir": state, "pillar_roots": {"base": [str(fleet / "pillar")]}}
            minion |= {"grains": {name: grains[name] for name in ["role", "site", "stage"]}}
            Path(state, "minion").write_text(json.dumps(minion))
            command = [self.salt_call, "--local", "-c", state, "--out=json", "pillar.items", "unmask=True"]
            return self.race(fleet, ["vars", FIRST_NODE], command, wrapper="local")

    def puppet_in_process(self, fleet: Path) -> str:
        return self.race_each_node(fleet, "facts", [self.ruby, HERE / "puppet_lookup.rb"])

    def salt_in_process(self, fleet: Path) -> str:
        return self.race_each_node(fleet, "grains", [self.salt_python, "-B", HERE / "salt_compile.py"])

    def race(self, fleet: Path, arguments: Command, rival: Command, wrapper: str | None = None) -> str:
        ours = self.bench.ask(fleet, arguments, self.ours)
        theirs = median(rival, self.theirs, fleet)
        apart(check_whole, self.ours, self.theirs, wrapper)
        return f"{theirs.seconds / ours.seconds:6,.0f} times   {ours} : {theirs}"

    def race_each_node(self, fleet: Path, node_files: str, driver: Command) -> str:
        """whowins is charged its whole run; the real tool only its work on the sample, after one node to warm up."""
        names = sorted(path.stem for path in (fleet / node_files).iterdir())
        sample = names[:: max(1, len(names) // self.sample)][: self.sample]
        whole = self.bench.ask(fleet, ["vars", "--all"], self.ours)
        peak = once([*driver, fleet, FIRST_NODE, *sample], self.theirs).peak_bytes
        theirs = Cost(apart(check_sample, self.ours, self.theirs, sample) / len(sample), peak)
        ours = Cost(whole.seconds / len(names), whole.peak_bytes)
        detail = f"for each node (whowins: {duration(whole.seconds)} in all; sample: {len(sample)})"
        return f"{theirs.seconds / ours.seconds:6,.0f} times   {ours} : {theirs} {detail}"


def check_whole(ours: Path, theirs: Path, wrapper: str | None) -> None:
    expected = json.loads(theirs.read_bytes())
    check(json.loads(ours.read_bytes()), expected[wrapper] if wrapper else expected, "")


def check_sample(ours: Path, theirs: Path, sample: list[str]) -> float:
    """Returns the seconds that the driver reported."""
    ours_all, report = json.loads(ours.read_bytes()), json.loads(theirs.read_bytes())
    for name in sample:
        check(ours_all.get(name), report["nodes"][name], name)
    return float(report["seconds"])


def check(ours: Any, theirs: Any, path: str) -> None:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        if lone := ours.keys() ^ theirs.keys():
            raise Failed(f"only one answer has {path}/{min(lone)}")
        for key, value in theirs.items():
            check(ours[key], value, f"{path}/{key}")
    elif ours != theirs or type(ours) is not type(theirs):
        raise Failed(f"the answers differ at {path}: {ours!r:.80} against {theirs!r:.80}")
