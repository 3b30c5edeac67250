#!/usr/bin/env python3
"""Rewrites a file of tests/answers with what the real tool answers.

Each template is one line, and its answers follow on lines that start with `=`. For jinja.txt, run it with a Python
that has Jinja2. For ansible.txt, run it once with each release of ansible-core, with netaddr, jmespath, passlib and the
collections ansible.utils and community.general at hand, and with -P, since a file here has the name of that package.
"""

import json
import os
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


def jinja() -> tuple[str, Callable[[str], Any]]:
    """How the answers' lines start, and what renders a template."""
    jinja2 = import_module("jinja2")
    extensions = ["jinja2.ext.do", "jinja2.ext.loopcontrols"]
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, extensions=extensions)
    return "= ", lambda template: environment.from_string(template).render()


def ansible(project: Path) -> tuple[str, Callable[[str], Any]]:
    os.chdir(project)
    import_module("ansible.plugins.loader").init_plugin_loader()
    cli = import_module("ansible.cli.inventory").InventoryCLI(["ansible-inventory", "--list", "-i", "hosts"])
    cli.parse()
    loader, inventory, manager = cli._play_prereqs()
    import_module("ansible.vars.hostvars").HostVars(inventory, manager, loader)
    templates = import_module("ansible.template")
    trusted = getattr(templates, "trust_as_template", str)

    def render(template: str) -> Any:
        variables = manager.get_vars(host=inventory.get_host("h.example.org"))
        return templates.Templar(loader, variables).template(trusted(template.replace(r"\N", "\n")))

    release = ".".join(import_module("ansible.release").__version__.split(".")[:2])
    return f"={release} ", render


def answer(render: Callable[[str], Any], template: str) -> str:
    try:
        return json.dumps(render(template), ensure_ascii=False, default=lambda day: day.isoformat())
    except Exception as error:  # noqa: BLE001  Any of Python's errors can come out of a template.
        return "undefined" if type(error).__name__ == "AnsibleUndefinedVariable" else "fails"


def main(path: Path) -> None:
    mark, render = jinja() if path.stem == "jinja" else ansible(path.with_suffix(""))
    lines = []
    for line in path.read_text().splitlines():
        if not line.startswith(mark):
            lines.append(line)
            if not re.match(r"=|# |$", line):
                lines.append(mark + answer(render, line))
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
