"""The report that a check returns. Values are checked on construction, so that an error names the author's line."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from numbers import Real


class Status(Enum):
    PASS = "pass"
    FAIL = "fail"
    PENDING = "pending"
    """The answer waits on something outside, such as a CI run."""

    @staticmethod
    def pass_if(holds: bool) -> "Status":
        require("the argument of `pass_if`", holds, bool)
        return Status.PASS if holds else Status.FAIL


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that a worker should know or fix."""

    message: str
    path: str | None = None
    line: int | None = None
    """Counts from 1. Tools write 0 for a whole file, so 0 is taken as no line."""

    def __post_init__(self) -> None:
        require("a finding's message", self.message, str)
        if self.path is not None:
            require("a finding's path", self.path, str)
        if self.line is not None:
            require("a finding's line", self.line, int)
            if not 0 <= self.line < 1 << 32:
                raise ValueError(f"a finding's line cannot be {self.line}")


@dataclass(init=False, slots=True)
class Report:
    """Keep timings out of the summary and the metrics: the host compares them to notice a stall."""

    status: Status
    summary: str
    metrics: dict[str, float]
    findings: list[Finding]
    """Most important first. The host gets the first 200, and is told how many more there were."""

    def __init__(
        self,
        status: Status,
        summary: str,
        *,
        metrics: Mapping[str, float] | None = None,
        findings: Iterable[Finding] = (),
    ) -> None:
        self.status = status
        self.summary = summary
        self.metrics = dict(metrics or {})
        self.findings = list(findings)
        verify(self)

    @staticmethod
    def expect_none(what: str, findings: Iterable[Finding]) -> "Report":
        """Passes when there are no findings. `what` names them in the plural; the metric `count` counts them."""
        found = list(findings)
        return Report(Status.pass_if(not found), f"{what}: {len(found)}", metrics={"count": len(found)}, findings=found)


def verify(report: Report) -> None:
    """Raises an error for any value on which the bindings would trap."""
    require("a report's status", report.status, Status)
    require("a report's summary", report.summary, str)
    for name, value in report.metrics.items():
        require("a metric's name", name, str)
        if not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(f"the metric `{name}` must be a finite number, not {value!r}")
    for finding in report.findings:
        require("each finding", finding, Finding)


def require(what: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        found = "None" if value is None else type(value).__name__
        raise TypeError(f"{what} must be {kind.__name__}, not {found}")
