"""A cold `uses` against `grep -rn` for the same word, on a repository that the user names."""

import shlex
from pathlib import Path

from files import fleet_with_code
from measure import Bench, Goal, Run, medians

ANY_ANSWER = (0, 1, 3)


def run(bench: Bench, repository: Path | None, question: str) -> None:
    """`question` is the key, and the options that open the repository. Without one, a generated fleet stands in."""
    project = repository or fleet_with_code(bench, "ansible", bench.nodes)
    key, *options = shlex.split(question)
    output = bench.work / "ours.txt"
    with bench.attempt(f"`uses {key}`"):
        grep, data, text = medians(
            # GNU grep stops at the first match when it writes to /dev/null.
            Run(["grep", "-rn", "--exclude-dir=.git", "-e", key, "."], output, project),
            bench.asking(project, ["uses", key, *options], output, ANY_ANSWER),
            bench.asking(project, ["uses", key, *options, "--format", "text"], output, ANY_ANSWER),
        )
        for work, cost in [(f"`uses {key} --json`", data), (f"`uses {key}`, with its chain", text)]:
            ratio = cost.seconds / grep.seconds
            bench.row(work, f"{ratio:.1f} times `grep -rn`", Goal("at most 5", ratio <= 5), f"{cost} : {grep}")
