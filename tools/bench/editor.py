"""The language server's figures, as someone in an editor meets them."""

import re
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from explorer import NOISE_BYTES, REST_SECONDS
from files import fleet_with_code
from fleets import COMMON_FILES
from lsp_client import Client
from measure import MIB, Bench, Failed, Goal, duration, medians, once

ROUNDS = 5
LATER_HOVERS = 10
EDITS_BETWEEN_HOVERS = 20
ANY_ANSWER = (0, 1, 3)
USE = r"\{\{ *([a-z]+_\w+)"
"""Without an underscore, a name is likely that of a loop's variable."""
DEFINITION = r"^([a-z]\w+):"


@dataclass
class Project:
    """An Ansible project, with the files that are hovered over."""

    name: str
    root: Path
    options: list[str]
    yardstick: list[str]
    """The command that the hovers are measured against."""
    templates: list[str]
    data: str


@dataclass
class Place:
    file: str
    line: int
    column: int


def of_fleet(bench: Bench) -> Project:
    fleet = fleet_with_code(bench, "ansible", bench.nodes)
    templates = sorted(str(path.relative_to(fleet)) for path in fleet.glob("roles/*/templates/*"))
    return Project(f"ansible {bench.nodes:,}", fleet, [], ["vars", "--all"], templates[:3], COMMON_FILES["ansible"])


def run(bench: Bench, repository: Project | None) -> None:
    for project in filter(None, [of_fleet(bench), repository]):
        for measure in [hovers, diagnostics]:
            with bench.attempt(f"{project.name}: {measure.__name__}"):
                measure(bench, project)


def places(project: Project, files: list[str], pattern: str) -> Iterator[Place]:
    """The first few keys of each file."""
    for file in files:
        lines = enumerate((project.root / file).read_text().split("\n"))
        found = [Place(file, row, key.start(1)) for row, line in lines for key in re.finditer(pattern, line)]
        yield from found[:LATER_HOVERS]


def hover(client: Client, place: Place) -> float:
    """Returns when the answer came."""
    position = {"line": place.line, "character": place.column}
    came, answer = client.ask("textDocument/hover", {"textDocument": client.document(place.file), "position": position})
    if not answer:
        raise Failed(f"there is no hover at {place}")
    return came


def timed_hover(client: Client, place: Place) -> float:
    asked = time.perf_counter()
    return hover(client, place) - asked


def against(bench: Bench, work: str, times: list[float], unit: str, unit_seconds: float, most: float) -> None:
    ratio = statistics.median(times) / unit_seconds
    detail = f"{duration(statistics.median(times))}, at worst {duration(max(times))} : {duration(unit_seconds)}"
    bench.row(work, f"{ratio:.2f} times `{unit}`", Goal(f"at most {most}", ratio <= most), detail)


def hovers(bench: Bench, project: Project) -> None:
    """The first hover is timed from the start of the server. Each later one is on another key."""
    command = bench.asking(project.root, [*project.yardstick, *project.options], codes=ANY_ANSWER).command
    once(command, codes=ANY_ANSWER)
    for what, files, pattern in [("use", project.templates, USE), ("definition", [project.data], DEFINITION)]:
        first, *others = places(project, files, pattern)
        yardsticks, firsts, laters = [], [], []
        for _ in range(ROUNDS):
            yardsticks.append(once(command, codes=ANY_ANSWER))
            with closing(Client(bench.whowins, project.root, project.options)) as client:
                firsts.append(hover(client, first) - client.started)
                # `check` starts now, so these are also hovers while diagnostics are being made.
                laters += [timed_hover(client, place) for place in others]
        unit, seconds = " ".join(project.yardstick), statistics.median(yardsticks)
        against(bench, f"{project.name}: the first hover on a {what}", firsts, unit, seconds, 1)
        against(bench, f"{project.name}: later hovers on a {what}", laters, unit, seconds, 0.1)


def with_a_finding(project: Project, number: int) -> str:
    return (project.root / project.data).read_text() + f"\ntyped{number}x: 1\ntyped{number}x: 2\n"


def await_finding(client: Client, number: int) -> float:
    return client.wait_for(lambda message: f"typed{number}x" in str(message.get("params")))[0]


def diagnostics(bench: Bench, project: Project) -> None:
    [check] = medians(bench.asking(project.root, ["check", *project.options], codes=ANY_ANSWER))
    use = next(places(project, project.templates, USE))
    to_finding, to_hover, beside_check, at_rest = [], [], [], []
    with closing(Client(bench.whowins, project.root, project.options)) as client:
        for number in range(0, 2 * ROUNDS, 2):
            await_rest(client)
            typed = client.type(project.data, with_a_finding(project, number))
            to_finding.append(await_finding(client, number) - typed)
            await_rest(client)
            typed = client.type(project.data, with_a_finding(project, number + 1))
            to_hover.append(hover(client, use) - typed)
            beside_check += [timed_hover(client, use) for _ in range(3)]
            await_rest(client)
            at_rest += [timed_hover(client, use) for _ in range(3)]
    against(bench, f"{project.name}: a keystroke to its finding", to_finding, "check", check.seconds, 2)
    bench.row(f"{project.name}: a keystroke to a hover in another file", duration(statistics.median(to_hover)))
    busy, idle = statistics.median(beside_check), statistics.median(at_rest)
    bench.row(f"{project.name}: a hover while `check` runs", duration(busy), detail=f"at rest {duration(idle)}")


def growth(bench: Bench, edits: int) -> None:
    project = of_fleet(bench)
    work = f"{project.name}: memory over {edits:,} edits"
    use = next(places(project, project.templates, USE))
    with bench.attempt(work), closing(Client(bench.whowins, project.root, project.options)) as client:
        sizes = []
        for number in range(1, edits + 1):
            client.type(project.data, with_a_finding(project, number))
            if number % EDITS_BETWEEN_HOVERS == 0:
                hover(client, use)
            if number % (edits // 10) == 0:
                await_rest(client)
                sizes.append(client.resident_bytes())
        grown = min(sizes[-3:]) - min(sizes[:3])
        goal = Goal(f"within {NOISE_BYTES // MIB} MiB", grown <= NOISE_BYTES)
        detail = f"the least of the last and first three of: {' '.join(f'{size / MIB:.0f}' for size in sizes)} MiB"
        bench.row(work, f"{grown / MIB:+.1f} MiB", goal, detail)


def await_rest(client: Client) -> None:
    while True:
        before = client.cpu_seconds()
        time.sleep(REST_SECONDS)
        if client.cpu_seconds() == before:
            return
