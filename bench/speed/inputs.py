"""Generates the workspaces and reports that are measured."""

import os
import random
import time
from collections.abc import Iterable
from pathlib import Path

from process import Shell

WORDS = ["account", "basket", "cursor", "draft", "entry", "filter", "group", "handle", "index", "ledger", "order"]
TALLY = '[checks.todos]\nplugin = "file-tally"\nwith = { pattern = "TODO|FIXME", max = 0 }\n'
TEST_COUNT = '[checks.tests]\nplugin = "test-count"\nrun = "cp ../report.xml $GOALPOST_OUT"\n'
INTEGRITY = '[checks.test-integrity]\nplugin = "test-integrity"\n'
SMALL = 100


def sources(root: Path, count: int) -> list[Path]:
    """Python files of about 3 KB, all different, 25 to a folder."""
    chance = random.Random(count)
    paths = []
    for number in range(count):
        path = root / f"src/package_{number // 500}/part_{number // 25 % 20}/module_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        names = zip(chance.choices(WORDS, k=40), chance.choices(WORDS, k=40), strict=True)
        functions = (
            f"def {a}_{b}_{n}({a}):\n    return {a}.{b} + {number} * len({a})\n" for n, (a, b) in enumerate(names)
        )
        path.write_text("\n\n".join(functions))
        paths.append(path)
    return paths


def tiny_files(root: Path, count: int) -> None:
    """Files of one line, 100 to a folder. Every tenth has a word for a tally to find."""
    for number in range(count):
        path = root / f"notes/{number // 10_000}/{number // 100 % 100}/{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{'TODO' if number % 10 == 0 else 'done'}: {WORDS[number % len(WORDS)]} {number}\n")


def junit(path: Path, tests: int) -> dict[str, int]:
    """A report in pytest's form. Returns what a reader must count in it."""
    failure = '<failure message="assert 1 == 2">def test():\n&gt;    assert 1 == 2\nE    AssertionError</failure>'
    outcomes = {0: failure, 1: '<skipped type="pytest.skip" message="not here"/>'}
    cases = "".join(
        f'<testcase classname="tests.test_{WORDS[n // 50 % len(WORDS)]}_{n // 50}" name="test_case_{n}" '
        f'time="0.00{n % 10}">{outcomes.get(n % 100, "")}</testcase>\n'
        for n in range(tests)
    )
    each = tests // 100
    totals = f'tests="{tests}" failures="{each}" errors="0" skipped="{each}"'
    path.write_text(
        f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites><testsuite name="pytest" {totals}>\n'
        f"{cases}</testsuite></testsuites>\n"
    )
    return {"passed": tests - 2 * each, "failed": each, "skipped": each}


def append(paths: Iterable[Path], text: str) -> None:
    for path in paths:
        with path.open("a") as file:
            file.write(text)


def commit(shell: Shell) -> None:
    settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    shell.run("git", "init", "-q")
    shell.run("git", "add", "-A")
    shell.run("git", *settings, "-c", "maintenance.auto=false", "commit", "-qm", "Start")
    shell.run("git", "gc", "-q")


def settle(shell: Shell) -> None:
    """Neither git nor goalpost trusts its record of a file that has only just been written."""
    os.sync()
    time.sleep(3.5)
    if (shell.work / ".git").exists():
        shell.run("git", "status")
