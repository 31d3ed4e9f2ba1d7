"""Runs a check's commands again, in a scratch copy where some changes are undone."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import text
from ._files import Change, Revision
from ._output import Output


@dataclass(frozen=True, slots=True)
class Hunk:
    """Lines of the baseline, and the current lines that replaced them. Either range may be empty.

    Lines count from 0, and each ends after a line feed.
    """

    baseline: range
    current: range


@dataclass(frozen=True, slots=True)
class Undo:
    """A change to take back for one rerun."""

    path: str
    hunks: Sequence[int] | None = None
    """Positions in the result of `Reruns.hunks`. None undoes the whole file."""


class Reruns(ABC):
    """These cover every changed file, whatever `files` grants, but no ignored one. No secret is read.

    Naming a path that is not among the changes ends the check as an error, which cannot be caught.
    """

    @abstractmethod
    def changes(self) -> list[Change]:
        """Lists the changes that can be undone."""

    @abstractmethod
    def read(self, path: str, at: Revision = Revision.CURRENT) -> bytes | None:
        """Returns one side of a change, or None if that side is missing or is over 8 MiB."""

    @abstractmethod
    def hunks(self, path: str) -> list[Hunk]:
        """Returns the hunks in order. A link, or a file that was added or removed or is over 8 MiB, has none."""

    @abstractmethod
    def run(self, undone: Iterable[Undo] = ()) -> list[Output]:
        """Runs the check's commands with `undone` taken back. A check may do this 8 times.

        Raises `RerunFailed` if one of them does not run to its end.
        """

    def text(self, path: str, at: Revision = Revision.CURRENT) -> str | None:
        """Reads one side of a change, and decodes it with `text.decode`."""
        content = self.read(path, at)
        return None if content is None else text.decode(content)
