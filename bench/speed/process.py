"""Runs a command in a scratch home, and measures its time or its memory."""

import json
import os
import select
import shutil
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory import Tree

TIMEOUT_SECONDS = 900
SAMPLE_SECONDS = 0.002


class Invalid(Exception):
    """The work was not done as described, so its time means nothing."""


def require(holds: object, problem: str) -> None:
    if not holds:
        raise Invalid(problem)


@dataclass(frozen=True)
class Finished:
    stdout: str
    seconds: float
    started: float
    """By `time.perf_counter`."""
    started_at: float
    """By the wall clock, which is the journal's."""
    peak_bytes: int

    def json(self) -> Any:
        return json.loads(self.stdout)

    def events(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in map(json.loads, self.stdout.splitlines()) if event["type"] == kind]


@dataclass(frozen=True)
class Programs:
    goalpost: Path
    tools: Path

    def path(self, name: str) -> Path:
        folder = {
            "claude": "speed/claude/node_modules/.bin",
            "prek": "python/bin",
            "python3": "python/bin",
            "rg": "speed/ripgrep/bin",
            "time": "speed/time/usr/bin",
        }.get(name)
        if folder:
            return self.tools / folder / name
        found = self.goalpost if name == "goalpost" else shutil.which(name)
        require(found, f"{name} is not on the PATH")
        return Path(str(found))


class Shell:
    """A user with an empty home and a cleared environment, in one workspace."""

    def __init__(self, programs: Programs, scratch: Path, work: Path | None = None) -> None:
        self.programs, self.scratch, self.work = programs, scratch, work or scratch / "work"
        home = scratch / "home"
        for folder in (home, scratch / "tmp", self.work):
            folder.mkdir(parents=True, exist_ok=True)
        self.cache, self.state = home / "cache/goalpost", home / "state/goalpost"
        folders = [programs.path(name).parent for name in ("claude", "python3", "git")]
        self.environment = {
            "PATH": ":".join([*map(str, folders), "/usr/bin", "/bin"]),
            "HOME": str(home),
            "TMPDIR": str(scratch / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GOALPOST_MACHINE_CONFIG": str(scratch / "no-machine-config"),
            **{f"XDG_{kind.upper()}_HOME": str(home / kind) for kind in ("cache", "config", "data", "state")},
        }

    def run(self, name: str, *arguments: str, stdin: str = "", exits: int = 0, memory: bool = False) -> Finished:
        """Watching memory takes a core, so the time of a run with `memory` is not to be used."""
        command = [str(self.programs.path(name)), *arguments]
        streams = [self.scratch / stream for stream in ("stdin", "stdout", "stderr")]
        streams[0].write_text(stdin)
        high_water = self.scratch / "high-water"
        if memory:
            # A child inherits the high-water mark of what spawns it. GNU time's is 1 MB, and Python's is far more.
            command = [str(self.programs.path("time")), "--quiet", "--format=%M", f"--output={high_water}", *command]
        os.chdir(self.work)
        with streams[0].open() as source, streams[1].open("w") as output, streams[2].open("w") as errors:
            actions = [(os.POSIX_SPAWN_DUP2, file.fileno(), n) for n, file in enumerate((source, output, errors))]
            started_at, started = time.time(), time.perf_counter()
            # A session of its own has no terminal to ask questions on.
            pid = os.posix_spawn(
                command[0], command, self.environment, file_actions=actions, setsid=True, setsigdef=[signal.SIGPIPE]
            )
            tree = Tree(pid) if memory else None
            code = wait(pid, tree.sample if tree else None)
            seconds = time.perf_counter() - started
        stdout, stderr = (stream.read_text(errors="replace") for stream in streams[1:])
        require(code == exits, f"{name} {arguments[:12]} exited {code}, not {exits}:\n{stdout[-2000:]}{stderr[-2000:]}")
        peak = max(tree.peak_bytes, int(high_water.read_text()) * 1024) if tree else 0
        return Finished(stdout, seconds, started, started_at, peak)

    def configure(self, config: str) -> None:
        (self.work / "goalpost.toml").write_text(config)
        self.run("goalpost", "trust")

    def empty_cache(self, keep_compiled: bool) -> None:
        compiled = list(self.cache.glob("compiled*"))
        require(compiled, f"{self.cache} has no compiled plugins: its layout has changed")
        for entry in set(self.cache.iterdir()) - set(compiled) if keep_compiled else [self.cache]:
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def wait(pid: int, meanwhile: Callable[[], None] | None) -> int:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    ended = os.pidfd_open(pid)
    try:
        while not select.select([ended], [], [], SAMPLE_SECONDS if meanwhile else TIMEOUT_SECONDS)[0]:
            require(time.monotonic() < deadline, f"a command was still running after {TIMEOUT_SECONDS} seconds")
            if meanwhile:
                meanwhile()
    except BaseException:
        os.killpg(pid, signal.SIGTERM)
        raise
    finally:
        os.close(ended)
    return os.waitstatus_to_exitcode(os.wait4(pid, 0)[1])
