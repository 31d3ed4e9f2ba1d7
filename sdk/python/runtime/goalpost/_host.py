"""Joins the SDK's types to the generated bindings, which exist only inside a component."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from componentize_py_types import Err
from wit_world.exports import checker
from wit_world.imports import approval, commands, reruns, workspace

from ._errors import RerunFailed
from ._files import Change, ChangeKind, File, Revision
from ._inputs import Inputs
from ._output import Blob, Output, ReportFile
from ._report import Finding, Report, require
from ._reruns import Hunk, Reruns, Undo

# This keeps a report within the host's size limit.
_MAX_FINDINGS = 200


class HostInputs(Inputs):
    """Calls the host. Each argument is checked first, because the bindings trap on a wrong type."""

    def __init__(self, *, scans: bool, needs_reruns: bool) -> None:
        self._scans = scans
        self._needs_reruns = needs_reruns
        self._files: dict[Revision, Sequence[File]] = {}

    def files(self, at: Revision = Revision.CURRENT) -> Sequence[File]:
        if at not in self._files:
            self._files[at] = tuple(File(file.path, file.size) for file in workspace.files(_revision(at)))
        return self._files[at]

    def read(self, path: str, at: Revision = Revision.CURRENT) -> bytes | None:
        return workspace.read(_revision(at), _string("a path", path))

    def changes(self) -> list[Change]:
        return [_change(change) for change in workspace.changes()]

    def outputs(self, at: Revision = Revision.CURRENT) -> list[Output] | None:
        outputs = commands.outputs(_revision(at))
        return None if outputs is None else [_output(output) for output in outputs]

    def facts(self, at: Revision = Revision.CURRENT) -> dict[str, Any]:
        if not self._scans:
            raise TypeError("there are no facts without `@check(scan=...)`")
        return {fact.path: json.loads(fact.value) for fact in workspace.facts(_revision(at))}

    def globs(self) -> list[str]:
        return workspace.globs()

    def reruns(self) -> Reruns:
        if not self._needs_reruns:
            raise TypeError("there are no reruns without `@check(needs_reruns=True)`")
        return HostReruns()

    def allowed_tests(self) -> list[str]:
        return approval.allowed_tests()

    def offer_approval(self, subjects: Iterable[str], paths: Iterable[str]) -> None:
        approval.offer(_strings("subjects", subjects), _strings("paths", paths))


class HostReruns(Reruns):
    def changes(self) -> list[Change]:
        return [_change(change) for change in reruns.changes()]

    def read(self, path: str, at: Revision = Revision.CURRENT) -> bytes | None:
        return reruns.read(_revision(at), _string("a path", path))

    def hunks(self, path: str) -> list[Hunk]:
        return [Hunk(_lines(hunk.baseline), _lines(hunk.current)) for hunk in reruns.hunks(_string("a path", path))]

    def run(self, undone: Iterable[Undo] = ()) -> list[Output]:
        checked = [_undo(undo) for undo in undone]
        try:
            outputs = reruns.run(checked)
        except Err as error:
            raise RerunFailed(error.value) from None
        return [_output(output) for output in outputs]


def to_bindings(report: Report) -> checker.Report:
    findings = report.findings[:_MAX_FINDINGS]
    if more := len(report.findings) - len(findings):
        findings.append(Finding(f"and {more} more"))
    return checker.Report(
        checker.Status[report.status.name],
        well_formed(report.summary),
        [checker.Metric(well_formed(name), float(value)) for name, value in report.metrics.items()],
        [_finding(finding) for finding in findings],
    )


def well_formed(text: str) -> str:
    """Escapes lone surrogates. A `str` may hold them, as from `json.loads`, but a component's string may not."""
    return text.encode(errors="backslashreplace").decode()


def _finding(finding: Finding) -> checker.Finding:
    path = None if finding.path is None else well_formed(finding.path)
    return checker.Finding(well_formed(finding.message), path, finding.line or None)


def _string(what: str, value: str) -> str:
    require(what, value, str)
    return well_formed(value)


def _strings(name: str, values: Iterable[str]) -> list[str]:
    if isinstance(values, str):
        raise TypeError(f"`{name}` is a list of strings: write [{values!r}]")
    return [_string(f"each of `{name}`", value) for value in values]


def _change(change: workspace.Change) -> Change:
    return Change(change.path, ChangeKind[change.kind.name])


def _lines(lines: reruns.Lines) -> range:
    return range(lines.start, lines.start + lines.count)


def _undo(undo: Undo) -> reruns.Undo:
    require("each change to undo", undo, Undo)
    positions = None if undo.hunks is None else [_position(position) for position in undo.hunks]
    return reruns.Undo(_string("a path", undo.path), positions)


def _position(position: int) -> int:
    require("a hunk's position", position, int)
    if not 0 <= position < 2**32:
        raise ValueError(f"a hunk's position counts from 0, and cannot be {position}")
    return int(position)


def _revision(at: Revision) -> workspace.Revision:
    require("`at`", at, Revision)
    return workspace.Revision[at.name]


def _output(output: commands.Output) -> Output:
    reports = [ReportFile(report.path, _blob(report.content)) for report in output.reports]
    return Output(output.name, output.exit_code, _blob(output.stdout), _blob(output.stderr), reports)


def _blob(blob: commands.Blob) -> Blob:
    return Blob(blob.size, partial(commands.read, blob.id))
