"""The component's exports. componentize-py imports this while it builds, which is the only time there are files."""

import contextlib
import functools
import importlib
import inspect
import json
import sys
import tomllib
from collections.abc import Callable
from typing import TypeVar

from componentize_py_types import Err
from goalpost import NoAnswer
from goalpost._check import Check
from goalpost._errors import explain
from goalpost._host import HostInputs, to_bindings, well_formed
from goalpost._preload import advice, preload
from wit_world import exports
from wit_world.exports import checker

T = TypeVar("T")

# componentize-py mounts each `--python-path` under its index, and the project is the second.
PROJECT = "/1/"


def load() -> tuple[Check, str]:
    """Imports the author's check, and returns it with its manifest."""
    # Cached bytecode would litter the project, and miss an edit made within the second.
    sys.dont_write_bytecode = True
    preload()
    with open(f"{PROJECT}pyproject.toml", "rb") as file:
        project = tomllib.load(file).get("project", {})
    for key in ("name", "version"):
        if not isinstance(project.get(key), str):
            raise NoAnswer(f"pyproject.toml needs a `{key}` under [project]")
    checks = {value for value in vars(importlib.import_module("check")).values() if isinstance(value, Check)}
    if len(checks) != 1:
        raise NoAnswer(f"check.py must have one function marked `@check(...)`, and it has {len(checks)}")
    [found] = checks
    return found, found.manifest(project)


try:
    CHECK, MANIFEST = load()
except BaseException as error:  # noqa: BLE001
    hint = "; install it in the project's .venv" if isinstance(error, ModuleNotFoundError) else ""
    sys.exit(explain(error, PROJECT) + hint)

# The host passes the same options in every call to a scanning instance, so they are parsed once.
parse_once = functools.cache(CHECK.parse)


def run_export(work: Callable[[], T], function: Callable[..., object] | None = None) -> T:
    """Turns every exception into the export's error. One that escaped would be a trap, with no message."""
    try:
        return work()
    except BaseException as error:  # noqa: BLE001
        code = getattr(function and inspect.unwrap(function), "__code__", None)
        message = explain(error, PROJECT, code) + advice(error)
    finally:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
    raise Err(well_formed(message))


class Checker(exports.Checker):
    def describe(self) -> str:
        return MANIFEST

    def validate(self, options: str) -> None:
        run_export(lambda: CHECK.parse(options))

    def check(self, options: str) -> checker.Report:
        inputs = HostInputs(scans=CHECK.scan is not None, needs_reruns=CHECK.needs_reruns)
        return run_export(lambda: to_bindings(CHECK.report(options, inputs)), CHECK.function)


class Scanner(exports.Scanner):
    def scan(self, options: str, path: str, content: bytes) -> str | None:
        def encoded_fact() -> str | None:
            fact = CHECK.scan(*parse_once(options), path, content) if CHECK.scan else None
            return None if fact is None else json.dumps(fact)

        return run_export(encoded_fact, CHECK.scan)
