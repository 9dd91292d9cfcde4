"""What the person sent, from the input of the outermost graph.

The state does not tell: middleware, nodes and tools all add a `HumanMessage` to it.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Final
from weakref import WeakKeyDictionary

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langgraph._internal._constants import CONFIG_KEY_CALL
from langgraph.config import get_config
from langgraph.constants import START
from langgraph.types import Command, Overwrite

from toollatch.integrations.langchain.messages import messages_in
from toollatch.integrations.prompts import Prompt, Step
from toollatch.outcomes.prompts import text_in

_UUID_LENGTH: Final = 36
_prompts: Final = WeakKeyDictionary[Any, Prompt]()  # by the loop that runs one invocation


def current_prompt() -> Prompt:
    """May block, to read a checkpoint."""
    config, loop = get_config(), None
    while call := config["configurable"].get(CONFIG_KEY_CALL):
        loop = call.keywords["schedule_task"].__self__  # nothing public leads to a run's input
        config = loop.config
    if loop not in _prompts:
        _prompts[loop] = _read(loop)
    return _prompts[loop]


def _read(loop: Any) -> Prompt:
    if "langgraph_node" in loop.config["metadata"]:
        return Prompt()  # a node started it, with a `thread_id` that cuts it off from that graph
    channel = loop.channels.get("messages")
    state = convert_to_messages(channel.get()) if channel and channel.is_available() else []
    last = _last_message(loop.input.update if isinstance(loop.input, Command) else loop.input)
    if last is None and loop.checkpointer and not loop._addressed_checkpoint_superseded:
        last = _unanswered(loop, state)
    if not _has_the_users_role(last):
        return Prompt()
    places = {message.id: at for at, message in enumerate(state) if _has_the_users_role(message)}
    end = places.get(last.id, max(places.values(), default=0))  # it may be an old one, sent again
    return Prompt(list(_transcript(state[:end])), [text_in(last.content)])


def _unanswered(loop: Any, state: Sequence[Any]) -> Any:
    """The message of a run that is resumed, if that had stopped before the model's first turn.

    A replay from an earlier checkpoint is no such run: its thread has gone on since.
    """
    turns = (at for at, message in enumerate(state) if isinstance(message, AIMessage))
    unseen = {m.id for m in state[max(turns, default=0) :] if _has_the_users_role(m)}
    thread = {"configurable": {"thread_id": loop.config["configurable"]["thread_id"]}}
    thread["configurable"]["checkpoint_ns"] = ""
    inputs = unseen and list(loop.checkpointer.list(thread, filter={"source": "input"}, limit=1))
    last = _last_message(inputs[0].checkpoint["channel_values"].get(START)) if inputs else None
    return last if last and last.id in unseen else None


def _last_message(given: Any) -> Any:
    messages: Any = [] if isinstance(given, list) else messages_in(given)
    messages = messages.value if isinstance(messages, Overwrite) else messages
    last = messages[-1:] if isinstance(messages, list) else [messages]
    return convert_to_messages(last)[0] if messages else None


def _has_the_users_role(message: object) -> bool:
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def _transcript(messages: Sequence[Any]) -> Iterator[Step | str]:
    for message in messages:
        if isinstance(message, HumanMessage):
            yield (
                text_in(message.content)
                if _has_the_users_role(message)
                else Step(str(message.id), True)
            )
        elif isinstance(message, ToolMessage):
            yield Step(message.tool_call_id, message.text.startswith("Returning structured"))
        elif isinstance(message, AIMessage):
            # A message that comes with no id gets a new UUID each time that it is sent.
            id = "" if len(message.id or "") == _UUID_LENGTH else message.id
            yield Step(f"{id} {message.text}", not message.tool_calls)
