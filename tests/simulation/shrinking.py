"""Makes a failing story short and plain, by delta debugging.

Hypothesis would also do this, but what it draws from a seed depends on the constants in whichever
modules are imported. A seed that fails in a whole test run must fail alone too.
"""

from dataclasses import MISSING, fields, is_dataclass, replace


def shrink(value, still_fails):
    """Goes on until no one simplification of the value still fails."""
    tried = set()
    while True:
        for candidate in _simpler(value):
            if candidate not in tried:
                tried.add(candidate)
                if still_fails(candidate):
                    value = candidate
                    break
        else:
            return value


def _simpler(value):
    """Yields a tuple with fewer or simpler items, and a dataclass with a plainer field."""
    if isinstance(value, tuple):
        size = len(value)
        while size:
            for start in range(0, len(value), size):
                yield value[:start] + value[start + size :]
            size //= 2
        for index, item in enumerate(value):
            for simpler in _simpler(item):
                yield (*value[:index], simpler, *value[index + 1 :])
    elif is_dataclass(value):
        for field in fields(value):
            current = getattr(value, field.name)
            # None stands for a value that is left out, and is not the plainest of its kind.
            if field.default not in (MISSING, None, current):
                yield replace(value, **{field.name: field.default})
            for simpler in _simpler(current):
                yield replace(value, **{field.name: simpler})
