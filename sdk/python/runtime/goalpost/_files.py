"""The types that describe files and their changes."""

from dataclasses import dataclass
from enum import Enum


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
