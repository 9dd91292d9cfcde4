"""Random rules and steps, from a `random.Random` that may be Hypothesis's.

There are few tools, arguments, values and durations, so that the rules keep meeting.
"""

from typing import NamedTuple

from msgspec.structs import replace

from toollatch.core.kinds import Outcome
from toollatch.rules import Reference, Rerun, Rules, Tool

TOOLS = ["a", "b", "c", "d"]
CALLED = [*TOOLS * 10, "unlisted", "unlisted", ""]
CHATS = ["one"] * 7 + ["two"]
SAME = [
    *[()] * 5,
    *[(("p", "p"),)] * 3,
    (("q", "q"),),
    (("p", "q"),),
    (("p", "p"), ("q", "q")),
    (("p", "q"), ("q", "p")),
]
ARGUMENTS = [
    *['{"p": 1, "q": 1}', '{"q":1.0,"p":1e0}', '{"p": 1, "q": 2}', '{"p": 2, "q": 1}'] * 3,
    *['{"p": 1}', '{"p": 2}', '{"q": 1}', '{"p": 1, "q": 1, "r": [0]}', '{"p": true, "q": null}'],
    *["", "{}", "[1]", '{"p": 1'],
]
OUTCOMES = [*[Outcome.SUCCEEDED] * 4, Outcome.FAILED, Outcome.UNKNOWN, Outcome.UNKNOWN]
REQUEST_IDS = ["", "", "r1", "r2", "r3"]
# Whole hours: the ticks add up to exactly a duration often, and no real clock gets that far.
HOUR = 3600.0
DURATIONS = [HOUR, 2 * HOUR, 5 * HOUR]
TICKS = [HOUR, HOUR, HOUR, 2 * HOUR, HOUR - 1e-6, 1e-6, -HOUR]


class Step(NamedTuple):
    """What `Comparison` is to do: the name of one of its methods, and the arguments."""

    action: str
    arguments: tuple = ()

    def __repr__(self):
        return f"Step({self.action!r}, {self.arguments!r})"


def sometimes(random, one_in):
    return random.randrange(one_in) == one_in - 1  # so that Hypothesis shrinks toward "no"


def some(random, one_in, make):
    """Nothing, or one or two things."""
    if not sometimes(random, one_in):
        return ()
    return tuple(dict.fromkeys(make() for _ in range(random.choice([1, 1, 2]))))


def random_tool(random, name, earlier, everyone):
    others = [other for other in everyone if other != name]

    def reference(tools):
        return Reference(random.choice(tools), random.choice(SAME))

    def prerequisite():
        """One alternative is an earlier tool, so that there is no cycle."""
        alternatives = [reference(earlier), *some(random, 4, lambda: reference(everyone))]
        return tuple(dict.fromkeys(alternatives))

    def duration():
        return random.choice(DURATIONS) if sometimes(random, 3) else None

    lasting = {
        "undone_by": some(random, 2, lambda: reference(others)),
        "valid_for": duration(),
    }
    if sometimes(random, 12):
        return Tool(name, event=True, **lasting)

    rerun = random.choice([*Rerun, Rerun.DIFFERENT_PARAMETERS])
    limited = rerun != Rerun.DISABLED and sometimes(random, 3)
    limits = {"rerun": rerun, "max_runs": random.randint(1, 4) if limited else None}
    if rerun == Rerun.DIFFERENT_PARAMETERS:
        key = random.choice(["compare_parameters", "ignore_parameters"])
        limits[key] = random.choice([(), (), (), ("p",), ("q",), ("p", "q")])
    if rerun != Rerun.ALLOWED or limited:
        limits["rerun_after"] = some(random, 2, lambda: reference(others))
        limits["rerun_window"] = duration()
    required = sometimes(random, 3)
    return Tool(
        name,
        prerequisites=some(random, 2, prerequisite) if earlier else (),
        blocked_by=some(random, 3, lambda: reference(everyone)),
        needs_approval=sometimes(random, 6),
        required_before_finish=required,
        required_after=some(random, 2, lambda: random.choice(others)) if required else (),
        long_running=sometimes(random, 6),
        **limits,
        **lasting,
    )


def only_cmnd_rules(tool):
    """Such tools take the core's shortest paths, which the other keys would keep it off."""
    prerequisites = dict.fromkeys((Reference(first.tool),) for first, *_ in tool.prerequisites)
    return Tool(tool.name, tuple(prerequisites), tool.rerun)


def random_rules(random):
    names = random.sample(TOOLS, random.choice([4] * 6 + [3, 2]))
    tools = [random_tool(random, name, names[:i], names) for i, name in enumerate(names)]
    plain_one_in = random.choice([8, 8, 8, 2, 1])
    tools = [only_cmnd_rules(tool) if sometimes(random, plain_one_in) else tool for tool in tools]
    tools = random.sample(tools, len(tools))
    if sometimes(random, 25):  # so that the tools lie in two words of a bitset
        tools[1:1] = [Tool(f"idle{i}") for i in range(62)]
    return Rules(
        tuple(tools),
        unlisted_allowed=sometimes(random, 4),
        shadow=sometimes(random, 8),
        lease=random.choice([*DURATIONS, 100 * HOUR]),
    )


def random_call(random):
    return random.choice(CALLED), random.choice(ARGUMENTS), not sometimes(random, 3)


def _admit(random):
    calls = [random_call(random) for _ in range(random.choice([1, 1, 2, 3, 4]))]
    return random.choice(CHATS), calls, random.choice(REQUEST_IDS), sometimes(random, 6)


def _finish(random):
    """Mostly a pending run; else an unknown one, or any."""
    which = random.choice([*["pending"] * 6, "unknown", "unknown", "any"])
    return (
        random.choice(CHATS),
        which,
        random.randrange(16),
        random.choice(OUTCOMES),
        random_call(random),
    )


def _record(random):
    call = random_call(random)
    return random.choice(CHATS), call, random.choice(OUTCOMES), random.choice(REQUEST_IDS)


def _batch(random):
    actions = ["admit", "finish", "record", "query"]
    return ([random_step(random, actions) for _ in range(random.randint(2, 5))],)


ACTIONS = {  # how often, and with what
    "query": (8, lambda random: (random.choice(CHATS), sometimes(random, 2))),
    "admit": (26, _admit),
    "finish": (24, _finish),
    "record": (12, _record),
    "retry": (8, lambda random: (random.choice([0, 0, 1, 2, 5]),)),
    "probe": (8, lambda random: (random.choice(CHATS), random.choice(ARGUMENTS))),
    "tick": (8, lambda random: (random.choice(TICKS),)),
    "batch": (3, _batch),
    "history": (2, lambda random: (random.choice(CHATS), random.choice([0, 1, 5]))),
    "reset": (
        3,
        lambda random: (random.choice(CHATS), some(random, 2, lambda: random.choice(CALLED))),
    ),
    "delete": (1, lambda random: (random.choice(CHATS),)),
    "register": (2, lambda random: (random_rules(random),)),
    "disturb": (3, lambda random: ()),
}
WEIGHTED = [action for action, (weight, _) in ACTIONS.items() for _ in range(weight)]


def random_step(random, actions=WEIGHTED):
    action = random.choice(actions)
    return Step(action, ACTIONS[action][1](random))


def random_scenario(random):
    """Rules, a retention time and steps. A few are long, and leave some actions out."""
    rules = random_rules(random)
    retain = 6 * HOUR if sometimes(random, 8) else None
    length, actions = 60, WEIGHTED
    if sometimes(random, 8):
        left_out = {"delete", *random.sample(["register", "reset", "disturb", "tick", "record"], 2)}
        length, actions = 200, [action for action in WEIGHTED if action not in left_out]
    return rules, retain, [random_step(random, actions) for _ in range(length)]


def simpler_rules(rules):
    """The same rules with one key fewer, in every way."""
    for i, tool in enumerate(rules.tools):
        bare = Tool(tool.name)
        for key in tool.__struct_fields__:
            if getattr(tool, key) != getattr(bare, key):
                tools = list(rules.tools)
                tools[i] = replace(tool, **{key: getattr(bare, key)})
                yield replace(rules, tools=tuple(tools))
