"""Exit codes, and errors shown as a message instead of a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

import click

from toollatch import errors
from toollatch.text import printable

REFUSED: Final = 1  # a refusal, a violation or a failed scenario
BAD_INPUT: Final = 2  # also click's code for wrong usage
UNAVAILABLE: Final = 3

_CALLERS_MISTAKES = (
    errors.InvalidArgument,
    errors.NotFound,
    errors.FailedPrecondition,
    errors.Unauthenticated,
    errors.PermissionDenied,
)


class Failure(click.ClickException):
    """Ends the command with a message on standard error."""

    def __init__(self, message: str, exit_code: int = BAD_INPUT) -> None:
        super().__init__("\n".join(map(printable, message.split("\n"))))
        self.exit_code = exit_code  # type: ignore[misc]


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except errors.LatchError as error:
        code = BAD_INPUT if isinstance(error, _CALLERS_MISTAKES) else UNAVAILABLE
        raise Failure(str(error), code) from None
    except UnicodeEncodeError as error:  # Python keeps an argument's stray bytes as surrogates
        raise Failure(f"some text is not valid {error.encoding}: check the arguments") from None
    except BrokenPipeError:
        raise  # click ends quietly, as a pipe into `head` expects
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise Failure(cause) from None
