"""The inputs that a check can read: files, changes, command output and scanned facts."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

from . import text
from ._errors import NoAnswer
from ._output import Output


class Revision(Enum):
    BASELINE = "baseline"
    """The moment the goal was set."""
    CURRENT = "current"


class ChangeKind(Enum):
    ADDED = "added"
    MODIFIED = "modified"
    REMOVED = "removed"


@dataclass(frozen=True, slots=True)
class File:
    path: str
    size: int


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    kind: ChangeKind


class Inputs(ABC):
    """The granted files and the output of the check's commands. Everything is sorted by path or name.

    Reading a path that is not granted ends the check as an error, which cannot be caught.
    """

    @abstractmethod
    def files(self, at: Revision = Revision.CURRENT) -> Sequence[File]:
        """Lists the granted files."""

    @abstractmethod
    def read(self, path: str, at: Revision = Revision.CURRENT) -> bytes | None:
        """Returns a file's content, or None if there is no such file at that revision."""

    @abstractmethod
    def changes(self) -> list[Change]:
        """Lists the files whose content or mode differs from the baseline."""

    @abstractmethod
    def outputs(self, at: Revision = Revision.CURRENT) -> list[Output] | None:
        """Returns the commands' output, or None if they did not run to their end at that revision."""

    @abstractmethod
    def facts(self, at: Revision = Revision.CURRENT) -> dict[str, Any]:
        """Maps each granted path to the result of the check's `scan`, unless that was None."""

    def paths(self, at: Revision = Revision.CURRENT) -> list[str]:
        """Lists the paths of the granted files."""
        return [file.path for file in self.files(at)]

    def exists(self, path: str, at: Revision = Revision.CURRENT) -> bool:
        """Returns whether there is a file at `path`. As with reading it, a path that is not granted is an error."""
        if at not in self._listed_paths:
            self._listed_paths[at] = frozenset(self.paths(at))
        return path in self._listed_paths[at] or self.read(path, at) is not None

    def text(self, path: str, at: Revision = Revision.CURRENT) -> str | None:
        """Reads a file, and decodes it with `text.decode`."""
        content = self.read(path, at)
        return None if content is None else text.decode(content)

    def texts(self, at: Revision = Revision.CURRENT) -> Iterator[tuple[str, str]]:
        """Yields the path and text of each granted file, one at a time."""
        return ((path, self.text(path, at) or "") for path in self.paths(at))

    def json(self, path: str, at: Revision = Revision.CURRENT) -> Any:
        """Parses a file, or returns None if there is none. A file that does not parse raises `NoAnswer`."""
        content = self.text(path, at)
        try:
            return None if content is None else json.loads(content)
        except ValueError as error:
            raise NoAnswer(f"cannot read {path}: {error}") from error

    def commands(self) -> list[Output]:
        """Returns the current output of the check's commands. Raises `NoAnswer` if the check has none."""
        if outputs := self.outputs():
            return outputs
        raise NoAnswer("this check needs a `run` command")

    @cached_property
    def _listed_paths(self) -> dict[Revision, frozenset[str]]:
        return {}
