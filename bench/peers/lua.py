"""A workload on Valkey or Redis, with the rules in latch.lua."""

import json
from collections.abc import Iterable
from pathlib import Path

import redis

from bench.load import sockets
from bench.load.resp_link import RespLink
from bench.load.script import CONVERSATION_BLANK, Script, Templates, WrongAnswer
from bench.load.workload import (
    BUDGET,
    DIFFERENT,
    DISABLED,
    REPEATED_ARGUMENTS,
    REQUEST_ID,
    SEND,
    Workload,
)

# Conversation n starts as a copy of conversation n % histories.
_COPY_HISTORIES = """
local prefix, histories, conversations = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local function key(n) return string.format('%s%08x', prefix, n) end
for n = histories, conversations - 1 do redis.call('COPY', key(n % histories), key(n)) end
"""


def script(workload: Workload, query: str = "query") -> Script:
    key = workload.conversation_template

    def check_query(history: int, answer: bytes) -> None:
        workload.check_listing(history, answer.decode().split(","))

    def check_repeat(answer: bytes) -> None:
        if answer != b"-SAME_PARAMETERS":
            raise WrongAnswer(f"a repeated call was not refused as one: {answer!r}")

    templates = Templates(
        query=_command("FCALL_RO", query, "1", key),
        admit=_command("FCALL", "admit", "1", key, SEND, workload.arguments_template, REQUEST_ID),
        repeat=_command("FCALL", "admit", "1", key, SEND, REPEATED_ARGUMENTS, REQUEST_ID),
        record=_command("FCALL", "record", "1", key, "S", words_to_come=1),
        delete=_command("DEL", key),
    )
    return workload.script(templates, check_query, check_repeat)


def link(address: str) -> RespLink:
    return RespLink(sockets.connect(address))


def client(address: str) -> redis.Redis:
    return redis.Redis.from_url(f"redis://{address}", decode_responses=True, socket_timeout=60)


def register(workload: Workload, address: str) -> None:
    tools = workload.tools
    numbers = {tool.name: number for number, tool in enumerate(tools, start=1)}
    needs = ([str(numbers[name]) for name in tool.prerequisites] for tool in tools)
    rules = {
        "NAMES": _table(json.dumps(tool.name) for tool in tools),
        "NEEDS": _table(_table(needed) if needed else "false" for needed in needs),
        "ONCE": _table(json.dumps(tool.rerun == DISABLED) for tool in tools),
        "DIFFERENT": _table(json.dumps(tool.rerun == DIFFERENT) for tool in tools),
        "NUMBERS": _table(f"[{json.dumps(name)}] = {number}" for name, number in numbers.items()),
        "BUDGETS": _table([f"[{numbers[SEND]}] = {BUDGET}"] if workload.budget_keys else []),
        "NOTHING_RAN": "'" + r"\0" * len(tools) + "'",
    }
    lines = ["#!lua name=latch", *(f"local {name} = {value}" for name, value in rules.items())]
    functions = Path(__file__).with_name("latch.lua").read_text()
    with client(address) as server:
        server.function_load("\n".join([*lines, functions]), replace=True)


def create_conversations(workload: Workload, address: str) -> None:
    calls = [
        (workload.conversation(number), tool, arguments)
        for number, runs in enumerate(workload.histories)
        for tool, arguments in runs
    ]
    with client(address) as server, server.pipeline(transaction=False) as pipeline:
        runs: dict[str, int] = {}
        for key, tool, arguments in calls:
            runs[key] = runs.get(key, 0) + 1
            pipeline.fcall("admit", 1, key, tool, arguments, str(runs[key]))
            pipeline.fcall("record", 1, key, "S", f"{runs[key]}:{tool}")
        prefix = workload.conversation_template.removesuffix(CONVERSATION_BLANK)
        pipeline.eval(_COPY_HISTORIES, 0, prefix, len(workload.histories), workload.conversations)
        pipeline.execute()


def _table(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _command(*words: str, words_to_come: int = 0) -> bytes:
    strings = "".join(f"${len(word.encode())}\r\n{word}\r\n" for word in words)
    return f"*{len(words) + words_to_come}\r\n{strings}".encode()
