from dataclasses import dataclass

from goalpost import Finding, Inputs, Report, check, text


@dataclass
class Options:
    max_lines: int = 400
    """The most lines that a file may have."""


@check(files=["src/**"])
def no_long_files(options: Options, inputs: Inputs) -> Report:
    findings = []
    for path, content in inputs.texts():
        count = len(text.lines(content))
        if count > options.max_lines:
            findings.append(Finding(f"{count} lines, and the limit is {options.max_lines}", path))
    return Report.expect_none("files that are too long", findings)
