"""Defines `@check`, which makes a function the check that a plugin exports."""

import dataclasses
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_type_hints

from ._inputs import Inputs
from ._options import option_type
from ._report import Report, require, verify


@dataclasses.dataclass
class _NoOptions:
    pass


class Check:
    """A function marked with `@check`, together with its scan and the parser of its options."""

    def __init__(
        self, function: Callable[..., Report], scan: Callable[..., object] | None, suggestions: dict[str, Any]
    ) -> None:
        self.function = function
        self.scan = scan
        self.needs_reruns = "reruns" in suggestions.get("needs", ())
        self._suggestions = suggestions
        self._options = _options_class(function)
        self._option_type = option_type(self._options)

    def manifest(self, project: Mapping[str, Any]) -> str:
        """Returns the JSON for the `describe` export, given the `[project]` table of `pyproject.toml`."""
        identity = {
            "name": project["name"].removeprefix("goalpost-"),
            "version": project["version"],
            "description": project.get("description", ""),
        }
        return json.dumps(identity | self._suggestions | {"options": self._option_type.schema})

    def parse(self, options: str) -> tuple[object, ...]:
        """Returns the leading arguments of the check and its scan: the options, or nothing if it takes none."""
        parsed = self._option_type.parse(json.loads(options))
        return () if self._options is _NoOptions else (parsed,)

    def report(self, options: str, inputs: Inputs) -> Report:
        report = self.function(*self.parse(options), inputs)
        require("what a check returns", report, Report)
        # The check may have changed the report after its constructor verified it.
        verify(report)
        return report


def check(
    *,
    files: Sequence[str] = (),
    run: str | Mapping[str, str] | None = None,
    needs_run: bool = False,
    needs_reruns: bool = False,
    scan: Callable[..., object] | None = None,
) -> Callable[[Callable[..., Report]], Check]:
    """Makes a function this plugin's check: `(options: Options, inputs: Inputs) -> Report`, or only `(inputs)`.

    `Options` is a dataclass, filled from the check's `with` table. A field `max_lines` is the key `max-lines`, and the
    docstring under it is its description. Its `__post_init__` may raise `BadOption`.

    Args:
        files: The globs to grant when the config names none.
        run: The command to suggest, or several by name.
        needs_run: Whether a check with no `run` is bad config.
        needs_reruns: Whether the check uses `Inputs.reruns`. The user is told so when asked for trust.
        scan: Per-file work, which the host runs in parallel and caches: `(options, path: str, content: bytes)`,
            without `options` if the check takes none. It returns a value that `json.dumps` accepts, for
            `Inputs.facts`. Return None for the commonest kind of file, because that costs least. It must keep no
            state between files.
    """
    if isinstance(files, str):
        raise TypeError(f'`files` is a list of globs: write ["{files}"]')
    suggestions: dict[str, Any] = {"files": list(files)}
    if run is not None:
        suggestions["run"] = run if isinstance(run, str) else dict(run)
    if needs := [need for need, is_needed in (("run", needs_run), ("reruns", needs_reruns)) if is_needed]:
        suggestions["needs"] = needs
    return lambda function: Check(function, scan, suggestions)


def _options_class(function: Callable[..., Report]) -> object:
    match list(inspect.signature(function).parameters):
        case [_]:
            return _NoOptions
        case [first, _] if dataclasses.is_dataclass(options := get_type_hints(function).get(first)):
            return options
    raise TypeError("a check takes `(inputs)`, or `(options: Options, inputs)` where `Options` is a dataclass")
