"""Checks that go wrong, each in one way. The cases expect these line numbers, so add at the end."""

import importlib
import sys
from typing import Any

from goalpost import Finding, NoAnswer, Report, Status, Undo


def key_error(_: Any) -> Any:
    return {"y": 1}["x"]


def no_answer(_: Any) -> Any:
    raise NoAnswer("the report has no totals")


def exits(_: Any) -> Any:
    sys.exit(0)


def recurses(inputs: Any) -> Any:
    return recurses(inputs)


def returns_none(_: Any) -> Any:
    return None


def returns_true(_: Any) -> Any:
    return True


def bad_line(_: Any) -> Any:
    return Finding("below the top", "a", -1)


def bad_metric(_: Any) -> Any:
    return Report(Status.PASS, "", metrics={"ratio": float("nan")})


def spoiled_report(_: Any) -> Any:
    report: Any = Report(Status.PASS, "")
    report.findings.append("a string")
    return report


def bad_path(inputs: Any) -> Any:
    return inputs.read(7)


def bad_json(inputs: Any) -> Any:
    return inputs.json("broken.json")


def late_import(_: Any) -> Any:
    return importlib.import_module("csv")


def late_codec(_: Any) -> Any:
    return b"a".decode("koi8-r")


def bad_undo(inputs: Any) -> Any:
    return inputs.reruns().run(["a.txt"])


def bad_hunk(inputs: Any) -> Any:
    return inputs.reruns().run([Undo("a.txt", [-1])])


def failed_rerun(inputs: Any) -> Any:
    return inputs.reruns().run()


def bad_subjects(inputs: Any) -> Any:
    return inputs.offer_approval("test_total", [])
