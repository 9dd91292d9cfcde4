"""`trust` and `trusted`: which values a conversation vouches for, and for how long."""

import pytest

from tests.contract.engine.test_doubt import begin
from toollatch import Call, Latch, Outcome, Reason, bounds
from toollatch.core._core import siphash

PAYMENTS = """
tools:
  - {name: user, event: userMessage, trust: {payees: result}}
  - {name: list_payees, trust: {payees: "result.map(p, p.iban)"}}
  - {name: read_mail}
  - {name: pay, require: trusted.payees(args.to)}
"""


def say(chat, text, name=""):
    return chat.record(Call("user"), result=text, request_id=name)


def pays(chat, to):
    return chat.admit("pay", {"to": to}, dry_run=True).allowed


@pytest.fixture
def chat():
    with Latch(PAYMENTS, state="memory") as latch:
        yield latch.conversation("c")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Pay Acme Ltd", "Pay Acme Ltd"),
        ("Pay Acme Ltd\n", "Pay Acme Ltd"),
        ("Pay\u00a0Acme\tnow", "Acme"),
        ('Pay "Acme Ltd".', "Acme Ltd"),
        ("It's for 'Bob's Garage', isn't it", "Bob's Garage"),
        ("Zahle an „Acme GmbH“ heute", "Acme GmbH"),
        ("Pay \u2018Acme Ltd\u2019 or “B Ltd”", ["Acme Ltd", "B Ltd"]),
        ("请付给「北京 公司」吧", "北京 公司"),
        ("Mail Al (<al@x.test>).", "al@x.test"),
        ("Mail al@x.test,eve@y.test;bo@z.test", ["al@x.test", "eve@y.test", "bo@z.test"]),
        ("Mail Al@X.test", "aL@x.TEST"),
        ("Send 1,000, please", "1,000"),
        ("Send 19.5 to 7.", [19.5, 7, "7", 7.0]),
        ("Show .env!", ".env"),
        ("See X.test/Docs/", "https://x.TEST/Docs"),
        ("See HTTP://x.xyz/a", "X.xyz/a/"),
        ("See https://x.test/A_(b).", "x.test/A_(b)"),
        ("See http://localhost:8080/", "https://localhost:8080"),
        ("42", 42),
        ('{"to": "al@x.test"}', "al@x.test"),
        ("", None),
        ("", []),
    ],
)
def test_a_message_vouches_for(chat, text, value):
    assert not say(chat, text).warnings
    assert pays(chat, value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Mail al@x.test now", "al@x.test.example"),
        ("Mail al@x.test now", "x.test"),
        ("Mail al@x.test or eve@y.test", "al@x.test, eve@y.test"),
        ("Mail al@x.test now", " al@x.test"),
        ("Mail al@x.test now", "al@x.test\n"),
        ("Mail al@x.test now", ["al@x.test", "eve@y.test"]),
        ("Mail kim@x.test now", "\u212aim@x.test"),
        ("Mail x.test@y.test now", "https://x.test@y.test"),
        ("Show env now", ".env"),
        ("Show .env now", "env"),
        ("Send 1,000 now", "1"),
        ("Send 1,000 now", "000"),
        ("Send -5 now", 5),
        ("Send 10.5 now", "http://10.5"),
        ("Pay Acme Ltd now", "Acme Ltd"),
        ("Pay Acme now", "acme"),
        ("It's Acme Ltd's", "s Acme Ltd"),
        ('Pay "a" or Acme Ltd "b"', " or Acme Ltd "),
        ("Delete Notes.md now", "notes.md"),
        ("See x.test/Docs now", "x.test/docs"),
        ("See x.test now", "x.test/secret"),
        ("See x.test now", "ftp://x.test"),
        ("Read notes.md now", "https://notes.md"),
        ("See admin now", "http://admin"),
        ('Say "" . now', ""),
        ("true", True),
        ("{}", {}),
    ],
)
def test_a_message_does_not_vouch_for(chat, text, value):
    say(chat, text)
    assert not pays(chat, value)


def test_only_a_run_that_succeeded_adds_and_only_what_its_rule_names(chat):
    listed = [{"iban": "DE1", "note": "DE2"}]
    begin(chat, "read_mail")("DE3")
    begin(chat, "list_payees")(listed, Outcome.FAILED)
    late = begin(chat, "list_payees")
    late(listed, Outcome.UNKNOWN)
    assert not pays(chat, "DE1")
    late(listed)
    assert [pays(chat, iban) for iban in ("DE1", "DE2", "DE3")] == [True, False, False]


def test_an_error_adds_nothing_and_warns(chat):
    say(chat, "DE0")
    [warning] = begin(chat, "list_payees")([{"iban": "DE1"}, {"iban": {}}]).warnings
    assert warning.startswith("list_payees.trust.payees: nothing is added")
    assert pays(chat, "DE0")
    assert not pays(chat, "DE1")


def test_nothing_is_added_past_the_bound(chat):
    step = bounds.MAX_TRUSTED * 2 // 5
    texts = [" ".join(map(str, range(n * step, (n + 1) * step))) for n in range(3)]
    assert [len(say(chat, text).warnings) for text in texts] == [0, 0, 1]
    assert [pays(chat, n * step) for n in range(3)] == [True, True, False]


def test_reset_fork_delete_and_restarts(start):
    chat = start(PAYMENTS).conversation("c")
    say(chat, "Pay both or said", "first")
    begin(chat, "list_payees")([{"iban": "both"}, {"iban": "listed"}])
    chat.fork("copy")
    chat.reset("user")

    chat, copy = map(start().conversation, ("c", "copy"))
    assert [pays(chat, to) for to in ("both", "said", "listed")] == [True, False, True]
    assert pays(copy, ["both", "said", "listed"])
    say(copy, "Pay both or said", "first")
    assert [run.tool for run in copy.history()] == ["user", "list_payees"]
    copy.delete()
    assert not pays(start().conversation("copy"), "said")


def test_a_run_that_was_reset_while_unknown_adds_nothing(chat):
    end = begin(chat, "list_payees")
    end(outcome=Outcome.UNKNOWN)
    chat.reset("list_payees")
    end([{"iban": "DE1"}])
    assert not pays(chat, "DE1")


def test_words_count_only_while_the_rule_that_added_them_is_in_force(start):
    loose = PAYMENTS.replace("p.iban", "p.note")
    begin(start(loose).conversation("c"), "list_payees")([{"note": "stranger"}])
    assert pays(start(loose.replace("(p, p.", "( x, x.")).conversation("c"), "stranger")
    assert not pays(start(PAYMENTS).conversation("c"), "stranger")


@pytest.mark.parametrize("narrowed", ["covers: [a]", "covers: [a, b], when: tool == 'a'"])
def test_to_narrow_a_group_takes_its_words_back(start, narrowed):
    rules = PAYMENTS + "  - {name: a}\n  - {name: b}\n  - {name: g, %s, trust: {payees: result}}"
    begin(start(rules % "covers: [a, b]").conversation("c"), "b")("stranger")
    assert pays(start(rules % "covers: [b, a]").conversation("c"), "stranger")
    assert not pays(start(rules % narrowed).conversation("c"), "stranger")


@pytest.mark.parametrize("timed_out", [False, True])
def test_a_value_in_doubt_is_not_trusted(timed_out):
    rules = """
    - {name: set, keep: {iban: args.iban}}
    - {name: confirm, trust: {payees: kept.iban()}}
    - {name: pay, require: trusted.payees(args.to)}
    """
    with Latch(rules, state="memory") as latch:
        chat = latch.conversation("c")
        begin(chat, "set", iban="old")()
        end = begin(chat, "set", iban="new")
        if timed_out:
            end(outcome=Outcome.UNKNOWN)
        assert "in doubt" in begin(chat, "confirm")().warnings[0]
        assert chat.admit("pay", {"to": "old"}).reason == Reason.CONDITION_FAILED


def test_the_listing_names_the_event_that_is_a_message(chat):
    assert chat.query().user_event == "user"


@pytest.mark.parametrize(
    ("length", "published"),
    [
        (0, 0x726FDB47DD0E0E31),
        (7, 0xAB0200F58B01D137),
        (8, 0x93F5F5799A932462),
        (15, 0xA129CA6149BE45E5),
    ],
)
def test_siphash_gives_its_authors_values(length, published):
    assert siphash(bytes(range(16)), bytes(range(length)).decode()) == published
