"""Random rules that each put one theme in the way of nearly every call."""

from msgspec.structs import replace

from tests.contract.model import expressions
from tests.contract.model.random_rules import HOUR, focused_rules, some, sometimes
from tests.contract.model.value_rules import (
    IDLE,
    only_valid,
    random_keep,
    random_limit,
    random_schema,
)
from toollatch.rules import Condition, Counts, Keep, Limit, Reference, Rerun, Rules, Tool

COUNTERS = {
    "last": "kept.last() == null ? 1 : kept.last() + 1",
    "seen": "cel.bind(n, kept.seen(args.p), n == null ? 1 : n + 1)",
}


@only_valid
def keeping_rules(random):
    """Look-ups, counters and flags that write the same few values."""
    names = random.choice([["last"], ["seen"], ["seen"], ["last", "seen"]])

    def keep():
        name = random.choice(names)
        value = random.choice([COUNTERS[name], "result.v", "result.v", "true", "2"])
        usual = Keep(name, value, "args.p" if name == "seen" else "")
        return random_keep(random) if sometimes(random, 4) else usual

    def entry(name):
        keeps = {one.name: one for one in some(random, 1, keep)}
        condition = Condition(random.choice(list(expressions.ON_KEPT)))
        return Tool(name, keep=tuple(keeps.values()), require=(condition,) * sometimes(random, 6))

    def tool(name):
        data = random_schema(random) if sometimes(random, 4) else "{}"
        limits = (
            Limit("x", "kept.last() == null ? 1 : kept.last() + 1", counts=Counts.RUNNING),
        ) * sometimes(random, 8)
        return replace(entry(name), limits=limits, read_only=sometimes(random, 3), data=data)

    tools = list(map(tool, "abc"))
    if sometimes(random, 3):
        when = random.choice(["", "args.p == 1", "tool != 'b'", "kept.last() != 2"])
        fails_when = random.choice(["", *expressions.FAILURES])
        tools.append(
            replace(
                entry("g"),
                read_only=sometimes(random, 4),
                covers=("a", "b"),
                when=when,
                fails_when=fails_when,
            )
        )
    return Rules((*tools, *IDLE), shadow=sometimes(random, 10), lease=2 * HOUR)


@only_valid
def balance_rules(random):
    """One value that is looked up, added to, and copied to another."""
    tools = (
        Tool("a", keep=(Keep("last", "result.v"),), read_only=not sometimes(random, 4)),
        Tool("b", keep=(Keep("last", COUNTERS["last"]),)),
        Tool("c", keep=(Keep("seen", "kept.last()", "args.p"),)),
    )
    return Rules((*tools, *IDLE), lease=2 * HOUR)


@only_valid
def account_rules(random):
    """A value for each key, which is looked up, added to, and set."""
    tools = (
        Tool("a", keep=(Keep("seen", "result.v", "args.p"),), read_only=sometimes(random, 2)),
        Tool("b", keep=(Keep("seen", COUNTERS["seen"], "args.p"),)),
        Tool(
            "c",
            keep=(Keep("seen", random.choice(["2", "true"]), "args.p"),),
            read_only=sometimes(random, 3),
            data=random_schema(random),
        ),
    )
    return Rules((*tools, *IDLE), lease=2 * HOUR)


@only_valid
def spelling_rules(random):
    """Rules that compare calls, or a count for each value."""
    rules = focused_rules(random)
    tools = [
        replace(tool, data=random_schema(random)) if sometimes(random, 3) else tool
        for tool in rules.tools
    ]
    if sometimes(random, 2):
        per = random.choice([("args.p",), ("args.p",), ("args.p", "args.q"), ("context.user",)])
        limit = replace(random_limit(random, "x"), max=random.choice("123"), sum="", per=per)
        tools[0] = Tool("a", limits=(limit,), data=tools[0].data)
    return replace(rules, tools=tuple(tools))


@only_valid
def settling_rules(random):
    """A tool and a group of it, each with limits, and a tool that needs the one or the other."""

    def limited(tool):
        limits = [random_limit(random, name) for name in "xy"[: random.randint(1, 2)]]
        return replace(tool, limits=tuple(replace(one, max="9") for one in limits))

    group = Tool("g", covers=("a",), when="args.p == 1", fails_when="result.bad")
    tools = (
        limited(Tool("a", valid_for=random.choice([None, HOUR]), read_only=sometimes(random, 5))),
        limited(replace(group, valid_for=random.choice([None, HOUR]))),
        Tool("b", prerequisites=((Reference(random.choice("ag")),),)),
        Tool("c", blocked_by=(Reference(random.choice("ag")),)),
    )
    return Rules(tools, lease=HOUR)


@only_valid
def changing_rules(random):
    """A few limits with room to spare, so that a change often meets live counts."""

    def entry(name, covers=()):
        limit = replace(random_limit(random, "x"), max="5")
        limits = random.choice([(), (), (limit,), (limit, replace(limit, name="y"))])
        run_limit = random.choice([{}, {}, {"max_runs": 9}, {"rerun": Rerun.DIFFERENT_PARAMETERS}])
        return Tool(name, covers=covers, limits=limits, **run_limit)

    return Rules((entry("a"), entry("b"), entry("g", ("a", "b"))), lease=2 * HOUR)


@only_valid
def approval_rules(random):
    rerun = Rerun.DIFFERENT_PARAMETERS if sometimes(random, 4) else Rerun.ALLOWED
    tools = (
        Tool(
            "a",
            needs_approval=random.choice([True, True, "args.p == 1"]),
            rerun=rerun,
            keep_result=rerun != Rerun.ALLOWED,
            data=random_schema(random),
        ),
        Tool("b", needs_approval=sometimes(random, 2)),
    )
    return Rules(tools, shadow=sometimes(random, 6), lease=2 * HOUR)
