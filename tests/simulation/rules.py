"""One version of the manifest, and the edits that its author makes."""

from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import yaml

MANIFEST = Path(__file__).with_name("tools.yaml").read_text()
# The tools that each limit counts. Edits rename a limit, but it keeps this key in `Rules.limits`.
LIMITS = {
    "once": ["refund"],
    "daily": ["refund", "wire"],
    "few": ["send_voucher"],
    "paid": ["pay_bill"],
    "charged": ["charge"],
}
DEFINITIONS = {"the_order": "args.order", "the_bill": "args.bill", "inner": "json(args.input)"}


@dataclass
class Limit:
    tool: str
    name: str
    keys: dict
    arguments_from: str = ""  # of its group
    in_force: bool = True
    changed_while_out: bool = False
    as_max_runs: bool = False
    fresh_start: int = 0  # the version whose `startAfresh` began its counts
    earlier: dict = field(default_factory=dict)  # the `fresh_start` of each wording it has had

    def __str__(self):
        return f"{self.tool}.{self.name}"

    @property
    def wording(self):
        """What decides its counts, less the brackets and spaces that `respace` adds."""
        per = [part.strip("( )") for part in self.keys.get("per", [])]
        return self.keys.get("startAfresh"), self.arguments_from, *per


class Rules:
    def __init__(self, manifest):
        self.version = 1
        self.tools = {tool["name"]: tool for tool in yaml.load(manifest, yaml.CSafeLoader)["tools"]}
        self.limits = {
            name: Limit(tool["name"], name, keys, tool.get("argumentsFrom", ""))
            for tool in self.tools.values()
            for name, keys in tool.pop("limits", {}).items()
        }
        self.budget = 1000
        self.uses_definitions = False
        # An edit so far could lose counts unasked, so toollatch may refuse it, or its rollback.
        self.careless = False

    def text(self):
        tools = deepcopy(self.tools)
        for limit in self.limits.values():
            if limit.in_force and limit.as_max_runs:
                tools[limit.tool]["maxRuns"] = limit.keys["max"]
            elif limit.in_force:
                tools[limit.tool].setdefault("limits", {})[limit.name] = limit.keys
        for tool in tools.values():
            if "argumentsFrom" in tool:
                tool["argumentsFrom"] = self.limits["paid"].arguments_from
        text = yaml.dump({"tools": list(tools.values())}, Dumper=yaml.CSafeDumper, sort_keys=False)
        if not self.uses_definitions:
            return text
        for name, expression in DEFINITIONS.items():
            text = text.replace(expression, name)
        return text + yaml.dump({"define": DEFINITIONS})

    def edited(self, name, limit):
        """The next version and the edit in words, which are None if the edit does not apply."""
        rules = deepcopy(self)
        rules.version += 1
        for each in rules.limits.values():
            each.earlier[each.wording] = each.fresh_start
        return rules, EDITS[name](rules, rules.limits[limit])


EDITS = {}


def edit(function):
    """Registers a function that changes the rules or one of their limits, and says what it did."""
    EDITS[function.__name__] = function
    return function


SCHEMAS = {
    "get_order": {"order": "integer"},
    "refund": {"order": "integer", "amount": "string"},
    "cancel": {"order": "integer"},
    "ship": {"order": "integer"},
    "deposit": {"amount": "number"},
    "withdraw": {"amount": "number"},
    "wire": {"payee": "string", "amount": "string"},
    "charge": {"purchase": "integer", "amount": "number"},
}


@edit
def schemas(rules, _):
    adding = "parameters" not in rules.tools["refund"]
    for tool, types in SCHEMAS.items():
        if adding:
            properties = {name: {"type": kind} for name, kind in types.items()}
            rules.tools[tool]["parameters"] = {"properties": properties}
        else:
            del rules.tools[tool]["parameters"]
    return "gives the tools schemas" if adding else "drops the schemas"


@edit
def read_only(rules, _):
    marking = not rules.tools["get_order"].get("readOnly")
    rules.tools["get_order"]["readOnly"] = rules.tools["get_balance"]["readOnly"] = marking
    return f"sets `readOnly: {str(marking).lower()}` on the look-ups"


@edit
def barred_in_context(rules, _):
    rules.tools["wire"]["require"] = "!(args.payee in context.barred)"
    return "takes the barred payees from the context"


@edit
def definitions(rules, _):
    rules.uses_definitions = not rules.uses_definitions
    return "gives some expressions names" if rules.uses_definitions else "writes them out again"


@edit
def trust_mail(rules, _):
    """A mistake, which must do no harm once it is taken back."""
    if rules.tools["read_mail"].pop("trust", None):
        return "stops trusting mail"
    rules.tools["read_mail"]["trust"] = {"known": "result.body"}
    return "trusts every word of a mail"


@edit
def idempotence(rules, _):
    if rules.tools["charge"].pop("idempotentFor", None):
        return "stops trying charges again"
    rules.tools["charge"]["idempotentFor"] = "23h"
    return "tries charges again"


@edit
def trial(rules, _):
    if rules.tools.pop("trial", None):
        return "ends the trial"
    strict = {"require": "args.amount < 10", "needsApproval": True, "blockedBy": "trial"}
    rules.tools["trial"] = {"name": "trial", "covers": ["*"], "mode": "shadow", **strict}
    return "tries out strict rules for every tool, in shadow mode"


@edit
def budget(rules, _):
    rules.budget = rules.limits["daily"].keys["max"] = 600 if rules.budget == 1000 else 1000
    return f"makes the daily budget {rules.budget}"


@edit
def take_out(rules, limit):
    limit.in_force, limit.changed_while_out = not limit.in_force, False
    return f"puts {limit} back" if limit.in_force else f"takes {limit} out"


@edit
def respace(rules, limit):
    if "per" not in limit.keys:
        return None
    limit.keys["per"] = [
        part.strip("( )") if part.startswith("(") else f"( {part} )" for part in limit.keys["per"]
    ]
    return f"writes the `per` of {limit} as {limit.keys['per']}"


@edit
def rename(rules, limit):
    return _carry_over(limit, limit.tool, f"{limit.name}_{rules.version}")


@edit
def move_to_group(rules, limit):
    group = f"group_{rules.version}"
    former = deepcopy(rules.tools[limit.tool])
    rules.tools[group] = {"name": group, "covers": [limit.tool]}
    rules.tools[group] |= {k: former[k] for k in ("covers", "when", "argumentsFrom") if k in former}
    return _carry_over(limit, group, limit.name)


@edit
def start_afresh(rules, limit):
    if not limit.in_force or limit.as_max_runs:
        return None
    label = f"v{rules.version}" if any(label for label, *_ in limit.earlier) else True
    limit.fresh_start = rules.version
    limit.keys.pop("was", None)
    limit.keys["startAfresh"] = label
    return f"{_change_meaning(limit)}, with `startAfresh: {str(label).lower()}`"


@edit
def tidy(rules, limit):
    left_over = [key for key in ("was", "startAfresh") if limit.keys.pop(key, None)]
    return f"removes `{left_over[0]}` from {limit}" if left_over else None


@edit
def careless_per(rules, limit):
    if limit.as_max_runs or not _change_carelessly(rules, limit):
        return None
    words = _change_meaning(limit)
    # Back at an earlier wording this is a rollback, and `startAfresh` licenses both directions.
    limit.fresh_start = limit.earlier.get(limit.wording, limit.fresh_start)
    return words


@edit
def careless_rename(rules, limit):
    if not _change_carelessly(rules, limit):
        return None
    before = str(limit)
    limit.name += f"_{rules.version}"
    return f"renames {before} to {limit}, with no new `was`"


@edit
def max_runs(rules, _):
    limit = rules.limits["few"]
    if "per" in limit.keys:
        return None
    rules.careless = True
    limit.as_max_runs = not limit.as_max_runs
    return f"writes {limit} as `maxRuns`" if limit.as_max_runs else f"writes `maxRuns` as {limit}"


def _change_carelessly(rules, limit):
    """Once at most while it is out: with a new name and a new meaning it would be a new limit."""
    if limit.changed_while_out:
        return False
    rules.careless, limit.changed_while_out = True, not limit.in_force
    return True


def _carry_over(limit, tool, name):
    if not limit.in_force or limit.as_max_runs:
        return None
    limit.keys.pop("startAfresh", None)
    limit.keys["was"] = str(limit)
    limit.tool, limit.name = tool, name
    return f"turns {limit.keys['was']} into {limit}, with `was`"


def _change_meaning(limit):
    """There is one shop, and `dyn` changes no value, so the limit still allows just what it did."""
    if source := limit.arguments_from:
        limit.arguments_from = source[4:-1] if source.startswith("dyn(") else f"dyn({source})"
        return f"changes the `argumentsFrom` of {limit} to {limit.arguments_from}"
    per = limit.keys.get("per", [])
    others = [part for part in per if "context.shop" not in part]
    per = limit.keys["per"] = [*per, "context.shop"] if others == per else others
    if not per:
        del limit.keys["per"]
    return f"changes the `per` of {limit} to {per}"
