"""What the adapter reads from a thread, and adds to a tool's message."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from langchain.agents.middleware.human_in_the_loop import Action
from langchain_core.messages import AIMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig

from toollatch.integrations.adapter import no_conversation


def thread_id(config: RunnableConfig) -> str:
    # From the config, since the runtime has it only where there is a checkpointer.
    id = config.get("configurable", {}).get("thread_id")
    if id is None or id == "":
        raise no_conversation('run with config={"configurable": {"thread_id": ...}}')
    return str(id)


def run_of(state: Any) -> object:
    """Tells one run of an agent from the next, by the last thing that the user said."""
    return next((m.id for m in reversed(messages_in(state)) if isinstance(m, HumanMessage)), None)


def times_denied(state: Any, call: ToolCall, refusal: str) -> int:
    """This time and those before it, back to the user's last message or a call that ran."""
    denied, times = set(), 1
    for message in reversed(messages_in(state)):
        if isinstance(message, HumanMessage):
            break
        if isinstance(message, ToolMessage):
            if message.status == "success":
                break
            if message.text.startswith(refusal):
                denied.add(message.tool_call_id)
        elif isinstance(message, AIMessage):
            times += sum(
                c["id"] in denied and c["args"] == call["args"] for c in message.tool_calls
            )
    return times


def note_the_edit(message: ToolMessage, edited: Action) -> None:
    """Without it, the model would take the result for that of its own call, or make that again."""
    arguments = json.dumps(edited["args"], ensure_ascii=False, default=str)
    note = f"A person changed this call to {edited['name']}({arguments}). Do not repeat yours.\n"
    add_note(message, note)


def add_note(message: ToolMessage, note: str) -> None:
    if isinstance(message.content, str):
        message.content = note + message.content
    else:
        message.content = [{"type": "text", "text": note}, *message.content]


def messages_in(state: Any) -> Sequence[Any]:
    if isinstance(state, list):
        return state
    messages: Sequence[Any] = (
        state.get("messages", ()) if isinstance(state, Mapping) else getattr(state, "messages", ())
    )
    return messages
