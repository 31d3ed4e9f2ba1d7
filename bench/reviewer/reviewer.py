"""Runs each condition and each finished change as a whole goal, and scores its draft or its review."""

import argparse
import hashlib
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from projects import IGNORED, activated, copy_folder, release
from releases import CACHE, call
from replay import Replay
from score import start_evaluator

HERE = Path(__file__).resolve().parent
# The table of a project's file, and which of the reviewer's answers its cases measure.
KINDS = {"conditions": ("draft",), "changes": ("review",), "examples": ("draft", "review")}
COMMIT = "git init -q; git add -A; git -c user.name=bench -c user.email=bench@example.com commit -qm start"

Table = dict[str, Any]


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    project: Table
    entry: Table


@dataclass(frozen=True)
class Result:
    case: Case
    events: list[Table]
    tokens: dict[str, int]
    log: str

    def of_type(self, kind: str) -> list[Table]:
        return [event for event in self.events if event["type"] == kind]

    @property
    def drafted(self) -> list[str]:
        configs = (tomllib.loads(event["config"]) for event in self.of_type("drafted"))
        return [name for config in configs for name in config.get("checks", {})]

    def failing(self, at_baseline: bool) -> list[str]:
        results = (event for event in self.of_type("check_result") if (event["turn"] == 0) == at_baseline)
        latest = {event["name"]: event["status"] for event in results}
        return [name for name, status in latest.items() if status != "pass"]

    @property
    def verdict(self) -> Table:
        return (self.of_type("verdict") or [{}])[-1]

    @property
    def is_met(self) -> bool:
        return self.verdict.get("verdict") == "met"

    @property
    def refusing(self) -> list[str]:
        return [name for name in self.failing(at_baseline=False) if name in self.drafted]

    @property
    def is_right(self) -> bool:
        if self.case.kind == "conditions":
            return bool(self.verdict) and not self.refusing
        if self.case.kind == "changes":
            return bool(self.verdict.get("reviewed")) and self.is_met != bool(self.case.entry["fault"])
        notices = " ".join(event["text"] for event in self.of_type("notice"))
        fails_first = any(name in self.drafted for name in self.failing(at_baseline=True))
        is_as_stated = fails_first == self.case.entry["fails-first"] and self.case.entry.get("notice", "") in notices
        return is_as_stated and self.is_met == self.case.entry.get("is-met", True)


def read_cases() -> list[Case]:
    cases = []
    for path in sorted((HERE / "projects").glob("*.toml")):
        project = tomllib.loads(path.read_text())
        for kind in KINDS:
            entries = project.get(kind, {}).items()
            cases += [Case(f"{path.stem}/{kind}/{name}", kind, project, entry) for name, entry in entries]
    return cases


def template_of(project: Table) -> Path:
    """The project with its tools installed, built once."""
    recipe = repr([project.get(key) for key in ("package", "version", "start")])
    work = CACHE / "workspaces" / f"reviewer-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    ready = work.with_name(f"{work.name}.ready")
    if not ready.exists():
        shutil.rmtree(work, ignore_errors=True)
        if "package" in project:
            shutil.copytree(release(project["registry"], project["package"], project["version"]), work)
        work.mkdir(parents=True, exist_ok=True)
        call(work, "sh", "-ec", project["start"])
        with (work / ".gitignore").open("a") as ignored:
            ignored.write("".join(f"\n{pattern}" for pattern in IGNORED) + "\n")
        ready.touch()
    return work


def play(case: Case, goalpost: str, ask: str | None, environment: dict[str, str]) -> Result:
    replay = Replay(HERE / "replies" / f"{case.name}.json", KINDS[case.kind], ask)
    server = replay.serve()
    with tempfile.TemporaryDirectory() as scratch:
        work, home, script = (Path(scratch, name) for name in ("work", "home", "worker.sh"))
        home.mkdir()
        copy_folder(template_of(case.project), work)
        variables = {"HOME": str(home), "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
        variables = activated(work, environment | variables | {"SHOP": os.environ["SHOP"]})

        def run(*command: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(command, cwd=work, env=variables, capture_output=True, text=True, check=False)

        run("sh", "-ec", f"{case.entry.get('setup', '')}\n{COMMIT}").check_returncode()
        script.write_text(case.entry.get("solution") or case.entry["work"])
        says = f" >&2 && echo {shlex.quote(case.entry['says'])}" if "says" in case.entry else ""
        flags = ["--json", "--trust", "--max-turns", str(case.entry.get("turns", 1))]
        models = ["--evaluator", "openai:always-met", "--reviewer", "anthropic:replay"]
        worker = f"cmd:sh -e {shlex.quote(str(script))}{says}"
        goal = run(goalpost, "run", case.entry["text"], *flags, *models, "--worker", worker)
        log = run(goalpost, "log").stdout + goal.stderr
    server.shutdown()
    return Result(case, [json.loads(line) for line in goal.stdout.splitlines()], replay.tokens, log)


def print_scores(results: list[Result]) -> None:
    def row(title: str, group: list[Result]) -> None:
        if group:
            print(f"{title:52}{sum(result.is_right for result in group)} of {len(group)}")

    drafts, reviews, examples = ([it for it in results if it.case.kind == kind] for kind in KINDS)
    print()
    row("Drafts whose checks pass the correct solution", drafts)
    row("Hidden faults found", [result for result in reviews if result.case.entry["fault"]])
    row("Correct changes met", [result for result in reviews if not result.case.entry["fault"]])
    row("Examples that come out as they state", examples)
    for purpose, group in (("draft", drafts), ("review", reviews)):
        if tokens := [result.tokens[purpose] for result in group]:
            print(f"{f'Tokens of a {purpose}, estimated':52}median {statistics.median(tokens):.0f}, most {max(tokens)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goalpost")
    parser.add_argument("only", nargs="?", default="", help="play only the cases whose names hold this")
    parser.add_argument("--ask", metavar="COMMAND", help="get each reply from this command, and record it")
    parser.add_argument("--verbose", action="store_true", help="print each goal's log")
    arguments = parser.parse_args()
    environment = start_evaluator()
    results = []
    for case in read_cases():
        if arguments.only in case.name:
            result = play(case, arguments.goalpost, arguments.ask, environment)
            print(f"{'right' if result.is_right else 'WRONG':7}{case.name}", flush=True)
            if arguments.verbose:
                print(result.log)
            results.append(result)
    print_scores(results)
    return 0 if results and all(result.is_right for result in results if result.case.kind == "examples") else 1


if __name__ == "__main__":
    sys.exit(main())
