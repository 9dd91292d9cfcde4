"""Each request, through the interface that `Latch` and `Client` share."""

import json
from itertools import count

from bench.samples import cmnd_tools, order_arguments
from bench.sweep.timing import median_seconds
from toollatch import Call, Outcome
from toollatch.core._core import Admit, Record

TOOLS = 64
FREE, KEYED = "tool_1", "tool_2"  # one may always run, the other with different arguments

_numbers = count()


def new_calls(number=1, size=150):
    """Gives a function that makes calls which have not been made yet."""
    rest = json.dumps(order_arguments(size))[1:]
    return lambda: [Call(KEYED, f'{{"n": {next(_numbers)}, {rest}') for _ in range(number)]


def new_chat(latch, runs=0, toolset=None):
    chat = latch.conversation(f"chat {next(_numbers)}", toolset)
    calls = new_calls(runs)()
    latch.batch([Record(chat.toolset, chat.id, call, Outcome.SUCCEEDED) for call in calls])
    return chat


def registered(latch, tools):
    latch.register(cmnd_tools(tools), toolset := f"toolset {next(_numbers)}")
    return toolset


def register(latch, tools):
    def changed_manifest():
        return json.dumps({"tools": cmnd_tools(tools), "lease": 900 + next(_numbers)})

    return median_seconds(lambda text: latch.register(text, "changing"), changed_manifest)


def describe(latch, tools):
    toolset = registered(latch, tools)
    return median_seconds(lambda: latch.describe(toolset))


def query(latch, tools):
    return median_seconds(new_chat(latch, 12, registered(latch, tools)).query)


def explain(latch, tools):
    chat = new_chat(latch, 12, registered(latch, tools))
    return median_seconds(lambda: chat.query(explain=True))


def admit_bytes(latch, size):
    return median_seconds(new_chat(latch).admit_all, new_calls(size=size))


def admit_calls(latch, calls):
    return median_seconds(new_chat(latch).admit_all, new_calls(calls))


def refuse(latch, runs):
    chat, calls = new_chat(latch, runs), new_calls()()
    assert chat.admit_all(calls)[0] and not chat.admit_all(calls)[0]
    return median_seconds(lambda: chat.admit_all(calls))


def record(latch, runs):
    return median_seconds(
        lambda admitted: admitted[0].record(admitted[1].run),
        lambda: (chat := new_chat(latch, runs), chat.admit(FREE)),
    )


def batch(latch, operations):
    chats = [new_chat(latch) for _ in range(operations)]
    calls = new_calls()
    return median_seconds(latch.batch, lambda: [Admit(c.toolset, c.id, calls()) for c in chats])


def history(latch, runs):
    return median_seconds(new_chat(latch, runs).history)


def reset(latch, runs):
    return median_seconds(lambda chat: chat.reset(KEYED), lambda: new_chat(latch, runs))


def delete(latch, runs):
    return median_seconds(lambda chat: chat.delete(), lambda: new_chat(latch, runs))


REQUESTS = [  # a name, what times it, and the usual size with its unit
    ("Register", register, TOOLS, "tools"),
    ("Describe", describe, TOOLS, "tools"),
    ("Query", query, TOOLS, "tools"),
    ("Query, explained", explain, TOOLS, "tools"),
    ("Admit", admit_bytes, 150, "bytes"),
    ("Admit", admit_calls, 4, "calls"),
    ("Admit, refused", refuse, 20, "runs"),
    ("Record", record, 20, "runs"),
    ("Batch of Admits", batch, 16, "chats"),
    ("History", history, 20, "runs"),
    ("Reset", reset, 20, "runs"),
    ("Delete", delete, 20, "runs"),
]
