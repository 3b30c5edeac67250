"""Runs one of the project's pillar modules or `#!py` files for whowins, with the globals that Salt gives it.

The request is the first line of stdin. A line of stdout that starts with `?` is a call of `__salt__`, which the next
line of stdin answers; the last line is the report. What the project's code prints goes to stderr.
"""

import sys

del sys.path[0]  # The working directory, whose files must not hide the standard library.

import ast  # noqa: E402
import json  # noqa: E402
import os  # noqa: E402
import traceback  # noqa: E402
from collections.abc import Callable, Mapping  # noqa: E402
from types import ModuleType  # noqa: E402
from typing import Any  # noqa: E402

INPUT, OUTPUT = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)


class Watched(dict):  # type: ignore[type-arg]
    """A dictionary of the pillar that notes when one of its secret entries is read."""

    secret_keys: "frozenset[Any]" = frozenset()

    def note(self, *keys: Any) -> None:
        if not self.secret_keys.isdisjoint(keys):
            note_secret()

    def __getitem__(self, key: Any) -> Any:
        self.note(key)
        return super().__getitem__(key)

    def __iter__(self) -> Any:
        # With an iterator of its own, `dict(x)`, `{**x}` and `update(x)` read it entry by entry.
        return super().__iter__()


def reading(name: str, by_key: bool) -> Callable[..., Any]:
    def method(self: Watched, *args: Any) -> Any:
        self.note(*(args[:1] if by_key else self.secret_keys))
        return getattr(dict, name)(self, *args)

    return method


for method_name in ["get", "pop", "setdefault"]:
    setattr(Watched, method_name, reading(method_name, by_key=True))
for method_name in ["items", "values", "popitem", "copy", "__repr__", "__eq__", "__ne__"]:
    setattr(Watched, method_name, reading(method_name, by_key=False))


def watch(data: "dict[Any, Any]", path: "list[Any]") -> "dict[Any, Any]":
    key, *rest = path
    if rest:
        dict.__setitem__(data, key, watch(dict.__getitem__(data, key), rest))
        return data
    watched = data if isinstance(data, Watched) else Watched(data)
    watched.secret_keys |= {key}
    return watched


def unwatched(value: Any) -> Any:
    """A copy that the host can look at, without that counting as the code's reading."""
    if isinstance(value, dict):
        entries = dict.items(value) if isinstance(value, Watched) else value.items()
        return {key: unwatched(item) for key, item in entries}
    return [unwatched(item) for item in value] if isinstance(value, (list, tuple)) else value


def note_secret() -> None:
    """From now on, only what the code spells out or was given in the clear is no secret."""
    if "constants" not in REPORT:
        nodes = (node for path, text in REQUEST["files"] for node in ast.walk(ast.parse(text.lstrip("\ufeff"), path)))
        REPORT["constants"] = [spelled for node in nodes for spelled in spelled_out(node)]


def spelled_out(node: ast.AST) -> "list[Any]":
    if isinstance(node, ast.Constant):
        return [node.value]
    return [node.arg] if isinstance(node, ast.keyword) else []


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


MESSAGE = receive()
REQUEST = MESSAGE["task"]
PATHS = [path for path, _ in REQUEST["files"]]
REPORT: "dict[str, Any]" = {"unknown": [], "secret": []}


def place(frames: traceback.StackSummary) -> "dict[str, Any]":
    own = [{"file": PATHS.index(frame.filename), "line": frame.lineno} for frame in frames if frame.filename in PATHS]
    return own[-1] if own else {}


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
            REPORT["unknown"].append({**value, **place(traceback.extract_stack())})
            return f"<unknown call {len(REPORT['unknown']) - 1}>"
        if kind == "secret":
            REPORT["secret"].append(value)
            note_secret()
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
    for path in MESSAGE["secrets"]:
        pillar = watch(pillar, path)
    context = {"salt": Functions(), "grains": grains, "opts": SomeOptions(REQUEST["opts"]), "pillar": pillar}
    names = {f"__{name}__": value for name, value in context.items()}
    if "sls" in REQUEST:
        sls, saltenv = REQUEST["sls"], REQUEST["saltenv"]
        module = load(PATHS[0], REQUEST["files"][0][1], names)
        vars(module).update(context, sls=sls, __sls__=sls, saltenv=saltenv, __env__=saltenv)
        return module.run()
    before = paired(unwatched(pillar))
    args = [] if isinstance(arguments, dict) else arguments if isinstance(arguments, list) else [arguments]
    kwargs = arguments if isinstance(arguments, dict) else {}
    data = source({**names, "__context__": {}})(grains["id"], pillar, *args, **kwargs)
    if paired(unwatched(pillar)) != before:
        REPORT["pillar"] = unwatched(pillar)
    return data


try:
    REPORT["data"] = unwatched(run())
    send("", REPORT)
except SyntaxError as error:
    line = {"file": PATHS.index(error.filename), "line": error.lineno} if error.filename in PATHS else {}
    send("", {"error": {"cause": f"SyntaxError: {error.msg}", **line}})
except (Exception, SystemExit) as error:
    fault = {"type": type(error).__name__, "cause": f"{type(error).__name__}: {error}"[:300]}
    fault.update(place(traceback.extract_tb(error.__traceback__)))
    if isinstance(error, ImportError):
        fault["lacks_import"] = str(error.name)
    send("", {**REPORT, "data": None, "pillar": None, "error": fault})
