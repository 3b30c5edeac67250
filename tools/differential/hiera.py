#!/usr/bin/env python3
"""Compares whowins with Puppet, and with the hiera 3 gem, on random hierarchies.

It needs Ruby with both. A project that shows a difference is kept, and its directory is printed.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from hiera_projects import KEYS, Generator

Answer = dict[str, Any]
Merge = dict[str, Any] | None
FLAGS = {
    "knockout_prefix": "--knock-out-prefix=--",
    "sort_merged_arrays": "--sort-merged-arrays",
    "merge_hash_arrays": "--merge-hash-arrays",
}


def whowins(program: str, root: Path, merge: Merge, *words: str) -> tuple[int, Any]:
    options = ["-C", str(root), "--facts-dir=facts", "--env=production", "--reveal", "--json"]
    if (root / "global").exists():
        options.append("--global-config=global/hiera.yaml")
    if merge:
        options += [f"--merge={merge['strategy']}", *(flag for name, flag in FLAGS.items() if name in merge)]
    run = subprocess.run([program, *words, *options], capture_output=True, text=True, check=False)
    if run.returncode not in range(4):
        sys.exit(f"whowins crashed in {root}: {run.stderr}")
    return run.returncode, json.loads(run.stdout) if run.stdout and run.returncode != 2 else run.stderr


def single(program: str, root: Path, merge: Merge, node: str, key: str) -> Answer:
    code, output = whowins(program, root, merge, "get", node, key)
    return {1: {}, 2: {"error": output}}.get(code, {"value": output})


def verdict(ours: Answer, theirs: Answer) -> str:
    if '"$unknown"' in json.dumps(ours):
        return "both fail" if "error" in theirs else "withheld"
    if "error" in ours and "error" in theirs:
        return "both fail"
    # As text, so that types and the order of keys count.
    return ("equal" if ours else "both undefined") if json.dumps(ours) == json.dumps(theirs) else "different"


def compare(program: str, ruby: "subprocess.Popen[str]", seed: int, root: Path) -> Counter[str]:
    assert ruby.stdin and ruby.stdout
    generator = Generator(seed)
    project = generator.build()
    for name, text in project.files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    merges: list[Merge] = [None, generator.merge(), generator.merge()]
    whole = [(key, merge) for key in KEYS for merge in merges]
    dotted = [(key, generator.dice.choice(merges)) for key in (generator.key() for _ in range(4)) if key != "p.q"]
    questions = [(f'"{key}"' if "." in key else key, merge) for key, merge in whole] + dotted
    print(
        json.dumps({"root": str(root), "version": project.version, "nodes": project.nodes, "questions": questions}),
        file=ruby.stdin,
        flush=True,
    )
    answers = json.loads(ruby.stdout.readline())
    fleets = {json.dumps(merge): whowins(program, root, merge, "vars", "--all") for merge in merges}

    counts: Counter[str] = Counter()
    for node, expected in answers.items():
        for index, ((key, merge), theirs) in enumerate(zip(whole + dotted, expected)):
            code, fleet = fleets[json.dumps(merge)]
            if index < len(whole) and code != 2 and key in fleet[node]:
                ours = {"value": fleet[node][key]}
            elif index < len(whole) and code != 2 and not theirs:
                ours = {}
            else:
                ours = single(program, root, merge, node, key)
            found = verdict(ours, theirs)
            counts[found] += 1
            if found in ("different", "withheld") and counts[found] == 1:
                print(f"{found}: seed {seed}, {node} {key} {merge}\n  ours:   {ours}\n  theirs: {theirs}", flush=True)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/debug/whowins", help="the whowins to test")
    parser.add_argument("--seed", type=int, default=0, help="the first project's seed")
    parser.add_argument("--projects", type=int, default=100, help="each is about 100 lookups")
    arguments = parser.parse_args()
    scratch = Path(tempfile.mkdtemp(prefix="whowins-hiera-"))
    total: Counter[str] = Counter()
    command = ["ruby", str(Path(__file__).with_name("hiera_answers.rb"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as ruby:
        for seed in range(arguments.seed, arguments.seed + arguments.projects):
            counts = compare(arguments.bin, ruby, seed, scratch / str(seed) / "production")
            total += counts
            if not counts["different"] and not counts["withheld"]:
                shutil.rmtree(scratch / str(seed))
    print(f"{total.total()} lookups:", ", ".join(f"{count} {found}" for found, count in total.most_common()))
    if total["different"] or total["withheld"]:
        sys.exit(f"the projects are in {scratch}")
    scratch.rmdir()


if __name__ == "__main__":
    main()
