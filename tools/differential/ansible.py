"""Asks whowins and ansible-core the same questions about random projects, and lists where they differ.

Run it with the Python that has ansible-core, and -P, since this file has the name of that package:

    python -P tools/differential/ansible.py --bin target/release/whowins --projects 500
"""

import argparse
import datetime
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if not TYPE_CHECKING:
    sys.path.append(str(Path(__file__).parent))

from ansible_projects import Generator, Project

Question = tuple[str, ...]
Answer = tuple[int, Any]
"""whowins' exit code, and the JSON."""

FAILED, INCOMPLETE = 2, 3
MODULES = ["cli.inventory", "playbook", "plugins.loader", "utils.display", "constants", "context", "release"]
MODULES += ["template", "vars.hostvars"]
core: dict[str, Any] = {name: import_module(f"ansible.{name}") for name in MODULES}


def plain(value: Any) -> Any:
    """As whowins prints it."""
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else json.dumps(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date):
        return value.isoformat()
    return json.loads(json.dumps(value), parse_constant=str)


def has_settled_order(inventory: Any) -> bool:
    """Where several groups on one level have children, Ansible's order of hosts varies from run to run."""
    for top in inventory.groups.values():
        level = set(top.child_groups)
        while level:
            if sum(bool(group.child_groups) for group in level) > 1:
                return False
            level = {child for group in level for child in group.child_groups}
    return True


def options_of(project: Project) -> list[str]:
    pairs = [("-i", source) for source in project.sources] + [("-e", text) for text in project.extra_vars]
    return [word for pair in pairs for word in pair]


def ask_ansible(project: Project, root: Path) -> tuple[dict[Question, Answer], bool]:
    """Ansible keeps state in its modules, so this runs in a forked process of its own."""
    os.chdir(root)
    constants, warnings = core["constants"], list[str]()
    constants.DEFAULT_HASH_BEHAVIOUR = project.hash_behaviour
    constants.VARIABLE_PRECEDENCE = project.precedence
    constants.TRANSFORM_INVALID_GROUP_CHARS = project.group_names
    display = core["utils.display"].Display
    display.warning = lambda _, msg, *_rest, **_named: warnings.append(msg)
    display.error_as_warning = display.deprecated = lambda *_rest, **_named: None
    cli = core["cli.inventory"].InventoryCLI(["ansible-inventory", "--list", *options_of(project)])
    cli.parse()
    cli.loader, cli.inventory, cli.vm = cli._play_prereqs()
    inventory = cli.inventory
    code = INCOMPLETE if any(warning.startswith("Unable to parse") for warning in warnings) else 0

    def attempt(question: Callable[..., Any], *arguments: Any) -> Answer:
        try:
            answer = plain(question(*arguments))
            return INCOMPLETE if "$unknown" in json.dumps(answer) else code, answer
        except Exception as error:  # noqa: BLE001 (however Ansible fails, it is compared as a failure)
            return FAILED, str(error)

    def graph() -> Any:
        def members(group: Any) -> Any:
            nodes = [] if group.name == "all" else sorted(host.name for host in group.hosts)
            return {"children": sorted(child.name for child in group.child_groups), "nodes": nodes}

        return {"groups": {name: members(group) for name, group in inventory.groups.items()}}

    def rendered(scope: Any, value: Any) -> Any:
        try:
            return core["template"].Templar(cli.loader, scope).template(value)
        except Exception:  # noqa: BLE001
            return {"$unknown": ""}

    def in_play(finish: Callable[[Any, Any], Any]) -> Any:
        core["vars.hostvars"].HostVars(inventory, cli.vm, cli.loader)
        play = core["playbook"].Playbook.load("site.yml", cli.vm, cli.loader).get_plays()[0]
        cli.loader.set_basedir(str(root / "plays"))
        scopes = {host.name: cli.vm.get_vars(play=play, host=host) for host in inventory.get_hosts("all")}
        magic = {*constants.INTERNAL_STATIC_VARS, "vars", "ansible_play_name"}
        return {name: {key: finish(own, own[key]) for key in own.keys() - magic} for name, own in scopes.items()}

    def nodes(pattern: str) -> Any:
        inventory.clear_caches()
        inventory._inventory.localhost = listed_localhost
        return [host.name for host in inventory.get_hosts(pattern)]

    is_ordered, listed_localhost = has_settled_order(inventory), inventory._inventory.localhost
    answers: dict[Question, Answer] = {
        ("graph",): attempt(graph),
        ("export",): attempt(lambda: json.loads(cli.dump(cli.json_inventory(inventory.groups["all"])))),
        ("vars", "--all", "--playbook", "site.yml"): attempt(in_play, lambda _, value: value),
        ("vars", "--all", "--playbook", "site.yml", "--render"): attempt(in_play, rendered),
    }
    for pattern in project.patterns:
        if is_ordered or "]" not in pattern:
            answers["nodes", pattern] = attempt(nodes, pattern)
    return answers, is_ordered


def differences(ours: Any, theirs: Any, path: str) -> list[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        if "$unknown" in ours.keys() & theirs.keys():
            return []
        keys = sorted(ours.keys() | theirs.keys())
        return [line for key in keys for line in differences(ours.get(key, ...), theirs.get(key, ...), f"{path}/{key}")]
    is_same = ours == theirs and json.dumps(ours, sort_keys=True) == json.dumps(theirs, sort_keys=True)
    return [] if is_same else [f"{path}: whowins {ours!r}, Ansible {theirs!r}"]


def try_project(seed: int, program: Path, root: Path) -> tuple[int, list[str]]:
    """The number of questions, and what differs."""
    project = Generator(seed).generate()
    for name, text in project.files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    with multiprocessing.get_context("fork").Pool(1) as pool:
        answers, is_ordered = pool.apply(ask_ansible, (project, root))
    options = [*options_of(project), "--ansible-version", core["release"].__version__, "--json"]
    found = []
    for question, (code, theirs) in answers.items():
        run = subprocess.run([program, *question, *options], cwd=root, capture_output=True, text=True, check=False)
        if run.returncode != code:
            lines = [f"exit {run.returncode} ({run.stderr.strip()}), Ansible {code} ({str(theirs)[:200]})"]
        elif code == FAILED:
            lines = []
        elif question[0] == "nodes" and not is_ordered:
            lines = differences(sorted(json.loads(run.stdout)), sorted(theirs), "")
        else:
            lines = differences(json.loads(run.stdout), theirs, "")
        found += [f"{subprocess.list2cmdline([*question, *options_of(project)])}\n    {line}" for line in lines[:1]]
    return len(answers), found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, default=Path("target/release/whowins"))
    parser.add_argument("--projects", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    core["plugins.loader"].init_plugin_loader()
    scratch, asked, differing = Path(tempfile.mkdtemp(prefix="whowins-differential-")), 0, 0
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.projects):
        root = scratch / str(seed)
        count, found = try_project(seed, arguments.bin.resolve(), root)
        asked, differing = asked + count, differing + bool(found)
        if found:
            print(root, *found, sep="\n  ", flush=True)
        else:
            shutil.rmtree(root)
    if not differing:
        scratch.rmdir()
    print(f"{differing} of {arguments.projects} projects differ, in {asked} questions")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
