#!/usr/bin/env python3
"""Rewrites a file of tests/answers with what the real Jinja2 answers. Run it with a Python that has Jinja2.

Each template is one line, and its answer follows on a line that starts with `=`.
"""

import importlib
import json
import sys
from pathlib import Path


def jinja_answer(template: str) -> str:
    jinja2 = importlib.import_module("jinja2")
    extensions = ["jinja2.ext.do", "jinja2.ext.loopcontrols"]
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, extensions=extensions)
    try:
        return json.dumps(environment.from_string(template).render(), ensure_ascii=False)
    except Exception:  # noqa: BLE001  Any of Python's errors can come out of a template.
        return "fails"


def main(path: Path) -> None:
    lines = []
    for line in path.read_text().splitlines():
        if not line.startswith("="):
            lines.append(line)
            if line and not line.startswith("#"):
                lines.append(f"= {jinja_answer(line)}")
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
