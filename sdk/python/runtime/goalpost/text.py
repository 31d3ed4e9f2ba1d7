"""Decodes text in the encodings and line endings that editors and tools use."""

import codecs
import re

# This matches a control sequence, a string such as a link or a title, or a short escape, within one line.
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]?|[]PX^_][^\x07\x1b\n]*\x07?|[ -/]*[0-~]?)")


def encoding(start: bytes) -> str:
    """Returns the codec for text that starts with these bytes: UTF-8, or what a byte order mark names."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else "utf-8"


def decode(content: bytes) -> str:
    """Decodes UTF-8, or what a byte order mark names, and turns CRLF into LF."""
    return content.decode(encoding(content), "replace").replace("\r\n", "\n")


def lines(text: str) -> list[str]:
    """Splits decoded text as editors number it. `str.splitlines` also splits at form feeds and the like."""
    return text.removesuffix("\n").split("\n") if text else []


def plain(text: str) -> str:
    """Drops colour codes and other terminal escapes."""
    return _ESCAPE.sub("", text) if "\x1b" in text else text
