"""The inputs that a check can read: files, changes, command output and scanned facts."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from . import text
from ._errors import NoAnswer
from ._files import Change, File, Revision
from ._output import Output
from ._reruns import Reruns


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

    @abstractmethod
    def globs(self) -> list[str]:
        """Returns the check's `files` globs."""

    @abstractmethod
    def reruns(self) -> Reruns:
        """Gives the changed files, and runs the commands again. It needs `@check(needs_reruns=True)`."""

    @abstractmethod
    def allowed_tests(self) -> list[str]:
        """Returns the globs of `--allow-tests`. Tests of these names or paths may change or go."""

    @abstractmethod
    def offer_approval(self, subjects: Iterable[str], paths: Iterable[str]) -> None:
        """Says that the user may approve the failure that this check is about to report.

        Call it only if every reason for the failure is a change that could be the very task. `subjects` name those
        reasons in a way that stays the same from run to run, and `paths` are the changed files to show. An approval
        lasts while both, and the files' content, stay.
        """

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
