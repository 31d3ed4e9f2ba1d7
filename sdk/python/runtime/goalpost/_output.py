"""What a command produced, which may be far larger than a plugin's memory."""

import codecs
import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, TextIO

from . import text
from ._report import Finding

_CHUNK = 64 << 10
_MAX_LINE_LENGTH = 8 << 20
_TAIL_BYTES = 1500
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Blob:
    """Bytes that the host holds, fetched as they are read."""

    def __init__(self, size: int, fetch: Callable[[int, int], bytes]) -> None:
        """`fetch` takes an offset and a length."""
        self.size = size
        self._fetch = fetch

    def open_bytes(self) -> BinaryIO:
        """Streams the bytes as they are."""
        return io.BufferedReader(_Reader(self._fetch), _CHUNK)

    def open(self) -> TextIO:
        """Streams text with no byte order mark, whichever encoding the mark named."""
        return io.TextIOWrapper(self.open_bytes(), text.encoding(self._fetch(0, 3)), "replace", newline="\n")

    def lines(self) -> Iterator[str]:
        """Streams lines, without their endings or colour codes. A line is cut at 8 Mi characters."""
        # Many lines are read and split at a time, so that the work for each line is done in C.
        with self.open() as stream:
            while block := stream.read(_CHUNK):
                if started := len(block) - block.rfind("\n") - 1:
                    rest = stream.readline(_MAX_LINE_LENGTH - started)
                    block += rest
                    while rest and not rest.endswith("\n"):
                        rest = stream.readline(_CHUNK)
                lines = text.plain(block.removesuffix("\n")).split("\n")
                yield from [line.rstrip("\r") for line in lines] if "\r" in block else lines

    def text(self) -> str:
        """Returns all of `lines` at once. Use it only for output that is known to be small."""
        return "".join(f"{line}\n" for line in self.lines())

    def json(self) -> Any:
        """Parses all of the blob, in memory."""
        with self.open() as stream:
            return json.load(stream)

    def tail(self) -> str:
        """Returns the last lines as plain text, after `...` if there was more. It reads nothing before them."""
        # The offset is even, so that it does not split a UTF-16 code unit.
        start = max(self.size - _TAIL_BYTES, 0) & ~1
        head = self._fetch(0, 3) if start else b""
        mark = next(filter(head.startswith, _BYTE_ORDER_MARKS), b"")
        tail = text.plain(text.decode(mark + self._fetch(start, _TAIL_BYTES + 1))).rstrip()
        return "...\n" + tail.split("\n", 1)[-1] if start else tail.lstrip("\n")


class _Reader(io.RawIOBase):
    def __init__(self, fetch: Callable[[int, int], bytes]) -> None:
        self._fetch = fetch
        self._offset = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self._fetch(self._offset, min(len(buffer), _CHUNK))
        buffer[: len(content)] = content
        self._offset += len(content)
        return len(content)


@dataclass(frozen=True)
class ReportFile:
    path: str
    """Relative to the workspace, or under `$GOALPOST_OUT/`."""
    content: Blob


@dataclass(frozen=True)
class Output:
    name: str
    """The key in the `run` table; empty for a single command."""
    exit_code: int
    """128 + N when signal N ended the command."""
    stdout: Blob
    stderr: Blob
    reports: list[ReportFile]
    """The report files that this run of the command wrote."""

    @property
    def label(self) -> str:
        """The name by which messages refer to this command."""
        return f"`{self.name}`" if self.name else "the command"

    def tails(self) -> list[Finding]:
        """Returns the end of stdout and of stderr, as findings."""
        tails = {"stdout": self.stdout.tail(), "stderr": self.stderr.tail()}
        return [Finding(f"{stream} of {self.label}:\n{tail}") for stream, tail in tails.items() if tail]
