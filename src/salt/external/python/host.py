"""Runs one of the project's pillar modules or `#!py` files for whowins, with the globals that Salt gives it.

The request is the first line of stdin. A line of stdout that starts with `?` is a call of `__salt__`, which the next
line of stdin answers; the last line is the report. What the project's code prints goes to stderr.
"""

import sys

del sys.path[0]  # The working directory, whose files must not hide the standard library.

import json  # noqa: E402
import os  # noqa: E402
import traceback  # noqa: E402
from collections.abc import Callable, Mapping  # noqa: E402
from types import ModuleType  # noqa: E402
from typing import Any  # noqa: E402

INPUT, OUTPUT = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)


def paired(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {"": [[str(key) if isinstance(key, tuple) else paired(key), paired(value[key])] for key in value]}
    if isinstance(value, (list, tuple)):
        return [paired(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if value is None or isinstance(value, (str, int, float)) else str(value)


def send(prefix: str, value: Any) -> None:
    print(prefix + json.dumps(paired(value)), file=OUTPUT, flush=True)


def receive() -> Any:
    return json.loads(INPUT.readline(), object_hook=lambda pairs: dict(pairs[""]))


REQUEST = receive()
PATHS = [path for path, _ in REQUEST["files"]]
REPORT: "dict[str, Any]" = {"unknown": [], "secret": []}


def fault(cause: str, frames: traceback.StackSummary) -> "dict[str, Any]":
    own = [{"file": PATHS.index(frame.filename), "line": frame.lineno} for frame in frames if frame.filename in PATHS]
    return {"cause": cause, **(own[-1] if own else {})}


class Functions:
    """`__salt__["grains.get"]` and `__salt__.grains.get`."""

    def __init__(self, name: str = "") -> None:
        self.name = name

    def __getitem__(self, name: str) -> "Functions":
        return Functions(f"{self.name}.{name}".lstrip("."))

    def __getattr__(self, name: str) -> "Functions":
        return self[name]

    def __contains__(self, name: str) -> bool:
        return bool(self["__contains__"](name))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        send("?", {"name": self.name, "args": args, "kwargs": kwargs})
        ((kind, value),) = receive().items()
        if kind == "error":
            raise RuntimeError(f"{self.name}: {value}")
        if kind == "unknown":
            REPORT["unknown"].append(fault(value, traceback.extract_stack()))
            return f"<unknown call {len(REPORT['unknown']) - 1}>"
        if kind == "secret":
            REPORT["secret"].append(value)
        return value


class SomeGrains(dict):  # type: ignore[type-arg]
    """Nobody supplied the others, so whowins is told when one is needed."""

    def __missing__(self, name: str) -> Any:
        return Functions("grains.get")(name)

    def __contains__(self, name: Any) -> bool:
        return super().__contains__(name) or self[name] is not None

    def get(self, name: str, default: Any = None) -> Any:
        return self[name]


class SomeOptions(dict):  # type: ignore[type-arg]
    """Salt has defaults that whowins does not know; for those it answers with a stand-in."""

    def __missing__(self, name: str) -> Any:
        if stand_in := Functions("__opts__")(name):
            return stand_in
        raise KeyError(name)

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


def load(path: str, text: str, names: "dict[str, Any]") -> ModuleType:
    directory, name = os.path.split(os.path.splitext(path)[0])
    module = ModuleType(os.path.basename(directory) if name == "__init__" else name)
    vars(module).update(names, __file__=path)
    if name == "__init__":
        module.__path__ = [directory]
    sys.path.append(directory)
    sys.modules.setdefault(module.__name__, module)
    exec(compile(text.lstrip("\ufeff"), path, "exec"), vars(module))
    return module


def name_of(module: ModuleType) -> Any:
    """False if it will not load. `__virtual__` may give its reason too."""
    if not hasattr(module, "__virtual__"):
        return module.__name__
    name = module.__virtual__()
    name = name[0] if isinstance(name, tuple) else name
    return getattr(module, "__virtualname__", module.__name__) if name is True else name


def source(names: "dict[str, Any]") -> Callable[..., Any]:
    for path, text in REQUEST["files"]:
        module = load(path, text, names)
        if name_of(module) == REQUEST["name"]:
            function: Callable[..., Any] = module.ext_pillar
            return function
    raise LookupError("no module takes this name in __virtual__()")


def run() -> Any:
    grains = REQUEST["grains"] if REQUEST["has_all_grains"] else SomeGrains(REQUEST["grains"])
    pillar, arguments = REQUEST["pillar"], REQUEST.get("arguments")
    context = {"salt": Functions(), "grains": grains, "opts": SomeOptions(REQUEST["opts"]), "pillar": pillar}
    names = {f"__{name}__": value for name, value in context.items()}
    if "sls" in REQUEST:
        sls, saltenv = REQUEST["sls"], REQUEST["saltenv"]
        module = load(PATHS[0], REQUEST["files"][0][1], names)
        vars(module).update(context, sls=sls, __sls__=sls, saltenv=saltenv, __env__=saltenv)
        return module.run()
    before = paired(pillar)
    args = [] if isinstance(arguments, dict) else arguments if isinstance(arguments, list) else [arguments]
    kwargs = arguments if isinstance(arguments, dict) else {}
    data = source({**names, "__context__": {}})(grains["id"], pillar, *args, **kwargs)
    if paired(pillar) != before:
        REPORT["pillar"] = pillar
    return data


try:
    REPORT["data"] = run()
    send("", REPORT)
except SyntaxError as error:
    place = {"file": PATHS.index(error.filename), "line": error.lineno} if error.filename in PATHS else {}
    send("", {"error": {"cause": f"SyntaxError: {error.msg}", **place}})
except (Exception, SystemExit) as error:
    send("", {"error": fault(f"{type(error).__name__}: {error}"[:300], traceback.extract_tb(error.__traceback__))})
