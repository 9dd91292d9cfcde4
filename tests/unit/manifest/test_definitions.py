"""A name that `define` gives is as good as its expression written out."""

import pytest

from tests.unit.values.scopes import KEPT, scope
from toollatch import FailedPrecondition, Latch
from toollatch.manifest import ManifestError, as_document, load
from toollatch.manifest.sites import sites_of
from toollatch.values import ExpressionError, compile_expression, meaning_of
from toollatch.values.definitions import written_out


def compiled(source, **defined):
    return compile_expression(source, KEPT._replace(defined=defined), item=True)


@pytest.mark.parametrize(
    ("source", "defined", "expected"),
    [
        ("n * 2", {"n": "1 + 2"}, 6),
        ("n + n", {"n": "m // a comment", "m": "1 // another"}, 2),
        ("'\u00e9\U0001f600 n' + n +\n n", {"n": "'\u00e9'"}, "\u00e9\U0001f600 n\u00e9\u00e9"),
        ("[args.n, args.?n.value(), n] // n", {"n": "1"}, [7, 7, 1]),
        ("size([size])", {"size": "5"}, 1),
        ("order.total", {"order": "kept.order(args.n)"}, 30),
        ("has(order.total) && !has(order.tip)", {"order": "kept.order(args.n)"}, True),
        ("'ab'.matches(form)", {"form": "'^a'"}, True),
        ("n.map(n, n + 1) + n.filter(n, n > 1)", {"n": "[1, 2]"}, [2, 3, 2]),
        ("cel.bind(n, n + 1, n) + n", {"n": "1"}, 3),
        ("[1].map(tool, [tool, called])", {"called": "tool"}, [[1, "refund"]]),
        ("[1].map(args, far)", {"far": "near", "near": "args.n"}, [7]),
        ("cel.bind(item, 1, it)", {"it": "[item] + [2].map(item, item)"}, ["outer", 2]),
        ("[1].map(m, n)", {"n": "m", "m": "5"}, [5]),
        ("false && broken", {"broken": "args.missing > 1"}, False),
    ],
)
def test_values(source, defined, expected):
    bindings = scope({"n": 7}, kept={("order", 7): {"total": 30}}, item="outer")
    assert compiled(source, **defined).evaluate(bindings) == expected


def test_the_meaning_is_that_of_the_whole():
    named = compiled("both && [1].all(tool, is_pay)", both="true && args.a", is_pay="tool == 'pay'")
    assert meaning_of(named.source.text) == meaning_of(
        "true && args.a && [1].all(x, tool == 'pay')"
    )


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("small && args.n > 0", "`args.n < 5` in `small` is false"),
        ("one > 0 && one + one > 5", "`one + one > 5` is false"),
        ("args.n < ceiling", "`context.tier` in `tier`: it is missing"),
        ("one > 0 && args.m > one", "`args.m`: it is missing"),
    ],
)
def test_an_explanation_has_the_authors_words(source, said):
    defined = {
        "small": "args.n < 5",
        "one": "1",
        "ceiling": "{'a': 5}[tier]",
        "tier": "context.tier",
    }
    assert compiled(source, **defined).explain(scope({"n": 7})) == said


@pytest.mark.parametrize(
    ("source", "defined", "column", "said"),
    [
        ("[1].all(x, big)", {"big": "x > 5"}, 12, "in `big`: there is no `x`"),
        ("1 < total", {"total": "result.total"}, 5, "in `total`: `result` can be read only in"),
        ("long + nothing", {"long": "1 + 2 + 3 + 4"}, 8, "there is no `nothing`"),
        ("a", {"a": "1) + (2"}, 1, "in `a`: syntax error"),
        (
            "1 + a",
            {"a": "b", "b": "a"},
            5,
            "in `a`: in `b`: in `a`: it is defined by way of itself",
        ),
    ],
)
def test_a_problem_is_placed_in_the_authors_text(source, defined, column, said):
    with pytest.raises(ExpressionError) as raised:
        compiled(source, **defined)
    assert (raised.value.column, str(raised.value)[: len(said)]) == (column, said)


@pytest.mark.parametrize(
    ("define", "said"),
    [
        ({"unused": "unused + 1"}, "top level, define.unused: .* by way of itself"),
        ({"unused": "1 +"}, "top level, define.unused: syntax error"),
        ({"kept": "1"}, "define.kept: expressions have a `kept` already"),
        (
            {"ok": "args.amont > 0"},
            "lists no `amont`, which is read in `ok`; did you mean 'amount'",
        ),
        ({f"n{i}": f"n{i + 1} + n{i + 1}" for i in range(30)}, "over 32,768 characters"),
        ({f"n{i}": f"n{i + 1}" for i in range(40)}, "nested too deeply"),
    ],
)
def test_refused(define, said):
    pay = {"name": "pay", "parameters": {"properties": {"amount": {}}}, "require": "ok"}
    with pytest.raises(ManifestError, match=said):
        load({"define": {"ok": "true"} | define, "tools": [pay]})


NAMED = """
define: {most: 1, fits: args.n <= most, staff: context.staff == true}
tools:
  - {name: small, require: fits}
  - {name: large, require: fits, define: {most: 9}}
  - {name: once, limits: {runs: {max: most}}}
  - {name: audit, require: staff}
"""


def test_verdicts_and_hiding():
    with Latch(NAMED, state="memory") as latch:
        chat = latch.conversation("chat", context={"staff": False})
        assert [chat.admit(tool, {"n": 5}).allowed for tool in ("small", "large")] == [False, True]
        assert chat.admit("once")
        assert list(chat.query().available) == ["small", "large"]
        assert as_document(latch.describe())["tools"][0]["require"] == ["fits"]


@pytest.mark.parametrize("derived", [False, True])
def test_a_limit_is_known_by_what_its_names_stand_for(derived):
    def rules(order, /, **define):
        limit = {"max": 1, "per": ["args.id" if derived else order], "scope": "toolset"}
        group = {"name": "once", "covers": "pay", "limits": {"once": limit}}
        group["argumentsFrom"] = f"{{'id': {order}}}" if derived else None
        return {"define": define, "tools": [{"name": "pay"}, group]}

    with Latch(state="memory") as latch:
        latch.register(rules("args.order"))
        assert latch.conversation("a").admit("pay", {"order": 1})
        latch.register(rules("order", order="args.order"))
        assert not latch.conversation("b").admit("pay", {"order": 1})
        with pytest.raises(FailedPrecondition, match="startAfresh"):
            latch.register(rules("order", order="args.id"))


def test_a_number_in_json_text_has_one_count_however_it_is_spelt():
    tool = {
        "name": "call",
        "parameters": {"properties": {"input": {"type": "string"}}},
        "define": {"given": "json(args.input)"},
        "limits": {"once": {"max": 1, "per": ["given.id"]}},
    }
    with Latch([tool], state="memory") as latch:
        chat = latch.conversation("chat")
        inputs = ['{"id": 7}', '{"id": "7"}', '{"id": "8"}']
        assert [chat.admit("call", {"input": one}).allowed for one in inputs] == [True, False, True]


def test_every_place_of_an_expression_is_written_out():
    group = dict.fromkeys(["when", "argumentsFrom", "require", "needsApproval", "failsWhen"], "x")
    group |= {"name": "all", "covers": "*", "trust": {"t": "x"}}
    group["keep"] = {"k": {"value": "x", "key": "x", "each": "x"}}
    group["limits"] = {"l": {"max": "x", "sum": "x", "per": "x"}}
    rules = load({"define": {"x": "args.x"}, "tools": [{"name": "pay"}, group]}).rules
    sites = sites_of(written_out(rules).tools[1])
    assert [site.source for site in sites] == ["args.x"] * 12


@pytest.mark.parametrize("slip", ["most:2", "most:\N{NO-BREAK SPACE}2", "most = 2", "- most: 2"])
def test_a_mistyped_definition_does_not_leave_the_toolsets_in_force(slip):
    with pytest.raises(ManifestError, match="define: expected a mapping"):
        load(f"define: {{most: 9}}\ntools:\n- name: pay\n  define:\n    {slip}")
