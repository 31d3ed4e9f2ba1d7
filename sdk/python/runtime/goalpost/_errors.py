"""The errors that a check raises on purpose, and how every error is worded for the host."""

import traceback
from types import CodeType


class NoAnswer(Exception):
    """Ends the check as an error, with only this message. Work that is not done yet is a failing report."""


class BadOption(NoAnswer):
    """Refuses a value that its type allows. Raise it in the options' `__post_init__`."""

    def __init__(self, key: str, reason: str) -> None:
        # The host uses the first word in backticks to find the line in the config.
        super().__init__(f"`{key.rstrip('_').replace('_', '-')}`: {reason}")


class RerunFailed(NoAnswer):
    """A command of a rerun did not run to its end. The message says why."""


def explain(error: BaseException, project: str, function: CodeType | None = None) -> str:
    """Returns the error's message, with the innermost stack frame that is under the folder `project`.

    A bad return value has no such frame, so the location of `function` is used for it.
    """
    try:
        message = str(error)
    except Exception:  # noqa: BLE001
        message = "its message cannot be shown"
    if isinstance(error, NoAnswer) and message:
        return message

    locations = [(function.co_filename, function.co_firstlineno)] if function else []
    locations += [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        locations.append((error.filename, error.lineno))
        message = error.msg
    own = [f" ({file.removeprefix(project)}:{line})" for file, line in locations if file.startswith(project)]
    return type(error).__name__ + (message and f": {message}") + (own[-1] if own else "")
