"""Compiles some minions' pillars with Salt, in one process: salt_compile.py FLEET WARM_UP_MINION MINION...

Prints them, and the seconds that compiling took. It needs a Python that has Salt.
"""

import json
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any


def main(fleet: Path, warm_up: str, names: list[str], state: Path) -> None:
    config, pillar = import_module("salt.config"), import_module("salt.pillar")
    master = {"id": "master", "root_dir": str(state), "pillar_roots": {"base": [str(fleet / "pillar")]}}
    (state / "master").write_text(json.dumps(master))
    options = config.master_config(str(state / "master"))

    def compile_pillar(name: str) -> Any:
        grains = json.loads((fleet / f"grains/{name}.json").read_text())
        return pillar.Pillar(options, grains, name, None).compile_pillar()

    compile_pillar(warm_up)
    started = time.perf_counter()
    nodes = {name: compile_pillar(name) for name in names}
    print(json.dumps({"nodes": nodes, "seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:], Path(scratch))
