"""What `trust` and `trusted` cost as a message and a set grow."""

import json
from itertools import count
from random import Random
from string import ascii_lowercase

import pytest

from bench.embedded.ratios import OURS, SIDES, Comparison
from toollatch import Call, Latch

TOOLS = [
    {"name": "user", "event": "userMessage", "trust": {"payees": "result"}},
    {"name": "pay", "require": ["trusted.payees(args.to)"]},
]
FEW, MANY = 100, 100_000
CALLS = 2000


def prose(size):
    """Sentences of made-up words, hardly any of which comes twice."""
    random, text = Random(0), ""
    while len(text) < size:
        words = [
            "".join(random.choices(ascii_lowercase, k=random.randint(2, 9))) for _ in range(12)
        ]
        text += '{} {} {}, {} "{} {}" {} {} {} {} {} {}. '.format(*words)
    return text[:size]


@pytest.mark.parametrize("side", SIDES)
def test_a_decision_among_trusted_words(measure, side):
    chat = Latch(TOOLS, state="memory").conversation("chat")
    words = MANY if side == OURS else FEW
    assert not chat.record(Call("user"), result=" ".join(f"w{n}" for n in range(words))).warnings
    calls = [json.dumps({"to": f"w{n * 7919 % words}"}) for n in range(CALLS)]

    def work():
        return all(chat.admit("pay", text, dry_run=True) for text in calls)

    comparison = Comparison(f"a decision with {MANY:,} trusted words", f"with {FEW}", cost=1.5)
    assert measure(comparison, side, work, operations=CALLS)


def test_trusting_a_message_of_100_kb(benchmark):
    latch, text, ids = Latch(TOOLS, state="memory"), prose(100_000), map(str, count())
    recorded = benchmark(lambda: latch.conversation(next(ids)).record(Call("user"), result=text))
    assert not recorded.warnings
