"""A limit is known by what its expressions mean, and stores hold that text."""

import pytest

from toollatch.values import meaning_of

ALIKE = [
    ["args.a", " ( args [ 'a' ] ) ", '.args["a"] // the order', "cel.bind(x, args, x.a)"],
    ["args.b"],
    ["context.a"],
    ["'args.a'", "r'args.a'", '"""args\\x2ea"""'],
    ["args.?a.orValue(1)", "args[?'a'].orValue(0x1)"],
    ["has(args.a)"],
    ["1"],
    ["1u"],
    ["1.0", "1e0"],
    ["'1'"],
    ["b'1'"],
    ["[args.?a]"],
    ["[?args.?a]"],
    ["size(args.a)", "args.a.size()"],
    ["kept.order(args.a).total", "cel.bind(o, kept.order(args.a), cel.bind(n, 1, o['total']))"],
    ["args.a - (args.b - 1)"],
    ["args.a - args.b - 1", "(args.a - args.b) - 1"],
    ["a && b && c", "a && (b && c)", "cel.bind(x, b && c, a && x)"],
    ["a && b || c"],
    ["a && (b || c)"],
    ["a.map(x, x.b.map(y, x + y))", "a.map(y, y.b.map(x, y + x))"],
    ["a.map(x, x.b.map(y, y + x))"],
    ["a.map(x, b.map(y, y))", "cel.bind(p, b.map(x, x), a.map(x, p))"],
    ["a.map(x, args.n)", "cel.bind(n, args.n, a.map(args, n))"],
    ["a.map(args, args.n)"],
    ["a.all(x, x)"],
    ["a.exists(x, x)"],
    [""],
]


def test_only_what_is_meant_makes_a_difference():
    meanings = [{meaning_of(source) for source in sources} for sources in ALIKE]
    assert [sources for sources, found in zip(ALIKE, meanings, strict=True) if len(found) > 1] == []
    assert len(set.union(*meanings)) == len(ALIKE)


# If one of these changes, as it might with the library's macros, stored limits lose their counts.
@pytest.mark.parametrize(
    ("source", "meaning"),
    [
        ("args.id", '_[_](args,"id")'),
        ("kept.a([1u, 'é', null, 0.5])", 'a(kept,#list(1u,"\\u00e9",null,0.5))'),
        ("a.all(x, x)", "#loop(a,true,_&&_(#result0,#item0),#result0)"),
        ("a.exists(x, x)", "#loop(a,false,_||_(#result0,#item0),#result0)"),
        (
            "a.exists_one(x, x)",
            "#loop(a,0,_?_:_(#item0,_+_(#result0,1),#result0),_==_(#result0,1))",
        ),
        ("a.map(x, x)", "#loop(a,#list(),_+_(#result0,#list(#item0)),#result0)"),
        (
            "a.filter(x, x)",
            "#loop(a,#list(),_?_:_(#item0,_+_(#result0,#list(#item0)),#result0),#result0)",
        ),
        (
            "a.sortBy(x, x)",
            "@sortByAssociatedKeys(a,#loop(a,#list(),_+_(#result0,#list(#item0)),#result0))",
        ),
        ("a.optMap(x, x)", "_?_:_(hasValue(a),optional.of(value(a)),optional.none())"),
        ("math.greatest(a, 1)", "math.@max(a,1)"),
    ],
)
def test_the_stored_format(source, meaning):
    assert meaning_of(source) == meaning


def test_names_that_double_the_text_again_and_again_end_soon():
    source = "cel.bind(x, 1, " + "cel.bind(x, x + x + x + x, " * 15 + "x" + ")" * 16
    assert meaning_of(source) == source
