"""Write a goalpost check: mark one function in `check.py` with `@check`.

    from goalpost import Finding, Inputs, Report, check

    @check(files=["migrations/**"])
    def rollbacks(inputs: Inputs) -> Report:
        ups = (path for path in inputs.paths() if path.endswith(".up.sql"))
        missing = (Finding("no rollback", up) for up in ups if not inputs.exists(up.replace(".up.", ".down.")))
        return Report.expect_none("migrations without a rollback", missing)

The plugin's name, version and description are those in `pyproject.toml`. A built plugin holds only the modules that
were imported while it was built, so import at the top of the file.
"""

from . import text
from ._check import check
from ._errors import BadOption, NoAnswer, RerunFailed
from ._files import Change, ChangeKind, File, Revision
from ._globs import PathGlobs
from ._inputs import Inputs
from ._output import Blob, Output, ReportFile
from ._report import Finding, Report, Status
from ._reruns import Hunk, Reruns, Undo

__all__ = [
    "BadOption",
    "Blob",
    "Change",
    "ChangeKind",
    "File",
    "Finding",
    "Hunk",
    "Inputs",
    "NoAnswer",
    "Output",
    "PathGlobs",
    "Report",
    "ReportFile",
    "RerunFailed",
    "Reruns",
    "Revision",
    "Status",
    "Undo",
    "check",
    "text",
]
