"""Random Ansible projects. A seed always gives the same one."""

import json
import random
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

Data: TypeAlias = "None | bool | int | float | str | list[Data] | dict[str, Data]"
T = TypeVar("T")

GROUPS = ["web", "db", "eu", "prod", "Zone", "a", "a1", "b-2", "web_eu", "9x", "x.y", "été"]
HOSTS = ["h1", "h2", "h3", "h10", "web1", "web2", "db1.example.org", "10.0.0.1", "localhost", "db", "H1", "fe80::1"]
RANGES = ["h[1:3]", "web[01:03]", "n[a:c]", "h[1:10:9]", "h[:2]", "r[1:2][a:b]", "h2:2222", "[fe80::1]:22", "h[3:1]"]
KEYS = ["k1", "k2", "k3", "d1", "d2"]
TIERS = ["all_inventory", "groups_inventory", "all_plugins_inventory", "all_plugins_play"]
TIERS += ["groups_plugins_inventory", "groups_plugins_play"]
PIECES = ["1", "0", "07", "0x1F", "1_0", "1.10", "1e3", ".5", "-", "+", "True", "true", "None", "yes", "a", "b c", ","]
PIECES += ["'", '"', "'q'", '"q"', "[", "]", "(", ")", "{", "}", ":", "#", " #", ";", "=", "\\", "\\n", "é", " ", "."]
SCALARS = ["yes", "No", "y", "~", "0644", "0o7", "1e3", "1.0e+3", "22:22", "1_000", "2024-01-02", "'5'", "-.5", "089"]
SCALARS += ["!unsafe '{{ x }}'", "!!str 5", "0b11", "+1", "1.", "null", "''", "2024-01-02 10:00:00", "[]", "{}"]
TEMPLATES = ["{{ k1 }}", "x{{ k2 | default(k3) }}", "{{ d1 | combine(d2, recursive=true) }}", "{{ [d1.x, k3] }}"]
TEMPLATES += ["{{ hostvars[groups.all | sort | first].k1 }}", "{{ group_names }}", "{{ d2.y | default(none) }}"]
EXPRESSIONS = ["k1", "t1", "k2 ~ ''", "d1", "d2.x", "[k3, '']", "inventory_hostname", "group_names", "none", "''"]
EXPRESSIONS += ["k1 is string", "k1 == k2"]
EXPRESSIONS += ["'h' in inventory_hostname", "{'a': '', 'b-c': none}", "k2 | default('9')", "1 +", "d1 is defined"]
BAD_LINES = ["[a b]", "[web:foo]", "h1 word", "[nowhere:vars]", "h1 k1='open", "h[1:", "[prod:children]\nnowhere"]


@dataclass
class Project:
    files: dict[str, str] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    extra_vars: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    hash_behaviour: str = "replace"
    group_names: str = "never"
    precedence: list[str] = field(default_factory=TIERS.copy)


@dataclass
class Group:
    hosts: dict[str, dict[str, Data]]
    variables: dict[str, Data]
    children: list[str]


class Generator:
    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)
        self.project = Project()
        self.serial = 0
        self.groups = self.dice.sample(GROUPS, self.dice.randint(2, 8))
        self.hosts = self.dice.sample(HOSTS, self.dice.randint(2, 6))

    def generate(self) -> Project:
        dice, project = self.dice, self.project
        project.hash_behaviour = dice.choice(["replace", "merge"])
        project.group_names = "silently" if self.chance(0.08) else "never"
        if self.chance(0.15):
            project.precedence = dice.sample(TIERS, dice.randint(4, 6))
        project.files["ansible.cfg"] = (
            f"[defaults]\nhash_behaviour = {project.hash_behaviour}\nprecedence = {', '.join(project.precedence)}\n"
            f"force_valid_group_names = {project.group_names}\n"
        )
        for number in range(dice.randint(1, 3)):
            self.source(number)
            if self.chance(0.2):
                self.constructed(f"built{number}.yml")
        for directory in ["", "one/", "two/", "plays/"]:
            self.vars_directories(directory)
        self.playbook()
        project.files["extra.yml"] = self.yaml(self.variables() | {"from_file": True})
        project.extra_vars = self.some(["k1=typed", "@extra.yml", json.dumps(self.variables()), "k2='a b' k3=1"], 0.1)
        project.patterns = [self.pattern() for _ in range(5)]
        return project

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def some(self, items: list[T], probability: float) -> list[T]:
        return [item for item in self.dice.sample(items, len(items)) if self.chance(probability)]

    def value(self, depth: int) -> Data:
        """No two are equal, so a right value has come from the right place."""
        self.serial += 1
        if depth and self.chance(0.8):
            return {key: self.value(self.dice.randrange(depth)) for key in self.some(["x", "y", "z"], 0.6)}
        choices: list[Data] = [self.serial, f"v{self.serial}", [self.serial]]
        return self.dice.choice(choices)

    def variables(self) -> dict[str, Data]:
        # No template may lead back to itself: Ansible can take hours to notice.
        made: list[tuple[str, Data]] = [("t1", self.dice.choice(TEMPLATES)), ("t2", {"x": "{{ t1 }}", "y": 1})]
        plain = {key: self.value(3 if key[0] == "d" else 0) for key in self.some(KEYS, 0.35)}
        return plain | dict(self.some(made, 0.1))

    def yaml(self, variables: dict[str, Data]) -> str:
        lines = [f"{key}: {json.dumps(value)}\n" for key, value in variables.items()]
        return "".join(lines) + (f"typed: {self.dice.choice(SCALARS)}\n" if self.chance(0.1) else "")

    def source(self, number: int) -> None:
        directory = self.dice.choice(["", "one/", "two/"])
        if self.chance(0.07):
            self.project.sources.append(",".join(self.some([*self.hosts, "h9:22"], 0.5)) + ",")
        elif directory and self.chance(0.4):
            for name in self.dice.sample(["10-a", "9-b", "B", "sub/c", "z"], 2):
                self.inventory(f"{directory}{name}")
            self.project.sources.append(directory)
        else:
            self.project.sources.append(self.inventory(f"{directory}hosts{number}"))

    def constructed(self, name: str) -> None:
        def keyed() -> Data:
            options: list[tuple[str, Data]] = [("prefix", "p"), ("separator", "-"), ("default_value", "no")]
            options += [("trailing_separator", False), ("parent_group", self.dice.choice(["up", "{{ k1 }}", "web"]))]
            return {"key": self.dice.choice(EXPRESSIONS), **dict(self.some(options, 0.25))}

        settings: dict[str, Data] = {"plugin": "constructed", "leading_separator": self.chance(0.8)}
        settings |= {flag: True for flag in self.some(["strict", "use_extra_vars"], 0.1)}
        settings["compose"] = {key: self.dice.choice(EXPRESSIONS) for key in self.some([*KEYS, "made"], 0.2)}
        settings["groups"] = {group: self.dice.choice(EXPRESSIONS) for group in self.some(GROUPS, 0.15)}
        settings["keyed_groups"] = [keyed() for _ in range(self.dice.randrange(3))]
        self.project.files[name] = "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
        self.project.sources.append(name)

    def inventory(self, stem: str) -> str:
        groups = {name: self.group(name) for name in self.some([*self.groups, "all", "ungrouped"], 0.65)}
        for child in [child for group in groups.values() for child in group.children]:
            groups.setdefault(child, Group({}, {}, []))
        ending = self.dice.choice(["", "", ".ini", ".ini", ".yml", ".json", ".toml"])
        write = {"": self.ini, ".ini": self.ini, ".toml": self.toml}.get(ending, self.tree)
        self.project.files[stem + ending] = write(groups)
        return stem + ending

    def group(self, name: str) -> Group:
        hosts = self.some(self.hosts, 0.3) + self.some(RANGES, 0.02)
        variables = self.variables() if self.chance(0.6) else {}
        if self.chance(0.25):
            variables["ansible_group_priority"] = self.dice.choice([0, 1, 2, 10, -1, "3"])
        later = self.groups[self.groups.index(name) + 1 :] if name in self.groups else self.groups
        children = self.some(later, 0.0 if name == "ungrouped" else 0.25) + self.some(self.groups, 0.002)
        return Group({host: self.variables() if self.chance(0.3) else {} for host in hosts}, variables, children)

    def odd_text(self) -> str:
        return "".join(self.dice.choices(PIECES, k=self.dice.randint(1, 4)))

    def ini(self, groups: dict[str, Group]) -> str:
        sections = []
        for name, group in groups.items():
            hosts = [" ".join([host, *(f'{k}="{v!r}"' for k, v in own.items())]) for host, own in group.hosts.items()]
            hosts = [line + (f" odd={self.odd_text()}" if self.chance(0.03) else "") for line in hosts]
            variables = [f"{key} = {value!r}" for key, value in group.variables.items()]
            variables += [f"odd{index}={self.odd_text()}" for index in range(self.dice.randrange(3))]
            sections += [[f"[{name}]", *hosts], [f"[{name}:vars]", *variables], [f"[{name}:children]", *group.children]]
        sections += [[line] for line in self.some(BAD_LINES, 0.01)]
        self.dice.shuffle(sections)
        lines = self.some(self.hosts, 0.1) + [line for section in sections for line in section]
        return self.dice.choice(["\n", "\n", "\r\n"]).join(lines)

    def tree(self, groups: dict[str, Group]) -> str:
        waiting = dict(groups)

        def body(name: str) -> Data:
            if (group := waiting.pop(name, None)) is None:
                return None
            children: Data = {child: body(child) if self.chance(0.6) else None for child in group.children}
            hosts: Data = {host: own or None for host, own in group.hosts.items()}
            parts: list[tuple[str, Data]] = [("hosts", hosts), ("vars", group.variables), ("children", children)]
            return dict(self.dice.sample(parts, 3))

        return json.dumps({name: body(name) for name in groups if name in waiting}, indent=1, ensure_ascii=False)

    def toml(self, groups: dict[str, Group]) -> str:
        def inline(value: Data) -> str:
            if isinstance(value, dict):
                return "{" + ", ".join(f'"{key}" = {inline(item)}' for key, item in value.items()) + "}"
            return json.dumps(value, ensure_ascii=False)

        return "".join(
            f'["{name}"]\nhosts = {inline(dict(group.hosts))}\nvars = {inline(group.variables)}\n'
            f"children = {inline(list(group.children))}\n"
            for name, group in groups.items()
        )

    def vars_directories(self, directory: str) -> None:
        owners = [f"group_vars/{name}" for name in self.some([*self.groups, "all", "ungrouped"], 0.35)]
        for owner in owners + [f"host_vars/{name}" for name in self.some(self.hosts, 0.2)]:
            endings = self.some([".yml", ".yaml", ".json", ".txt"], 0.4)
            inside = self.some(["/a.yml", "/B", "/c/d.yaml", "/e.d/f.yml", "/.g", "/h~"], 0.15)
            endings += inside or self.some([""], 0.2)
            for ending in endings:
                self.project.files[directory + owner + ending] = self.yaml(self.variables())

    def playbook(self) -> None:
        files, roles = self.project.files, ["r1", "r2", "r3", "r4", "r5"]
        for index, role in enumerate(roles):
            for kind in self.some(["defaults", "vars"], 0.8):
                layouts = [["main.yml"], ["main"], ["main/a.yml", "main/b.yml"], ["main.yaml", "main"]]
                for name in self.dice.choice(layouts):
                    files[f"plays/roles/{role}/{kind}/{name}"] = self.yaml(self.variables())
            needs = self.role_entries(roles[index + 1 :], 0.4)
            files[f"plays/roles/{role}/meta/main.yml"] = json.dumps({"dependencies": needs})
            files[f"plays/roles/{role}/tasks/main.yml"] = json.dumps(self.tasks(roles[index + 1 :], 0.1))
        names = ["a.yml", "vars/a.yml", "b.yml", "h1.yml", "vars/web1.yml"]
        files |= {f"plays/{name}": self.yaml(self.variables()) for name in self.some(names, 0.7)}
        files["plays/more.yml"] = json.dumps(self.tasks(roles, 0.2))
        listed: list[Data] = ["a.yml", "vars/a.yml", "b.yml", ["{{ inventory_hostname }}.yml", "b.yml"]]
        play: dict[str, Data] = {"hosts": "all", "vars": self.variables(), "vars_files": self.some(listed, 0.3)}
        play |= {"roles": self.role_entries(roles, 0.4)}
        play |= {section: self.tasks(roles, 0.15) for section in self.some(["pre_tasks", "tasks", "post_tasks"], 0.7)}
        play |= {section: [{"import_tasks": "more.yml"}] for section in self.some(["tasks"], 0.2)}
        files["plays/play.yml"] = json.dumps([play], indent=1)
        files["site.yml"] = json.dumps([{"import_playbook": "plays/play.yml", "vars": self.variables()}], indent=1)

    def role_entries(self, roles: list[str], probability: float) -> list[Data]:
        def entry(role: str) -> Data:
            forms: list[Data] = [role, role, {"role": role}, {"role": role, "k1": 0}, {"role": role, "vars": {"k2": 0}}]
            return self.dice.choice(forms)

        return [entry(role) for role in self.some(roles, probability) + self.some(roles, probability / 4)]

    def tasks(self, roles: list[str], probability: float) -> list[Data]:
        def task(role: str) -> Data:
            forms: list[Data] = [{"import_role": {"name": role}}, {"block": [{"import_role": f"name={role}"}]}]
            forms += [{"include_role": {"name": role}}, {"import_role": {"name": role, "public": False}}]
            return self.dice.choice(forms)

        return [task(role) for role in self.some(roles, probability)]

    def pattern(self) -> str:
        names = [*self.groups, *self.hosts, "all", "ungrouped", "*", "h*", "web?", "~h\\d$", "~(w|d)", "*.*", "nowhere"]
        names += ["127.0.0.1", "[hw]*", "h[!1]"]
        subscripts = ["[0]", "[-1]", "[1]", "[0:1]", "[1:]", "[1:0]", "[1-2]", "[5]"]
        terms = [
            self.dice.choice(["", "", "", "&", "!"])
            + self.dice.choice(names)
            + "".join(self.some(subscripts, 0.02)[:1])
            for _ in range(self.dice.randint(1, 4))
        ]
        return self.dice.choice([":", ":", ",", ", ", " "]).join(terms)
