"""Durations as people write them: `90s`, `10m`, `2h`, `1d`, or a number of seconds."""

import re
from datetime import timedelta
from decimal import Decimal

from toollatch.manifest.problems import Invalid, shown

_SECONDS_IN = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
MAX_SECONDS = 36_525 * _SECONDS_IN["d"]
PATTERN = r"^\s*([0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]{1,3})?)\s*([smhdSMHD]?)\s*$"


def parse_duration(value: object) -> float:
    """Seconds, above zero and at most 100 years. Raises `InvalidArgument` for anything else."""
    seconds: float
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    elif isinstance(value, str) and len(value) < 64 and (match := re.match(PATTERN, value)):
        # Decimal, so that 1.1h and 66m are the same number of seconds.
        seconds = float(Decimal(match[1]) * _SECONDS_IN[match[2].lower() or "s"])
    else:
        raise Invalid(
            f"expected a duration (90s, 10m, 2h, 1d or a number of seconds), not {shown(value)}"
        )
    seconds = round(seconds, 9)  # what a protobuf Duration can hold
    if not 0 < seconds <= MAX_SECONDS:
        raise Invalid(f"a duration must be above zero and at most 100 years, not {shown(value)}")
    return float(seconds)


def format_duration(seconds: float) -> str:
    """The shortest exact spelling."""
    for unit, size in _SECONDS_IN.items():
        if seconds % size == 0:
            return f"{int(seconds // size)}{unit}"
    return f"{seconds!r}s"
