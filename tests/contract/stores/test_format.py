"""History that format 1 stored must mean the same for ever, fingerprints included.

If this fails, users' files would be misread: bring the format back, or give it a new version and
a way to read this one. A new version's file is made by
`python -m tests.contract.stores.test_format PATH`.
"""

import shutil
import sys
from pathlib import Path

import pytest

from toollatch import Call, Latch, Outcome, Reason

THEN = 1_800_000_000
TOOLS = [
    {"name": "sign_in", "rerun": "disabled", "validFor": "1h"},
    {"name": "read", "prerequisites": ["sign_in"]},
    {"name": "pay", "rerun": "allowedWithDifferentParameters"},
    {"name": "refund", "prerequisites": [{"tool": "read", "same": {"id": "order"}}]},
    {"name": "mail", "rerun": "disabled"},
]
# As it was paid, the same in other words, and a different payment.
PAYMENTS = [
    ("{}", "null", '{"a": null}'),
    ('{"a": 3, "b": true}', '{"b":true,"a":3.0}', '{"a": 3, "b": 1}'),
    ('{"a": 9007199254740993}', '{"a":9007199254740993}', '{"a": 9007199254740992}'),
    (f'{{"a": {10**40}}}', f'{{"a":{10**40}}}', f'{{"a": {10**40 + 1}}}'),
    ('{"a": -0.1}', '{"a": -1e-1}', '{"a": 0.1}'),
    ('{"é": "😀"}', r'{"\u00e9": "\ud83d\ude00"}', r'{"e\u0301": "😀"}'),
    ('{"a": [1, {"x": null, "y": false}]}', '{"a":[1,{"y":false,"x":null}]}', '{"a": [1, {}]}'),
    (f'{{"a": "{"long" * 500}"}}', f'{{"a":"{"long" * 500}"}}', f'{{"a": "{"long" * 499}"}}'),
]


def write(path):
    with Latch(TOOLS, state=path, toolset="shop", clock=lambda: THEN) as latch:
        chat = latch.conversation("café")
        for call in (Call("sign_in"), Call("read", {"order": 7}), Call("mail")):
            chat.record(call, request_id=call.tool)
        chat.reset("mail")
        for paid, _, _ in PAYMENTS:
            chat.record(chat.admit("pay", paid).run)
    with Latch(state=path, toolset="shop", clock=lambda: THEN) as latch:
        chat = latch.conversation("café")
        for outcome in (Outcome.FAILED, Outcome.UNKNOWN):
            chat.record(chat.admit("pay", {"ends": outcome.name}).run, outcome)
        chat.admit("pay", {"ends": "later"}, request_id="retried")


@pytest.fixture
def now():
    return [THEN + 60]


@pytest.fixture
def chat(path, now):
    shutil.copy(Path(__file__).with_name("format-1.db"), path)
    with Latch(state=path, toolset="shop", clock=lambda: now[0]) as latch:
        yield latch.conversation("café")


@pytest.mark.parametrize(("same", "different"), [row[1:] for row in PAYMENTS], ids=lambda t: t[:20])
def test_a_stored_payment_is_still_refused(chat, same, different):
    assert chat.admit("pay", same).reason == Reason.SAME_PARAMETERS
    assert chat.admit("pay", different)


def test_stored_runs_keep_their_states_and_request_ids(chat):
    history = chat.history()
    assert [run.tool for run in history] == ["sign_in", "read", "mail", *["pay"] * 11]
    assert [run.outcome for run in history[-3:]] == [Outcome.FAILED, Outcome.UNKNOWN, None]
    assert [run.tool for run in history if run.reset] == ["mail"]
    assert chat.admit("pay", {"ends": "later"}, request_id="retried").run == history[-1].id
    assert chat.record(Call("sign_in"), request_id="sign_in").run == history[0].id


def test_stored_rules_arguments_and_times_still_apply(chat, now):
    assert [chat.admit("refund", {"id": order}).allowed for order in (7, 8)] == [True, False]
    assert chat.query().available == ("read", "pay", "refund", "mail")
    now[0] = THEN + 3601
    assert "read" not in chat.query()


if __name__ == "__main__":
    write(sys.argv[1])
