"""Imports modules at build time. A component is a snapshot of the interpreter, with no files to import more from."""

import importlib

# The standard library imports these lazily, so a plugin's author would not know to import them.
_LAZY_MODULES = ("_pylong", "_strptime", "copy", "glob", "heapq", "linecache", "locale", "string", "warnings")
_CODECS = (
    *("ascii", "cp437", "cp1252", "latin_1", "raw_unicode_escape", "unicode_escape", "utf_8_sig"),
    *("utf_16", "utf_16_be", "utf_16_le", "utf_32", "utf_32_be", "utf_32_le"),
)


def preload() -> None:
    for name in (*_LAZY_MODULES, *(f"encodings.{codec}" for codec in _CODECS)):
        importlib.import_module(name)


def advice(error: BaseException) -> str:
    """Returns a hint to append to an error that an import at run time caused, or else an empty string."""
    if isinstance(error, ModuleNotFoundError) and error.name:
        remedy = f"put `import {error.name}`"
    elif type(error) is LookupError and (codec := str(error).partition("unknown encoding: ")[2]):
        remedy = f'call `codecs.lookup("{codec}")`'
    else:
        return ""
    return f"; a plugin holds only what was imported while it was built, so {remedy} at the top of check.py"
