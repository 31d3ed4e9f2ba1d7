"""Samples the memory of a whole process tree."""

import contextlib
import os
from pathlib import Path

FORKED_BUT_NOT_EXECUTED = 0x40


def parent_and_flags(pid: int) -> tuple[int, int]:
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    return int(fields[1]), int(fields[6])


def proportional_bytes(pid: int) -> int:
    """Pages that processes share are split among them, so a sum counts each once."""
    # Between vfork and exec a child reports all of its parent's memory as its own.
    if parent_and_flags(pid)[1] & FORKED_BUT_NOT_EXECUTED:
        return 0
    lines = Path(f"/proc/{pid}/smaps_rollup").read_bytes().splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(b"Pss:"))


class Tree:
    """The descendants of a process, which is not counted itself."""

    def __init__(self, root: int) -> None:
        self.root = root
        self.parents: dict[int, int] = {}
        self.members: set[int] = set()
        self.peak_bytes = 0

    def sample(self) -> None:
        alive = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        # The first parent seen is kept, so that an orphan still counts.
        self.parents = {pid: parent for pid, parent in self.parents.items() if pid in alive}
        for pid in alive - self.parents.keys():
            with contextlib.suppress(OSError):
                self.parents[pid] = parent_and_flags(pid)[0]
        while True:
            family = self.members | {self.root}
            children = {pid for pid, parent in self.parents.items() if parent in family} - family
            if not children:
                break
            self.members |= children
        self.members &= alive
        total = 0
        for pid in self.members:
            with contextlib.suppress(OSError):
                total += proportional_bytes(pid)
        self.peak_bytes = max(self.peak_bytes, total)
