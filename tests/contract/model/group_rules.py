"""Random rules on where a value came from, and on groups that derive arguments or only report."""

from msgspec import UNSET
from msgspec.structs import replace

from tests.contract.model import expressions
from tests.contract.model.random_rules import HOUR, random_tool, some, sometimes
from tests.contract.model.value_rules import (
    CONDITIONS,
    COVERS,
    IDLE,
    TOOLS,
    only_valid,
    random_limit,
    random_schema,
    with_values,
)
from toollatch.rules import USER_MESSAGE, Condition, Keep, Named, Rules, Scope, Tool


def perhaps(random, one_in, sources):
    return random.choice(list(sources)) if sometimes(random, one_in) else ""


def asking(random, tool, conditions):
    """As a `require`, which may hide it, or a `needsApproval`, which tells false from an error."""
    condition = random.choice(list(conditions))
    if sometimes(random, 3):
        return replace(tool, needs_approval=condition)
    return replace(tool, require=(Condition(condition),))


def with_messages(random, tool):
    def worded(references):
        message = f"Mind {references[0].tool}." if sometimes(random, 2) else UNSET
        return tuple(replace(one, message=message) for one in references)

    blockers = tuple(worded([one])[0] for one in tool.blocked_by)
    return replace(tool, prerequisites=tuple(map(worded, tool.prerequisites)), blocked_by=blockers)


def plain_tool(random, name):
    return Tool(name, data=random_schema(random) if sometimes(random, 3) else "{}")


def random_group(random, name, earlier, everyone, features):
    group = Tool(name)
    if not sometimes(random, 4):
        group = with_messages(random, random_tool(random, name, earlier, everyone))
    group = replace(
        group,
        event=False,
        long_running=False,
        needs_approval=False,
        covers=random.choice(COVERS),
        when=perhaps(random, 3, CONDITIONS),
    )
    return with_values(random, group, features)


@only_valid
def trusting_rules(random):
    """The person, two tools and a group add to one set, and tool c reads it."""

    def trusting(tool):
        source = random.choice(["result", "kept.last()", *expressions.SOURCES_OF_TRUST])
        keep = (Keep("last", "result.v"),) * sometimes(random, 2)
        return replace(tool, trust=(Named("known", source),), keep=keep)

    group = Tool(
        "g",
        covers=("a", "b"),
        when=perhaps(random, 2, ["tool != 'b'", "args.p == 1", *expressions.ON_TRUST]),
        fails_when=perhaps(random, 4, expressions.FAILURES),
        arguments_from=perhaps(random, 2, [one for one in expressions.DERIVATIONS if "{" in one]),
    )
    tools = (
        Tool("user", event=USER_MESSAGE, trust=(Named("known", "result"),)),
        trusting(plain_tool(random, "a")),
        random.choice([trusting(Tool("b")), Tool("b", trust=(Named("other", "result"),))]),
        random.choice([trusting(group), group]),
        replace(plain_tool(random, "c"), require=(Condition("trusted.known(args.p)"),)),
        asking(random, Tool("d"), expressions.ON_TRUST),
    )
    return Rules((*tools, *IDLE), lease=2 * HOUR)


@only_valid
def dispatching_rules(random):
    """Two groups that derive their arguments and refer to each other, and a tool that does too."""
    features = random.sample(
        ["require", "approval", "keep", "failsWhen", "limits", "keepResult"], 2
    )
    groups = [
        replace(
            random_group(random, name, earlier, ["a", "g", "h"], features),
            covers=random.choice([(tool,), (tool,), ("a", "b")]),
            arguments_from=random.choice(list(expressions.DERIVATIONS)),
        )
        for name, earlier, tool in [("g", [], "a"), ("h", ["g"], "b")]
    ]
    referring = with_messages(random, random_tool(random, "c", ["g", "h"], ["g", "h"]))
    tools = plain_tool(random, "a"), plain_tool(random, "b"), referring
    return Rules((*tools, *groups, *IDLE), shadow=sometimes(random, 10), lease=2 * HOUR)


@only_valid
def history_rules(random):
    """Counts with and without a `max` and a value for each key, and rules that read them."""

    def counter(name, per):
        limit = replace(random_limit(random, name), per=per, scope=Scope.CONVERSATION)
        return replace(limit, max=random.choice(["", "", "5"]))

    def reading(tool):
        return asking(random, tool, conditions) if sometimes(random, 2) else tool

    conditions = random.choice([expressions.ON_ATTEMPTS, expressions.ON_USE, expressions.ON_KEYS])
    keep = Keep("seen", random.choice(["result.v", "true"]), random.choice(["args.p", "result.v"]))
    total, each = counter("total", ()), counter("each", ("args.p",))
    shared = replace(random_limit(random, "x"), scope=Scope.TOOLSET, max=random.choice(["", "5"]))
    tools = (
        reading(replace(plain_tool(random, "a"), limits=(total, each), keep=(keep,))),
        reading(Tool("b", limits=some(random, 3, lambda: total))),
        asking(random, Tool("c"), conditions),
        Tool("g", covers=("a", "b"), when=perhaps(random, 2, ["args.p == 1", "tool != 'b'"])),
        Tool("h", covers=("b", "c"), when=random.choice(list(conditions)), limits=(shared,)),
    )
    return Rules((*tools, *IDLE), lease=2 * HOUR)


def shadow_group(random, name, others, features):
    group = random_group(random, name, others, [*others, name], features)
    return replace(
        group,
        shadow=True,
        arguments_from=perhaps(random, 3, expressions.DERIVATIONS),
        required_before_finish=False,
        required_after=(),
    )


@only_valid
def watched_rules(random):
    """A few enforced rules, and one or two groups that only report."""
    features = random.sample(["require", "approval", "keep", "limits", "keepResult"], 1)
    tools = [with_values(random, Tool(name), features) for name in TOOLS]
    groups = [
        shadow_group(random, name, TOOLS, ["require", "approval", "limits"])
        for name in "gh"[: random.choice([1, 1, 2])]
    ]
    if sometimes(random, 3):
        groups[0] = replace(groups[0], when=random.choice(["attempted.a()", "!attempted.b()"]))
    return Rules((*tools, *groups, *IDLE), shadow=sometimes(random, 10), lease=2 * HOUR)
