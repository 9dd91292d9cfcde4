"""A call is the same call however it is spelled, and whatever becomes of its schema."""

import json

import pytest

from toollatch import Call, InvalidArgument, Latch, Reason

SCHEMA = {
    "type": "object",
    "properties": {
        "order": {"type": "integer"},
        "zip": {"type": "string"},
        "currency": {"type": "string", "default": "USD"},
    },
}
PAY = {"name": "pay", "rerun": "allowedWithDifferentParameters"}
TYPED_PAY = PAY | {"parameters": SCHEMA}


def chat_on(*tools):
    return Latch(list(tools), state="memory").conversation("c")


@pytest.mark.parametrize(
    "again", [{"order": "7"}, {"order": 7, "currency": "USD"}, {"order": 7.0, "nonce": 1}]
)
def test_other_spellings_are_the_same_call(start, again):
    assert start([TYPED_PAY]).conversation("c").admit("pay", {"order": 7})
    assert start().conversation("c").admit("pay", again).reason == Reason.SAME_PARAMETERS


@pytest.mark.parametrize(
    "first, second",
    [
        ({"zip": "01234"}, {"zip": "1234"}),
        ({"order": 2**63}, {"order": str(2**63 + 1)}),
        ({"order": 7}, {"order": 7, "currency": "EUR"}),
        ({"order": "seven"}, {"order": "Seven"}),
    ],
)
def test_different_calls_stay_different(first, second):
    chat = chat_on(TYPED_PAY)
    assert chat.admit("pay", first) and chat.admit("pay", second)


@pytest.mark.parametrize("before, after", [(PAY, TYPED_PAY), (TYPED_PAY, PAY)])
def test_what_is_equal_as_written_stays_equal(start, before, after):
    arguments = {"order": "7", "memo": "x"}
    assert start([before]).conversation("c").admit("pay", arguments)
    assert not start([after]).conversation("c").admit("pay", arguments)


def test_validated_arguments_need_no_schema(start):
    chat = start([PAY]).conversation("c")
    assert chat.admit("pay", {"order": "7"}, validated={"order": 7})
    assert not start().conversation("c").admit("pay", {"order": 7})


def test_a_form_that_renames_the_compared_argument_matches_nothing():
    chat = chat_on(PAY | {"compareParameters": ["orderId"]})
    assert chat.admit("pay", {"orderId": 1}, validated={"order_id": 1})
    assert chat.admit("pay", {"orderId": 2}, validated={"order_id": 2})


@pytest.mark.parametrize("number", [2.0**63, -(2.0**63), -(2.0**64), 1e19, 1.5e77, 1e308, -1e308])
def test_a_large_double_is_the_integer_that_it_equals(number):
    chat = chat_on(PAY)
    assert chat.admit("pay", f'{{"n": {number!r}}}')
    assert not chat.admit("pay", f'{{"n": {int(number)}}}')
    assert chat.admit("pay", f'{{"n": {int(number) + 1}}}')


@pytest.mark.parametrize("item, count", [("[]", 200_000), ("0", 260_000), ("9" * 4000, 1300)])
def test_too_many_values_are_refused_unread(item, count):
    verdict = chat_on(PAY).admit("pay", f'{{"a": [{",".join([item] * count)}]}}')
    assert verdict.reason == Reason.BAD_ARGUMENTS and "120,000" in verdict.message


def test_long_text_is_one_value():
    assert chat_on(PAY).admit("pay", {"csv": '1,[2]:"3"\\' * 300_000})


def test_the_limit_on_values_holds_for_a_request_as_a_whole():
    call = Call("pay", json.dumps({"a": [0] * 50_000}))
    with pytest.raises(InvalidArgument, match="fewer calls"):
        chat_on(PAY).admit_all([call] * 3)


def test_an_approval_is_spent_by_its_run(start):
    chat = start([{"name": "wire", "needsApproval": True}]).conversation("c")
    chat.record(chat.admit("wire", approved=True, request_id="yes").run)
    chat = start().conversation("c")
    assert not chat.admit("wire", approved=True, request_id="yes", dry_run=True)
    assert chat.admit("wire", approved=True, request_id="yes").reason == Reason.APPROVAL_NEEDED
    assert chat.admit("wire", approved=True, request_id="another yes")


@pytest.mark.parametrize(
    "tools",
    [
        "{name: pay, rerun: allowedWithDifferentParameters, compareParameters: [order.id]}",
        "{name: ship}, {name: pay, blockedBy: [{tool: ship, same: [order.id]}]}",
        "{name: pay}, {name: cancel, blockedBy: [{tool: pay, same: {id: order.id}}]}",
    ],
)
def test_a_name_with_a_dot_is_no_path(tools):
    chat = Latch(f"tools: [{tools}]", state="memory").conversation("c")
    verdict = chat.admit("pay", {"order": {"id": 1}})
    assert verdict.reason == Reason.CONDITION_FAILED and "no path" in verdict.cause
    assert chat.admit("pay", {"order.id": 1})


def test_text_is_its_number_for_the_rules_that_refuse_and_not_for_those_that_free():
    rules = """
    tools:
      - {name: check, undoneBy: [{tool: edit, same: [id]}]}
      - {name: hold, undoneBy: [{tool: edit, same: [id]}]}
      - {name: edit}
      - {name: pay, prerequisites: [{tool: check, same: [id]}]}
      - {name: ship, blockedBy: [{tool: hold, same: [id]}]}
    """
    chat = Latch(rules, state="memory").conversation("c")
    chat.record(Call("check", {"id": 7})), chat.record(Call("hold", {"id": 7}))
    assert chat.admit("pay", {"id": 7}) and not chat.admit("pay", {"id": "7"})
    chat.record(Call("edit", {"id": "07"}))
    assert not chat.admit("pay", {"id": 7}) and not chat.admit("ship", {"id": "7"})


@pytest.mark.parametrize(
    "first, second, written, same",
    [
        ("integer", "string", "7", True),
        ("integer", "string", "07", False),
        ("integer", ["number", "string"], "7.00", True),
    ],
)
def test_two_tools_may_declare_one_id_in_two_types(first, second, written, same):
    def tool(name, kind, **rules):
        return {"name": name, "parameters": {"properties": {"id": {"type": kind}}}, **rules}

    blocker = {"tool": "refund", "same": ["id"]}
    tools = [tool("refund", first), tool("credit", second, blockedBy=[blocker])]
    chat = Latch(tools, state="memory").conversation("c")
    chat.admit("refund", {"id": 7})
    assert chat.admit("credit", {"id": written}).allowed != same
