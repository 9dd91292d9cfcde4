"""`attempted`, `used` and `keys`, and the author's message on a reference."""

import pytest

from tests.contract.engine.test_doubt import begin, reads, timed_out
from toollatch import Call, Latch, ManifestError, Outcome, Reason

WEB = """
- {name: read_mail}
- {name: outside, covers: [read_*]}
- {name: post, require: "!attempted.outside()"}
- {name: send}
- name: after_reading
  covers: [send]
  when: attempted.outside()
  limits: {sent: {max: 1, scope: toolset}}
"""
TILL = """
- name: charge
  limits: {charged: {sum: args.n, per: [args.order], window: 1h}}
- {name: is_at, require: used.charged(args.order) == args.n}
- {name: ask, limits: {asked: {window: 1m}}, require: used.asked() < 2}
"""
CARDS = """
- {name: add, keep: {card: {key: args.id, value: args.limit}}}
- {name: has, require: keys.card() == args.ids}
"""


@pytest.mark.parametrize("outcome", [None, *Outcome])
def test_a_run_with_any_outcome_was_attempted_even_after_a_reset(start, outcome):
    chat = start(WEB).conversation("c")
    assert "post" in chat.query()
    end = begin(chat, "read_mail")
    if outcome:
        end(outcome=outcome)
    chat.reset_all()
    chat.fork("copy")
    for chat in map(start().conversation, ("c", "copy")):
        assert "post" not in chat.query()
        assert not chat.admit("post")


def test_a_renamed_group_forgets_no_attempt(start):
    rules = WEB.replace("[read_*]", "[read_*], when: args.outside")
    begin(start(rules).conversation("read"), "read_mail", outside=True)()
    begin(start().conversation("own"), "read_mail", outside=False)()
    latch = start(rules + "- {name: other}")
    assert ["post" in latch.conversation(id).query() for id in ("read", "own")] == [False, True]
    latch = start(rules.replace("name: outside", "name: far").replace("outside()", "far()"))
    assert "post" not in latch.conversation("read").query()


def test_a_call_sees_the_attempts_of_its_own_request(start):
    chat = start(WEB).conversation("c")
    verdicts = chat.admit_all([Call("post"), Call("read_mail"), Call("post"), Call("send")])
    assert [verdict.allowed for verdict in verdicts] == [True, True, False, False]
    assert [chat.admit("send").allowed for _ in range(2)] == [True, False]


def test_used_gives_what_counts_now_in_any_spelling(start, clock):
    chat = start(TILL).conversation("c")
    begin(chat, "charge", order=7, n=0.1)()
    begin(chat, "charge", order="7", n=0.2)()
    begin(chat, "charge", order=7, n=50)(outcome=Outcome.FAILED)
    chat = start().conversation("c")
    assert [reads(chat, "is_at", order=order, n=0.3) for order in (7, "7", 8)] == [
        "yes",
        "yes",
        "no",
    ]
    clock.now += 3600
    assert reads(chat, "is_at", order=7, n=0) == "yes"


def test_used_leaves_out_the_call_itself_and_hides_for_as_long_as_it_holds(start, clock):
    chat = start(TILL).conversation("c")
    verdicts = chat.admit_all([Call("ask")] * 3)
    assert [verdict.allowed for verdict in verdicts] == [True, True, False]
    chat.record(verdicts[0].run)
    assert "ask" not in chat.query()
    clock.now += 60
    assert "ask" in chat.query()


def test_keys_are_in_doubt_while_a_run_may_add_one(start):
    chat = start(CARDS).conversation("c")
    assert reads(chat, ids=[]) == "yes"
    begin(chat, "add", id="a", limit=1)()
    begin(chat, "add", id="gone", limit=None)()
    end = begin(chat, "add", id="b", limit=2)
    assert reads(chat, ids=["a"]) == "wait"
    end()
    assert reads(start().conversation("c"), ids=["a", "b"]) == "yes"
    timed_out(chat := start().conversation("c"), "add", id="c", limit=3)
    assert reads(chat, ids=["a", "b"]) == "look"


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("require: trusted.payees(args.a)", "no tool has `trust` for `payees`"),
        ("require: attempted.nothing()", "there is no tool or enforced group `nothing`"),
        ("require: attempted.watch()", "there is no tool or enforced group `watch`"),
        ("require: used.calls() < 2", "nor has just one enforced other"),
        ("require: used.shared() < 2", "no limit `shared` of conversation scope"),
        ("require: used.own() < 2", "`own` is read as `used.own(VALUE)`"),
        ("keep: {n: used.own(1)}", "only before a call has taken"),
        ("keep: {n: result}, require: size(keys.n()) == 0", "no tool keeps `n` with a key"),
        ("undoneBy: {tool: a, message: No.}", "can have no 'message'"),
        ("event: userMessage", "'user' is the userMessage already"),
    ],
)
def test_a_name_that_cannot_be_read_is_explained(entry, problem):
    rules = f"""
    - {{name: user, event: userMessage}}
    - {{name: a, limits: {{calls: {{}}, own: {{per: args.a}}, shared: {{scope: toolset}}}}}}
    - {{name: b, limits: {{calls: {{}}}}}}
    - {{name: watch, covers: a, mode: shadow}}
    - {{name: c, {entry}}}
    """
    with pytest.raises(ManifestError) as raised:
        Latch(rules, state="memory")
    assert problem in str(raised.value)


def test_a_message_takes_the_place_of_its_own_references_words():
    rules = """
    - {name: look}
    - {name: ask}
    - {name: close}
    - name: pay
      prerequisites: [{tool: look, message: Look first.}, ask]
      blockedBy: {tool: close, message: It is closed.}
    - {name: ship, prerequisites: {anyOf: [look, ask], message: Look or ask.}}
    """
    with Latch(rules, state="memory") as latch:
        chat = latch.conversation("c")
        assert chat.admit("ship").message == "Look or ask."
        assert chat.admit("pay").message.endswith("First call 'ask', then retry. Look first.")
        begin(chat, "ask")()
        assert chat.admit("pay").message == "Look first."
        begin(chat, "look")
        assert chat.admit("pay").reason == Reason.PREREQUISITES_RUNNING
        begin(chat, "close")()
        assert chat.admit("pay").message == "It is closed."


def test_two_blockers_of_one_tool_each_give_their_message():
    rules = """
    - {name: close}
    - name: pay
      blockedBy:
        - {tool: close, same: card, message: The card is closed.}
        - {tool: close, same: owner, message: Ask the owner.}
    """
    with Latch(rules, state="memory") as latch:
        begin(chat := latch.conversation("c"), "close", card=1, owner=2)()
        verdict = chat.admit("pay", {"card": 1, "owner": 2})
    assert (verdict.tools, verdict.message) == (("close",), "The card is closed. Ask the owner.")
