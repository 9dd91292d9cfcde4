"""Timestamps from text, and calendar arithmetic, for expressions."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import UTC, datetime

from toollatch.values._values import read_instant
from toollatch.values.errors import ExpressionError

_MAX_LENGTH = 200


def date(text: str, format: str | None = None) -> datetime:
    with suppress(ValueError, OverflowError):
        if format is None:
            time = read_instant(text)
        else:
            time = datetime.strptime(text, format) if len(text) <= _MAX_LENGTH else None
        if time is not None:
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    raise ExpressionError(f"it is not a date in {'ISO 8601' if format is None else 'that format'}")


def check_format(format: str) -> None:
    codes = set(re.findall("%(.)", format))
    if codes & set("ZcxX"):
        raise ExpressionError("%Z, %c, %x and %X depend on the machine: use %z, or name each part")
    if codes & set("dmbBj") and not codes & set("Yy"):
        raise ExpressionError("the format has no year, so every date would be in 1900")
    try:
        date(datetime(2001, 2, 3, tzinfo=UTC).strftime(format), format)
    except (ExpressionError, re.error):
        raise ExpressionError("it is not a valid strptime format") from None


def add_months(time: object, months: object) -> datetime:
    """A day that the new month lacks becomes its last."""
    start = date(time) if isinstance(time, str) else time  # a timestamp is kept as text
    if type(months) is float and months.is_integer():
        months = int(months)
    if not isinstance(start, datetime) or type(months) is not int:
        raise ExpressionError("`addMonths` takes a timestamp and a whole number")
    year, month = divmod(12 * start.year + start.month - 1 + months, 12)
    if not 1 <= year <= 9999:
        raise ExpressionError("the time is out of range")
    return start.replace(year, month + 1, min(start.day, monthrange(year, month + 1)[1]))
