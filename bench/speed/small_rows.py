"""Work in a small repository, against prek, junitparser and git status."""

import json
import re
from functools import partial
from itertools import cycle, islice

import inputs
from measure import FAILED, LIMIT, Bench, Comparison, Goal, seconds_a_turn, stop_payload
from process import Finished, Shell, require

# Each name has a pattern that both regex engines read alike, and a line that it matches.
PATTERNS = {
    "no-todo": (r"TODO|FIXME", "# TODO"),
    "no-breakpoint": (r"\bbreakpoint\(", "breakpoint()"),
    "no-eval": (r"\beval\(", "eval(text)"),
    "no-blanket-noqa": (r"# noqa$", "import os  # noqa"),
    "no-warn": (r"\blog\.warn\(", "log.warn(text)"),
}
TESTS = 100_000
JUNITPARSER = """
import json, sys
from junitparser import JUnitXml, Skipped
counts = {"passed": 0, "failed": 0, "skipped": 0}
for suite in JUnitXml.fromfile(sys.argv[1]):
    for case in suite:
        result = case.result
        counts["passed" if not result else "skipped" if isinstance(result[0], Skipped) else "failed"] += 1
print(json.dumps(counts))
"""
PREK = ("prek", "run", "--all-files", "--color", "never")


def configure_patterns(shell: Shell) -> None:
    hooks, checks = [], []
    for name, (pattern, _) in PATTERNS.items():
        hooks.append({"id": name, "name": name, "language": "pygrep", "entry": pattern, "files": r"\.py$"})
        options = f"{{ pattern = '{pattern}', max = 0 }}"
        checks.append(f'[checks.{name}]\nplugin = "file-tally"\nfiles = ["*.py"]\nwith = {options}\n')
    (shell.work / ".pre-commit-config.yaml").write_text(json.dumps({"repos": [{"repo": "local", "hooks": hooks}]}))
    shell.configure("\n".join(checks))


def patterns(bench: Bench) -> list[Comparison]:
    shell = bench.shell("small")
    paths = inputs.sources(shell.work, inputs.SMALL)
    configure_patterns(shell)
    inputs.commit(shell)
    inputs.settle(shell)
    in_turn = cycle(paths)

    def goalpost() -> float:
        run = shell.run("goalpost", "check", "--json")
        seen = {check["name"]: check["metrics"]["files"] for check in run.json()["checks"]}
        require(seen == dict.fromkeys(PATTERNS, len(paths)), f"goalpost looked at {seen}")
        return run.seconds

    def prek() -> float:
        run = shell.run(*PREK)
        require(re.findall(r"(?m)^([\w-]+)\.+Passed$", run.stdout) == list(PATTERNS), f"prek said:\n{run.stdout}")
        return run.seconds

    ours, theirs = bench.repeat(41, lambda: inputs.append(islice(in_turn, 10), "# An edit.\n"), goalpost, prek)

    # A hook that passes does not say what it read, so both must now find every pattern in every file.
    inputs.append(paths, "".join(f"{line}\n" for _, line in PATTERNS.values()))
    checks = shell.run("goalpost", "check", "--json", exits=FAILED).json()["checks"]
    require(all(check["metrics"]["total"] == len(paths) for check in checks), "goalpost missed a planted line")
    found = set(re.findall(r"(\S+\.py):\d+:(.*)", shell.run(*PREK, exits=FAILED).stdout))
    planted = {(str(path.relative_to(shell.work)), line) for path in paths for _, line in PATTERNS.values()}
    require(found == planted, f"prek found {len(found)} lines where {len(planted)} were planted")
    work = f"Five pattern checks on {len(paths)} files"
    return [Comparison(work, "seconds", ours, "prek, five pygrep hooks", theirs, Goal("lower", 5))]


def junit(bench: Bench) -> list[Comparison]:
    shell = bench.shell("small")
    report = shell.scratch / "report.xml"
    expected = inputs.junit(report, TESTS)
    shell.configure(inputs.TEST_COUNT)
    inputs.commit(shell)

    def goalpost() -> float:
        run = shell.run("goalpost", "check", "--json", exits=FAILED)
        metrics = run.json()["checks"][0]["metrics"]
        require(expected.items() <= metrics.items(), f"goalpost counted {metrics}, not {expected}")
        return run.seconds

    def junitparser() -> float:
        run = shell.run("python3", "-c", JUNITPARSER, str(report))
        require(run.json() == expected, f"junitparser counted {run.stdout}, not {expected}")
        return run.seconds

    ours, theirs = bench.repeat(15, None, goalpost, junitparser)
    work = f"`test-count` on a JUnit report of {TESTS:,} tests"
    return [Comparison(work, "seconds", ours, "junitparser", theirs, Goal("lower", 2))]


def first_check(bench: Bench) -> list[Comparison]:
    shell = bench.shell("small")
    inputs.sources(shell.work, inputs.SMALL)
    inputs.junit(shell.scratch / "report.xml", 100)
    shell.configure(inputs.TEST_COUNT + inputs.INTEGRITY)
    inputs.commit(shell)

    def goalpost() -> float:
        shell.empty_cache(keep_compiled=False)
        run = shell.run("goalpost", "check", "--json", exits=FAILED)
        require([check["status"] for check in run.json()["checks"]] == ["fail", "pass"], f"check gave {run.stdout}")
        return run.seconds

    (ours,) = bench.repeat(5, None, goalpost)
    return [
        Comparison("The first check ever, with the two default plugins", "seconds", ours, "", [], Goal("at most", 0.2))
    ]


def large_test_file(bench: Bench) -> list[Comparison]:
    shell = bench.shell("small")
    tests = [
        f"def test_case_{n}():\n    basket = fill({n})\n    assert basket.total() == {n * 3}\n\n\n"
        for n in range(60_000)
    ]
    file = shell.work / "test_large.py"
    file.write_text("".join(tests))
    shell.configure(inputs.INTEGRITY)
    inputs.commit(shell)
    file.write_text("".join(tests[1:]))

    def check(memory: bool) -> Finished:
        run = shell.run("goalpost", "check", "--json", exits=FAILED, memory=memory)
        require("test_case_0" in run.stdout, f"the removed test was not found: {run.stdout}")
        return run

    seconds, peaks = bench.repeat(3, None, lambda: check(False).seconds, lambda: float(check(True).peak_bytes))
    work = f"`test-integrity` on a test file of {file.stat().st_size / 1e6:.0f} MB"
    return [
        Comparison(work, "seconds", seconds, "", [], Goal("at most", 1)),
        Comparison(f"{work}: peak memory", "bytes", peaks, "", [], Goal("at most", 100e6)),
    ]


def idle_after(bench: Bench, turns: int) -> list[Comparison]:
    shell = bench.shell(f"after-{turns}")
    inputs.sources(shell.work, inputs.SMALL)
    shell.configure(inputs.TALLY)
    if turns:
        flags = ["--json", "--max-turns", str(turns), "--evaluator", "none"]
        worker = 'cmd:echo "step $GOALPOST_TURN" | tee steps'
        run = shell.run("goalpost", "run", "no TODO is left", *flags, "--worker", worker, exits=LIMIT)
        seconds_a_turn(run, turns, checks=1)
    inputs.commit(shell)
    inputs.settle(shell)
    state = shell.run("goalpost", "status", "--json").json()
    require((state["state"], state.get("turns", 0)) == ("limit" if turns else "none", turns), f"status gave {state}")
    payload = stop_payload(shell)

    def timed(says: str, *command: str, stdin: str = "") -> float:
        run = shell.run(*command, stdin=stdin)
        require(re.search(says, run.stdout), f"{command} said: {run.stdout}")
        return run.seconds

    status, hook, git = bench.repeat(
        201,
        None,
        partial(timed, "no TODO is left" if turns else "(?i)no goal", "goalpost", "status"),
        partial(timed, r"\A\Z", "goalpost", "hook", "--agent", "claude", stdin=payload),
        partial(timed, "working tree clean", "git", "status"),
    )
    when = f"after {turns:,} turns" if turns else "fresh"
    return [
        Comparison(f"`status`, {when}", "seconds", status, "`git status`", git, Goal("within", 3)),
        Comparison(f"`hook` with no goal, {when}", "seconds", hook, "`git status`", git, Goal("within", 3)),
    ]


def idle(bench: Bench) -> list[Comparison]:
    return idle_after(bench, 0) + idle_after(bench, 1000)
