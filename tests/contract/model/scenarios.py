"""Random steps, from a `random.Random` that may be Hypothesis's."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tests.contract.model.random_rules import (
    HOUR,
    TOOLS,
    focused_rules,
    random_rules,
    some,
    sometimes,
)
from tests.contract.model.value_rules import GROUPS, value_rules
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
CONTEXTS = [*['{"user": "ada", "max": 2}'] * 4, '{"user": "bob", "max": 0.3}', '{"user": 1}', ""]
RESULTS = [
    *['{"v": 1, "all": [1], "bad": false}', '{"v": 2, "all": [2, "1"], "bad": true}'] * 2,
    *[
        '{"v": 1, "all": [], "bad": false}',
        '{"v": null, "all": [1, null], "bad": 0}',
        "Error",
        None,
    ],
]
REQUEST_IDS = ["", "", "r1", "r2", "r3"]
TICKS = [HOUR, HOUR, HOUR, 2 * HOUR, HOUR - 1e-6, 1e-6, -HOUR]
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
    "register": 2,
    "delete": 1,
}


class Step(NamedTuple):
    """What `Comparison` is to do: the name of one of its methods, and the arguments."""

    action: str
    arguments: tuple = ()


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
    how_often |= {"register": 0, "edit": random.choice([0, 3, 8]), "fork": 2, "probe": 16}
    arguments = random.choices(VALUE_ARGUMENTS, k=random.choice([2, 4, 16]))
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
        list(map(abs, TICKS)),  # each count has a clock of its own, which the model lacks
        GROUPS * 6,
    )


def random_step(random, mix=EVERYTHING):
    def call():
        tool, arguments = random.choice(mix.tools), random.choice(mix.arguments)
        return tool, arguments, not sometimes(random, 3), random.choice(mix.validated)

    context, result = random.choice(mix.contexts), random.choice(mix.results)
    action, chat = random.choice(mix.actions), random.choice(mix.chats)
    match action:
        case "query":
            arguments = chat, sometimes(random, 2), context
        case "admit":
            calls = [call() for _ in range(random.choice([1, 1, 1, 2, 4]))]
            arguments = chat, calls, random.choice(REQUEST_IDS), sometimes(random, 6), context
        case "finish":
            which = random.choice([*["pending"] * 5, *["unknown"] * 3, "any"])
            arguments = chat, which, random.randrange(16), random.choice(mix.outcomes), call()
            arguments += context, result, sometimes(random, 10)
        case "record":
            arguments = chat, call(), random.choice(mix.outcomes), random.choice(REQUEST_IDS)
            arguments += context, result
        case "retry":
            arguments = (random.choice([0, 0, 1, 2, 5]),)
        case "probe":
            arguments = chat, random.choice(mix.arguments), context
        case "tick":
            arguments = (random.choice(mix.ticks),)
        case "batch":
            operations = mix._replace(actions=["admit", "finish", "record", "query"])
            arguments = ([random_step(random, operations) for _ in range(random.randint(2, 5))],)
        case "history":
            arguments = chat, random.choice([0, 1, 5])
        case "reset":
            arguments = chat, some(random, 2, lambda: random.choice([*mix.tools, *mix.names]))
        case "delete":
            arguments = (chat,)
        case "register":
            arguments = (mix.rules(random),)
        case "edit":
            arguments = (random.randrange(1000),)
        case "fork":
            arguments = chat, random.choice(["two", "three"])
        case "disturb":
            arguments = ()
    return Step(action, arguments)


def random_scenario(random, on_values=False):
    """Rules, a retention time and steps."""
    mix = value_mix(random) if on_values else random.choice([EVERYTHING, focused_mix(random)])
    retain = random.choice([2 * HOUR, 6 * HOUR]) if sometimes(random, 6) else None
    length = 200 if sometimes(random, 10) else 60
    return mix.rules(random), retain, [random_step(random, mix) for _ in range(length)]
