"""What the generator is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, NamedTuple

from bench.load.histogram import Histogram

# The generator writes hexadecimal digits over these.
CONVERSATION_BLANK: Final = "@" * 8
KEY_BLANK: Final = "%" * 8
SERIAL_BLANK: Final = "#" * 16


class LoadError(Exception):
    """The run cannot go on."""


class WrongAnswer(LoadError):
    """The server answered, but not as the rules say."""


class Mix(NamedTuple):
    """The weights of the three kinds of step."""

    queries: int = 0
    pairs: int = 0  # Admit of a new call, then Record of its run
    repeats: int = 0  # Admit of a call that has already run, which must be refused


class Templates(NamedTuple):
    """Encoded calls with blanks. The link adds the run to a Record."""

    query: bytes
    admit: bytes
    repeat: bytes
    record: bytes
    delete: bytes


@dataclass(frozen=True)
class Script:
    """A workload in one protocol. Conversation n has history n % histories."""

    templates: Templates
    conversations: int
    histories: int
    check_query: Callable[[int, bytes], None]  # given the history; raises WrongAnswer
    check_repeat: Callable[[bytes], None]
    keys: int = 0  # each call takes one of so many at random, for KEY_BLANK


@dataclass(frozen=True)
class Result:
    seconds: float
    steps: int  # a pair is one step
    calls: int  # a pair is two calls
    unsent: int  # calls that were due at a fixed rate, but still waited for their turn at the end
    latencies: Histogram  # one a request, so one for a whole batch
    steps_by_link: list[int]
