"""Random steps, from a `random.Random` that may be Hypothesis's."""

from typing import NamedTuple

from tests.contract.model.mixes import EVERYTHING, runs_mix
from tests.contract.model.random_rules import (
    HOUR,
    some,
    sometimes,
)
from tests.contract.model.values import as_key
from toollatch.core.kinds import Outcome


class Step(NamedTuple):
    """What `Comparison` is to do: the name of one of its methods, and the arguments."""

    action: str
    arguments: tuple = ()


def random_step(random, mix=EVERYTHING):
    def call():
        tool, arguments = random.choice(mix.tools), random.choice(mix.arguments)
        approval = random.choice(mix.approvals)
        approved = not sometimes(random, 10 if approval else 3)
        validated, schema = random.choice(mix.validated), random.choice(mix.schemas)
        return tool, arguments, approved, validated, "", approval, schema, one_of(mix.sends_key)

    def one_of(choices):
        """It draws nothing where there is no choice."""
        return random.choice(choices) if len(choices) > 1 else choices[0]

    context, result = random.choice(mix.contexts), random.choice(mix.results)
    action, chat = random.choice(mix.actions), random.choice(mix.chats)
    match action:
        case "query":
            arguments = chat, sometimes(random, 2), context
        case "admit":
            calls = [call() for _ in range(random.choice([1, 1, 1, 2, 4]))]
            arguments = chat, calls, random.choice(mix.request_ids), sometimes(random, 6), context
        case "finish":
            which = random.choice(mix.finished)
            arguments = chat, which, random.randrange(16), random.choice(mix.outcomes), call()
            arguments += context, result, sometimes(random, 10)
        case "record":
            arguments = chat, call(), random.choice(mix.outcomes), random.choice(mix.request_ids)
            arguments += context, result
        case "say":
            message = ("user", ""), Outcome.SUCCEEDED, random.choice(mix.request_ids)
            action, arguments = "record", (chat, *message, context, result)
        case "settle":
            which = random.choice([*["unknown"] * 6, "pending", "settled", "any"])
            outcome = random.choice([Outcome.SUCCEEDED, Outcome.FAILED])
            arguments = chat, which, random.randrange(16), outcome
        case "reconcile":
            which = random.choice(["unknown", "unknown", "unknown", "earlier try"])
            outcome = random.choice([Outcome.SUCCEEDED, Outcome.SUCCEEDED, Outcome.FAILED])
            found = result, context, random.choice(mix.arguments) if sometimes(random, 4) else None
            action, arguments = "settle", (chat, which, random.randrange(16), outcome, found)
        case "decide":
            arguments = chat, random.randrange(16), not sometimes(random, 4)
        case "pause":
            arguments = (random.choice([*mix.tools, *mix.names, "*"]),)
        case "resume":
            arguments = (random.randrange(16),)
        case "audit":
            arguments = chat, as_key(random.choice(mix.keys))
        case "usage" | "adjust":
            texts = [str(key) for key in mix.keys if not isinstance(key, list)]
            per = {"args.p": random.choice(texts), "args.q": random.choice(texts)}
            arguments = chat, random.randrange(16), per | {"context.user": "ada"}
            if action == "adjust":
                arguments += True, random.choice(["1", "0.3", "-0.1", "-0.1", "-0.5", "-1"])
            else:
                arguments += (sometimes(random, 3),)
            action = "usage"
        case "retry" | "roll_back":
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
        case "delete" | "inspect":
            arguments = (chat,)
        case "register":
            arguments = (mix.rules(random),)
        case "edit" | "detour":
            arguments = (random.randrange(1000),)
        case "schemas" | "limits" | "trust" | "groups" | "unattended":
            action, arguments = "edit", (random.randrange(1000), action)
        case "fork":
            arguments = chat, random.choice(["two", "three"])
        case "disturb" | "inbox":
            arguments = ()
    return Step(action, arguments)


def random_scenario(random, make_mix=runs_mix):
    """Rules, a retention time and steps."""
    mix = make_mix(random)
    retain = random.choice([2 * HOUR, 6 * HOUR]) if sometimes(random, 6) else None
    length = 200 if sometimes(random, 10) else 60
    rules = mix.rules(random)
    retain = retain and max(retain, *(tool.idempotent_for or 0 for tool in rules.tools))
    steps = [random_step(random, mix) for _ in range(length)]
    return rules, retain, list(_with_sweeps(random, mix, steps))


def _with_sweeps(random, mix, steps):
    """At times the sidecar is the first to notice that a lease has ended."""
    for step in steps:
        yield step
        if step.action == "tick" and sometimes(random, 3):
            yield Step("sweep", (random.choice(mix.chats),))
