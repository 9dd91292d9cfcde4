"""Random rules on tries, on true amounts, and on approval by an operator."""

from msgspec.structs import replace

from tests.contract.model import expressions
from tests.contract.model.random_rules import HOUR, random_tool, sometimes
from tests.contract.model.value_rules import IDLE, only_valid, random_limit, random_schema
from toollatch.rules import Condition, Counts, Keep, Reference, Rerun, Rules, Tool, set_fields


def honoured_for(random):
    return random.choice([2 * HOUR, 3 * HOUR, 9 * HOUR, 9 * HOUR])


def payment(random):
    return Tool(
        "a",
        data=random_schema(random) if sometimes(random, 4) else "{}",
        fails_when="result.bad" if sometimes(random, 3) else "",
    )


def limits(random):
    return tuple(random_limit(random, name) for name in "xy"[: random.randint(0, 2)])


@only_valid
def retrying_rules(random):
    """Tool a may be tried again under its other rules, and c and d show what its runs do."""
    a = replace(payment(random), idempotent_for=honoured_for(random), limits=limits(random))
    if sometimes(random, 2):
        other = random_tool(random, "a", ["b"] * sometimes(random, 3), ["a", "b"])
        a = replace(other, event=False, long_running=False, **set_fields(a))
    if sometimes(random, 4):
        a = replace(a, keep=(Keep("last", "result.v"),), keep_result=a.rerun != Rerun.ALLOWED)
        a = replace(a, require=(Condition("kept.last() != 2"),) * sometimes(random, 2))
    group = Tool("g", covers=("a", "b"), limits=limits(random) * sometimes(random, 3))
    tools = (
        a,
        Tool("b"),
        Tool("c", prerequisites=((Reference("a"),),)),
        Tool("d", blocked_by=(Reference("a"),)),
        replace(group, max_runs=random.choice([None, None, 1, 3])),
    )
    return Rules((*tools, *IDLE), lease=HOUR)


@only_valid
def correcting_rules(random):
    """Sums of a tool and of a group, most of them with an `actual`."""

    def corrected(name):
        actual = random.choice(["", "result.paid", "result.paid", *expressions.ACTUALS])
        counts = random.choice([Counts.RUNS, Counts.RUNS, Counts.ATTEMPTS])
        most = random.choice(["1.2", "20"])
        limit = random_limit(random, name)
        return replace(limit, max=most, sum="args.n", actual=actual, counts=counts)

    a = replace(payment(random), limits=tuple(map(corrected, "xy"[: random.randint(1, 2)])))
    group = Tool("g", covers=("a", "b"), limits=(corrected("x"),) * sometimes(random, 2))
    if sometimes(random, 3):
        group = replace(group, when="args.p == 1", fails_when="result.bad")
    if sometimes(random, 3):
        a = replace(a, idempotent_for=honoured_for(random))
    return Rules((a, Tool("b"), Tool("c"), group), lease=HOUR)


@only_valid
def operator_rules(random):
    """A tool or a group that asks an operator, at times beside one that asks the chat."""
    within = random.choice([HOUR, 3 * HOUR])

    def asking(entry):
        when = random.choice([True, True, "args.p == 1", "args.p > 1"])
        return replace(entry, needs_approval=when, operator_within=within)

    a = replace(payment(random), max_runs=random.choice([None, None, 3]))
    # Shadow mode admits many runs of one call, and it is open which of them is tried again.
    if not (shadow := sometimes(random, 8)) and sometimes(random, 3):
        a = replace(a, idempotent_for=honoured_for(random))
    group = Tool("g", covers=("a", "b"), when="args.p == 1" if sometimes(random, 4) else "")
    by_chat = {"needs_approval": sometimes(random, 3)}
    a, group = random.choice(
        [
            (asking(a), replace(group, **by_chat)),
            (replace(a, **by_chat), asking(group)),
            (asking(a), asking(replace(group, shadow=sometimes(random, 2)))),
        ]
    )
    return Rules((a, Tool("b"), Tool("c"), group), shadow=shadow, lease=HOUR)
