"""What every row shares: its setting, the order of its repetitions, and the form of its result."""

import itertools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import fmean, median
from typing import Any, Literal, TypeVar

from process import Finished, Programs, Shell, require

Sample = TypeVar("Sample")
FAILED, LIMIT = 1, 3


@dataclass(frozen=True)
class Bench:
    programs: Programs
    scratch: Path
    quick: bool

    def shell(self, name: str, work: Path | None = None) -> Shell:
        return Shell(self.programs, self.scratch / name, work)

    def repeat(
        self, times: int, before: Callable[[], object] | None, *sides: Callable[[], Sample]
    ) -> list[list[Sample]]:
        """Each side's samples, after a round of warm-up. The sides take turns to go first."""
        samples: list[list[Sample]] = [[] for _ in sides]
        for repetition in range(1 + (max(1, times // 10) if self.quick else times)):
            if before:
                before()
            for offset in range(len(sides)):
                side = (repetition + offset) % len(sides)
                samples[side].append(sides[side]())
        return [side[1:] for side in samples]


@dataclass(frozen=True)
class Goal:
    kind: Literal["lower", "within", "at most"]
    bound: float


@dataclass(frozen=True)
class Comparison:
    work: str
    unit: Literal["seconds", "bytes"]
    goalpost: Sequence[float]
    peer_name: str
    peer: Sequence[float]
    goal: Goal

    @property
    def met(self) -> bool:
        ours = median(self.goalpost)
        if self.goal.kind == "at most":
            return ours <= self.goal.bound
        share = 1 / self.goal.bound if self.goal.kind == "lower" else self.goal.bound
        return ours <= share * median(self.peer)


def moment(event: dict[str, Any]) -> float:
    return datetime.fromisoformat(event["time"]).timestamp()


def seconds_a_turn(run: Finished, turns: int, checks: int) -> float:
    """From one turn's start to the next one's. It is a mean, so that work done only now and then counts."""
    starts = [moment(event) for event in run.events("turn_started")]
    require(len(starts) == turns, f"{len(starts)} turns ran, not {turns}")
    results = run.events("check_result")
    measured = {(result["turn"], result["name"]) for result in results if result["status"] in ("pass", "fail")}
    require(len(measured) == checks * (turns + 1), f"not every check ran in every turn: {results[-checks:]}")
    return fmean(later - earlier for earlier, later in itertools.pairwise(starts))


def stop_payload(shell: Shell) -> str:
    transcript = shell.scratch / "transcript.jsonl"
    transcript.touch()
    return json.dumps(
        {
            "hook_event_name": "Stop",
            "session_id": "00000000-0000-4000-8000-000000000000",
            "transcript_path": str(transcript),
            "cwd": str(shell.work),
            "stop_hook_active": False,
            "last_assistant_message": "One more step is done.",
            "background_tasks": [],
        }
    )
