"""Runs random playbooks with ansible-playbook, and lists where a task sees something else than whowins says.

python3 tools/differential/tasks.py --bin target/release/whowins --ansible-playbook PATH --projects 300
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from task_projects import KEYS, Generator, Project

Sights = dict[tuple[str, str], dict[str, str]]
"""The values that a task sees when it first runs on a host, by the names of the task and the host."""

CALLBACK = """
import json
from ansible.plugins.callback import CallbackBase

class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "probes"

    def v2_runner_on_ok(self, result):
        if result._task.action == "debug":
            print(json.dumps([result._task.name, result._host.name, result._result["msg"]]), flush=True)
"""


def real_sights(program: str, project: Project, root: Path, callbacks: Path) -> Sights:
    settings = {"ANSIBLE_CALLBACK_PLUGINS": str(callbacks), "ANSIBLE_STDOUT_CALLBACK": "probes"}
    command = [program, "--connection", "local", *project.arguments, "site.yml"]
    run = subprocess.run(
        command, cwd=root, env=os.environ | settings, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    sights: Sights = {}
    for line in run.stdout.splitlines():
        task, host, values = json.loads(line)
        sights.setdefault((task, host), values)
    return sights


def our_sights(program: str, project: Project, root: Path, version: str) -> Sights:
    sights: Sights = {}
    for task in project.probes:
        options = [*project.arguments, "--playbook", "site.yml", "--ansible-version", version]
        command = [program, "-C", str(root), *options, "vars", "--all", "--task", task, "--json"]
        run = subprocess.run(command, capture_output=True, check=False)
        # A task that runs on no host is an error, and Ansible prints nothing for it either.
        for host, data in json.loads(run.stdout if run.returncode == 0 else "{}").items():
            sights[task, host] = {key: data.get(key, "undefined") for key in KEYS}
    return sights


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True, help="the whowins program")
    parser.add_argument("--ansible-playbook", default="ansible-playbook")
    parser.add_argument("--ansible-version", default="2.22", help="the release that this ansible-playbook is of")
    parser.add_argument("--projects", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()

    work = Path(tempfile.mkdtemp(prefix="whowins-tasks-"))
    callbacks = work / "callbacks"
    callbacks.mkdir()
    (callbacks / "probes.py").write_text(CALLBACK)
    compared = 0
    differing = 0
    for seed in range(options.first_seed, options.first_seed + options.projects):
        project = Generator(seed).generate()
        root = work / str(seed)
        for name, text in project.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        theirs = real_sights(options.ansible_playbook, project, root, callbacks)
        ours = our_sights(options.bin, project, root, options.ansible_version)
        compared += len(theirs)
        if ours == theirs:
            shutil.rmtree(root)
            continue
        differing += 1
        first = next(it for it in [*theirs, *ours] if ours.get(it) != theirs.get(it))
        print(f"{root}: {first}\n  Ansible: {theirs.get(first)}\n  whowins: {ours.get(first)}", flush=True)
    if not differing:
        shutil.rmtree(work)
    print(f"{differing} of {options.projects} projects differ; {compared} runs of a task were compared")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
