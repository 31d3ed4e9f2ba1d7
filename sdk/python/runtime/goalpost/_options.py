"""Parses a check's `with` table into typed options. One walk of the types gives both the schema and the parser."""

import ast
import dataclasses
import difflib
import inspect
import itertools
import json
import re
import textwrap
from collections.abc import Callable, Iterable
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from ._errors import NoAnswer
from ._globs import PathGlobs

_SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string"}
_NAMES = {bool: "a boolean", int: "an integer", float: "a number", str: "a string", list: "a list", dict: "a table"}


class OptionType(NamedTuple):
    """The JSON Schema of a type of option, and the function that parses a value of it."""

    schema: dict[str, Any]
    parse: Callable[[Any], Any]


def option_type(annotation: Any) -> OptionType:
    origin = get_origin(annotation) or annotation
    arguments = get_args(annotation)
    if origin in _SCALARS:
        return OptionType({"type": _SCALARS[origin]}, lambda value: _expect(value, origin))
    if origin is re.Pattern:
        return OptionType({"type": "string", "format": "regex"}, _pattern)
    if origin is PathGlobs:
        strings = option_type(list[str])
        return OptionType(strings.schema, lambda value: PathGlobs(strings.parse(value)))
    if origin is Literal:
        return _choice(arguments)
    if origin in (Union, UnionType):
        # TOML has no null: an option is None only by its default.
        return _union([option_type(argument) for argument in arguments if argument is not NoneType])
    if (origin is list and arguments) or (origin is tuple and arguments[1:] == (...,)):
        item = option_type(arguments[0])
        schema = {"type": "array", "items": item.schema}
        return OptionType(schema, lambda value: origin(map(item.parse, _expect(value, list))))
    if origin is dict and arguments[:1] == (str,):
        item = option_type(arguments[1])
        schema = {"type": "object", "additionalProperties": item.schema}
        return OptionType(schema, lambda value: _parse_entries(item, _expect(value, dict)))
    if isinstance(origin, type) and issubclass(origin, Enum):
        return _choice(origin)
    if isinstance(origin, type) and dataclasses.is_dataclass(origin):
        return _table(origin)
    if hasattr(annotation, "__value__"):  # An alias made by a `type` statement.
        return option_type(annotation.__value__)
    raise TypeError(
        f"an option cannot be {inspect.formatannotation(annotation)}: use bool, int, float, str, re.Pattern, PathGlobs, "
        "Literal, an Enum, a dataclass, list[X], tuple[X, ...], dict[str, X] or a union of them"
    )


def _table(options: type) -> OptionType:
    hints = get_type_hints(options)
    descriptions = _descriptions(options)
    fields = _fields(options)
    types = {key: option_type(hints[field.name]) for key, field in fields.items()}
    properties = {key: dict(kind.schema) for key, kind in types.items()}
    required = []
    for key, field in fields.items():
        if field.name in descriptions:
            properties[key]["description"] = descriptions[field.name]
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        if default is dataclasses.MISSING:
            required.append(key)
        elif default is not None:
            properties[key]["default"] = json.loads(json.dumps(default, default=_as_written, allow_nan=False))

    def parse(value: Any) -> Any:
        table = _expect(value, dict)
        for key in table:
            if key not in fields:
                raise NoAnswer(f"unknown option `{key}`: {_suggestion(key, sorted(fields))}")
        for key in required:
            if key not in table:
                raise NoAnswer(f"missing field `{key}`")
        return options(**{fields[key].name: _parse_entry(key, types[key], each) for key, each in table.items()})

    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return OptionType(schema | {"required": required} if required else schema, parse)


def _fields(options: Any) -> dict[str, dataclasses.Field[Any]]:
    """Maps config keys to fields. A trailing underscore is dropped, so that `from_` is the key `from`."""
    return {field.name.rstrip("_").replace("_", "-"): field for field in dataclasses.fields(options) if field.init}


def _descriptions(options: type) -> dict[str, str]:
    """Returns the docstring under each field. Python discards those, so they are read from the source."""
    found = {}
    for base in filter(dataclasses.is_dataclass, reversed(options.__mro__)):
        try:
            definition = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0]
        except (OSError, TypeError, SyntaxError):
            continue
        for pair in itertools.pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(docstring))):
                    found[name] = inspect.cleandoc(docstring)
    return found


def _as_written(value: Any) -> Any:
    """Converts a default value to the form that it has in a config."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, re.Pattern):
        return value.pattern
    if isinstance(value, PathGlobs):
        return value.patterns
    table = {key: getattr(value, field.name) for key, field in _fields(value).items()}
    return {key: each for key, each in table.items() if each is not None}


def _suggestion(unknown: str, known: list[str]) -> str:
    if closest := difflib.get_close_matches(unknown, known, n=1):
        return f"did you mean `{closest[0]}`?"
    return f"the options are {', '.join(known)}" if known else "this plugin takes no options"


def _choice(choices: Iterable[Any]) -> OptionType:
    written = {choice.value if isinstance(choice, Enum) else choice: choice for choice in choices if choice is not None}

    def parse(value: Any) -> Any:
        for spelling, choice in written.items():
            if type(spelling) is type(value) and spelling == value:
                return choice
        expected = ", ".join(f"`{spelling}`" for spelling in written)
        raise NoAnswer(f"unknown variant `{value}`, expected one of {expected}")

    return OptionType({"enum": list(written)}, parse)


def _union(types: list[OptionType]) -> OptionType:
    def parse(value: Any) -> Any:
        errors = []
        for kind in types:
            try:
                return kind.parse(value)
            except NoAnswer as error:
                errors.append(str(error))
        raise NoAnswer("; or ".join(errors))

    return types[0] if len(types) == 1 else OptionType({"anyOf": [kind.schema for kind in types]}, parse)


def _pattern(value: Any) -> re.Pattern[str]:
    try:
        return re.compile(_expect(value, str))
    except re.error as error:
        raise NoAnswer(f"invalid regular expression: {error}") from error


def _expect(value: Any, kind: type) -> Any:
    # `isinstance` would not do here, because it takes True for an integer.
    if type(value) is kind:
        return value
    if kind is float and type(value) is int:
        return float(value)
    found = _NAMES[type(value)] if isinstance(value, list | dict) else json.dumps(value, ensure_ascii=False)
    raise NoAnswer(f"invalid type: {found}, expected {_NAMES[kind]}")


def _parse_entries(kind: OptionType, table: dict[str, Any]) -> dict[str, Any]:
    return {key: _parse_entry(key, kind, value) for key, value in table.items()}


def _parse_entry(key: str, kind: OptionType, value: Any) -> Any:
    try:
        return kind.parse(value)
    except NoAnswer as error:
        raise NoAnswer(f"`{key}`: {error}") from error
