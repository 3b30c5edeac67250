"""Random Hiera projects: layers, levels, nested values, merges, knockouts and interpolation."""

import json
import random
from dataclasses import dataclass, field
from typing import Any

KEYS = ["a", "b", "c", "list", "hash", "m::x", "m::y", "m::list", "n::hash", "p.q"]
WORDS = ["x", "y", "z", "w"]
KNOCKOUTS = ["--x", "--y", "--z", "--"]
# Written without quotes, so that the reader types them.
BARE_TEXT = """1 2 10 1.0 2.5 true false ~ yes No oN y 0644 0689 0x1F 0b11 1_000 80,443 1e3 1.5e+3 1. .5 -.5 +7 1:30 1:30:15
1:60 190:20:30.15 .inf -.INF 0o7 0 -0 00 1__0 1,2.5 12345678901234567890123 1.0e+16 0.00001 0.1e-3 2030-1-x +.5 0."""
BARE = BARE_TEXT.split()
REFUSED = [
    ":sym",
    "::1",
    "{yes: 1}",
    "{~: 1}",
    "{1: a}",
    "{1.5: a}",
    "{!ruby/symbol k: v}",
    "2031-05-01",
    "!!float 1",
    "!x 5",
]
VARIABLES = [
    "role",
    "::role",
    "facts.role",
    "facts.os.family",
    "os",
    "tags",
    "tags.0",
    "tags.5",
    "role.x",
    "none",
    "trusted.certname",
    "environment",
    " role ",
    "",
    "::",
    "count",
    "again",
    "scope('role')",
    "literal('%')",
]
CONVERSIONS = ["String", "Integer", "Float", "Boolean", "Array", ["Array", True], "Sensitive"]
PATHS = [
    "nodes/%{trusted.certname}",
    "roles/%{role}",
    "os/%{facts.os.family}",
    "%{::role}-%{count}",
    "x%{none}",
    "common",
    "base",
]
FILES = [
    "nodes/n0",
    "nodes/n1",
    "roles/web",
    "roles/db",
    "os/Debian",
    "web-1",
    "x",
    "common",
    "base",
    "tags/t1",
    "tags/t2",
    "d/10",
    "d/9",
    "d/e/f",
]


class Bare(str):
    """YAML that is written as it stands."""


@dataclass
class Project:
    version: int
    files: dict[str, str] = field(default_factory=dict)
    nodes: dict[str, dict[str, Any]] = field(default_factory=dict)


def block(value: Any, indent: str = "") -> str:
    """The YAML that follows a key's colon or an item's dash."""
    if isinstance(value, list) and value:
        return "".join(f"\n{indent}-{block(item, indent + '  ')}" for item in value)
    if isinstance(value, dict) and value:
        return "".join(f"\n{indent}{json.dumps(key)}:{block(item, indent + '  ')}" for key, item in value.items())
    return " " + (value if isinstance(value, Bare) else json.dumps(value))


class Generator:
    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)
        self.project = Project(3 if seed % 4 == 3 else 5)
        # Values of one key mostly have one shape, or few merges would succeed.
        self.shapes = {key: self.dice.choice(["list", "hash", "hash", "scalar"]) for key in KEYS}
        self.is_yaml = True

    def chance(self, share: float) -> bool:
        return self.dice.random() < share

    def some(self, items: list[str], least: int, most: int) -> list[str]:
        return self.dice.sample(items, self.dice.randint(least, most))

    def key(self) -> str:
        key = self.dice.choice([*KEYS, "absent"])
        return key + (self.dice.choice([".x", ".y", ".0", ".1", ".x.y", ".x.0", '."x"']) if self.chance(0.3) else "")

    def scalar(self) -> Any:
        roll = self.dice.random()
        if roll < 0.12:
            return self.dice.choice(KNOCKOUTS)
        if roll < 0.18:
            return (
                self.dice.choice(["", "a ", "--"])
                + "%{"
                + self.dice.choice(VARIABLES)
                + "}"
                + self.dice.choice(["", "{x}"])
            )
        if roll < 0.21:
            function = self.dice.choice(["lookup", "hiera", "hiera", "alias", "alias"])
            return ("<" if self.chance(0.2) else "") + f"%{{{function}('{self.key()}')}}"
        if roll < 0.34:
            return Bare(self.dice.choice(BARE)) if self.is_yaml else self.dice.choice([1, 1.0, 2.5, True, False, None])
        if roll < 0.343 and self.is_yaml:
            return Bare(self.dice.choice(REFUSED))
        return (
            self.dice.choice(["1", "0x1f", "010", "2.5", "Yes", "it's", "a\tb"])
            if roll < 0.4
            else self.dice.choice(WORDS)
        )

    def value(self, shape: str, depth: int) -> Any:
        if self.chance(0.08) or not shape:
            shape = self.dice.choice(["scalar", "list", "hash"] if depth < 3 else ["scalar"])
        if shape == "list":
            items = self.dice.choice(["scalar", "scalar", "scalar", "hash", ""] if depth < 2 else ["scalar"])
            return [self.value(items, depth + 1) for _ in range(self.dice.randrange(5))]
        if shape == "hash":
            names = self.some([*WORDS, "%{role}", "--x"] if self.chance(0.2) else WORDS, 0, 3)
            return {
                name: self.value({"x": "list", "y": "hash"}.get(name, "") if depth < 2 else "", depth + 1)
                for name in names
            }
        return self.scalar()

    def merge(self) -> dict[str, Any]:
        strategy = self.dice.choice(["first", "unique", "hash", "deep", "deep", "deep"])
        options = {"knockout_prefix": "--", "sort_merged_arrays": True, "merge_hash_arrays": True}
        return {"strategy": strategy} | {
            name: it for name, it in options.items() if strategy == "deep" and self.chance(0.4)
        }

    def options(self, prefix: str) -> dict[str, Any]:
        names = [
            name for name in [*KEYS, "^m::", "^m::.*t$", "^[ab]$", "^.*hash"] if name.lstrip("^").startswith(prefix)
        ]
        options: dict[str, Any] = {}
        for name in self.some(names, 1, 3):
            merge = self.merge()
            options[name] = {"merge": merge["strategy"] if self.chance(0.3) else merge} if self.chance(0.85) else {}
            if self.chance(0.2):
                options[name]["convert_to"] = self.dice.choice(CONVERSIONS)
        return options

    def data(self, directory: str, extension: str, prefix: str = "") -> None:
        self.is_yaml = extension == "yaml"
        for name in self.some(FILES, 5, 11):
            data = {key: self.value(self.shapes[key], 0) for key in self.some(KEYS, 1, 6)}
            if self.project.version == 5 and self.chance(0.25):
                data["lookup_options"] = self.options(prefix)
            self.project.files[f"{directory}/{name}.{extension}"] = block(data) if self.is_yaml else json.dumps(data)

    def levels(self, extensions: list[str]) -> list[dict[str, Any]]:
        levels = []
        for index in range(self.dice.choice([1, 2, 3, 4, 5])):
            end = self.dice.choice(extensions)
            paths = [f"{path}.{end}" for path in self.some(PATHS, 1, 3)]
            globs = [f"{glob}.{end}" for glob in self.some(["d/*", "d/**/*", "{roles/%{role},base}", "[bc]*"], 1, 2)]
            places: list[dict[str, Any]] = [
                {"path": paths[0]},
                {"paths": paths},
                {"glob": globs[0]},
                {"globs": globs},
                {"mapped_paths": ["tags", "tag", f"tags/%{{tag}}.{end}"]},
            ]
            backend = {"yaml": "yaml_data", "json": "json_data", "conf": "hocon_data"}[end]
            levels.append(
                {"name": f"level {index}", "data_hash": backend} | self.dice.choices(places, [4, 4, 1, 1, 1])[0]
            )
        return levels

    def layer(self, directory: str, prefix: str = "") -> None:
        extensions = self.dice.choice([["yaml"], ["yaml"], ["yaml", "json"], ["yaml", "conf"]])
        config = {"version": 5, "hierarchy": self.levels(extensions)}
        if prefix and self.chance(0.5):
            config["default_hierarchy"] = self.levels(extensions)
        self.project.files[f"{directory}hiera.yaml"] = block(config)
        for extension in extensions:
            self.data(f"{directory}data", extension, prefix)

    def version_3(self) -> None:
        backends = self.some(["yaml", "json"], 1, 2)
        behavior = self.dice.choice(["native", "deep", "deeper", "deeper"])
        text = f":backends: {json.dumps(backends)}\n:hierarchy: {json.dumps(self.some(PATHS, 1, 6))}\n:merge_behavior: {behavior}\n"
        if behavior == "deeper" and self.chance(0.5):
            text += ":deep_merge_options:\n  :knockout_prefix: '--'\n"
        for backend in backends:
            text += f":{backend}:\n  :datadir: data\n"
            self.data("data", backend)
        self.project.files["hiera.yaml"] = text

    def build(self) -> Project:
        for index in range(3):
            self.project.nodes[f"n{index}"] = {
                "role": self.dice.choice(["web", "db"]),
                "os": {"family": self.dice.choice(["Debian", "Suse"])},
                "tags": self.some(["t1", "t2", "t3"], 0, 3),
                "count": index,
                "again": "<%{role}>",
            }
        self.project.files |= {f"facts/{name}.json": json.dumps(facts) for name, facts in self.project.nodes.items()}
        if self.project.version == 3:
            self.version_3()
            return self.project
        self.layer("")
        if self.chance(0.3):
            self.layer("global/")
        if self.chance(0.6):
            self.layer("modules/m/", "m::")
        return self.project
