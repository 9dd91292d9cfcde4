"""Random changes to rules that are in force."""

from msgspec.structs import replace

from tests.contract.model.expressions import DERIVATIONS, RESPELLED, SOURCES_OF_TRUST
from tests.contract.model.random_rules import HOUR, sometimes
from tests.contract.model.value_rules import (
    COVERS,
    IDLE,
    any_value_rules,
    random_limit,
    random_max,
    random_schema,
    valid,
)
from toollatch.rules import Limit, Named, Rerun, Tool


def random_licence(random):
    return random.choice([False, False, False, True, f"day {random.randrange(1000)}"])


def edited(random, rules, what):
    edits = {
        "anything": [with_other_rules, with_late_group, with_other_limits, with_other_limits],
        "schemas": [with_other_schemas],
        "limits": [*[with_other_limits] * 4, with_limit_moved, with_run_limit_replaced],
        "trust": [with_other_trust, with_other_trust, with_other_derivation],
        "groups": [with_other_derivation, with_other_derivation, with_other_mode],
        "unattended": [with_other_approver, *[with_other_key_time] * (not rules.shadow)],
    }
    edit = random.choice(edits[what])
    return valid(replace(rules, tools=tuple(edit(random, rules.tools)))) or rules


def with_other_rules(random, tools):
    donors = {tool.name: tool for tool in any_value_rules(random).tools if tool not in IDLE}
    keys = random.sample(
        ["data", "require", "keep", "fails_when", "when", "covers", "read_only"], 2
    )
    for tool in tools:
        donor = donors.get(tool.name, tool)
        yield replace(tool, **{key: getattr(donor, key) for key in keys})


def with_other_schemas(random, tools):
    return [tool if tool.covers else replace(tool, data=random_schema(random)) for tool in tools]


def with_late_group(random, tools):
    """It sees the runs from before it was written, but its limit does not count them."""
    late = Tool("late", covers=random.choice(COVERS), max_runs=random.randint(2, 9))
    return [*tools, replace(late, limits=(random_limit(random, "z"),) * random.randrange(2))]


def some_limit(random, tools):
    """A tool, one of its limits or a new one, and its other limits."""
    tool = random.choice([tool for tool in tools if tool.limits] or tools)
    limit, *others = random.sample(tool.limits, len(tool.limits)) or [random_limit(random, "x")]
    return tool, limit, others


def respelled(random, source):
    return random.choice(
        [text for text, meaning in RESPELLED.items() if meaning == source] or [source]
    )


def changed(random, source, others):
    """The same in other words, or another, or none."""
    return random.choice([respelled(random, source), random.choice(list(others)), ""])


def with_other_trust(random, tools):
    tool = random.choice([tool for tool in tools if tool.trust and tool not in IDLE] or tools)
    source = changed(random, tool.trust[0].value if tool.trust else "", SOURCES_OF_TRUST)
    trust = (Named("known", source),) if source else ()
    return [replace(tool, trust=trust) if one is tool else one for one in tools]


def with_other_derivation(random, tools):
    group = random.choice([tool for tool in tools if tool.covers] or tools)
    licence = random_licence(random)
    other = replace(
        group,
        arguments_from=changed(random, group.arguments_from, DERIVATIONS),
        limits=tuple(replace(one, start_afresh=licence) for one in group.limits),
    )
    return [other if one is group else one for one in tools]


def with_other_mode(random, tools):
    group = random.choice([tool for tool in tools if tool.covers] or tools)
    return [replace(group, shadow=not group.shadow) if one is group else one for one in tools]


def with_other_key_time(random, tools):
    honoured_for = random.choice([None, 2 * HOUR, 3 * HOUR, 9 * HOUR])
    return [replace(one, idempotent_for=honoured_for) if one.name == "a" else one for one in tools]


def with_other_approver(random, tools):
    asks, within = random.choice([(False, None), (True, None), (True, HOUR), (True, 3 * HOUR)])
    approval = {"needs_approval": asks, "operator_within": within}
    return [replace(one, **approval) if one.name == "a" else one for one in tools]


def with_other_limits(random, tools):
    tool, limit, others = some_limit(random, tools)
    other = random_limit(random, random.choice("wxy"))
    licensed = replace(limit, start_afresh=random_licence(random) or limit.start_afresh)
    renamed = replace(licensed, name=other.name, was="")
    changes = [
        [replace(licensed, max=random_max(random, limit.sum))],
        [replace(limit, window=other.window)],
        [
            replace(
                limit,
                per=tuple(respelled(random, one) for one in limit.per),
                sum=respelled(random, limit.sum),
            )
        ],
        [replace(licensed, per=other.per)],
        [replace(licensed, scope=other.scope)],
        [replace(licensed, counts=other.counts)],
        [replace(other, start_afresh=licensed.start_afresh)],
        [renamed],
        [replace(limit, name="v", was="", start_afresh=False)],
        [replace(renamed, was=f"{tool.name}.{limit.name}")],
        [replace(renamed, was=f"{tool.name}.{limit.name}", window=None, counts=other.counts)],
        [replace(limit, was="" if limit.was else f"{tool.name}.{other.name}")],
        [limit, renamed],
        [],
    ]
    limits = (*others, *random.choice(changes))
    if others and sometimes(random, 4):
        limits = (*others[1:], replace(limit, was=f"{tool.name}.{others[0].name}"))
    return [replace(tool, limits=limits) if one is tool else one for one in tools]


def with_limit_moved(random, tools):
    tool, limit, others = some_limit(random, tools)
    heir = random.choice([one for one in tools if one is not tool and one not in IDLE])
    moved = replace(limit, was="" if sometimes(random, 3) else f"{tool.name}.{limit.name}")
    kept = [one for one in heir.limits if one.name != limit.name]
    limits = {tool.name: tuple(others), heir.name: (*kept, moved)}
    return [replace(one, limits=limits.get(one.name, one.limits)) for one in tools]


def with_run_limit_replaced(random, tools):
    """A `maxRuns` comes, or it goes and a limit may take its place."""
    tool = random.choice(
        [tool for tool in tools if tool.max_runs or tool.rerun != Rerun.ALLOWED] or tools
    )
    if not tool.max_runs and tool.rerun == Rerun.ALLOWED:
        return [replace(tool, max_runs=9) if one is tool else one for one in tools]
    heir = random.choice([tool, *(one for one in tools if one.covers)])
    limit = random.choice([Limit("z", "9"), random_limit(random, "z")])
    limit = replace(limit, start_afresh=random_licence(random))
    tools = [
        replace(one, limits=(*one.limits, limit))
        if one is heir and not sometimes(random, 5)
        else one
        for one in tools
    ]
    return [
        replace(one, max_runs=None, rerun=Rerun.ALLOWED) if one.name == tool.name else one
        for one in tools
    ]
