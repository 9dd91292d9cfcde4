"""CMND's rules, registration and batches, through every kind of latch."""

import json

import pytest

from toollatch import Admit, Call, InvalidArgument, NotFound, Outcome, Query, Reason, Record

SAME = [
    ({"a": "1"}, {"a": 1}),
    ('{"a": 1, "b": 2}', '{"b":2,\n"a":1}'),
    ('{"a": "é"}', r'{"\u0061": "\u00e9"}'),
    ('{"a": 3}', '{"a": 3e0}'),
    ('{"a": 0}', '{"a": -0.0}'),
    ('{"a": 1, "a": 2}', '{"a": 2}'),
    ({"a": {"x": [1, None], "y": True}}, '{"a": {"y": true, "x": [1.0, null]}}'),
    ({"id": 2**70 + 1}, f'{{"id": {2**70 + 1}}}'),
    (None, "{}"),
    (" ", "null"),
]
DIFFERENT = [
    ('{"a": [1, 2]}', '{"a": [2, 1]}'),
    ('{"a": "é"}', '{"a": "e\u0301"}'),
    ('{"a": null}', "{}"),
    ({"a": True}, {"a": 1}),
    ({"id": 1234567890123456789}, {"id": 1234567890123456788}),
]
BAD = [
    "[]",
    "3",
    '"a"',
    '{"a":',
    '{"a": NaN}',
    '{"a": 1e999}',
    r'{"a": "\ud800"}',
    '{"a": "\ud800"}',
]


def test_prerequisites_hide_and_refuse_until_all_have_succeeded(chat):
    assert chat.query().available == ("find", "sign_in", "pay")
    refusal = chat.admit("receipt")
    assert (refusal.allowed, refusal.reason) == (False, Reason.PREREQUISITES_MISSING)
    assert refusal.tools == ("sign_in", "pay")
    assert "sign_in" in refusal.message

    chat.record(Call("sign_in"))
    assert chat.admit("receipt").tools == ("pay",)
    chat.record(Call("pay"))
    assert chat.query().available == ("find", "sign_in", "receipt")
    assert chat.admit("receipt")
    assert chat.admit("receipt")


def test_explain_says_why_each_tool_is_hidden(chat):
    chat.record(Call("pay"))
    assert chat.query().hidden == ()
    assert [(why.tool, why.reason, why.tools) for why in chat.query(explain=True).hidden] == [
        ("pay", Reason.RUN_LIMIT, ()),
        ("receipt", Reason.PREREQUISITES_MISSING, ("sign_in",)),
    ]


def test_parameters_must_differ_from_every_earlier_run(chat):
    for query in "abc":
        chat.record(chat.admit("find", {"query": query}).run)
    assert "find" in chat.query()
    assert {chat.admit("find", {"query": query}).reason for query in "abc"} == {
        Reason.SAME_PARAMETERS
    }


def test_what_counts_as_the_same_arguments(chat):
    def second_verdict(pair):
        return chat.admit_all([Call("find", arguments) for arguments in pair], dry_run=True)[1]

    assert [pair for pair in SAME if second_verdict(pair).reason != Reason.SAME_PARAMETERS] == []
    assert [pair for pair in DIFFERENT if not second_verdict(pair)] == []


def test_bad_arguments_and_unknown_tools_are_verdicts(chat):
    assert [bad for bad in BAD if chat.admit("find", bad).reason != Reason.BAD_ARGUMENTS] == []
    assert chat.admit("made_up", "{oops").reason == Reason.UNKNOWN_TOOL
    assert chat.admit("").reason == Reason.UNKNOWN_TOOL
    assert chat.history() == []


def test_approval_and_unfinished_tools(latch, toolset, chat):
    latch.register([{"name": "send", "needsApproval": True, "requiredBeforeFinish": True}], toolset)
    assert chat.query().unfinished == ("send",)
    assert chat.admit("send").reason == Reason.APPROVAL_NEEDED
    with chat.call("send", approved=True):
        pass
    assert chat.query().unfinished == ()


def test_shadow_mode_allows_and_still_gives_the_reason(latch, toolset, tools, chat):
    latch.register({"tools": tools, "mode": "shadow"}, toolset)
    with chat.call("receipt") as guard:
        assert guard.verdict.reason == Reason.PREREQUISITES_MISSING
    assert [run.outcome for run in chat.history()] == [Outcome.SUCCEEDED]


def test_changed_rules_apply_to_live_conversations(latch, toolset, chat):
    chat.record(Call("sign_in", {"user": "ada", "try": 1}))
    pending = chat.admit("pay")
    rules = {"rerun": "allowedWithDifferentParameters", "compareParameters": ["user"]}
    changed = latch.register([{"name": "sign_in", **rules}], toolset)

    assert chat.query().revision == changed.revision
    assert chat.admit("sign_in", {"user": "ada", "try": 2}).reason == Reason.SAME_PARAMETERS
    assert chat.record(pending.run).run == pending.run


def test_the_same_rules_in_any_form_change_nothing(latch, toolset, tools, chat, tmp_path):
    chat.record(Call("pay"))
    before = chat.query()
    path = tmp_path / "tools.json"
    path.write_text(json.dumps({"tools": tools}))
    with_callables = [{**tool, "runCmd": print} for tool in tools]

    for source in (tools, with_callables, json.dumps(tools), path, latch.describe(toolset)):
        assert latch.register(source, toolset).revision == before.revision
    assert chat.query() == before


def test_describe_gives_the_rules_and_the_other_keys(latch, toolset):
    text = "lease: 2m\ntools: [{name: a, description: Süß, rerun: false, validFor: 1.5}]"
    registration = latch.register(text, toolset)
    rules = latch.describe(toolset)
    (tool,) = rules.tools
    assert (rules.revision, rules.lease) == (registration.revision, 120)
    assert (tool.rerun, tool.valid_for) == ("disabled", 1.5)
    assert json.loads(tool.data) == {"description": "Süß"}


def test_register_gives_warnings(latch, toolset):
    (warning,) = latch.register([{"name": "twice"}, {"name": "twice"}], toolset).warnings
    assert "twice" in warning


def test_an_empty_toolset_name_means_default(latch, toolset):
    latch.register([{"name": toolset}], "")
    assert latch.conversation("chat").query().available == (toolset,)
    assert latch.describe() == latch.describe("default")


def test_a_batch_runs_in_order_and_an_error_stops_nothing(latch, toolset, chat):
    before, admitted, missing, recorded, after, elsewhere = latch.batch(
        [
            Query(toolset, "chat"),
            Admit(toolset, "chat", [Call("pay"), Call("pay")]),
            Record(toolset, "chat", "no-such-run", Outcome.FAILED),
            Record(toolset, "chat", Call("sign_in"), Outcome.SUCCEEDED),
            Query(toolset, "chat"),
            Query(toolset, "other"),
        ]
    )
    assert [verdict.allowed for verdict in admitted] == [True, False]
    assert isinstance(missing, NotFound)
    assert [run.id for run in chat.history()] == [admitted[0].run, recorded.run]
    assert after == chat.query() != before == elsewhere
    assert latch.batch([]) == []


def test_a_batch_of_the_wrong_things_does_nothing(latch, toolset, chat):
    with pytest.raises(InvalidArgument, match="not Call"):
        latch.batch([Admit(toolset, "chat", [Call("pay")]), Call("pay")])
    assert chat.history() == []
