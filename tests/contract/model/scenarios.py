"""Random steps, from a `random.Random` that may be Hypothesis's."""

from collections.abc import Callable
from typing import NamedTuple

from tests.contract.model.random_rules import (
    HOUR,
    TOOLS,
    focused_rules,
    random_rules,
    some,
    sometimes,
)
from toollatch.core.kinds import Outcome

ARGUMENTS = [
    *['{"p": 1, "q": 1}', '{"q":1.0,"p":1e0}', '{"p": 1, "q": 2}', '{"p": 2, "q": 1}'] * 3,
    *['{"p": 1}', '{"p": 2}', '{"q": 1}', '{"p": 1, "q": 1, "r": [0]}', '{"p": true, "q": null}'],
    *["", "{}", "[1]", '{"p": 1'],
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


def random_step(random, mix=EVERYTHING):
    def call():
        return random.choice(mix.tools), random.choice(mix.arguments), not sometimes(random, 3)

    action, chat = random.choice(mix.actions), random.choice(mix.chats)
    match action:
        case "query":
            arguments = chat, sometimes(random, 2)
        case "admit":
            calls = [call() for _ in range(random.choice([1, 1, 1, 2, 4]))]
            arguments = chat, calls, random.choice(REQUEST_IDS), sometimes(random, 6)
        case "finish":
            which = random.choice([*["pending"] * 5, *["unknown"] * 3, "any"])
            arguments = chat, which, random.randrange(16), random.choice(mix.outcomes), call()
        case "record":
            arguments = chat, call(), random.choice(mix.outcomes), random.choice(REQUEST_IDS)
        case "retry":
            arguments = (random.choice([0, 0, 1, 2, 5]),)
        case "probe":
            arguments = chat, random.choice(mix.arguments)
        case "tick":
            arguments = (random.choice(TICKS),)
        case "batch":
            operations = mix._replace(actions=["admit", "finish", "record", "query"])
            arguments = ([random_step(random, operations) for _ in range(random.randint(2, 5))],)
        case "history":
            arguments = chat, random.choice([0, 1, 5])
        case "reset":
            arguments = chat, some(random, 2, lambda: random.choice(mix.tools))
        case "delete":
            arguments = (chat,)
        case "register":
            arguments = (mix.rules(random),)
        case "disturb":
            arguments = ()
    return Step(action, arguments)


def random_scenario(random):
    """Rules, a retention time and steps."""
    mix = focused_mix(random) if sometimes(random, 2) else EVERYTHING
    retain = random.choice([2 * HOUR, 6 * HOUR]) if sometimes(random, 6) else None
    length = 200 if sometimes(random, 10) else 60
    return mix.rules(random), retain, [random_step(random, mix) for _ in range(length)]
