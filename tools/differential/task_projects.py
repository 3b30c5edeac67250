"""Seeded random Ansible projects in which every level of precedence sets the same few keys."""

import json
import random
from dataclasses import dataclass, field
from typing import Any

KEYS = ["a", "b", "c", "d", "e", "f"]
HOSTS = ["h1", "h2", "h3", "h4"]
PATTERNS = ["all", "web", "web", "h2", "h3:h4", "h4"]
ROLES = ["one", "two", "three"]
MAX_DEPTH = 2

Task = dict[str, Any]


@dataclass
class Project:
    files: dict[str, str] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)
    probes: list[str] = field(default_factory=list)
    """The names of the tasks that print all of `KEYS`."""


class Generator:
    """Each value says where it was set, so a difference names the two levels."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.project = Project(arguments=["-i", "inventory/hosts.yml"])
        self.count = 0

    def generate(self) -> Project:
        self.inventory()
        for position, name in enumerate(ROLES):
            self.role(name, ROLES[position + 1 :])
        self.write("site.yml", [self.play() for _ in range(self.random.randint(1, 3))])
        if self.chance(0.3):
            self.project.arguments += ["-e", json.dumps({self.random.choice(KEYS): "extra vars"})]
        if self.chance(0.2):
            self.project.files["ansible.cfg"] = "[defaults]\nprivate_role_vars = true\n"
        return self.project

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def unique(self, stem: str) -> str:
        self.count += 1
        return f"{stem}_{self.count}"

    def values(self, level: str, share: float = 0.2) -> dict[str, str]:
        return {key: self.unique(level) for key in KEYS if self.chance(share)}

    def write(self, path: str, content: object) -> None:
        self.project.files[path] = json.dumps(content, indent=1) + "\n"

    def inventory(self) -> None:
        web = {"hosts": {"h1": self.values("host line"), "h3": {}}, "vars": self.values("group line")}
        hosts = {"h2": self.values("host line"), "h4": {}}
        self.write("inventory/hosts.yml", {"all": {"hosts": hosts, "children": {"web": web}}})
        for base in ["inventory/", ""]:
            for name in ["group_vars/all", "group_vars/web", "host_vars/h1", "host_vars/h2"]:
                self.write(f"{base}{name}.yml", self.values(base + name, 0.12))

    def role(self, name: str, later_roles: list[str]) -> None:
        """A role uses only later ones, so there is no circle."""
        home = f"roles/{name}/"
        self.write(home + "defaults/main.yml", self.values(f"defaults of {name}", 0.5))
        self.write(home + "vars/main.yml", self.values(f"vars of {name}"))
        self.write(home + "tasks/main.yml", self.tasks(home, later_roles, 1))
        needed = [self.role_entry(other) for other in later_roles if self.chance(0.3)]
        self.write(home + "meta/main.yml", {"dependencies": needed, "allow_duplicates": self.chance(0.2)})

    def role_entry(self, name: str) -> Task:
        return {"role": name, "vars": self.values("role entry", 0.1), **self.values("role parameter", 0.1)}

    def play(self) -> Task:
        vars_file = self.unique("vars/play") + ".yml"
        self.write(vars_file, self.values("vars_files", 0.12))
        return {
            "hosts": self.random.choice(PATTERNS),
            "gather_facts": False,
            "vars": self.values("play vars", 0.12),
            "vars_files": [vars_file],
            "pre_tasks": [self.probe()] if self.chance(0.3) else [],
            "roles": [self.role_entry(name) for name in self.random.sample(ROLES, self.random.randint(0, 2))],
            "tasks": self.tasks("", ROLES, 0),
        }

    def tasks(self, home: str, roles: list[str], depth: int) -> list[Task]:
        return [*(self.task(home, roles, depth) for _ in range(self.random.randint(0, 2))), self.probe()]

    def probe(self) -> Task:
        name = self.unique("probe")
        self.project.probes.append(name)
        seen = {key: f"{{{{ {key} | default('undefined') }}}}" for key in KEYS}
        return {"name": name, "debug": {"msg": seen}, "vars": self.values("task vars", 0.08)}

    def task(self, home: str, roles: list[str], depth: int) -> Task:
        kinds = ["set_fact", "include_vars", "hostvars"]
        if depth < MAX_DEPTH:
            kinds += ["block", "include_tasks", "import_tasks"]
        if roles:
            kinds += ["include_role", "import_role"]
        task = self.task_of_kind(self.random.choice(kinds), home, roles, depth)
        if self.chance(0.2):
            task["when"] = f"inventory_hostname == '{self.random.choice(HOSTS)}'"
        return task

    def task_of_kind(self, kind: str, home: str, roles: list[str], depth: int) -> Task:
        file = self.unique(kind) + ".yml"
        if kind == "set_fact":
            return {kind: {self.random.choice(KEYS): self.unique(kind), "cacheable": self.chance(0.3)}}
        if kind == "hostvars":
            other = f"hostvars.{self.random.choice(HOSTS)}.{self.random.choice(KEYS)}"
            fact = {self.random.choice(KEYS): f"{{{{ {other} | default('none') }}}} by {self.unique(kind)}"}
            return {"set_fact": fact, "run_once": self.chance(0.3)}
        if kind == "include_vars":
            self.write(f"{home}vars/{file}", self.values(kind))
            return {kind: file}
        own = self.values(f"vars of {kind}")
        if kind == "block":
            return {kind: self.tasks(home, roles, depth + 1), "vars": own}
        if kind.endswith("_tasks"):
            self.write(f"{home}tasks/{file}" if home else file, self.tasks(home, roles, depth + 1))
            return {kind: file, "vars": own}
        arguments: Task = {"name": self.random.choice(roles)}
        if kind == "include_role":
            arguments["public"] = self.chance(0.4)
        return {kind: arguments, "vars": own}
