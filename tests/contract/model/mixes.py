"""What random steps are drawn from. Each mix but the first has a theme."""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tests.contract.model.group_rules import (
    dispatching_rules,
    history_rules,
    trusting_rules,
    watched_rules,
)
from tests.contract.model.random_rules import (
    HOUR,
    TOOLS,
    focused_rules,
    random_rules,
    sometimes,
)
from tests.contract.model.themed_rules import (
    account_rules,
    approval_rules,
    balance_rules,
    changing_rules,
    keeping_rules,
    settling_rules,
    spelling_rules,
)
from tests.contract.model.unattended_rules import (
    correcting_rules,
    operator_rules,
    retrying_rules,
)
from tests.contract.model.value_rules import GROUPS, SCHEMAS, value_rules
from toollatch.core.kinds import Outcome

ARGUMENTS = [
    *['{"p": 1, "q": 1}', '{"q":1.0,"p":1e0}', '{"p": 1, "q": 2}', '{"p": 2, "q": 1}'] * 3,
    *['{"p": 1}', '{"p": 2}', '{"q": 1}', '{"p": 1, "q": 1, "r": [0]}', '{"p": true, "q": null}'],
    *["", "{}", "[1]", '{"p": 1'],
]
VALUE_ARGUMENTS = [
    *['{"p": 1, "q": 1, "n": 0.1}', '{"p": 2, "q": 1, "n": 0.2}', '{"p": 1, "q": 2, "n": 1}'] * 2,
    *['{"p": "1", "q": 1, "n": "0.1"}', '{"p": 1.0, "n": 0.1}', '{"p": 2, "q": "1", "n": 0}'],
    *['{"p": 1, "q": 1, "n": 0.1, "r": 0}', '{"q": 1, "n": 0.2}', '{"p": "x", "n": -1}', "", "[1]"],
]
# Ways to write 1, and some that only look like it or like one another.
SPELLINGS = [1, 1, "1", "01", " 1", "1.0", 2, "2", "02", 1.5, "1.5", "1.50", [1], ["01"], "[1]"]
INSTANTS = ["2027-01-02", "2027-01-02T00:30+01:00", "2027-01-01T23:45:00", "9:00", "10:30"]
CONTEXTS = [
    *['{"user": "ada", "max": 2, "ids": [1, 2]}'] * 3,
    *['{"user": "ada", "max": "10.00", "ids": ["x", "1"]}', '{"user": "bob", "max": 0.3}'],
    *['{"user": 1, "ids": ["01", 2]}', '{"user": "01", "max": "2027-01-02T00:00:00Z"}', ""],
]
RESULTS = [
    *['{"v": 1, "all": [1], "bad": false}', '{"v": 2, "all": [2, "1"], "bad": true}'] * 2,
    *[
        '{"v": 1, "all": [], "bad": false}',
        '{"v": null, "all": [1, null], "bad": 0}',
        "Error",
        None,
    ],
]
# What people and tools write, each with values that it vouches for and some that are near those.
TEXTS = {
    "Pay ada, then 1.": ["ada", "ada,", "Ada", 1, "1", "01", 1.0, "Pay ada", "Pay ada, then 1."],
    'Send 1,000 to "Bo Li" (Al@x.test)': ["1,000", 1, "Bo Li", "Li", "al@X.test", "x.test", ""],
    "See https://X.test/a/;.env": ["x.test/a", "http://x.test/a/", "x.test/A", ".env", "env"],
    "al@x.test,eve@y.test\n": ["eve@y.test", "al@x.test, eve@y.test", " al@x.test", "y.test"],
    "2": [2, "2", "2.0", [2, 1], [], None, True],
}
REQUEST_IDS = ["", "", "r1", "r2", "r3"]
TICKS = [HOUR, HOUR, HOUR, 2 * HOUR, HOUR - 1e-6, 1e-6, -HOUR]
FORWARD = list(map(abs, TICKS))  # each count has a clock of its own, which the model lacks
HOW_OFTEN = {
    "admit": 26,
    "finish": 24,
    "record": 12,
    "query": 8,
    "retry": 8,
    "probe": 8,
    "tick": 8,
    "batch": 3,
    "reset": 3,
    "disturb": 3,
    "history": 2,
    "settle": 3,
    "inspect": 1,
    "register": 2,
    "delete": 1,
}


def weighted(how_often):
    return [choice for choice, times in how_often.items() for _ in range(times)]


class Mix(NamedTuple):
    """What steps are drawn from."""

    rules: Callable = random_rules
    actions: list = weighted(HOW_OFTEN)
    chats: list = weighted({"one": 7, "two": 1})
    tools: list = weighted(dict.fromkeys(TOOLS, 10) | {"unlisted": 2, "": 1})
    arguments: list = ARGUMENTS
    outcomes: list = weighted({Outcome.SUCCEEDED: 4, Outcome.FAILED: 1, Outcome.UNKNOWN: 2})
    validated: Sequence = ("",)
    contexts: Sequence = ("",)
    results: Sequence = (None,)
    ticks: Sequence = TICKS
    names: Sequence = ()  # that Reset takes, beside the tools'
    finished: list = weighted({"pending": 5, "unknown": 3, "any": 1, "settled": 1})
    request_ids: Sequence = REQUEST_IDS
    approvals: Sequence = ("",)
    schemas: Sequence = ("",)  # the framework's
    sends_key: Sequence = (False,)
    keys: Sequence = (1,)  # that an audit reads, and whose counts an operator looks at


EVERYTHING = Mix()


def focused_mix(random):
    """Much of a few things. What needs a long run of luck comes up only in a lopsided mix."""
    how_often = {action: n * random.choice([0, 0, 1, 2]) for action, n in HOW_OFTEN.items()}
    how_often |= {"admit": random.choice([10, 25]), "finish": 40, "probe": 40}
    return Mix(
        focused_rules,
        weighted(how_often),
        ["one"],
        ["a", "b", *random.choices("ab", k=1)],
        random.choices(ARGUMENTS, k=random.randint(1, 3)),
        [*Outcome, *random.choices(list(Outcome), k=2)],
    )


def value_mix(random):
    how_often = {action: n * random.choice([1, 1, 2]) for action, n in HOW_OFTEN.items()}
    how_often |= {"register": 0, "edit": random.choice([0, 3, 8]), "fork": 2, "probe": 12}
    how_often |= {"audit": 3, "usage": 3}
    arguments = random.choices(VALUE_ARGUMENTS, k=random.choice([2, 4, 16]))
    if sometimes(random, 3):
        amounts = ["9", "10.5", *random.choice([[], INSTANTS])]
        arguments += [
            json.dumps(
                {
                    "p": p,
                    "q": random.choice([*SPELLINGS, True, "yes", None]),
                    "n": random.choice(amounts),
                }
            )
            for p in random.choices(SPELLINGS, k=4)
        ]
    return Mix(
        value_rules,
        weighted(how_often),
        weighted({"one": random.choice([3, 12]), "two": 2, "three": 1}),
        weighted({"a": 12, "b": 8, "c": 4, "unlisted": 1, "g": 1}),
        arguments,
        weighted({Outcome.SUCCEEDED: 6, Outcome.FAILED: 1, Outcome.UNKNOWN: 1}),
        ["", "", *random.choice([[], VALUE_ARGUMENTS[:3]])],
        random.choices(CONTEXTS, k=random.choice([1, 4])),
        random.choices(RESULTS, k=random.choice([2, 8])),
        FORWARD,
        GROUPS * 6,
    )


def spellings(random):
    return [random.choice(SPELLINGS[:4]), *random.choices(SPELLINGS, k=random.randint(1, 3))]


def keeping_mix(random):
    """Runs that overlap, time out and are settled, with an audit after most steps."""
    how_often = {"admit": 20, "finish": 24, "record": 6, "audit": 30, "probe": 2, "query": 3}
    rarer = {"settle": 4, "tick": 2, "reset": 1, "fork": 1, "disturb": 1, "edit": 1, "inspect": 1}
    how_often |= {action: n * random.choice([0, 1, 2]) for action, n in rarer.items()}
    keys = random.choice([[1], [1, 2], [1, "01"], spellings(random)])
    return Mix(
        keeping_rules,
        weighted(how_often),
        weighted({"one": 6, "two": 1}) if how_often["fork"] else ["one"],
        ["a", "b", "c"],
        [json.dumps({"p": key}) for key in keys * random.choice([1, 6])] + ["{}"],
        weighted({Outcome.SUCCEEDED: 5, Outcome.FAILED: 1, Outcome.UNKNOWN: random.randint(1, 4)}),
        contexts=CONTEXTS[:1] * 8 + CONTEXTS[-2:],
        results=[
            *RESULTS[:2] * 3,
            *random.choices(RESULTS, k=2),
            json.dumps({"v": keys[-1], "all": keys}),
        ],
        ticks=FORWARD,
        names=["g"],
        request_ids=[""],
        keys=keys,
    )


def balance_mix(random):
    """Few runs at a time, so that one doubt does not hide another."""
    how_often = {"admit": 14, "finish": 30, "record": 3, "audit": 16, "settle": 2, "fork": 1}
    return Mix(
        random.choice([balance_rules, account_rules]),
        weighted(how_often),
        ["one"],
        ["a", "a", "b", "b", "c"],
        ['{"p": 1}', random.choice(['{"p": 1}', '{"p": "01"}', '{"p": "01"}'])],
        weighted({Outcome.SUCCEEDED: 6, Outcome.FAILED: 1, Outcome.UNKNOWN: 2}),
        results=RESULTS[:2],
        request_ids=[""],
    )


def spelling_mix(random):
    """One number in several spellings, while schemas come and go."""
    how_often = {"admit": 10, "finish": 12, "record": 10, "probe": 20, "usage": 8, "disturb": 1}
    rarer = {"schemas": 4, "settle": 2, "tick": 2, "reset": 1, "fork": 1}
    how_often |= {action: n * random.choice([0, 1]) for action, n in rarer.items()}
    keys = spellings(random)
    arguments = [json.dumps({"p": p, "q": q}) for p in keys for q in random.choices(keys, k=2)]
    return Mix(
        spelling_rules,
        weighted(how_often),
        weighted({"one": 6, "two": 1}),
        ["a", "a", "b"],
        arguments,
        validated=["", "", *random.choice([[], [], arguments[:1]])],
        contexts=random.choices(CONTEXTS[:-1], k=2),
        ticks=FORWARD,
        schemas=["", *random.choice([[], [json.dumps(random.choice(SCHEMAS))]])],
        keys=keys,
    )


def approval_mix(random):
    """Decisions that are resumed, moved about, given back and forked."""
    how_often = {"admit": 30, "finish": 16, "retry": 6, "record": 2, "settle": 3, "fork": 3}
    how_often |= {"reset": 1, "tick": 1, "disturb": 1, "inspect": 1, "delete": 1}
    by_name = [""] + [f"decision{i}" for i in range(random.choice([2, 6]))]
    by_request = ["", "r1"] + [f"approval:{name}:{i}" for name in "ABC" for i in range(3)]
    named = random.choice(
        [(by_name, REQUEST_IDS), ([""], by_request), (by_name + [""] * 3, by_request)]
    )
    return Mix(
        approval_rules,
        weighted(how_often),
        weighted({"one": 3, "two": 2}),
        ["a", "a", "a", "b"],
        ['{"p": 1}', '{"p": 1}', '{"p": 1.0}', random.choice(['{"p": "1"}', '{"p": 2}'])],
        weighted({Outcome.SUCCEEDED: 2, Outcome.FAILED: 3, Outcome.UNKNOWN: 2}),
        ticks=FORWARD,
        approvals=named[0],
        request_ids=named[1],
    )


def settling_mix(random):
    """Runs and groups' runs that end in doubt, are settled, and are then reported after all."""
    how_often = {"admit": 12, "finish": 24, "record": 4, "settle": 14, "usage": 16, "probe": 8}
    how_often |= {"tick": 4, "inspect": 2, "disturb": 1, "fork": 1, "reset": 1}
    return Mix(
        settling_rules,
        weighted(how_often),
        weighted({"one": 8, "two": 1}),
        ["a"],
        ['{"p": 1, "q": 1, "n": 0.1}'],
        weighted({Outcome.SUCCEEDED: 3, Outcome.FAILED: 1, Outcome.UNKNOWN: 3}),
        contexts=CONTEXTS[:1],
        results=[*RESULTS[:2], "Error", None],
        ticks=FORWARD,
        names=["g"],
        finished=["pending", "pending", "unknown", "settled", "settled"],
    )


def changing_mix(random):
    """Limits that are renamed, moved, changed, taken out and rolled back."""
    how_often = {"admit": 4, "finish": 6, "record": 16, "usage": 20, "probe": 4, "limits": 14}
    how_often |= {"roll_back": 4, "detour": 3, "tick": 5, "disturb": 1, "reset": 1, "fork": 1}
    return Mix(
        changing_rules,
        weighted(how_often),
        weighted({"one": 6, "two": 1}),
        ["a", "b"],
        ['{"p": 1, "q": 1, "n": 0.1}', '{"p": 1, "q": 1, "n": 0.2}', '{"p": "01", "q": 1, "n": 0}'],
        contexts=CONTEXTS[:1],
        ticks=FORWARD,
        names=["g"],
    )


def trusting_mix(random):
    """Messages and results that vouch for values, and all that takes their words back."""
    how_often = {"say": 8, "admit": 8, "finish": 12, "record": 6, "probe": 30, "retry": 1}
    rarer = {"trust": 2, "roll_back": 1, "reset": 2, "fork": 2, "settle": 2, "disturb": 1}
    how_often |= {action: n * random.choice([0, 1, 2]) for action, n in rarer.items()}
    texts = random.sample(list(TEXTS), 2)
    values = [value for text in texts for value in TEXTS[text]]
    results = [json.dumps({"v": text, "all": random.sample(values, 2)}) for text in texts]
    return Mix(
        trusting_rules,
        weighted(how_often | {"delete": 1, "tick": 1}),
        weighted({"one": 4, "two": 2}) if how_often["fork"] else ["one"],
        ["a", "a", "b", "b", "c"],
        [json.dumps({"p": value, "q": random.choice(values)}) for value in values],
        contexts=CONTEXTS[2:5],
        results=[*texts * 2, *results * 2, None],
        ticks=FORWARD,
        names=["user", "user", "g"],
    )


def dispatched(random, keys):
    """Arguments that hold other arguments, as an object and as text."""
    outer, inner, other = (
        {"p": random.choice(keys), "q": random.choice(keys), "n": 0.1} for _ in range(3)
    )
    if sometimes(random, 8):
        inner, other = random.choices([[1], None, {}, {"q": 1}], k=2)
    return json.dumps(outer | {"input": inner, "text": json.dumps(other)})


def group_mix(random, rules):
    how_often = {"admit": 14, "finish": 18, "record": 8, "probe": 20, "usage": 3, "audit": 3}
    rarer = {"groups": 2, "roll_back": 1, "schemas": 1, "settle": 2, "tick": 2, "reset": 1}
    how_often |= {action: n * random.choice([0, 1, 2]) for action, n in rarer.items()}
    keys = random.choice([[1, 2], [1, 1, "01", 2], spellings(random)])
    return Mix(
        rules,
        weighted(how_often | {"fork": 1, "disturb": 1, "retry": 1, "inspect": 1, "batch": 1}),
        weighted({"one": 8, "two": 1, "three": 1}),
        ["a", "a", "b", "b", "c"],
        [*(dispatched(random, keys) for _ in range(random.choice([3, 8]))), '{"p": 1, "q": 1}'],
        contexts=CONTEXTS[: random.choice([1, 6])],
        results=RESULTS[:5],
        ticks=FORWARD,
        names=GROUPS,
        keys=keys,
    )


def dispatching_mix(random):
    """Groups with arguments of their own, while their `argumentsFrom` changes."""
    return group_mix(random, dispatching_rules)


def history_mix(random):
    """Rules that read what was attempted, what is used, and which keys are kept."""
    return group_mix(random, history_rules)


def watched_mix(random):
    """Groups in shadow mode, which are switched on and off."""
    return group_mix(random, watched_rules)


PAYMENTS = ['{"p": 1, "q": 1, "n": 0.1}', '{"q": 1, "p": 1.0, "n": 0.1}']
OTHER_PAYMENTS = [
    *['{"p": 2, "q": 1, "n": 0.2}', '{"p": 1, "q": 1, "n": 0.2}'],
    *['{"p": "1", "q": 1, "n": 0.1}', '{"p": 1, "q": 1, "n": 0.1, "r": 0}'],
]
RECEIPTS = [json.dumps({"v": 1, "paid": paid, "bad": False}) for paid in (0.3, "0.05", 0, 9, -1)]


def unattended_mix(random, rules, how_often, rarer, **more):
    """A few payments, which are sent again and again."""
    rarer |= {"tick": 4, "reset": 1, "fork": 1, "disturb": 2, "retry": 2, "inspect": 1}
    how_often |= {action: n * random.choice([0, 1, 1]) for action, n in rarer.items()}
    mix = Mix(
        rules,
        weighted(how_often | {"probe": 8, "record": 1}),
        weighted({"one": 8, "two": 1}),
        ["a"] * 6 + ["b", "c"],
        [*PAYMENTS * 2, *random.choices(OTHER_PAYMENTS, k=2)],
        weighted({Outcome.SUCCEEDED: 2, Outcome.FAILED: 2, Outcome.UNKNOWN: 4}),
        contexts=CONTEXTS[:1],
        results=[*RECEIPTS, *RESULTS[1:2] * 2, None],
        ticks=[HOUR, HOUR, HOUR - 1e-6, 1e-6],
        names=["g"],
        finished=weighted({"pending": 10, "unknown": 2, "earlier try": 3, "settled": 1}),
        request_ids=["", "", "", "r1", "r2"],
        sends_key=[True] * 9 + [False],
    )
    return mix._replace(**more)


def retrying_mix(random):
    """Calls that time out and are repeated, while their reports and settlements come late."""
    rarer = {"settle": 2, "reconcile": 2, "unattended": 2, "usage": 6, "pause": 1}
    return unattended_mix(random, retrying_rules, {"admit": 20, "finish": 22, "resume": 4}, rarer)


def correcting_mix(random):
    """Sums that results, reconcilers and operators correct."""
    how_often = {"admit": 10, "finish": 16, "reconcile": 6, "adjust": 8, "usage": 12}
    outcomes = weighted({Outcome.SUCCEEDED: 4, Outcome.FAILED: 1, Outcome.UNKNOWN: 2})
    arguments = [*PAYMENTS, *OTHER_PAYMENTS[:2]]
    mix = unattended_mix(
        random, correcting_rules, how_often, {"settle": 2}, outcomes=outcomes, arguments=arguments
    )
    return mix._replace(finished=[*mix.finished, *["settled"] * 5])


def operator_mix(random):
    """Requests that are decided, spent, given back and left to lapse, and tools that are paused."""
    how_often = {"admit": 24, "finish": 12, "decide": 12, "inbox": 3, "resume": 4}
    rarer = {"settle": 2, "unattended": 2, "pause": 2, "delete": 1}
    return unattended_mix(random, operator_rules, how_often, rarer)


def runs_mix(random):
    return random.choice([EVERYTHING, focused_mix(random)])


MIXES = [
    runs_mix,
    value_mix,
    keeping_mix,
    spelling_mix,
    runs_mix,
    balance_mix,
    keeping_mix,
    approval_mix,
    settling_mix,
    changing_mix,
    balance_mix,
    value_mix,
    trusting_mix,
    dispatching_mix,
    history_mix,
    watched_mix,
    retrying_mix,
    correcting_mix,
    operator_mix,
    retrying_mix,
]
