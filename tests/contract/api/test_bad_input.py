"""Bad input gets the same error from every kind of latch, and changes nothing."""

import pytest

from toollatch import Admit, Call, InvalidArgument, ManifestError, NotFound, Query

LONG = "é" * 256 + "x"  # 513 bytes
BAD = {
    "empty id": (InvalidArgument, lambda latch, chat: latch.conversation("")),
    "id of another type": (InvalidArgument, lambda latch, chat: latch.conversation(7)),
    "long id": (InvalidArgument, lambda latch, chat: latch.conversation(LONG)),
    "id that is not text": (InvalidArgument, lambda latch, chat: latch.conversation("\ud800")),
    "long toolset": (InvalidArgument, lambda latch, chat: latch.describe(LONG)),
    "long request id": (InvalidArgument, lambda latch, chat: chat.admit("find", request_id=LONG)),
    "no outcome": (InvalidArgument, lambda latch, chat: chat.record(Call("find"), 0)),
    "reset of nothing": (InvalidArgument, lambda latch, chat: chat.reset()),
    "arguments that are not JSON": (
        InvalidArgument,
        lambda latch, chat: chat.admit("find", {"a": object()}),
    ),
    "too many calls": (InvalidArgument, lambda latch, chat: chat.calls([Call("sign_in")] * 1025)),
    "too many operations": (
        InvalidArgument,
        lambda latch, chat: latch.batch([Query(chat.toolset, chat.id)] * 1025),
    ),
    "too many calls in a batch": (
        InvalidArgument,
        lambda latch, chat: latch.batch([Admit(chat.toolset, chat.id, [Call("find")] * 513)] * 2),
    ),
    "too many bytes": (InvalidArgument, lambda latch, chat: chat.admit("find", " " * (17 << 20))),
    "no tools": (ManifestError, lambda latch, chat: latch.register([], chat.toolset)),
    "misspelt rule": (
        ManifestError,
        lambda latch, chat: latch.register([{"name": "pay", "maxRun": 1}], chat.toolset),
    ),
    "query of no toolset": (NotFound, lambda latch, chat: latch.conversation("c", "no").query()),
    "admit to no toolset": (NotFound, lambda latch, chat: latch.conversation("c", "no").admit("a")),
    "describe of no toolset": (NotFound, lambda latch, chat: latch.describe("no")),
    "record of no run": (NotFound, lambda latch, chat: chat.record("no")),
    "record of no tool": (NotFound, lambda latch, chat: chat.record(Call("no"))),
    "reset of no tool": (NotFound, lambda latch, chat: chat.reset("pay", "no")),
}


def test_bad_input_changes_nothing(latch, chat, subtests):
    run = chat.record(Call("pay")).run
    before = chat.query()
    for name, (error, attempt) in BAD.items():
        with subtests.test(name):
            with pytest.raises(error):
                attempt(latch, chat)
            assert chat.query() == before
            assert [(kept.id, kept.reset) for kept in chat.history()] == [(run, False)]


def test_names_at_the_limit_and_odd_names_stay_as_they_are(latch):
    for name in (LONG[:-1], "a b/%41\x00'\";\n😀"):
        latch.register([{"name": LONG[:-1], "rerun": "disabled"}], name)
        chat = latch.conversation(name, name)
        chat.delete()
        assert chat.admit(LONG[:-1], request_id=name)
        assert not chat.admit(LONG[:-1])


def test_errors_keep_their_text(latch):
    with pytest.raises(NotFound, match="größe 100%"):
        latch.describe("größe 100%")


def test_refusals_and_errors_hold_no_argument_values(chat):
    chat.record(Call("find", {"card": "4242-planted"}))
    with pytest.raises(InvalidArgument) as caught:
        chat.admit("find", {"card": "4242-planted", "other": object()})
    texts = [
        chat.admit("find", {"card": "4242-planted"}),
        chat.admit("find", '{"card": "4242-planted'),
        chat.history(),
        caught.value,
    ]
    assert "planted" not in repr(texts)
