"""Random rules on values, laid over a few of the other rules."""

import json
from functools import wraps

from msgspec.structs import replace

from tests.contract.model import expressions
from tests.contract.model.random_rules import DURATIONS, HOUR, random_tool, some, sometimes
from toollatch.manifest import ManifestError, load
from toollatch.rules import Condition, Counts, Keep, Limit, Rerun, Rules, Scope, Tool

TOOLS = ["a", "b", "c"]
GROUPS = ["g", "h"]
COVERS = [("a",), ("a", "b"), ("b", "c"), ("*",), ("a", "un*")]
SCHEMAS = [
    {"properties": {"p": {"type": "integer"}, "q": {"default": 1}, "n": {"type": "number"}}},
    {"properties": {"p": {"type": "number", "default": 2}, "q": {"type": "string"}, "n": {}}},
    {"properties": {"q": {"type": "integer"}}, "additionalProperties": True},
    {"properties": {"p": {"type": "string"}, "q": {}, "n": {}}},
    {"properties": {"p": {"type": "array"}, "q": {}, "n": {}}},
]
CONDITIONS = [*expressions.ON_ARGUMENTS, *expressions.ON_CONTEXT]
FEATURES = ["schema", "require", "approval", "keep", "failsWhen", "limits", "keepResult", "runs"]

# They let any expression read both names, and a comparison read what is kept. None ever runs.
IDLE = (
    Tool("idle", keep=(Keep("last"), Keep("seen", key="args.p"))),
    *(Tool(f"idle_{name}", needs_approval=audit) for name, audit in expressions.AUDITS.items()),
)


def random_schema(random):
    return json.dumps({"parameters": random.choice(SCHEMAS)}) if sometimes(random, 2) else "{}"


def random_keep(random):
    value = random.choice(list(expressions.VALUES))
    return random.choice(
        [
            Keep("last", value),
            Keep("seen", value, random.choice(list(expressions.KEYS))),
            Keep("seen", random.choice([value, *expressions.ON_ITEMS]), "item", "result.all"),
        ]
    )


def random_limit(random, name):
    amount = "args.n" if sometimes(random, 3) else ""
    counts = random.choice([Counts.RUNS, *Counts])
    return Limit(
        name,
        random_max(random, amount),
        amount,
        some(random, 2, lambda: random.choice(list(expressions.PER))),
        random.choice(DURATIONS) if counts != Counts.RUNNING and sometimes(random, 2) else None,
        counts,
        random.choice(list(Scope)),
    )


def random_max(random, amount):
    return random.choice([*(["0.3", "1.2"] if amount else ["1", "2", "3", "5"]), "context.max"])


def with_values(random, tool, features):
    def uses(feature):
        return feature in features and sometimes(random, 2)

    conditions = CONDITIONS + list(expressions.ON_KEPT) * 3 * ("keep" in features)
    rules = {}
    if "schema" in features and not tool.covers:
        rules["data"] = random_schema(random)
    if uses("require") or uses("keep"):
        rules["require"] = some(random, 1, lambda: Condition(random.choice(conditions)))
    if uses("approval"):
        rules["needs_approval"] = random.choice(conditions)
    if uses("keep"):
        rules["keep"] = tuple(
            {one.name: one for one in some(random, 1, lambda: random_keep(random))}.values()
        )
    if uses("keep") and not tool.covers:
        rules["read_only"] = sometimes(random, 2)
    if uses("failsWhen"):
        rules["fails_when"] = random.choice(list(expressions.FAILURES))
    if uses("limits"):
        rules["limits"] = tuple(random_limit(random, name) for name in "xy"[: random.randint(1, 2)])
    if uses("keepResult") or ("schema" in features and sometimes(random, 3)):
        rerun = random.choice([Rerun.DIFFERENT_PARAMETERS] * 2 + [Rerun.DISABLED])
        rules["rerun"] = rerun if tool.rerun == Rerun.ALLOWED and not tool.max_runs else tool.rerun
        rules["keep_result"] = "keepResult" in features and rules["rerun"] != Rerun.ALLOWED
    return replace(tool, **rules)


def valid(rules):
    """As the loader gives them, or None: groups can close a circle of prerequisites."""
    try:
        return load(rules).rules
    except ManifestError:
        return None


def only_valid(make):
    @wraps(make)
    def rules(random):
        return valid(make(random)) or rules(random)

    return rules


@only_valid
def value_rules(random):
    return any_value_rules(random)


def any_value_rules(random):
    """Each has only a few kinds of rule, so that one reason does not always mask the others."""
    features = random.sample(FEATURES, random.choice([1, 2, 2, 3, 3, 8]))
    groups = GROUPS[: random.choice([0, 1, 2])]
    names = random.sample(TOOLS + groups, len(TOOLS + groups))
    tools = []
    for index, name in enumerate(names):
        tool = Tool(name)
        if sometimes(random, 1 if "runs" in features else 4):
            tool = random_tool(random, name, names[:index], names)
        if name in groups:
            when = random.choice(CONDITIONS) if sometimes(random, 2) else ""
            tool = replace(tool, covers=random.choice(COVERS), when=when)
            tool = replace(tool, event=False, long_running=False)
        tools.append(tool if tool.event else with_values(random, tool, features))
    return Rules(
        (*tools, *IDLE),
        unlisted_allowed=sometimes(random, 4),
        shadow=sometimes(random, 10),
        lease=random.choice([*DURATIONS, 100 * HOUR]),
    )
