"""Each case names one of these features in its options, and expects what the feature makes of the case's inputs."""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from pathlib import PurePosixPath
from typing import Any, Literal
from xml.etree import ElementTree

import mistakes
from goalpost import BadOption, Blob, Finding, Inputs, Report, RerunFailed, Revision, Status, Undo, check, text


class Level(Enum):
    LOW = "low"
    VERY_HIGH = "very-high"


@dataclass
class Limits:
    at_most: int = 3
    """A nested option."""

    def __post_init__(self) -> None:
        if self.at_most < 0:
            raise BadOption("at_most", "must not be negative")


@dataclass
class Options:
    feature: str
    """A function here or in mistakes.py."""
    strict: bool = False
    ratio: float = 0.5
    names: list[str] = field(default_factory=list)
    weights: dict[str, int] = field(default_factory=dict)
    mode: Literal["fast", "slow"] = "fast"
    level: Level = Level.LOW
    from_: str | None = None
    limits: Limits = field(default_factory=Limits)
    pattern: re.Pattern[str] = re.compile("TODO")


def show(*values: object) -> Report:
    return Report(Status.PASS, "shown", findings=(Finding(ascii(value)) for value in values))


def parsed(options: Options, _: Inputs) -> Report:
    return show(*vars(options).items())


def manifest(_: Options, __: Inputs) -> Report:
    described = json.loads(sys.modules["goalpost_entry"].MANIFEST)
    properties = described["options"].pop("properties")
    return show(*described.items(), *properties.items())


def files(_: Options, inputs: Inputs) -> Report:
    return show(
        *inputs.files(),
        inputs.paths(Revision.BASELINE),
        *((change.path, change.kind.value) for change in inputs.changes()),
        *((at.value, inputs.exists("gone.txt", at), inputs.read("gone.txt", at)) for at in Revision),
        *((path, text.lines(content)) for path, content in inputs.texts()),
        [inputs.json("data.json", at) for at in Revision],
        inputs.json("absent.json"),
    )


def outputs(_: Options, inputs: Inputs) -> Report:
    report = show([output.stdout.text() for output in inputs.outputs(Revision.BASELINE) or []])
    for output in inputs.commands():
        reports = {file.path: file.content.json() for file in output.reports}
        raw = output.stderr.open_bytes().read()
        report.findings += show((output.name, output.exit_code, list(output.stdout.lines()), raw, reports)).findings
        report.findings += output.tails()
    return report


def large_blobs(_: Options, __: Inputs) -> Report:
    """Made here, since they are too large to keep in a case."""

    def blob(content: bytes) -> Blob:
        return Blob(len(content), lambda offset, length: content[offset : offset + length])

    many = "\x1b[1mé𝄞\x1b[0m!\r\n" * 20_000
    blobs = [blob(many.encode(codec)) for codec in ("utf-8", "utf-8-sig", "utf-16")]
    return show(
        *((Counter(each.lines()), Counter(each.tail().split("\n"))) for each in blobs),
        [len(line) for line in blob(b"a\n" + b"x" * (9 << 20) + b"\nlast").lines()],
    )


def count_lines(_: Options, inputs: Inputs) -> Report:
    count = sum(1 for output in inputs.commands() for _ in output.stdout.lines())
    return Report(Status.PENDING, "counted", metrics={"lines": count, "half": count / 2})


def scan(options: Options, path: str, content: bytes) -> Any:
    if path.endswith(".unencodable"):
        return {path}
    lines = enumerate(text.lines(text.decode(content)), 1)
    return [number for number, line in lines if options.pattern.search(line)] or None


def facts(_: Options, inputs: Inputs) -> Report:
    found = (Finding("a match", path, line) for path, lines in inputs.facts().items() for line in lines)
    report = Report.expect_none("matches", found)
    report.metrics["files-before"] = len(inputs.facts(Revision.BASELINE))
    return report


def many_findings(_: Options, __: Inputs) -> Report:
    return Report.expect_none("things", (Finding("one") for _ in range(203)))


def standard_library(_: Options, __: Inputs) -> Report:
    """Calls that import something on first use, and strings that a component cannot hold."""
    print("to stdout", end="")
    print("to stderr", end="", file=sys.stderr)
    report = show(
        datetime.strptime("2 March 2020", "%d %B %Y").date(),
        Counter("aab").most_common(1),
        b"\x80".decode("cp1252"),
        PurePosixPath("a/b.py").match("*.py"),
        ElementTree.fromstring("<a><b c='d'/></a>").findall("b[@c]")[0].attrib,
        re.sub(r"(\N{DIGIT ONE})", r"<\1>", "1"),
    )
    report.findings.append(Finding(json.loads(r'"half a pair: \ud800"'), "whole-file", 0))
    return report


def reruns(_: Options, inputs: Inputs) -> Report:
    changed = inputs.reruns()
    report = show(
        inputs.globs(),
        inputs.paths(),
        *((change.path, change.kind.value, changed.hunks(change.path)) for change in changed.changes()),
        [changed.text("test.txt", at) for at in Revision],
        [changed.read("added.txt", at) for at in Revision],
        [
            (output.exit_code, output.stdout.text())
            for output in changed.run([Undo("test.txt", [1]), Undo("added.txt")])
        ],
    )
    try:
        changed.run()
    except RerunFailed as error:
        report.findings.append(Finding(str(error)))
    return report


def approval(_: Options, inputs: Inputs) -> Report:
    inputs.offer_approval(["test_total"], (change.path for change in inputs.changes()))
    return Report(Status.FAIL, f"allowed: {inputs.allowed_tests()}")


@check(files=["**"], needs_reruns=True, scan=scan)
def features(options: Options, inputs: Inputs) -> Report:
    if mistake := getattr(mistakes, options.feature, None):
        return mistake(inputs)  # type: ignore[no-any-return]
    feature: Callable[[Options, Inputs], Report] = globals()[options.feature]
    return feature(options, inputs)
