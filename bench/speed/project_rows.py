"""Work on two releases of NetworkX, whose wheels hold its tests."""

import shutil
from pathlib import Path
from statistics import fmean

import inputs
from measure import LIMIT, Bench, Comparison, Goal, seconds_a_turn
from process import Shell, require

CHANGED_FILES = 100
TEST_FOLDERS = "networkx/classes networkx/generators networkx/readwrite"
# It runs pytest, and notes how long that took from its start to its exit.
TIMED_PYTEST = """#!/bin/bash
start=$EPOCHREALTIME
{python} "$@"
code=$?
case "$*" in *--junit*) echo "$start $EPOCHREALTIME" >> {times} ;; esac
exit $code
"""


def release(shell: Shell, name: str) -> Path:
    return shell.programs.tools / f"speed/networkx-{name}"


def real_change(bench: Bench) -> list[Comparison]:
    shell = bench.shell("networkx")
    old, new = release(shell, "old"), release(shell, "new")
    shutil.copytree(old / "networkx", shell.work / "networkx")
    shell.configure(inputs.INTEGRITY)
    inputs.commit(shell)
    paths = sorted(file.relative_to(old) for file in old.rglob("*.py"))
    changed = [
        path for path in paths if (new / path).exists() and (new / path).read_bytes() != (old / path).read_bytes()
    ]
    require(len(changed) >= CHANGED_FILES, f"only {len(changed)} files differ between the releases")
    for path in changed[:CHANGED_FILES]:
        shutil.copy(new / path, shell.work / path)
    inputs.settle(shell)

    def check() -> float:
        run = shell.run("goalpost", "check", "--json")
        require(run.json()["checks"][0]["findings"], f"the check found nothing: {run.stdout}")
        return run.seconds

    (ours,) = bench.repeat(11, None, check)
    megabytes = sum((new / path).stat().st_size for path in changed[:CHANGED_FILES]) / 1e6
    work = f"`test-integrity` on a real change to {CHANGED_FILES} files, of {megabytes:.1f} MB"
    return [Comparison(work, "seconds", ours, "", [], Goal("at most", 0.05))]


def real_suite(bench: Bench) -> list[Comparison]:
    shell, turns = bench.shell("networkx"), 3
    shutil.copytree(release(shell, "new") / "networkx", shell.work / "networkx")
    (shell.work / "pytest.ini").write_text(f"[pytest]\ntestpaths = {TEST_FOLDERS}\n")
    (shell.work / ".gitignore").write_text("__pycache__\n")
    inputs.commit(shell)
    times, python = shell.scratch / "times", shell.scratch / "bin/python3"
    python.parent.mkdir()
    python.write_text(TIMED_PYTEST.format(python=shell.programs.path("python3"), times=times))
    python.chmod(0o755)
    (python.parent / "pytest").symlink_to(python)
    shell.environment["PATH"] = f"{python.parent}:{shell.environment['PATH']}"
    counts: list[float] = []

    def goal() -> tuple[float, float]:
        times.write_text("")
        worker = 'cmd:echo "# Turn $GOALPOST_TURN" >> networkx/classes/graph.py'
        flags = ["--json", "--trust", "--replace", "--max-turns", str(turns), "--evaluator", "none", "--worker", worker]
        run = shell.run("goalpost", "run", "it is done", "--check", "test -e done", *flags, exits=LIMIT)
        counts.extend(event["metrics"]["total"] for event in run.events("check_result") if event["name"] == "tests")
        spans = [line.split() for line in times.read_text().splitlines()]
        require(len(spans) == turns + 1, f"the suite ran {len(spans)} times in {turns} turns")
        # The first run is the baseline's, and the last turn has no next one to be measured against.
        suite = fmean(float(end) - float(start) for start, end in spans[1:-1])
        return seconds_a_turn(run, turns, checks=3) - suite, suite

    (samples,) = bench.repeat(1, None, goal)
    ours, suite = zip(*samples, strict=True)
    work = f"goalpost's share of a turn, on a real suite of {counts[-1]:,.0f} tests"
    return [Comparison(work, "seconds", ours, "the suite", suite, Goal("within", 0.03))]
