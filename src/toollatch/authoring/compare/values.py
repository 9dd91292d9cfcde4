"""Random values of a shape, and random changes to one. Few are in use, so that they often meet."""

import json
import re
from contextlib import suppress
from functools import partial
from random import Random
from typing import Any

from rstr.xeger import Xeger

from toollatch.authoring.compare.hints import AS_JSON, ITEM, VALUE, Hints, Shape, is_plain_number
from toollatch.outcomes.results import parsed

_TEXTS, _NUMBERS = ("abc", "xyz"), (1, 2)  # the usual one, and another
_OTHERS = (0, -1, 10**6, True, False, "a", " ", "0.00", "1000.00", "2001-09-09", "a@example.com")
_SPELLINGS = ("{}", "{} ", "{}/../x", "https://x{}")
# An innermost group or a class of a pattern, with its repetition. An escape is passed over.
_BLANK = re.compile(r"(?:\[(?:\\.|[^]])+\]|\\[SWDwd])[+*]?|\\.|\((?:\\.|[^()\\])*\)")


class RandomValues:
    def __init__(self, hints: Hints, random: Random) -> None:
        self._hints, self._random = hints, random
        self._xeger = Xeger(random, star_plus_limit=1).xeger
        known = [*_OTHERS, *(value for values in hints.values.values() for value in values)]
        self._known = list({repr(value): value for value in known}.values())  # 1 is not True
        self._texts = [value for value in self._known if isinstance(value, str)]

    def of_shape(self, shape: Shape, name: str) -> Any:
        chance = self._random.random
        if not shape or (name == "result" and chance() < 0.1):
            return self.scalar(name)
        if AS_JSON in shape:
            return json.dumps(self.of_shape(shape[AS_JSON], name))
        if ITEM in shape and (len(shape) == 1 or chance() < 0.5):
            return [self.of_shape(shape[ITEM], name) for _ in range(1 + (chance() < 0.2))]
        value = {key: self.of_shape(shape[key], key) for key in shape if isinstance(key, str)}
        if VALUE in shape:
            value[str(self.scalar(name))] = self.of_shape(shape[VALUE], name)
        return value

    def scalar(self, name: str, usual: float = 0.93) -> Any:
        """With that chance, it is a value that the field is known to take, or the usual one."""
        choice, chance = self._random.choice, self._random.random
        if (patterns := [*self._hints.patterns.get(name, ())]) and chance() < 0.5:
            some = self._random.choices(patterns, k=choice([1, 1, 2]))
            return self._matching(patterns if chance() < 0.4 else some)
        if (own := self._hints.values.get(name)) and chance() < (0.2 if name == "result" else 0.7):
            return choice(own)
        plain = _NUMBERS if name in self._hints.numeric else _TEXTS
        if chance() < usual:
            return plain[0]
        return plain[1] if chance() < 0.5 else choice(choice([_OTHERS, self._known]))

    def changed(self, value: Any, name: str) -> Any:
        """A copy with one part replaced, left out, added or spelled another way."""
        choice, chance = self._random.choice, self._random.random
        if isinstance(value, str) and isinstance(inner := parsed(value), dict):
            return json.dumps(self.changed(inner, name))
        if isinstance(value, dict):
            key = choice([*value, *value, "note"])
            rest = {other: item for other, item in value.items() if other != key}
            if chance() < 0.1:  # without it, or under another name
                return rest | ({str(self.scalar(name, 0.2)): value[key]} if key in value else {})
            return value | {key: self.changed(value.get(key, ""), key)}
        if isinstance(value, list) and value:
            at = self._random.randrange(len(value))
            before = value[: at + (chance() < 0.2)]
            return [*before, self.changed(value[at], name), *value[at + 1 :]]
        if chance() < 0.2:
            respelled = [form.format(value) for form in _SPELLINGS]
            return choice([*respelled, str(value).swapcase(), [value], [value], None])
        if is_plain_number(value) and chance() < 0.3:
            return round(value + choice([-1, -0.01, 0.01, 1, value, -value / 2]), 2)
        if isinstance(value, str) and " " in value and chance() < 0.5:
            return " ".join(map(str, self.changed(value.split(" "), "")))
        return self.scalar(name, 0.2)

    def _matching(self, patterns: list[str]) -> str:
        """One text for them all. Those that must start it come first."""
        text = ""
        for pattern in sorted(patterns, key=lambda one: (not one.startswith("^"), -len(one))):
            with suppress(re.error):  # Python lacks some of RE2's syntax
                if not re.search(pattern, text):
                    fill = partial(self._filled, self._hints.captures.get(pattern, "*"))
                    text = f"{text} {self._xeger(_BLANK.sub(fill, pattern))}".lstrip()
        return text

    def _filled(self, field: str, blank: re.Match[str]) -> str:
        """A known text where one fits, since what is captured is compared with others."""
        texts = [str(self.scalar(field)), *self._random.sample(self._texts, len(self._texts))]
        return next((re.escape(one) for one in texts if re.fullmatch(blank[0], one)), blank[0])
