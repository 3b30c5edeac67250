"""whowins and the real tools, side by side on one fleet. A ratio is printed only if the answers agree."""

import json
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import manifests
from files import edited
from fleets import FIRST_NODE
from measure import Bench, Command, Cost, Failed, Goal, Run, duration, medians, once

HERE = Path(__file__).absolute().parent
HIERA_KEY = "nginx::options"
CONTAINERS = ("Class[", "Stage[")
ANSWERED_IN_FULL_OR_NOT = (0, 3)
FOUND_DIFFERENCES = 2
"""The exit code of octocatalog-diff."""


@dataclass
class Race:
    ours: Cost
    theirs: Cost
    remark: str = ""


@dataclass
class Rivals:
    bench: Bench
    sample: int
    salt_python: str
    ansible_inventory: str
    puppet: str
    ruby: str
    salt_call: str
    octocatalog_diff: str

    @property
    def ours(self) -> Path:
        return self.bench.work / "ours.json"

    @property
    def theirs(self) -> Path:
        return self.bench.work / "theirs.json"

    def run(self) -> None:
        races = [
            ("ansible", "`export` : `ansible-inventory --list`", self.ansible_list, 150),
            ("ansible", "`vars NODE` : `--host`", self.ansible_host, 100),
            ("hiera", "`get` : `puppet lookup`", self.puppet_lookup, 300),
            ("hiera", "`vars --all`, all nodes : `puppet lookup` of one key", self.puppet_lookup_against_all, 1),
            ("hiera", "`vars --all`, each node : Puppet's lookup in one process", self.puppet_in_process, 1500),
            ("hiera", "`resources` of an Apache node : Puppet's compiler", self.puppet_compile, 50),
            ("hiera", "`diff --files` of one node : `octocatalog-diff`", self.catalog_diff, 100),
            ("salt", "`vars NODE` : `salt-call --local pillar.items`", self.salt_pillar_items, 30),
            ("salt", "`vars --all`, each minion : Salt's compiler in one process", self.salt_in_process, 1500),
        ]
        for system, title, run, goal in races:
            if system in self.bench.systems:
                with self.bench.attempt(f"{system} {title}"):
                    race = run(self.bench.fleet(system, self.bench.nodes))
                    ratio = race.theirs.seconds / race.ours.seconds
                    figure = f"{ratio:,.{0 if ratio >= 10 else 1}f} times faster"
                    detail = f"{race.ours} : {race.theirs} {race.remark}"
                    self.bench.row(f"{system} {title}", figure, Goal(f"{goal:,}", ratio >= goal), detail)

    def ansible_list(self, fleet: Path) -> Race:
        version = self.version(self.ansible_inventory)
        series = re.findall(r"\d+\.\d+", version)[0]
        race = self.race(fleet, ["export", "--ansible-version", series], [self.ansible_inventory, "--list"])
        return Race(race.ours, race.theirs, version)

    def ansible_host(self, fleet: Path) -> Race:
        return self.race(fleet, ["vars", FIRST_NODE], [self.ansible_inventory, "--host", FIRST_NODE])

    def puppet_lookup(self, fleet: Path) -> Race:
        with tempfile.TemporaryDirectory() as state:
            race = self.race(fleet, ["get", FIRST_NODE, HIERA_KEY], self.lookup_command(fleet, state))
        return Race(race.ours, race.theirs, self.version(self.puppet))

    def puppet_lookup_against_all(self, fleet: Path) -> Race:
        with tempfile.TemporaryDirectory() as state:
            theirs = Run(self.lookup_command(fleet, state), directory=fleet)
            whole, one = medians(self.bench.asking(fleet, ["vars", "--all"], self.ours), theirs)
        return Race(whole, one)

    def lookup_command(self, fleet: Path, state: str) -> Command:
        command = [self.puppet, "lookup", HIERA_KEY, "--render-as=json", f"--node={FIRST_NODE}"]
        command += [f"--facts=facts/{FIRST_NODE}.json", f"--certname={FIRST_NODE}"]
        command += [f"--environmentpath={fleet.parent}", f"--environment={fleet.name}"]
        return command + [f"--{name}={state}" for name in ["confdir", "codedir", "vardir", "logdir", "rundir"]]

    def puppet_compile(self, _: Path) -> Race:
        project = manifests.environment(self.bench.work)
        arguments = ["resources", manifests.NODE, "--facts-dir", "facts"]
        ours, theirs = medians(
            self.bench.asking(project, arguments, self.ours, ANSWERED_IN_FULL_OR_NOT),
            Run([self.ruby, HERE / "puppet_compile.rb", project, manifests.NODE], self.theirs),
        )
        found, expected = json.loads(self.ours.read_bytes())["resources"], json.loads(self.theirs.read_bytes())
        found, expected = ({ref for ref in refs if not ref.startswith(CONTAINERS)} for refs in (found, expected))
        if lone := found ^ expected:
            raise Failed(f"only one answer has {', '.join(sorted(lone)[:5])}")
        return Race(ours, theirs, f"({len(found)} resources)")

    def catalog_diff(self, _: Path) -> Race:
        with edited(self.bench, "hiera", self.bench.nodes) as fleet:
            command = [self.octocatalog_diff, "--hostname", FIRST_NODE, "--fact-file", f"facts/{FIRST_NODE}.json"]
            command += ["--basedir", ".", "--from", "HEAD", "--to", ".", "--output-format", "json"]
            command += ["--puppet-binary", shutil.which(self.puppet) or self.puppet]
            ours, theirs = medians(
                self.bench.asking(fleet, ["diff", "HEAD", "--files", "--limit", FIRST_NODE], self.ours),
                Run(command, self.theirs, fleet, codes=(FOUND_DIFFERENCES,)),
            )
        found = {file["path"] for file in json.loads(self.ours.read_bytes())["files"]}
        expected = {change["title"] for change in json.loads(self.theirs.read_bytes())["diff"]}
        if found != expected:
            raise Failed(f"whowins lists {sorted(found)}, and octocatalog-diff {sorted(expected)}")
        return Race(ours, theirs)

    def of_checkout(self, directory: Path, options: list[str]) -> None:
        """The options must be ones that ansible-inventory takes too."""
        work = f"{directory.name} `diff HEAD~` : `ansible-inventory --list`"
        with self.bench.attempt(work):
            ours, theirs = medians(
                self.bench.asking(directory, ["diff", "HEAD~", *options], codes=ANSWERED_IN_FULL_OR_NOT),
                Run([self.ansible_inventory, "--list", *options], directory=directory),
            )
            ratio = ours.seconds / theirs.seconds
            detail = f"{ours} : {theirs} {self.version(self.ansible_inventory)}"
            self.bench.row(work, f"{ratio:.2f} times as long", Goal("under 1", ratio < 1), detail)

    def salt_pillar_items(self, fleet: Path) -> Race:
        grains = json.loads((fleet / f"grains/{FIRST_NODE}.json").read_text())
        with tempfile.TemporaryDirectory() as state:
            minion: dict[str, Any] = {"id": FIRST_NODE, "root_dir": state, "enable_fqdns_grains": False}
            minion |= {"pillar_roots": {"base": [str(fleet / "pillar")]}}
            minion |= {"grains": {name: grains[name] for name in ["role", "site", "stage"]}}
            Path(state, "minion").write_text(json.dumps(minion))
            command = [self.salt_call, "--local", "-c", state, "--out=json", "pillar.items", "unmask=True"]
            race = self.race(fleet, ["vars", FIRST_NODE], command, wrapper="local")
        return Race(race.ours, race.theirs, self.version(self.salt_call))

    def puppet_in_process(self, fleet: Path) -> Race:
        return self.race_each_node(fleet, "facts", [self.ruby, HERE / "puppet_lookup.rb"])

    def salt_in_process(self, fleet: Path) -> Race:
        return self.race_each_node(fleet, "grains", [self.salt_python, "-B", HERE / "salt_compile.py"])

    def version(self, program: str) -> str:
        once([program, "--version"], self.theirs)
        return f"({self.theirs.read_text().splitlines()[0]})"

    def race(self, fleet: Path, arguments: Command, rival: Command, wrapper: str | None = None) -> Race:
        ours, theirs = medians(self.bench.asking(fleet, arguments, self.ours), Run(rival, self.theirs, fleet))
        expected = json.loads(self.theirs.read_bytes())
        check(json.loads(self.ours.read_bytes()), expected[wrapper] if wrapper else expected, "")
        return Race(ours, theirs)

    def race_each_node(self, fleet: Path, node_files: str, driver: Command) -> Race:
        """whowins is charged its whole run; the real tool only its work on the sample, after one node to warm up."""
        names = sorted(path.stem for path in (fleet / node_files).iterdir())
        sample = names[:: max(1, len(names) // self.sample)][: self.sample]
        whole, theirs = medians(
            self.bench.asking(fleet, ["vars", "--all"], self.ours),
            Run([*driver, fleet, FIRST_NODE, *sample], self.theirs, own_clock=self.reported_seconds),
        )
        ours, report = json.loads(self.ours.read_bytes()), json.loads(self.theirs.read_bytes())
        for name in sample:
            check(ours.get(name), report["nodes"][name], name)
        remark = f"(whowins: {duration(whole.seconds)} in all; the real tool: a sample of {len(sample)})"
        each = Cost(whole.seconds / len(names), whole.peak_bytes)
        return Race(each, Cost(theirs.seconds / len(sample), theirs.peak_bytes), remark)

    def reported_seconds(self) -> float:
        return float(json.loads(self.theirs.read_bytes())["seconds"])


def check(ours: Any, theirs: Any, path: str) -> None:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        if lone := ours.keys() ^ theirs.keys():
            raise Failed(f"only one answer has {path}/{min(lone)}")
        for key, value in theirs.items():
            check(ours[key], value, f"{path}/{key}")
    elif ours != theirs or type(ours) is not type(theirs):
        raise Failed(f"the answers differ at {path}: {ours!r:.80} against {theirs!r:.80}")
