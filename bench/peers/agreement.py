"""Checks that the Lua peer answers as the sidecar does, before the two are timed."""

import random
from collections import Counter

from bench.load.script import WrongAnswer
from bench.load.workload import BUDGET, SEND, Workload
from bench.peers import lua
from toollatch import Client, Outcome, Verdict

# Spellings of equal arguments stand on one line.
ARGUMENTS = [
    *("{}", "", " ", "null"),
    *('{"a": 1, "b": [2, 3]}', '{"b":[2,3],"a":1.0}', '{"a": 0, "b": [2, 3], "a": 1e0}'),
    '{"a": 1, "b": [3, 2]}',
    *('{"a": {"x": "é", "y": 0}}', '{"a": {"y": -0.0, "x": "\\u00e9"}}'),
    '{"a": 1}',
    '{"a": "one"}',  # not "1", which only the sidecar takes for the number
    '{"a": true}',
    '{"a": null}',
    '{"a": 0.1}',
    '{"a": 0.10000000000000002}',
    '{"a": ["b", "c"]}',
    '{"a": ["bc"]}',
    *("[1]", "3", '{"a":'),  # bad
]
# Two of these fit in an account's budget.
PAYMENTS = [
    f'{{"account": "agreed-{n % 5}", "amount": {BUDGET // 2}, "n": {n}}}' for n in range(40)
]


def check_agreement(
    workload: Workload, sidecar_address: str, lua_address: str, steps: int = 600
) -> Counter[str]:
    """Plays random conversations on both. Counts the kinds of verdict that they agreed on."""
    chance = random.Random(1)
    names = [*(tool.name for tool in workload.tools[:8]), SEND, SEND, SEND, "no_such_tool"]
    choices = ARGUMENTS + PAYMENTS if workload.budget_keys else ARGUMENTS
    agreed: Counter[str] = Counter()
    with (
        Client(sidecar_address, toolset=workload.toolset) as client,
        lua.client(lua_address) as peer,
    ):
        for number in range(steps // 60):
            key = workload.conversation(workload.conversations + number)
            chat = client.conversation(key)
            calls: list[tuple[str, str, str]] = []
            open_runs: list[tuple[str, str]] = []
            for step in range(60):
                if number == 0 and step < len(ARGUMENTS):  # each spelling meets all the others
                    calls.append((SEND, ARGUMENTS[step], str(step)))
                elif calls and chance.random() < 0.1:
                    calls.append(calls[-1])  # a retry
                else:
                    calls.append((chance.choice(names), chance.choice(choices), str(step)))
                tool, arguments, request_id = calls[-1]
                verdict = chat.admit(tool, arguments, request_id=request_id)
                answer = str(peer.fcall("admit", 1, key, *calls[-1]))
                kind = _in_lua_terms(verdict)
                _expect(kind, answer if answer[0] == "-" else answer[0], f"{tool}({arguments})")
                agreed[kind] += 1
                if kind == "+":
                    open_runs.append((verdict.run, answer[1:]))
                if open_runs and chance.random() < 0.4:
                    ours, theirs = runs = open_runs.pop(chance.randrange(len(open_runs)))
                    outcome = chance.choice([Outcome.SUCCEEDED, Outcome.FAILED, Outcome.UNKNOWN])
                    chat.record(ours, outcome)
                    peer.fcall("record", 1, key, outcome.name[0], theirs)
                    if outcome is Outcome.UNKNOWN:
                        open_runs.append(runs)
                listed = str(peer.fcall_ro("query", 1, key))
                _expect(",".join(chat.query().available), listed, "Query")
            chat.delete()
            peer.delete(key)
    return agreed


def _in_lua_terms(verdict: Verdict) -> str:
    if verdict.reason:
        return f"-{verdict.reason.name}"
    return "=" if verdict.replayed else "+"


def _expect(ours: str, theirs: str, question: str) -> None:
    if ours != theirs:
        raise WrongAnswer(f"to {question}, the sidecar answered {ours} and Lua {theirs}")
