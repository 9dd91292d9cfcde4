"""What the person sent, from the input of the outermost graph.

The state does not tell: middleware, nodes and tools all add a `HumanMessage` to it.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, Final
from weakref import WeakKeyDictionary

from langchain_core.messages import ToolMessage, convert_to_messages, message_chunk_to_message
from langgraph._internal._constants import CONFIG_KEY_CALL, INTERRUPT, TASKS
from langgraph.config import get_config
from langgraph.constants import START
from langgraph.pregel._checkpoint import achannels_from_checkpoint, channels_from_checkpoint
from langgraph.types import Command, Overwrite

from toollatch.integrations.adapter import resolved
from toollatch.integrations.langchain.messages import messages_in
from toollatch.integrations.prompts import Prompt, Step
from toollatch.outcomes.prompts import PERSONS_NAMES, text_in

_UUID_LENGTH: Final = 36
_DUE: Final = (START, TASKS, "branch:to:", "join:")  # the channels that start a node
_prompts: Final = WeakKeyDictionary[Any, Prompt]()  # by the loop that runs one invocation


async def current_prompt(blocking: bool) -> Prompt:
    config, loop = get_config(), None
    while call := config["configurable"].get(CONFIG_KEY_CALL):
        loop = call.keywords["schedule_task"].__self__  # nothing public leads to a run's input
        config = loop.config
    if loop not in _prompts:
        _prompts[loop] = await _read(loop, blocking)
    return _prompts[loop]


async def _read(loop: Any, blocking: bool) -> Prompt:
    if "langgraph_node" in loop.config["metadata"]:
        return Prompt()  # a node started it, with a `thread_id` that cuts it off from that graph
    states = await _states_since_settled(loop, blocking)
    stored, settled = _messages(states[0]), _messages(states[-1])
    given = _messages(loop.input.update if isinstance(loop.input, Command) else loop.input)
    if not given and (start := next((state for state in states if START in state), None)):
        # It resumes a run, which may have stopped before the model's first turn.
        unseen = {m.id for m in takewhile(lambda m: m.type != "ai", reversed(stored))}
        stored, given = _messages(start), _messages(start[START])
        given = given if given and given[-1].id in unseen else []
    if given and given[-1].id in {message.id for message in stored if message.id}:
        return Prompt()  # it is sent again, and may be one that a tool or a node added
    match list(_transcript(given)):
        case [str(text)]:
            return Prompt(list(_transcript(settled)), [text])
        case [*history, Step(answer=True) as answer, str(text)]:
            return Prompt([*history, answer], [text])
    return Prompt()  # what follows a result or another message may be a tool's or a node's


async def _states_since_settled(loop: Any, blocking: bool) -> list[dict[str, Any]]:
    """The thread as this run found it, and so on back to before any tries that failed."""
    restore: Any = channels_from_checkpoint if blocking else achannels_from_checkpoint
    saver, states = loop.checkpointer, []
    at = loop._has_persisted_parent and loop._initial_checkpoint_config
    while at and (saved := await resolved((saver.get_tuple if blocking else saver.aget_tuple)(at))):
        channels, _ = await resolved(restore(loop.specs, saved.checkpoint, saver=saver, config=at))
        states.append({name: each.get() for name, each in channels.items() if each.is_available()})
        due = [ch for ch in saved.checkpoint.get("updated_channels") or () if ch.startswith(_DUE)]
        paused = any(channel == INTERRUPT for _, channel, _ in saved.pending_writes or ())
        paused |= any(f"branch:to:{node}" in due for node in loop.interrupt_before)
        if not due or (paused and any(m.type != "human" for m in _messages(states[-1])[-1:])):
            return states  # the graph had finished, or paused after the model's turn
        at = saved.parent_config
    return [*states, {}]


def _messages(given: Any) -> list[Any]:
    messages: Any = [] if isinstance(given, list) else messages_in(given) or []
    messages = messages.value if isinstance(messages, Overwrite) else messages
    converted = convert_to_messages(messages if isinstance(messages, list) else [messages])
    return [message_chunk_to_message(m) for m in converted if m.type not in ("system", "remove")]


def _transcript(messages: Sequence[Any]) -> Iterator[Step | str]:
    for message in messages:
        role = getattr(message, "role", message.type)
        if "lc_source" in message.additional_kwargs:
            yield Step(message.text, answer=True)
        elif role in ("human", "user"):
            yield text_in(message.content) if message.name in PERSONS_NAMES else ""
        elif isinstance(message, ToolMessage):
            yield Step(message.tool_call_id, message.text.startswith("Returning structured"))
        else:
            # A message that comes with no id gets a new UUID each time that it is sent.
            id = "" if len(message.id or "") in (0, _UUID_LENGTH) else message.id
            answer = role in ("ai", "assistant") and not getattr(message, "tool_calls", None)
            yield Step(f"{id} {message.text}", answer)
