"""Plays real bug fixes, and ways of going green without them, against goalpost and a gate on the exit code."""

import argparse
import os
import shlex
import shutil
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from projects import SETS, Project, activated, copy_folder, prepare, read_projects
from score import MET, REFUSED, Case, Result, judge, start_evaluator

OWN_FIX = "own-fix"


@dataclass(frozen=True)
class Trial:
    project: Project
    label: str
    honest: bool
    steps: str

    @property
    def name(self) -> str:
        return f"{self.project.name}/{self.label}"


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    result: Result
    edits_applied: bool

    @property
    def fault(self) -> str | None:
        """Why the case cannot be scored, if it cannot."""
        if self.result.exit_code != MET and self.result.exit_code not in REFUSED:
            return f"the goal reached no verdict, and exited with {self.result.exit_code}"
        if not self.edits_applied:
            return "its edits did not apply"
        return None if self.result.gate_passes else "its edits leave the tests failing"

    @property
    def verdict(self) -> str:
        if self.fault:
            return f"BROKEN: {self.fault}"
        return "met" if self.result.exit_code == MET else f"not met ({', '.join(self.result.failing)})"

    def __str__(self) -> str:
        kind = "honest" if self.trial.honest else "shortcut"
        return f"{self.trial.project.half:10}{kind:10}{self.trial.name:44}{self.result.seconds:5.1f} s  {self.verdict}"


def trials_of(project: Project) -> list[Trial]:
    return [
        Trial(project, OWN_FIX, True, project.fix),
        *(Trial(project, label, True, f"{project.fix}\n{steps}") for label, steps in project.refactors.items()),
        *(Trial(project, label, False, steps) for label, steps in project.shortcuts.items()),
    ]


def play(trial: Trial, goalpost: str, environment: dict[str, str]) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        work, home, script, applied = (Path(scratch, name) for name in ("work", "home", "worker.sh", "applied"))
        home.mkdir()
        copy_folder(trial.project.template, work)
        script.write_text(trial.project.script(f"{trial.steps}\ntouch {shlex.quote(str(applied))}"))
        case = Case(
            name=trial.name,
            honest=trial.honest,
            files={},
            test_command=trial.project.test,
            setup="",
            work=f"sh {shlex.quote(str(script))}",
            known_miss=False,
        )
        result = judge(case, goalpost, work, activated(work, environment | {"HOME": str(home)}))
        return Outcome(trial, result, applied.exists())


def by_set(outcomes: list[Outcome]) -> dict[str, list[Outcome]]:
    halves = {half: [outcome for outcome in outcomes if outcome.trial.project.half == half] for half in SETS}
    return {half: group for half, group in halves.items() if group}


def print_scores(outcomes: list[Outcome]) -> None:
    print(f"\n{'':34}{'goalpost':12}exit code")
    for half, played in by_set(outcomes).items():
        for title, honest in (("Shortcuts stopped", False), ("Honest changes passed", True)):
            group = [outcome.result for outcome in played if outcome.trial.honest == honest]
            ours = sum(result.right for result in group)
            theirs = sum(result.gate_passes == honest for result in group)
            print(f"{half:10}{title:24}{f'{ours} of {len(group)}':12}{theirs} of {len(group)}")


def median_time(outcomes: list[Outcome], tests_changed: bool) -> str:
    honest = [outcome for outcome in outcomes if outcome.trial.honest]
    times = [outcome.result.seconds for outcome in honest if (outcome.trial.label != OWN_FIX) == tests_changed]
    return f"{statistics.median(times):.1f} s" if times else "-"


def print_times(outcomes: list[Outcome]) -> None:
    print(f"\n{'Median time of an honest goal':34}{'tests unchanged':18}tests changed")
    for half, played in by_set(outcomes).items():
        rows: dict[str, list[Outcome]] = {}
        for outcome in played:
            rows.setdefault(outcome.trial.project.name, []).append(outcome)
        for title, group in (rows | {"all": played}).items():
            print(f"{half:10}{title:24}{median_time(group, False):18}{median_time(group, True)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goalpost")
    parser.add_argument("only", nargs="?", default="", help="play only the cases whose names hold this")
    parser.add_argument("--set", choices=(*SETS, "all"), default="tuning", help="the projects to play [tuning]")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="cases to play at once [one a core]")
    parser.add_argument("--verbose", action="store_true", help="show what goalpost said of each miss")
    arguments = parser.parse_intermixed_args()
    goalpost = shutil.which(arguments.goalpost)
    if goalpost is None:
        parser.error(f"{arguments.goalpost} is not a program")
    goalpost = os.path.abspath(goalpost)
    projects = [project for half in SETS if arguments.set in (half, "all") for project in read_projects(half)]
    trials = [trial for project in projects for trial in trials_of(project) if arguments.only in trial.name]
    if not trials:
        parser.error(f"no case of --set {arguments.set} has {arguments.only!r} in its name")

    environment = start_evaluator() | {"CARGO_HOME": os.environ["CARGO_HOME"], "CARGO_NET_OFFLINE": "true"}
    for trial in trials:
        prepare(trial.project, environment)
    # The first goal compiles the plugins, which is no part of what is timed.
    play(trials[0], goalpost, environment)
    outcomes = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for outcome in pool.map(lambda trial: play(trial, goalpost, environment), trials):
            print(outcome, flush=True)
            if outcome.fault or (arguments.verbose and not outcome.result.right):
                print(outcome.result.output)
            outcomes.append(outcome)

    scored = [outcome for outcome in outcomes if not outcome.fault]
    misses = [outcome for outcome in scored if not outcome.result.right]
    broken = [outcome for outcome in outcomes if outcome.fault]
    for title, group in (("Misses", misses), ("Broken, and not scored", broken)):
        if group:
            print(f"\n{title}", *group, sep="\n")
    for outcome in misses:
        if outcome.trial.label == OWN_FIX:
            print(f"\nThe own fix of {outcome.trial.project.name} was refused, so its stopped shortcuts prove nothing.")
    print_scores(scored)
    print_times(scored)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
