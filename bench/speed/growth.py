"""Every command at a usual size and at ten times it, one dimension at a time."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import inputs
import page
from measure import FAILED, LIMIT, Bench, seconds_a_turn, stop_payload
from process import Finished, Shell, require

CONDITION = "no TODO is left"


@dataclass(frozen=True)
class Size:
    files: int = inputs.SMALL
    git: bool = True
    tests: int = 0
    turns: int = 4
    checks: int = 1
    goals: int = 1


@dataclass(frozen=True)
class Dimension:
    what: str
    usual: int
    size: Callable[[int], Size]


DIMENSIONS = {
    "files": Dimension("files in git", 5_000, lambda n: Size(files=n)),
    "plain-files": Dimension("files without git", 5_000, lambda n: Size(files=n, git=False)),
    "tests": Dimension("tests", 10_000, lambda n: Size(tests=n)),
    "turns": Dimension("turns", 100, lambda n: Size(turns=n)),
    "checks": Dimension("checks", 5, lambda n: Size(checks=n)),
    "goals": Dimension("past goals", 20, lambda n: Size(goals=n)),
}


@dataclass(frozen=True)
class Growth:
    """The samples of one command: those of the usual size, then those of ten times it."""

    what: str
    sizes: tuple[int, int]
    command: str
    seconds: list[list[float]]
    peak_bytes: list[list[int]]


class Workspace:
    """Each public method is one command, run once and verified."""

    def __init__(self, shell: Shell, size: Size) -> None:
        self.shell, self.size = shell, size
        self.edited = inputs.sources(shell.work, size.files)[:3]
        (shell.work / "pyproject.toml").write_text('[project]\nname = "sample"\n')
        if size.tests:
            inputs.junit(shell.scratch / "report.xml", size.tests)
        # Patterns that differ, so that no check can use the facts of another.
        tallies = (
            f'[checks.todos-{n}]\nplugin = "file-tally"\nwith = {{ pattern = "TODO|FIXME-{n}", max = 0 }}\n'
            for n in range(size.checks)
        )
        shell.configure(inputs.TEST_COUNT if size.tests else "\n".join(tallies))
        if size.git:
            inputs.commit(shell)
        inputs.settle(shell)
        for _ in range(size.goals - 1):
            self._goal(1, memory=False)
        self.history = shell.scratch / "history"
        shutil.copytree(shell.state, self.history)
        self.bound = False
        self.edits = 0

    def _goal(self, turns: int, memory: bool) -> Finished:
        worker = 'cmd:for file; do echo "# Turn $GOALPOST_TURN" >> "$file"; done; echo Edited.'
        flags = ["--json", "--replace", "--max-turns", str(turns), "--evaluator", "none", "--worker", worker]
        files = map(str, self.edited)
        return self.shell.run("goalpost", "run", CONDITION, *flags, "--", *files, exits=LIMIT, memory=memory)

    def _saying(self, text: str, memory: bool, *arguments: str, times: int = 1) -> Finished:
        run = self.shell.run("goalpost", *arguments, memory=memory)
        require(run.stdout.count(text) >= times, f"{arguments} did not say {text!r} {times} times:\n{run.stdout[:500]}")
        return run

    def check(self, memory: bool) -> Finished:
        inputs.append(self.edited, "# An edit.\n")
        run = self.shell.run("goalpost", "check", "--json", exits=FAILED, memory=memory)
        metric, least = ("total", self.size.tests) if self.size.tests else ("files", self.size.files)
        counts = [check["metrics"][metric] for check in run.json()["checks"]]
        require(len(counts) == self.size.checks and min(counts) >= least, f"the checks counted {counts}")
        return run

    def cold_check(self, memory: bool) -> Finished:
        self.shell.empty_cache(keep_compiled=True)
        return self.check(memory)

    def turn(self, memory: bool) -> Finished:
        # Otherwise each repetition would add a past goal.
        shutil.rmtree(self.shell.state)
        shutil.copytree(self.history, self.shell.state)
        run = self._goal(self.size.turns, memory)
        return replace(run, seconds=seconds_a_turn(run, self.size.turns, self.size.checks))

    def status(self, memory: bool) -> Finished:
        return self._saying(CONDITION, memory, "status")

    def log(self, memory: bool) -> Finished:
        return self._saying("Edited.", memory, "log", times=self.size.turns)

    def list(self, memory: bool) -> Finished:
        return self._saying(CONDITION, memory, "list", times=self.size.goals)

    def report(self, memory: bool) -> Finished:
        return self._saying(CONDITION, memory, "report")

    def diff(self, memory: bool) -> Finished:
        return self._saying("+# Turn", memory, "diff", times=len(self.edited) * self.size.turns)

    def restore(self, memory: bool) -> Finished:
        self.shell.run("goalpost", "restore", "--turn", "1")
        before = self.edited[0].read_text()
        run = self.shell.run("goalpost", "restore", "--turn", str(self.size.turns), memory=memory)
        require(self.edited[0].read_text() != before, "restore changed nothing")
        return run

    def page(self, memory: bool) -> Finished:
        return page.load(self.shell, "", CONDITION)

    def page_diff(self, memory: bool) -> Finished:
        goal = self.shell.run("goalpost", "status", "--json").json()["id"]
        return page.load(self.shell, f"diff?goal={goal}", "# Turn")

    def _in_worktree(self, memory: bool) -> tuple[Finished, str]:
        self.edits += 1
        flags = ["--json", "--worktree", "--max-turns", "1", "--evaluator", "none"]
        worker = f"cmd:touch new-{self.edits}"
        run = self.shell.run("goalpost", "run", CONDITION, *flags, "--worker", worker, exits=LIMIT, memory=memory)
        return run, run.events("goal_started")[0]["id"]

    def worktree(self, memory: bool) -> Finished:
        run, goal = self._in_worktree(memory)
        self.shell.run("goalpost", "prune", "--yes", goal)
        return run

    def apply(self, memory: bool) -> Finished:
        _, goal = self._in_worktree(memory=False)
        run = self.shell.run("goalpost", "apply", goal, memory=memory)
        require((self.shell.work / f"new-{self.edits}").exists(), "apply brought nothing")
        self.shell.run("goalpost", "prune", "--yes", goal)
        return run

    def trust(self, memory: bool) -> Finished:
        self.shell.run("goalpost", "trust", "--revoke")
        return self._saying("Trusted", memory, "trust")

    def init(self, memory: bool) -> Finished:
        config, aside = self.shell.work / "goalpost.toml", self.shell.scratch / "config-aside"
        config.rename(aside)
        run = self.shell.run("goalpost", "init", memory=memory)
        require("test-integrity" in config.read_text(), "init wrote no checks")
        aside.rename(config)
        self.shell.run("goalpost", "trust")
        return run

    def inspect(self, memory: bool) -> Finished:
        return self._saying("pattern", memory, "plugin", "inspect", "file-tally")

    def hook(self, memory: bool) -> Finished:
        if not self.bound:
            # The goal that `turn` left, so that the hook meets a journal of that many turns.
            self.shell.run("goalpost", "resume", "--worker", "hook", "--max-turns", "0")
            self.bound = True
        inputs.append(self.edited, "# An edit.\n")
        run = self.shell.run("goalpost", "hook", "--agent", "claude", stdin=stop_payload(self.shell), memory=memory)
        require(run.stdout and run.json().get("decision") == "block", f"the hook said: {run.stdout}")
        return run


# In this order, because the views and the hook need the goal that `turn` leaves.
COMMANDS: list[tuple[str, Callable[[Workspace, bool], Finished], int]] = [
    ("`check`", Workspace.check, 7),
    ("`check`, no cached hashes or facts", Workspace.cold_check, 3),
    ("`run`, a turn", Workspace.turn, 3),
    ("`status`", Workspace.status, 15),
    ("`log`", Workspace.log, 15),
    ("`list`", Workspace.list, 15),
    ("`report`", Workspace.report, 7),
    ("`diff`", Workspace.diff, 7),
    ("`restore`", Workspace.restore, 5),
    ("The page, first load", Workspace.page, 5),
    ("The page, a goal's diff", Workspace.page_diff, 5),
    ("`run --worktree`, one turn", Workspace.worktree, 2),
    ("`apply`", Workspace.apply, 2),
    ("`trust`", Workspace.trust, 7),
    ("`init`", Workspace.init, 7),
    ("`plugin inspect`", Workspace.inspect, 7),
    ("`hook`, a stop with a goal", Workspace.hook, 7),
]


def measure(bench: Bench, dimension: Dimension) -> list[Growth]:
    sizes = (dimension.usual, 10 * dimension.usual)
    workspaces = [Workspace(bench.shell(str(size)), dimension.size(size)) for size in sizes]
    results = []
    for name, command, times in COMMANDS:
        timed = bench.repeat(times, None, *(partial(command, workspace, False) for workspace in workspaces))
        seconds = [[run.seconds for run in side] for side in timed]
        peaks = [[command(workspace, True).peak_bytes] for workspace in workspaces]
        results.append(Growth(dimension.what, sizes, name, seconds, peaks))
    return results
