"""Runs one filter of a project's Python plugin for whowins.

The request is a Python literal on stdin: the plugin's path and code, the filter's name, its
arguments and its keywords. The answer is JSON: {"value": ...} or {"problem": "..."}.
"""

import sys

del sys.path[0]  # The project's own files must not stand in for the standard library.

import ast
import collections.abc
import importlib.util
import json
import os
import shutil
import types
from typing import Any


def move_to_ansibles_python() -> None:
    """Plugins import Ansible, which is often installed in an environment of its own."""
    script = shutil.which("ansible-playbook")
    if importlib.util.find_spec("ansible") or not script or "moved" in sys.argv:
        return
    with open(script, "rb") as lines:
        python = lines.readline().decode(errors="replace").strip().removeprefix("#!")
    if os.path.basename(python).startswith("python") and os.path.isfile(python):
        os.execv(python, [python, "-B", "-c", sys.argv[1], sys.argv[1], "moved"])


def as_data(value: Any) -> Any:
    """Refuses what JSON would change."""
    if isinstance(value, collections.abc.Mapping) and all(isinstance(key, str) for key in value):
        return {key: as_data(member) for key, member in value.items()}
    if isinstance(value, (list, tuple, collections.abc.Iterator, collections.abc.MappingView)):
        return [as_data(member) for member in value]  # type: ignore[union-attr]
    if value is None or isinstance(value, (str, int, float)):
        return value
    raise TypeError(f"a result of type {type(value).__name__} is not supported")


def answer() -> Any:
    path, code, name, arguments, keywords = ast.literal_eval(sys.stdin.buffer.read().decode())
    module = sys.modules["whowins_plugin"] = types.ModuleType("whowins_plugin")
    module.__file__ = path
    exec(compile(code, path, "exec"), module.__dict__)  # noqa: S102  The user allowed it.
    function = module.FilterModule().filters()[name]
    if hasattr(function, "jinja_pass_arg"):
        raise TypeError("a filter that takes Jinja's context is not supported")
    return as_data(function(*arguments, **keywords))


move_to_ansibles_python()
out, sys.stdout = sys.stdout, sys.stderr
try:
    report = {"value": answer()}
except Exception as error:  # noqa: BLE001  A plugin can raise anything.
    report = {"problem": f"{type(error).__name__}: {error}"}
json.dump(report, out)
