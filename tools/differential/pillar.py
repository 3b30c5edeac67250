#!/usr/bin/env python3
"""Compares whowins with Salt's own compiler on random pillar trees: top files, targets, includes and merging.

Run it with a Python that has Salt 3008. A project that shows a difference is kept, and its directory is printed.
"""

import argparse
import copy
import json
import logging
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import salt.config
import salt.loader
import salt.pillar

GRAINS: dict[str, dict[str, Any]] = {
    "web1": {"os": "Debian", "roles": ["web", {"db": "main"}], "ipv4": ["10.0.0.1"], "disk": {"sda": {"gb": 80}}},
    "Db2.a": {"os": "RedHat", "roles": "db", "ipv4": ["10.1.0.1"], "live": True, "mac": "a:b", "disk": {80: None}},
}
TERMS = """* web* db* Db?.[a-c] E@w.b E@.*\\.a$ L@web1,x L@Db2.a S@10.0.0.0/16 S@10.1.0.1 G@os:debian G@OS:Debian
    G@os:*at G@roles:db G@roles:db:main G@roles:0:web G@live:true G@mac:a:b G|@mac|a:b G@disk:sda G@disk:*:gb:80
    G@disk:80:none G@disk:* G@*:debian G@os P@os:(deb|red) P@roles:w I@a:* N@one N@either N@ids N@nested"""
MATCHERS = {"E@": "pcre", "L@": "list", "S@": "ipcidr", "G@": "grain", "P@": "grain_pcre", "N@": "nodegroup"}
NODEGROUPS = {"one": "web*", "either": "G@os:RedHat or web1", "ids": ["web1", "x"], "nested": "N@either and not N@one"}
FILES = ["a", "b", "c", "d/init", "d/a", "d/e", "a/init"]
NAMES = ["a", "b", "c", "d", "d.a", "d/e", "d.*", "[ab]", "a.init", "absent"]
SCALARS = ["1", "1.0", "true", "x", "y", "~", "010", "{}", "[]", "{{ grains.os }}"]


class Generator:
    def __init__(self, seed: int) -> None:
        self.dice = dice = random.Random(seed)
        self.options: dict[str, Any] = {
            "pillar_roots": {"base": ["one", "two"], "dev": ["three", "two"]},
            "pillar_source_merging_strategy": dice.choice(["smart", "recurse", "overwrite", "aggregate", "none"]),
            "pillar_merge_lists": dice.random() < 0.4,
            "pillar_includes_override_sls": dice.random() < 0.3,
            "renderer": "jinja|yamlex" if dice.random() < 0.2 else "jinja|yaml",
            "pillarenv": dice.choice([None, None, None, "dev", "base"]),
            "env_order": dice.choice([[], [], ["dev", "base"]]),
            "nodegroups": NODEGROUPS,
        }

    def files(self) -> dict[str, str]:
        files = {"master": json.dumps(self.options)}
        files |= {f"grains/{name}.yaml": repr(grains).replace("None", "~") for name, grains in GRAINS.items()}
        for root in ["one", "two", "three"]:
            files |= {f"{root}/{name}.sls": self.sls() for name in FILES if self.dice.random() < 0.7}
            if self.dice.random() < 0.8:
                files[f"{root}/top.sls"] = self.top() + self.dice.choice(["", "", "include: [more]\n"])
        return files | {"two/more.sls": self.top()}

    def top(self) -> str:
        text = ""
        for environment in self.dice.sample(["base", "dev"], self.dice.randint(1, 2)):
            targets = dict(self.target() for _ in range(self.dice.choice([2, 4, 12])))
            text += f"{environment}:\n" + "".join(f"  '{name}': {json.dumps(it)}\n" for name, it in targets.items())
        return text

    def target(self) -> tuple[str, list[Any]]:
        dice = self.dice
        items: list[Any] = dice.choices(NAMES, k=dice.randint(1, 2))
        items += dice.choice([[], [], [], [{"order": dice.choice([-1, 1, "2"])}], [{"ignore_missing": True}]])
        a, b, c = dice.choices(TERMS.split(), k=3)
        # Under yamlex, Salt reads a network with quotes around it. docs/salt.md lists that as not modelled.
        if dice.random() < 0.3 and a[:2] in MATCHERS and not (a[0] == "S" and "yamlex" in self.options["renderer"]):
            return a[2:], [{"match": MATCHERS[a[:2]]}, *items]
        forms = [a, a, "*", f"not {a}", f"{a} or {b} and {c}", f"( {a} or {b} ) not {c}", f"{a} and {b}", f"{a} {b}"]
        return dice.choice(forms), items

    def sls(self) -> str:
        dice = self.dice
        anchors: list[str] = []
        text = "".join(f"{key}: {self.value(2, anchors)}\n" for key in dice.sample("abcd", dice.randint(0, 3)))
        names = dice.choices([*NAMES, ".a", ".e"], k=dice.choice([0, 0, 1, 2, 3]))
        # So is what overwrite changes, in place, in a file that is also included under a key.
        keyed = 0 if self.options["pillar_source_merging_strategy"] == "overwrite" else 0.2
        includes = [{name: {"key": dice.choice(["a", "b:c"])}} if dice.random() < keyed else name for name in names]
        return text + (f"include: {json.dumps(includes)}\n" if includes else "")

    def value(self, depth: int, anchors: list[str]) -> str:
        dice, is_yamlex = self.dice, "yamlex" in self.options["renderer"]
        tag = "!aggregate " if is_yamlex and dice.random() < 0.5 else ""
        kind = dice.randrange(5 if depth else 2)
        if kind == 0:
            return dice.choice(SCALARS)
        if kind == 1:
            return f"{tag}[{', '.join(dice.choices(SCALARS, k=dice.randint(1, 3)))}]"
        if kind == 2 and anchors and not is_yamlex:
            return f"*{dice.choice(anchors)} "
        entries = [f"{key}: {self.value(depth - 1, anchors)} " for key in dice.sample("abc", dice.randint(1, 2))]
        anchors.append(f"n{len(anchors)}")
        return f"&{anchors[-1]} {tag}{{ {', '.join(entries)}}}"


def theirs(defaults: dict[str, Any], options: dict[str, Any], root: Path, minion: str) -> Any:
    """None if the master sends no pillar, or one that holds itself."""
    opts = copy.deepcopy(defaults | options)
    opts["pillar_roots"] = {name: [str(root / it) for it in roots] for name, roots in opts["pillar_roots"].items()}
    try:
        pillar = salt.pillar.Pillar(opts, GRAINS[minion] | {"id": minion}, minion, None).compile_pillar()
        pillar.pop("_errors", None)
        return json.loads(json.dumps(pillar))
    except Exception:  # noqa: BLE001 (the master gives up on whatever is raised)
        return None


def ours(program: str, root: Path, minion: str) -> Any:
    command = [program, "-C", str(root), "--grains-dir=grains", "vars", minion, "--json"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode not in (0, 2, 3):
        sys.exit(f"whowins crashed in {root}: {run.stderr}")
    return None if run.returncode == 2 or "$unknown" in run.stdout else json.loads(run.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/debug/whowins", help="the whowins to test")
    parser.add_argument("--seed", type=int, default=0, help="the first project's seed")
    parser.add_argument("--projects", type=int, default=100, help="each has two minions")
    arguments = parser.parse_args()
    logging.disable()
    scratch = Path(tempfile.mkdtemp(prefix="whowins-salt-"))
    (scratch / "master").write_text(json.dumps({"root_dir": str(scratch / "state"), "id": "master"}))
    salt.loader.grains = lambda *_, **__: {}
    defaults = dict(salt.config.master_config(str(scratch / "master")).items())
    total: Counter[str] = Counter()
    for seed in range(arguments.seed, arguments.seed + arguments.projects):
        generator, root, before = Generator(seed), scratch / str(seed), total["different"]
        for name, text in generator.files().items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        for minion in GRAINS:
            answers = ours(arguments.bin, root, minion), theirs(defaults, generator.options, root, minion)
            # As text, so that types count.
            mine, real = (json.dumps(answer, sort_keys=True) for answer in answers)
            total["different" if mine != real else "equal" if answers[0] else "both empty"] += 1
            if mine != real:
                print(f"seed {seed}, {minion}\n  ours:   {mine}\n  theirs: {real}", flush=True)
        if total["different"] == before:
            shutil.rmtree(root)
    print(f"{total.total()} pillars:", ", ".join(f"{count} {found}" for found, count in total.most_common()))
    if total["different"]:
        sys.exit(f"the projects are in {scratch}")
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
