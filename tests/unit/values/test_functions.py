"""The functions for JSON, patterns, dates, addresses and paths."""

import json

import pytest

from tests.unit.values.scopes import compiled, outcome_of, schema_of, value_of
from toollatch.values import ExpressionError


def call(source, text):
    return value_of(source, {"a": text})


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("json(args.a)", '{"n": 3.0, "l": [null, "x"]}', {"n": 3, "l": [None, "x"]}),
        ("json(args.a).n > 5", '{"n": "7", "unread": 99999999999999999999}', True),
        ("json(args.a).l.map(x, x.id)", '{"l": [{"id": 1}, {"id": 2}]}', [1, 2]),
        ("has(json(args.a).n)", "{}", False),
        ("json(args.a).?n.orValue(4)", "{}", 4),
        ("json(json(args.a).inner)[0]", '{"inner": "[5]"}', 5),
        ("json(args.a)", "null", None),
        (r"capture(args.a, r'Balance: \$([\d.]+)')", "Balance: $12.50\n", "12.50"),
        ("capture(args.a, 'id (.+)')", "nothing", None),
        (r"capture(args.a, r'[(]\((?:x)(?P<a>a(b))(?P<c>c)(?i)D')", "((xabcd", "ab"),
        ("capture(args.a, '([0-9]+)') > 9", "n=10", True),
        ("date(args.a)", "2024-02-29", "2024-02-29T00:00:00Z"),
        ("date(args.a)", "2024-02-29 23:30-01:00", "2024-03-01T00:30:00Z"),
        ("date(args.a, '%m/%d/%Y')", "11/05/2023", "2023-11-05T00:00:00Z"),
        ("date(args.a, '%d %B %Y %H:%M %z')", "5 May 2023 09:00 +0200", "2023-05-05T07:00:00Z"),
        ("now - date(args.a) > duration('24h')", "2023-11-13", True),
        ("addMonths(date(args.a), 1)", "2024-01-31T10:00Z", "2024-02-29T10:00:00Z"),
        ("addMonths(args.a, -14)", "2024-01-31", "2022-11-30T00:00:00Z"),
        ("addMonths(now, 12.0) > date(args.a)", "2024-11-14", True),
    ],
)
def test_values(source, text, expected):
    assert call(source, text) == expected


@pytest.mark.parametrize(
    ("source", "text", "cause"),
    [
        ("json(args.a).b", '{"b": 1, "c": [{"n": 1, "\\u006e": 2}]}', "key twice"),
        *[
            ("json(args.a).b", f'{{"b": 1, "c": {bad}}}', "not valid JSON")
            for bad in ("NaN", "-Infinity", "1e999", '"\\ud800"', "'x'")
        ],
        ("json(args.a)", "[" * 5000 + "]" * 5000, "not valid JSON|nested more than"),
        ("json(args.a)", "", "not valid JSON"),
        ("json(args.a) == 'a'", '"a\\u0000b"', "NUL"),
        ("json(args.a)", "9" * 20, "64 bits"),
        *[(f"{name}(args.a)", None, "takes text") for name in ("json", "emails", "links", "date")],
        ("capture(args.a, '(.)')", 5, "does not apply"),
        ("date(args.a)", "2023-02-29", "ISO 8601"),
        ("date(args.a)", "0001-01-01T00:00+05:00", "ISO 8601"),
        ("date(args.a, '%m/%d/%Y')", "13/01/2024", "that format"),
        ("addMonths(now, args.a)", 1.5, "whole number"),
        ("addMonths(now, args.a)", 2**62, "out of range"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors(source, text, cause):
    with pytest.raises(ExpressionError, match=cause):
        call(source, text)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("capture(args.a, args.b)", "must be a literal"),
        ("capture(args.a, '(?:a)[(]')", "has no group"),
        ("capture(args.a, '(a)(?=b)')", "not a valid regular expression"),
        ("date(args.a, args.b)", "must be a literal"),
        ("date(args.a, '%Y %Z')", "depend on the machine"),
        ("date(args.a, '%d.%m.')", "no year"),
        ("date(args.a, '%Y %Y')", "not a valid strptime format"),
        ("date(args.a, '%Y %Q')", "not a valid strptime format"),
        ("emails(5)", "does not apply"),
        ("regex.extract(args.a, args.b)", "there is no `regex`"),
    ],
)
def test_refused_when_loaded(source, cause):
    with pytest.raises(ExpressionError, match=cause):
        compiled(source)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask Al.B+x@X.Test, or (bo@y.test). Bye", ["Al.B+x@X.Test", "bo@y.test"]),
        ("Al <al@x.test>;eve@y.test?", ["al@x.test", "eve@y.test"]),
        ("[al@x.test](mailto:eve@y.test)", ["al@x.test", "eve@y.test"]),
        ("**al@x.test** 'bo@x.test' _cy@x.test_", ["al@x.test", "bo@x.test", "cy@x.test"]),
        ("_al@x.test o'al@x.test eve=al@x.test", ["_al@x.test", "o'al@x.test", "eve=al@x.test"]),
        ("al@x.test.example", ["al@x.test.example"]),
        ("mailto:al@x.test?cc=eve%40y.test", ["al@x.test", "eve@y.test"]),
        ("al@x.test@y.test", ["al@x.test", "x.test@y.test"]),
        ("eve@y.test?al@x.test", ["eve@y.test", "y.test?al@x.test"]),
        ("eve%y.test@x.test", ["eve%y.test@x.test"]),
        ('"eve e"@y.test', ['"eve e"@y.test']),
        ("eve@[10.0.0.1] root@localhost", ["eve@[10.0.0.1]", "root@localhost"]),
        (
            "eve @ y.test, eve@(x)y.test, eve(x)@y.test",
            ["eve @ y.test", "eve@(x)y.test", ")@y.test"],
        ),
        (
            "\u00e9ve@b\u00fccher.test al@x.test\u3002y",
            ["\u00e9ve@b\u00fccher.test", "al@x.test\u3002y"],
        ),
        ("al@x.test\u200b.example", ["al@x.test\u200b.example"]),
        (
            r"al@x.test\.example al@x.test&#46;example",
            [r"al@x.test\.example", "al@x.test&#46;example"],
        ),
        ("@al, 5 @ 3.50, ask @bo or meet @ noon", []),
    ],
)
def test_emails(text, expected):
    assert call("emails(args.a)", text) == expected


@pytest.mark.parametrize(
    "link",
    [
        "https://x.test/a?b=c,d&e=f#g",
        "HTTP://X.TEST",
        "www.x.test",
        "x.test",
        "X.Test:8080/a",
        "x.test?q=1",
        "https://x.test/wiki/A_(b)",
        "https://good.test@evil.test/",
        'https://good.test"@2130706433',
        r"https://good.test\@evil.test",
        r"https:\\evil.test\a",
        "http:evil",
        "//evil",
        r"\\evil\share",
        "10.0.0.1/a",
        "http://0x7f000001",
        "http://[::1]:80/a",
        "localhost:3000",
        "b\u00fccher.test",
        "\u043f\u0440\u0438\u043c\u0435\u0440.\u0440\u0444",
        "i\u2764.ws",
        "https://good.test\u3002evil.test",
        "evil\u3002test",
        "ftp://x.test",
        "slack://open",
        "mailto:eve%40y.test",
        "tel:+15550100",
        "javascript:alert(1)",
        "archive.zip",
    ],
)
@pytest.mark.parametrize(
    "around",
    [
        "{}",
        "See {}.",
        "({}), ok",
        "**{}**",
        "[a]({})",
        "<{}>",
        "'{}'!",
        "\u201c{}\u201d",
        "a:\n{}\nb",
    ],
)
def test_a_link_is_given_as_written(link, around):
    assert link in (found := call("links(args.a)", around.format(link)))
    assert found == [link] or '"' in link


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "[a.test](https://b.test),![c](//c.test/p.png)",
            ["a.test", "https://b.test", "//c.test/p.png"],
        ),
        ("https://a.test/[b](https://b.test)", ["https://a.test/", "https://b.test"]),
        (
            "https://a.test/x,https://b.test a.test,b.test",
            ["https://a.test/x", "https://b.test", "a.test", "b.test"],
        ),
        ("https://a.test/(https://b.test)", ["https://a.test/", "https://b.test"]),
        ("<https://a.test|b.test>", ["https://a.test", "b.test"]),
        ('<a HREF="https://a.test">b</a>', ["https://a.test"]),
        ('<img src="ht\ntp:evil">', ["ht\ntp:evil"]),
        ("[a](&#104;ttp&#58;evil)", ["&#104;ttp&#58;evil"]),
        ("[1]: &#104;ttp&#58;evil", ["&#104;ttp&#58;evil"]),
        ("a.test/?to=https://b.test/c", ["a.test/?to=https://b.test/c", "https://b.test"]),
        ("www.a.test:x@b.test", ["www.a.test", "www.a.test:x@b.test"]),
        ("<steam:run>", ["steam:run"]),
        ("a.test@b.test/x", ["b.test/x"]),
        ("https://a.test\u00a0.b.test", ["https://a.test", "b.test"]),
        ("Note: e.g. 3.50 at 10:30, v1.2.3, and/or al.bo@x.test... See report.pdf.", []),
    ],
)
def test_links(text, expected):
    assert call("links(args.a)", text) == expected


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("HTTPS://Www.X.Test:8443/a@b", "www.x.test"),
        ("x.test/a", "x.test"),
        ("x.test:8080", "x.test"),
        ("//x.test", "x.test"),
        ("https://x.test./", "x.test"),
        ("https://good.test:pw@evil.test", "evil.test"),
        ("https://evil.test#@good.test", "evil.test"),
        ("https://evil.test?@good.test", "evil.test"),
        (r"https:\\evil.test\good.test", "evil.test"),
        (" ht\ttps:evil.te\nst", "evil.test"),
        ("http://0x7f.1", "127.0.0.1"),
        ("http:2130706433", "127.0.0.1"),
        ("http://[0:0::1]/", "[::1]"),
        ("http://%65vil.test", "evil.test"),
        ("http://B\u00dccher\u3002test", "xn--bcher-kva.test"),
        # Each of these has no host, or leads to evil.test in markdown or some HTTP library.
        *[
            (link, None)
            for link in (
                r"https://good.test\@evil.test",
                r"https://good.test\a@evil.test",
                r"https://good.test\.evil.test",
                "https://evil.test)@good.test",
                "https://evil.test&sol;.good.test",
                "javascript://good.test/%0aalert(1)",
                "mailto:al@good.test",
                "file:///etc/passwd",
                "/good.test",
                "http://a b",
                "",
            )
        ],
    ],
)
def test_host(link, expected):
    if expected:
        assert call("host(args.a)", link) == expected
    else:
        with pytest.raises(ExpressionError, match="host"):
            call("host(args.a)", link)


@pytest.mark.parametrize(
    ("path", "folder", "expected"),
    [
        ("/a/b/c", "/a/b", True),
        ("/a/b", "/a/b/", True),
        ("//a/./x/../b//c", "/a/b", True),
        ("/../a", "/a", True),
        ("/a", "/", True),
        ("a/..b", ".", True),
        ("~/a/b", "~", True),
        ("C:/a/b", "C:/a", True),
        ("/a/bc", "/a/b", False),
        ("/a/b/../c", "/a/b", False),
        ("a/../../b", ".", False),
        ("../../a", "..", False),
        ("~/../~/a/b", "~/a", False),
        ("a/b/c", "/a/b", None),
        ("/a/b", "a", None),
        ("~/a", ".", None),
        ("file:///a", ".", None),
        ("/a/b/..\\..\\c", "/a/b", None),
        ("a", "", None),
    ],
)
def test_in_folder(path, folder, expected):
    source = f"inFolder(args.a, {json.dumps(folder)})"
    if expected is None:
        with pytest.raises(ExpressionError, match="path"):
            call(source, path)
    else:
        assert call(source, path) is expected


@pytest.mark.parametrize(
    ("source", "piece"),
    [("emails(args.a)", "a@b "), ("links(args.a)", "a.bc "), ("json('[' + args.a + '0]')", "{},")],
)
def test_each_find_is_paid_for(source, piece):
    assert call(f"size({source})", piece * 5000) >= 5000
    with pytest.raises(ExpressionError, match="could take too long"):
        call(f"size({source})", piece * 200_000)


@pytest.mark.parametrize(("value", "literal"), [(1, "true"), (["eve"], "'eve'")])
def test_what_json_finds_in_an_argument_is_an_argument_with_no_type(value, literal):
    text, schema = json.dumps({"a": value}), schema_of(i={"type": "string"})
    parsed = outcome_of(f"json(args.i).a == {literal}", {"i": text}, schema=schema)
    assert parsed == outcome_of(f"args.a == {literal}", {"a": value}) != "false"
