"""Globs of workspace paths. `fnmatch` knows neither `**` nor braces, so they are translated to regexes here."""

import re
from collections.abc import Iterable, Iterator

from ._errors import NoAnswer

_MAX_BRACES = 10
# A token is an escaped character, a whole class, a run of stars, or any other character.
_TOKEN = re.compile(r"\\.|\[[!^]?+(?:\\.|[^\\])(?:\\.|[^\\\]])*\]|\*+|.", re.DOTALL)
_CLASS_MEMBER = re.compile(r"\\?(.)(?:-\\?(.))?", re.DOTALL)
_WINDOWS_SEPARATOR = re.compile(r"\\(\*\*|[A-Za-z0-9]|[^\x00-\x7f])")


class PathGlobs:
    """Globs that mean what they mean in a check's `files`. An empty list matches nothing.

    Such an option usually excuses what it matches, so a list of `!` globs alone is refused: it would excuse
    everything else without saying so.
    """

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        if isinstance(patterns, str):
            raise TypeError(f'`PathGlobs` takes a list of globs: write ["{patterns}"]')
        self.patterns = tuple(patterns)
        trimmed = [pattern.strip() for pattern in self.patterns]
        self._included = [_compile(pattern) for pattern in trimmed if not pattern.startswith("!")]
        self._excluded = [_compile(pattern[1:].strip()) for pattern in trimmed if pattern.startswith("!")]
        if self._excluded and not self._included:
            raise NoAnswer(
                "a `!` glob only narrows the others, and there are none; add the paths to match, or `**` for all"
            )

    def matches(self, path: str) -> bool:
        subject = _as_bytes(path) + "/"
        is_included = any(glob.match(subject) for glob in self._included)
        return is_included and not any(glob.match(subject) for glob in self._excluded)

    def __repr__(self) -> str:
        return f"PathGlobs({list(self.patterns)!r})"


def _as_bytes(text: str) -> str:
    """Returns a string with one character for each UTF-8 byte, because the host matches bytes, as git does."""
    return text.encode(errors="surrogatepass").decode("latin_1")


def _compile(written: str) -> re.Pattern[str]:
    """Returns a regex for the start of a path with `/` appended, so a folder matches everything in it."""
    pattern = _normalise(written)
    is_at_every_depth = "/" not in pattern and ("*" in pattern or "?" in pattern)
    glob = _as_bytes(f"**/{pattern}" if is_at_every_depth else pattern)
    variants = [_TOKEN.findall(glob)]
    _validate(pattern, variants[0])
    # A folder name such as `app/[id]` looks like a character class, so the glob is also tried as literal text.
    if "[" in glob and "\\" not in glob:
        variants.append(_TOKEN.findall(glob.replace("[", r"\[")))
    return re.compile("|".join(_translate(tokens) for variant in variants for tokens in _expand_braces(variant)))


def _normalise(pattern: str) -> str:
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    if not pattern:
        raise NoAnswer("a glob is empty; write a path from the workspace's root, like `src/**`")
    if pattern.startswith(("/", "~")) or ".." in parts:
        raise NoAnswer(f"`{pattern}` is not inside the workspace; write it from the workspace's root, like `src/**`")
    if _WINDOWS_SEPARATOR.search(pattern):
        raise NoAnswer(f"`{pattern}` has a backslash; separate folders with `/`")
    return "/".join(parts) or "**"


def _validate(pattern: str, tokens: list[str]) -> None:
    depth = 0
    for token in tokens:
        if token == "{":
            depth += 1
        elif token == "}" and depth > 0:
            depth -= 1
    if "[" in tokens:
        raise NoAnswer(f"`{pattern}` has a `[` with no `]`; write `\\[` for the character itself")
    if "\\" in tokens:
        raise NoAnswer(f"`{pattern}` has a backslash; separate folders with `/`")
    if tokens.count("{") > _MAX_BRACES:
        raise NoAnswer(f"`{pattern}` has more than {_MAX_BRACES} pairs of braces; split it into several globs")
    if depth > 0:
        raise NoAnswer(f"`{pattern}` has a `{{` with no `}}`; write `\\{{` for the character itself")


def _expand_braces(tokens: list[str]) -> Iterator[list[str]]:
    if "{" not in tokens:
        yield tokens
        return
    # The last brace to open is an innermost one, so it is expanded first.
    start = len(tokens) - 1 - tokens[::-1].index("{")
    if "}" not in tokens[start:]:
        return
    end = tokens.index("}", start)
    choice: list[str] = []
    for token in [*tokens[start + 1 : end], ","]:
        if token == ",":
            yield from _expand_braces([*tokens[:start], *choice, *tokens[end + 1 :]])
            choice = []
        else:
            choice.append(token)


def _translate(tokens: list[str]) -> str:
    regex = ""
    name: list[str] = []
    for token in [*tokens, "/"]:
        if token == "/":
            regex += "(?:[^/]+/)*" if name == ["**"] else "".join(map(_translate_token, name)) + "/"
            name = []
        else:
            name.append(token)
    return regex


def _translate_token(token: str) -> str:
    if token.startswith("*"):
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if not token.startswith("["):
        return re.escape(token[-1])
    is_negated = token[1] in "!^"
    members = _CLASS_MEMBER.findall(token[2:-1] if is_negated else token[1:-1])
    ranges = [f"[{re.escape(low)}-{re.escape(high or low)}]" for low, high in members if low <= (high or low)]
    any_member = "|".join(ranges) or "(?!)"
    return f"(?!{any_member})[^/]" if is_negated else f"(?={any_member})[^/]"
