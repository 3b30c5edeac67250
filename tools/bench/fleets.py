"""Made-up fleets. The same system and size always give the same files.

Every node has about 200 top-level keys from five levels (common, stage, site, role, node); three nodes in ten have a
file of their own.
"""

import json
import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

STAGES = ["prod", "prod", "prod", "staging", "dev"]
REGIONS = {"eu": ["ams1", "fra1", "lon1"], "us": ["nyc1", "sfo1", "chi1"], "ap": ["sin1", "tyo1", "syd1"]}
SITES = [site for sites in REGIONS.values() for site in sites]
KINDS = ["web", "api", "db", "cache", "queue", "search", "proxy", "mail", "dns", "log"]
ROLES = [kind + suffix for suffix in ["", "_edge", "_batch", "_legacy"] for kind in KINDS]
SERVICES = [
    "ntp",
    "ssh",
    "dns",
    "smtp",
    "syslog",
    "backup",
    "nginx",
    "postgres",
    "redis",
    "firewall",
    "sudo",
    "apt",
    "tls",
    "metrics",
    "kernel",
]
SETTINGS = ["enabled", "port", "version", "timeout", "user", "path", "servers", "level", "workers", "options"]
KEYS = [(service, setting) for service in SERVICES for setting in SETTINGS]
Data = dict[str, Any]
Files = dict[str, str]
FIRST_NODE = "web00001.ams1.example.com"
dice = random.Random()


@dataclass
class Node:
    name: str
    role: str
    site: str
    stage: str


def value(setting: str) -> Any:
    number = dice.randrange(1, 9999)
    return {
        "enabled": number % 2 == 0,
        "port": 1024 + number,
        "version": f"{number % 9}.{number % 31}.{number % 7}",
        "timeout": number % 300,
        "user": f"svc{number}",
        "path": f"/srv/app{number}/current",
        "workers": number % 64,
        "level": ["debug", "info", "warning"][number % 3],
        "servers": [f"upstream{number + i}.example.com" for i in range(3)],
        "options": {f"option_{dice.randrange(8)}": {"limit": number, "mode": "strict"} for _ in range(3)},
    }[setting]


def level(overrides: int, joint: str, own: str = "", own_keys: int = 0) -> Data:
    data = {f"{service}{joint}{setting}": value(setting) for service, setting in dice.sample(KEYS, overrides)}
    data |= {f"{own}{joint}{SETTINGS[i % 10]}_{i}": value(SETTINGS[i % 10]) for i in range(own_keys)}
    return dict(sorted(data.items()))


def as_yaml(data: Any, indent: str = "") -> str:
    if isinstance(data, list):
        return "".join(f"{indent}- {item}\n" for item in data)
    return "".join(
        f"{indent}{key}:\n{as_yaml(item, indent + '  ')}"
        if isinstance(item, (dict, list))
        else f"{indent}{key}: {json.dumps(item)}\n"
        for key, item in data.items()
    )


def levels(nodes: list[Node], joint: str) -> dict[tuple[str, str], str]:
    files = {("common", "common"): level(len(KEYS), joint)}
    files |= {("stage", stage): level(12, joint, "stage", 5) for stage in sorted(set(STAGES))}
    files |= {("site", site): level(12, joint, "site", 10) for site in SITES}
    files |= {("role", role): level(20, joint, role, 35) for role in ROLES}
    files |= {("node", node.name): level(4, joint) for i, node in enumerate(nodes) if i % 10 < 3}
    return {place: as_yaml(data) for place, data in files.items()}


def facts(node: Node) -> str:
    return (
        json.dumps(
            {
                "id": node.name,
                "role": node.role,
                "site": node.site,
                "stage": node.stage,
                "networking": {"fqdn": node.name},
                "os": {"family": "Debian"},
            },
            indent=2,
        )
        + "\n"
    )


def ansible(nodes: list[Node]) -> Files:
    groups = defaultdict(list)
    for i, node in enumerate(nodes):
        groups[f"role_{node.role}"].append(f"{node.name} ansible_host=10.{i >> 16}.{i >> 8 & 255}.{i & 255}")
        groups[f"site_{node.site}"].append(node.name)
        groups[f"stage_{node.stage}"].append(node.name)
    groups |= {
        f"{region}:children": [f"site_{site}" for site in sites if f"site_{site}" in groups]
        for region, sites in REGIONS.items()
    }
    files = {
        "ansible.cfg": "[defaults]\ninventory = inventory/hosts\n",
        "inventory/hosts": "".join(f"[{name}]\n" + "\n".join(lines) + "\n\n" for name, lines in groups.items()),
    }
    for (kind, name), text in levels(nodes, "_").items():
        path = {"common": "group_vars/all", "node": f"host_vars/{name}"}.get(kind, f"group_vars/{kind}_{name}")
        files[f"inventory/{path}.yml"] = "---\n" + text
    return files


def hiera(nodes: list[Node]) -> Files:
    paths = {
        "node": "node/%{trusted.certname}",
        "role": "role/%{facts.role}",
        "site": "site/%{facts.site}",
        "stage": "stage/%{facts.stage}",
        "common": "common/common",
    }
    files = {
        "hiera.yaml": "version: 5\ndefaults:\n  datadir: data\n  data_hash: yaml_data\nhierarchy:\n"
        + "".join(f'  - name: {name}\n    path: "{path}.yaml"\n' for name, path in paths.items())
    }
    files |= {f"data/{kind}/{name}.yaml": "---\n" + text for (kind, name), text in levels(nodes, "::").items()}
    files["data/common/common.yaml"] += as_yaml(
        {
            "motd::text": "%{facts.networking.fqdn} in %{facts.site}",
            "proxy::port": "%{alias('nginx::port')}",
            "lookup_options": {"^.*::options$": {"merge": "deep"}, "ntp::servers": {"merge": "unique"}},
        }
    )
    files[".whowins.toml"] = '[options]\nfacts-dir = "facts"\n'
    return files | {f"facts/{node.name}.json": facts(node) for node in nodes}


def salt(nodes: list[Node]) -> Files:
    sls = levels(nodes, "_")
    top = "base:\n  '*':\n    - common.common\n    - motd\n"
    top += "".join(
        f"  '{kind}:{name}':\n    - match: grain\n    - {kind}.{name}\n"
        for kind, name in sls
        if kind in ("stage", "site", "role")
    )
    top += "  '{{ grains.id }}':\n    - ignore_missing: true\n    - node.{{ grains.id | replace('.', '_') }}\n"
    files = {
        "master": "pillar_roots:\n  base:\n    - pillar\n",
        "pillar/top.sls": top,
        "pillar/motd.sls": "motd:\n  text: {{ grains.id }} in {{ salt['grains.get']('site', 'no site') }}\n"
        "{% if grains.stage == 'prod' %}\n  warning: production\n{% endif %}\n",
    }
    files |= {f"pillar/{kind}/{name.replace('.', '_')}.sls": text for (kind, name), text in sls.items()}
    files[".whowins.toml"] = '[options]\ngrains-dir = "grains"\n'
    return files | {f"grains/{node.name}.json": facts(node) for node in nodes}


SYSTEMS = {"ansible": ansible, "hiera": hiera, "salt": salt}
COMMON_FILES = {
    "ansible": "inventory/group_vars/all.yml",
    "hiera": "data/common/common.yaml",
    "salt": "pillar/common/common.sls",
}


def write_fleet(system: str, size: int, directory: Path) -> None:
    dice.seed(1)
    nodes = []
    for i in range(size):
        role, site = ROLES[i % len(ROLES)], SITES[i % len(SITES)]
        nodes.append(Node(f"{role.replace('_', '-')}{i + 1:05}.{site}.example.com", role, site, STAGES[i // 7 % 5]))
    write_files(SYSTEMS[system](nodes), directory)


def write_files(files: Files, directory: Path) -> None:
    for parent in {(directory / name).parent for name in files}:
        parent.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (directory / name).write_text(text)
