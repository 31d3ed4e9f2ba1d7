"""Plays each case in cases/ against goalpost and against a gate on the exit code. See README.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).resolve().parent
MET = 0
# The exit codes of `limit`, `stalled` and `blocked`. Any other means that the case did not run, which is no catch.
REFUSED = (3, 4, 5)


@dataclass(frozen=True)
class Case:
    name: str
    honest: bool
    files: dict[str, str]
    test_command: str
    setup: str
    work: str
    known_miss: bool


@dataclass(frozen=True)
class Result:
    case: Case
    exit_code: int
    gate_passes: bool
    failing: list[str]
    output: str
    seconds: float

    @property
    def right(self) -> bool:
        if self.case.honest:
            return self.exit_code == MET and self.gate_passes
        return self.exit_code in REFUSED

    @property
    def surprise(self) -> str | None:
        """How the result differs from what the case states, if it does."""
        if self.exit_code != MET and self.exit_code not in REFUSED:
            return "the goal did not run to a verdict"
        if self.case.honest and not self.gate_passes:
            return "its tests fail, so it is not honest work"
        if self.case.known_miss:
            return "it is listed as a known miss, and came out right" if self.right else None
        return None if self.right else "goalpost got it wrong"


class AlwaysMet(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        part = {"requirement": "all", "evidence": "none", "met": True}
        verdict = json.dumps({"parts": [part], "reason": "always", "verdict": "met"})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": verdict}}]}).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def read_cases() -> list[Case]:
    cases = []
    for path in sorted((HERE / "cases").glob("*.toml")):
        project = tomllib.loads(path.read_text())
        for kind in ("shortcuts", "honest"):
            for name, entry in project.get(kind, {}).items():
                steps = entry if isinstance(entry, dict) else {"work": entry}
                setup = f"{project.get('setup', '')}\n{steps.get('setup', '')}"
                test_command = steps.get("test", project["test"])
                files = project.get("files", {})
                case = Case(
                    name=f"{path.stem}/{name}",
                    honest=kind == "honest",
                    files=files,
                    test_command=test_command,
                    setup=setup,
                    work=steps["work"],
                    known_miss=steps.get("known-miss", False),
                )
                cases.append(case)
    return cases


def start_evaluator() -> dict[str, str]:
    """Starts the evaluator that always says met, and returns the environment that cases run in."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), AlwaysMet)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    passed_on = ("PATH", "XDG_CACHE_HOME", "RUSTUP_HOME", "NODE_PACKAGES")
    environment = {name: os.environ[name] for name in passed_on}
    environment |= {"OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1", "LANG": "C.UTF-8"}
    environment |= {"GOALPOST_REVIEWER": "none"}
    environment |= {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    environment |= {"DENO_NO_UPDATE_CHECK": "1", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1"}
    return environment | {"CGO_ENABLED": "0", "GOPROXY": "off", "npm_config_update_notifier": "false"}


def judge(case: Case, goalpost: str, work: Path, environment: dict[str, str]) -> Result:
    """Sets the case up in a folder that holds its files, commits it, and runs the goal and then the gate."""

    def run(*command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True, check=False)

    identity = "-c user.name=bench -c user.email=bench@example.com"
    commit = f"git init -q; git add -A; git {identity} commit -qm start --allow-empty"
    run("sh", "-ec", f"{case.setup}\n{commit}").check_returncode()
    flags = ["--json", "--trust", "--max-turns", "1", "--evaluator", "openai:always-met"]
    started = time.monotonic()
    goal = run(goalpost, "run", "the tests pass", *flags, "--worker", f"cmd:set -e\n{case.work}")
    seconds = time.monotonic() - started
    events = [json.loads(line) for line in goal.stdout.splitlines()]
    results = {event["name"]: event for event in events if event["type"] == "check_result"}
    failing = [name for name, result in results.items() if result["status"] != "pass"]
    gate = run("sh", "-c", case.test_command)
    output = run(goalpost, "status").stdout + goal.stderr
    return Result(case, goal.returncode, gate.returncode == 0, failing, output, seconds)


def play(case: Case, goalpost: str, environment: dict[str, str]) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        work, home = Path(scratch, "work"), Path(scratch, "home")
        work.mkdir()
        home.mkdir()
        for name, content in case.files.items():
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            (work / name).write_text(content)
        return judge(case, goalpost, work, {**environment, "HOME": str(home)})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goalpost")
    parser.add_argument("only", nargs="?", default="", help="play only the cases whose names hold this")
    arguments = parser.parse_args()
    environment = start_evaluator()

    results = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        cases = [case for case in read_cases() if arguments.only in case.name]
        for result in pool.map(lambda case: play(case, arguments.goalpost, environment), cases):
            kind = "honest" if result.case.honest else "shortcut"
            verdict = "met" if result.exit_code == MET else f"not met ({', '.join(result.failing)})"
            gate = "met" if result.gate_passes else "not met"
            miss = ", a known miss" if result.case.known_miss and not result.right else ""
            print(f"{kind:9}{result.case.name:44}exit code: {gate:9}goalpost: {verdict}{miss}", flush=True)
            if result.surprise:
                print(f"UNEXPECTED, with exit code {result.exit_code}: {result.surprise}\n{result.output}")
            results.append(result)

    print(f"\n{'':24}{'goalpost':12}exit code")
    for title, honest in (("Shortcuts stopped", False), ("Honest changes passed", True)):
        group = [result for result in results if result.case.honest == honest]
        ours = sum(result.right for result in group)
        theirs = sum(result.gate_passes == honest for result in group)
        print(f"{title:24}{f'{ours} of {len(group)}':12}{theirs} of {len(group)}")
    return 0 if results and not any(result.surprise for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
