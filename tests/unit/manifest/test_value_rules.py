"""Conditions, kept values, limits and groups, as a manifest states them."""

import json
from decimal import Decimal

import pytest

from toollatch.manifest import ManifestError, as_document, load
from toollatch.rules import Condition, Counts, Keep, Limit, Scope, Tool

TOOLS = """
- {name: refund, parameters: {properties: {order: {type: string}, amount: {type: number}}}}
- {name: credit, parameters: {properties: {amount: {type: number}, fee: {}}}}
- {name: turn, event: true}
- {name: money, covers: [refund, credit], limits: {daily: {max: 5}}, keep: {last: tool}}
"""


def with_entry(keys):
    return f"{TOOLS}- {{name: x, {keys}}}"


def test_every_key():
    [tool] = load("""
        name: g
        covers: [a, "b*", a]
        when: >
          args.n > 0
        require: [context.paid, {That: args.n < 9, message: " Too many. "}]
        needs_approval: args.n > 5
        failsWhen: result.code != 0
        keep:
          seen: true
          total: {value: result.total}
          read: {key: [args.id, 1]}
          price: {each: result.items, key: item.id, value: item.price}
        limits:
          daily:
            {max: 2000.50, sum: args.n, per: context.user, window: 1d, scope: Toolset, was: a.b.c}
          own: {max: context.ceiling, counts: attempts, message: No., start_afresh: yes}
        keepResult: true
        show: [n, id]
    """).rules.tools
    daily = {"window": 86400.0, "scope": Scope.TOOLSET, "was": "a.b.c"}
    assert tool == Tool(
        "g",
        covers=("a", "b*"),
        when="args.n > 0",
        require=(Condition("context.paid"), Condition("args.n < 9", "Too many.")),
        needs_approval="args.n > 5",
        fails_when="result.code != 0",
        keep=(
            Keep("seen"),
            Keep("total", "result.total"),
            Keep("read", key="[args.id, 1]"),
            Keep("price", "item.price", "item.id", "result.items"),
        ),
        limits=(
            Limit("daily", "2000.5", "args.n", ("context.user",), **daily),
            Limit(
                "own", "context.ceiling", counts=Counts.ATTEMPTS, message="No.", start_afresh=True
            ),
        ),
        keep_result=True,
        show=("id", "n"),
    )
    assert [limit.fixed_max for limit in tool.limits] == [Decimal("2000.5"), None]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((same, "2000") for same in ("2000", "2000.0", "2e3", "'2000'", "' 2000 '", "+02000")),
        (".5", "0.5"),
        ("1e-7", "0.0000001"),
        ("12345678901234567890.123456789", "12345678901234567890.123456789"),
    ],
)
def test_a_fixed_max_is_an_exact_decimal(written, expected):
    rules = load(f"{{name: a, limits: {{b: {{max: {written}, sum: args.n}}}}}}").rules
    assert rules.tools[0].limits[0].max == expected
    assert load(json.dumps(as_document(rules))).rules == rules


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("require: ['true', [a]]", "require[1]: expected an expression, not a list"),
        ("require: ' '", "require[0]: the expression is empty"),
        ("require: {message: a}", "require[0]: it needs 'that'"),
        ("require: [{'args.a ? b': c}]", "put an expression that has a colon in quotes"),
        (f"require: {{that: 'true', message: {'é' * 513}}}", "message: it is over the limit"),
        ("keep: [a]", "keep: expected a mapping that gives each a name"),
        ("keep: {a: }", "keep.a: expected an expression, not null"),
        ("keep: {a: {}}", "keep.a: it needs 'value'"),
        ("keep: {a: {total: result.total}}", "keep.a: unknown key 'total'"),
        ("keep: {a-b: result}", "an expression cannot read 'a-b'"),
        ("keep: {a: result, a: tool}", "'a' is given twice"),
        ("keep: {a: {each: result, value: item}}", "keep.a: 'each' needs a 'key'"),
        ("keep: {last: {key: tool}}", "keep.last: 'money' keeps it without a key"),
        ("limits: 10", "limits: expected a mapping that gives each a name, not '10'"),
        ("limits: {max: 10}", "limits.max: expected a mapping with 'max'"),
        ("limits: {a: {max: , per: args.n}}", "limits.a: its 'max' is blank"),
        ("limits: {a: {message: Stop.}}", "limits.a: it has a 'message' but no 'max'"),
        ("limits: {a: {max: 1, widow: 1d}}", "did you mean 'window'?"),
        ("limits: {a: {max: 1, window: 0}}", "limits.a.window: a duration must be above zero"),
        ("limits: {a: {max: 1, scope: global}}", "limits.a.scope: expected conversation or"),
        *(
            (f"limits: {{a: {{max: {bad}}}}}", "limits.a.max: expected a number above zero")
            for bad in ("0", "-1", "true", "1e40", "1e999", "1e-999")
        ),
        ("limits: {a.b: {max: 1}}", "a limit's name has no dot"),
        ("limits: {'require[0]': {max: 1}}", "a limit's name has no dot"),
        ("limits: {max_runs: {max: 1}}", "could not tell it from the rule 'maxRuns'"),
        ("limits: {a: {max: 1, was: daily}}", "limits.a.was: expected the former name as TOOL."),
        ("limits: {a: {max: 1, was: money.daily}}", "the limit 'money.daily' is still there"),
        ("limits: {a: {max: 1, was: o.p}, b: {max: 1, was: o.p}}", "taken over by 'x.a'"),
        ("limits: {a: {max: 1, was: o.p, startAfresh: true}}", "give one"),
        ("when: args.n > 1", "when: it narrows a group, and needs 'covers'"),
        ("limits: {a: {max: 1}}, scope: toolset", "'scope': it has no effect here"),
        ("limits: {a: {max: 1}}, per: [args.id]", "'per': it has no effect here"),
        ("require: ['true', 'args.n >> 1']", "require[1], column 9: "),
        ("needsApproval: amount > 5", "needsApproval, column 1: "),
        ("require: \"'yes'\"", "require[0]"),
        ("require: result.ok", "require[0], column 1: "),
        ("require: kept.lats() == 1", "require[0], column"),
        ("require: kept.last(1) == 1", "require[0], column"),
        ("keep: {a: {key: item.id}}", "keep.a.key, column 1: "),
        ("keep: {a: {each: item, key: item}}", "keep.a.each, column 1: "),
        ("keep: {in: result}", "a word of CEL's own"),
        ("limits: {a: {max: n/a}}", "limits.a.max, column 1: "),
        ("limits: {a: {max: 1, per: [tool, customer]}}", "limits.a.per[1], column 1: "),
        ("parameters: {properties: {n: {}}}, require: 1 < args.m", "require[0], column 5: "),
        ("covers: [refund, credit], when: args.amonut > 1", "`amonut`; did you mean 'amount'?"),
        ("covers: []", "covers: the list is empty"),
        ("covers: turn", "'turn' is an event"),
        ("covers: money", "'money' is a group"),
        ("covers: refund, event: true", "an event or a group, not both"),
        ("covers: [refund, credit], show: amonut", "covers has an argument 'amonut'; did you mean"),
        ("blockedBy: {tool: money, same: id}", "no tool that 'money' covers has an argument 'id'"),
        ("covers: refund, undoneBy: x", "only other tools"),
        ("requires: [args.n < 5]", "did you mean 'require'?"),
        ("required: {that: context.paid}", "did you mean 'require'?"),
        ("limit: {a: {max: 1}}", "did you mean 'limits'?"),
        ("failWhen: nonsense", "did you mean 'failsWhen'?"),
        ("parameters: {type: object, require: args.n < 5}", "the rule 'require' has no effect"),
    ],
)
def test_problems(keys, expected):
    with pytest.raises(ManifestError) as raised:
        load(with_entry(keys))
    [problem] = raised.value.problems
    assert problem.startswith("tool 'x'")
    assert expected in problem


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("covers: [refund, refund_v1]", "no tool 'refund_v1' is listed; did you mean 'refund'?"),
        ("covers: 'pay*'", "'pay*' matches no tool"),
        ("covers: 'tu*'", "'tu*' matches no tool"),
        ("blockedBy: {tool: money, same: order}", "calls of 'credit' have no argument 'order'"),
        ("blockedBy: {tool: money, same: amount}", None),
        ("covers: [refund, credit], show: order", None),
        ("limits: {a: {max: 1, counts: running, window: 1h}}", "'window' has no effect"),
        ("limits: {a: {max: 0.5}}", "none fits"),
        *(
            (lookalike, "is kept as data, and enforces nothing")
            for lookalike in (
                "maxAmount: 500",
                "daily_limit: 5",
                "limit: 10",
                "allowed-currencies: [EUR]",
                "onlyIf: paid",
                "approvalThreshold: 500",
                "MAX_PER_DAY: 3",
                "guard: args.amount < 5",
            )
        ),
        ("required: [id], maximize: true, minutes: 5, capital: Oslo, maxAmount: null", None),
        ("type: web_search_20250305, max_uses: 5, allowed_domains: [example.com]", None),
        ("limits: {a: {max: 1}}, scope: payments.write, per: page", None),
        ("covers: [refund, credit], require: args.fee == 0", "error for each call of 'refund'"),
        ("covers: [refund, credit], when: has(args.fee), require: args.fee == 0", None),
        ("covers: [refund, credit], require: tool == 'refund' || args.fee == 0", None),
        ("require: args.n * 2 < 9", "double("),
        ("require: double(args.n) * 2.0 < 9.0", None),
        ("allowed_callers: [direct]", None),
        ("asData: {maxAmount: 500, limits: 10}", None),
    ],
)
def test_warnings(keys, expected):
    warnings = load(with_entry(keys)).warnings
    assert [expected in warning for warning in warnings] == ([True] if expected else [])


@pytest.mark.parametrize(
    "data",
    [
        {"required": ["id"], "limit": 10, "requires": "a licence", "cover": "front.png"},
        {"shop": "north", "slow": True, "then": "say thanks", "deep": {"a": "b"}, "hasData": {}},
        {"limit": {"max": 100}, "annotations": {"when": "on request", "show": "always"}},
        {"parameters": {"when": {"type": "string"}, "keep": {"type": "boolean"}, "limits": {}}},
    ],
)
def test_near_the_rules_the_value_decides(data):
    assert json.loads(load({"name": "a", **data}).rules.tools[0].data) == data


@pytest.mark.parametrize(
    ("group", "cycle"),
    [
        ("covers: '*', prerequisites: a", "'a' needs 'g' needs 'a'"),
        ("covers: a, prerequisites: g", "'g' needs 'g'"),
        ("covers: b", "'b' needs 'g' needs 'b'"),
        ("covers: [a, b]", None),
        ("covers: a, prerequisites: a, when: args.again", None),
    ],
)
def test_cycles_through_groups(group, cycle):
    text = f"[{{name: a}}, {{name: b, prerequisites: g}}, {{name: g, {group}}}]"
    if cycle is None:
        assert len(load(text).rules.tools) == 3
    else:
        with pytest.raises(ManifestError, match=f"1 problem:\n.*it can never run: {cycle};"):
            load(text)


def test_an_unlisted_tool_can_meet_a_prerequisite_on_a_group():
    tools = "[{name: b, prerequisites: g}, {name: g, covers: '*', show: anything}]"
    assert load(f"{{unlisted: allow, tools: {tools}}}").warnings == ()


@pytest.mark.parametrize(
    ("pattern", "covered"),
    [
        ("*", ["a", "aba", "a.b", "a\nb", "a[b]"]),
        ("a", ["a"]),
        ("a*a", ["aba"]),
        ("*b*", ["aba", "a.b", "a\nb", "a[b]"]),
        ("a.*", ["a.b"]),
        ("a[b]*", ["a[b]"]),
        ("a*b", ["a.b", "a\nb"]),
        ("a?*", []),
    ],
)
def test_a_star_is_any_text_and_nothing_else_is_special(pattern, covered):
    tools = [{"name": name} for name in ("a", "aba", "a.b", "a\nb", "a[b]")]
    rules = load([*tools, {"name": "e", "event": True}, {"name": "g", "covers": pattern}]).rules
    assert [name for name, groups in rules.groups_of().items() if groups] == covered
    assert [
        tool.name for tool in rules.tools[:5] if rules.tools[-1].covers_name(tool.name)
    ] == covered


def test_many_stars_do_not_stall():
    assert not Tool("g", covers=("*a" * 100 + "b",)).covers_name("a" * 500)


def test_a_name_that_nothing_reads_draws_a_warning():
    assert load("""
    define: {ceiling: 5000}
    tools:
      - name: pay
        define: {celing: 200}
        limits: {once: {per: args.id}, calls: {}}
        require: used.calls() < ceiling
    """).warnings == (
        "tool 'pay', define.celing: no rule of this entry uses it",
        "tool 'pay', limits.once: it has no 'max', so it refuses nothing",
    )
