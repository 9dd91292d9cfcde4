"""`toollatch hook` records the person's messages from a host's transcript."""

import json
import threading

import pytest

from tests.support import transcripts
from tests.system.hosts.test_hook import RULES, CodexSession, GeminiSession, Session
from toollatch import Call

HOSTS = {"claude-code": Session, "codex": CodexSession, "gemini-cli": GeminiSession}
TRUSTING = [
    {"name": "user", "event": "userMessage", "trust": {"payees": "result"}},
    {"name": "pay", "require": "trusted.payees(args.to)"},
]


class Chat:
    def __init__(self, host, folder, latch):
        self.session = HOSTS[host](folder, latch)
        self.transcript, self.state = folder / "rollout", folder / "state/toollatch/hooks"
        self.write(transcripts.START[host])

    def write(self, *entries):
        with self.transcript.open("a") as file:
            file.writelines(json.dumps(entry) + "\n" for entry in entries)

    def send(self, number, **fields):
        name = self.session.names[number]
        return self.session.send(name, transcript_path=str(self.transcript), **fields)

    def prompt(self, text):
        ended = self.send(2, prompt=text)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    def pays(self, to):
        call = {"tool_name": "pay", "tool_input": {"to": to}, "tool_use_id": "call-1"}
        return self.send(0, **call).returncode == 0

    def messages(self):
        return sum(run.tool == "user" for run in self.session.chat.history())


@pytest.mark.parametrize("host", HOSTS)
def test_only_what_the_person_sent_is_trusted_and_it_is_recorded_once(tmp_path, register, host):
    chat, typed = Chat(host, tmp_path, register(TRUSTING)), transcripts.TYPED[host]
    assert ("additionalContext" in chat.prompt("Pay ada")) == (host == "gemini-cli")
    assert not any("ada" in file.read_text() for file in chat.state.iterdir())
    chat.write(first := typed("Pay ada"))
    assert chat.pays("ada")
    chat.prompt(transcripts.STRANGERS)
    more = transcripts.with_additions(host)
    chat.write(*transcripts.by_programs(host), *more, first, typed("Pay ada"))
    assert [chat.pays(to) for to in ("eve", "bo")] == [False, True]
    assert chat.messages() == 2 + len(more)


def test_a_message_is_recorded_however_late_the_host_writes_it_down(tmp_path, register):
    chat = Chat("claude-code", tmp_path, register(TRUSTING))
    chat.prompt("Pay ada")
    threading.Timer(0.2, chat.write, [transcripts.claude_typed("Pay ada")]).start()
    assert chat.pays("ada")
    chat.prompt("Pay bo")  # it waits in the queue while the model makes a call
    chat.write({"id": "call-1"})
    assert not chat.pays("bo")
    chat.write(transcripts.claude_mid_turn("Pay bo"))
    chat.send(3)
    assert chat.session.chat.admit_all([Call("pay", {"to": "bo"})])[0].allowed


def test_a_codex_sub_agents_prompt_is_not_the_persons(tmp_path, register):
    chat = Chat("codex", tmp_path, register(TRUSTING))
    chat.transcript.unlink()
    chat.write(transcripts.codex_start(source={"subagent": "review"}))
    chat.prompt(transcripts.STRANGERS)
    chat.write(transcripts.codex(transcripts.STRANGERS), {"id": "call-1"})
    assert (chat.pays("eve"), chat.messages()) == (False, 0)


def test_a_toolset_with_no_such_event_keeps_nothing(tmp_path, register):
    chat = Chat("gemini-cli", tmp_path, register(RULES))
    assert chat.prompt("Pay ada") == ""
    chat.write(transcripts.gemini_typed("Pay ada"))
    chat.send(3)
    assert (chat.session.outcomes(), list(chat.state.iterdir())) == ([], [])
