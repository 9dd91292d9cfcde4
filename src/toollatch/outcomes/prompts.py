"""Which words of a prompt are the person's own. Rules may trust those, so doubt gives None."""

from __future__ import annotations

import re

from toollatch.outcomes.agents import CLAUDE_CODE, CODEX
from toollatch.outcomes.table import value_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# How the prompts start that a framework or a host writes in the user's role.
_WRITTEN_BY_A_PROGRAM = re.compile(
    r"(Observation|API output|Validation feedback|\d+ validation errors?|User steering update):"
    r"|Here is a summary of the conversation|For context(:|, here is the conversation)"
    r"|This is file \S+:|I ran the following shell command:|Here is the user's editor context"
    r"|Generate a file named AGENTS\.md|Implement the following plan:"
)
_OPENING_TAG = re.compile(r"<[A-Za-z][\w-]*[\s>]")
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"
_NOT_TYPED_IN_CLAUDE_CODE = ("isMeta", "isCompactSummary", "isSidechain", "textNotTyped")


def own_words(prompt: str) -> str | None:
    """Programs put what they add between tags, and that text may hold tags of its own."""
    words = prompt
    if (opening := _OPENING_TAG.search(prompt)) and (last := prompt.rfind("</")) > opening.start():
        words = f"{prompt[: opening.start()]}\n{prompt[last:].partition('>')[2]}"
    if _AFTER_EDITOR_CONTEXT in prompt:
        _, found, request = words.rpartition(_AFTER_EDITOR_CONTEXT)
        words = request if found else ""
    words = words.strip()
    return words if words and not _WRITTEN_BY_A_PROGRAM.match(words) else None


def words_in(content: object) -> str | None:
    """Of a message's content. A file, a document or a result is left out, even if it has text."""
    texts = []
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict) and block.get("type") in (None, "text", "input_text"):
            block = block.get("text", block.get("content") if "type" in block else None)
        if isinstance(block, str):
            texts.append(block)
    return own_words("\n".join(texts))


def typed_in(host: str, entry: Any, first_entry: Any = None) -> str | None:
    """The words of an entry in a host's transcript, if it shows that a person sent them."""
    if host == CLAUDE_CODE:
        return words_in(_claude_prompt(entry))
    return words_in(_codex_prompt(entry, first_entry) if host == CODEX else _gemini_prompt(entry))


def _claude_prompt(entry: Any) -> object:
    if any(value_at(entry, flag) for flag in _NOT_TYPED_IN_CLAUDE_CODE):
        return None
    if value_at(entry, "attachment.origin.kind") == "human":  # sent in the middle of a turn
        return entry["attachment"].get("prompt")
    by_person = value_at(entry, "origin.kind") in (None, "human")
    typed = value_at(entry, "promptSource") in ("typed", "queued", "sdk")
    return value_at(entry, "message.content") if by_person and typed else None


def _codex_prompt(entry: Any, first_entry: Any) -> object:
    """A sub-agent's prompt is marked as a user's too. Only the start of its transcript differs."""
    by_person = value_at(first_entry, "payload.source") in ("cli", "exec", "vscode")
    by_person &= value_at(first_entry, "payload.thread_source") in (None, "user")
    kinds = value_at(entry, "payload.internal_chat_message_metadata_passthrough.content_item_kinds")
    typed = isinstance(kinds, list) and {str(kind).split(".")[0] for kind in kinds} == {"user"}
    return value_at(entry, "payload.content") if by_person and typed else None


def _gemini_prompt(entry: Any) -> object:
    """`displayContent` is what was typed. A command's expansion, or feedback, differs from it."""
    typed, sent = (value_at(entry, f"{key}.0.text") for key in ("displayContent", "content"))
    return typed if str(typed).strip() == str(sent).strip() else None
