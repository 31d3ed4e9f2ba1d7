"""Joins the SDK's types to the generated bindings, which exist only inside a component."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from wit_world.exports import checker
from wit_world.imports import commands, workspace

from ._inputs import Change, ChangeKind, File, Inputs, Revision
from ._output import Blob, Output, ReportFile
from ._report import Finding, Report, require

# This keeps a report within the host's size limit.
_MAX_FINDINGS = 200


class HostInputs(Inputs):
    """Calls the host. Each argument is checked first, because the bindings trap on a wrong type."""

    def __init__(self, *, scans: bool) -> None:
        self._scans = scans
        self._files: dict[Revision, Sequence[File]] = {}

    def files(self, at: Revision = Revision.CURRENT) -> Sequence[File]:
        if at not in self._files:
            self._files[at] = tuple(File(file.path, file.size) for file in workspace.files(_revision(at)))
        return self._files[at]

    def read(self, path: str, at: Revision = Revision.CURRENT) -> bytes | None:
        require("a path", path, str)
        return workspace.read(_revision(at), well_formed(path))

    def changes(self) -> list[Change]:
        return [Change(change.path, ChangeKind[change.kind.name]) for change in workspace.changes()]

    def outputs(self, at: Revision = Revision.CURRENT) -> list[Output] | None:
        outputs = commands.outputs(_revision(at))
        return None if outputs is None else [_output(output) for output in outputs]

    def facts(self, at: Revision = Revision.CURRENT) -> dict[str, Any]:
        if not self._scans:
            raise TypeError("there are no facts without `@check(scan=...)`")
        return {fact.path: json.loads(fact.value) for fact in workspace.facts(_revision(at))}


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


def _revision(at: Revision) -> workspace.Revision:
    require("`at`", at, Revision)
    return workspace.Revision[at.name]


def _output(output: commands.Output) -> Output:
    reports = [ReportFile(report.path, _blob(report.content)) for report in output.reports]
    return Output(output.name, output.exit_code, _blob(output.stdout), _blob(output.stderr), reports)


def _blob(blob: commands.Blob) -> Blob:
    return Blob(blob.size, partial(commands.read, blob.id))
