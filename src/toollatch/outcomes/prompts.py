"""Which words of a prompt are the person's own. Rules may trust those, so doubt gives None."""

import re

from toollatch.outcomes import Any
from toollatch.outcomes.agents import CLAUDE_CODE, CODEX
from toollatch.outcomes.table import value_at

# How the prompts start that a framework or a host writes in the user's role.
_WRITTEN_BY_A_PROGRAM = re.compile(
    r"(Observation|API output|Validation feedback|\d+ validation errors?|User steering update):"
    r"|Here is a summary of the conversation|For context(:|, here is the conversation)"
    r"|This is file \S+:|I ran the following shell command:|Here is the user's editor context"
    r"|Generate a file named AGENTS\.md|Implement the following plan:"
)
PERSONS_NAMES = (None, "", "user")  # agents that talk to each other give their own
_OPENING_TAG = re.compile(r"<((?:[^\W\d]|[!?|])[^\s<>@/]*)(?:\s|/?>)")  # not an address or a link
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"
_NOT_TYPED = ("isMeta", "isCompactSummary", "isSidechain", "parent_tool_use_id", "textNotTyped")
_CODEX_KINDS = "payload.internal_chat_message_metadata_passthrough.content_item_kinds"
_GEMINI_RETRIES = "Loop detection has been disabled for this session. Retrying request..."


def own_words(prompt: str) -> str | None:
    words = _outside_tags(prompt)
    if _AFTER_EDITOR_CONTEXT in prompt:
        _, found, request = words.rpartition(_AFTER_EDITOR_CONTEXT)
        words = request if found else ""
    words = words.strip()
    return words if words and not _WRITTEN_BY_A_PROGRAM.match(words) else None


def _outside_tags(prompt: str) -> str:
    """Programs put what they add between tags. That text may hold tags of its own, or be cut."""
    if not (opening := _OPENING_TAG.search(prompt)):
        return prompt
    before = prompt[: opening.start()]
    while opening:
        if (closing := max(prompt.rfind(f"</{opening[1]}{end}") for end in "> ")) < opening.end():
            return before
        opening = _OPENING_TAG.search(prompt, closing)
    return f"{before}\n{prompt.rpartition('</')[2].partition('>')[2]}"


def words_in(content: object) -> str | None:
    return own_words(text_in(content))


def text_in(content: object) -> str:
    """Of a message's content. A file, a document or a result is left out, even if it has text."""
    texts = []
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict) and block.get("type") in (None, "text", "input_text"):
            block = block.get("text", block.get("content") if "type" in block else None)
        if isinstance(block, str):
            texts.append(block)
    return "\n".join(texts)


class Prompts:
    """Reads one transcript's entries in their order."""

    def __init__(self, host: str) -> None:
        self._prompt = {CLAUDE_CODE: _claude_prompt, CODEX: self._codex}.get(host, self._gemini)
        self._thread: Any = None
        self._is_retry = False

    def typed_in(self, entry: Any) -> str | None:
        """Its words, if the transcript shows that a person sent them."""
        return words_in(self._prompt(entry))

    def _codex(self, entry: Any) -> object:
        """A sub-agent's prompt is marked as a user's too. Only its thread's start differs."""
        if not self._thread and value_at(entry, "type") == "session_meta":
            self._thread = entry.get("payload")
        by_person = value_at(self._thread, "source") in ("cli", "exec", "vscode")
        by_person &= value_at(self._thread, "thread_source") in (None, "user")
        kinds = value_at(entry, _CODEX_KINDS)
        typed = isinstance(kinds, list) and {str(kind).split(".")[0] for kind in kinds} == {"user"}
        return value_at(entry, "payload.content") if by_person and typed else None

    def _gemini(self, entry: Any) -> object:
        """`displayContent` is what was typed. A command's expansion, or feedback, is not that."""
        if value_at(entry, "type") != "user":
            self._is_retry |= value_at(entry, "content") == _GEMINI_RETRIES
            return None
        is_retry, self._is_retry = self._is_retry, False
        typed, sent = (value_at(entry, f"{key}.0.text") for key in ("displayContent", "content"))
        return typed if str(typed).strip() == str(sent).strip() and not is_retry else None


def _claude_prompt(entry: Any) -> object:
    if any(value_at(entry, flag) for flag in _NOT_TYPED):
        return None
    if value_at(entry, "attachment.origin.kind") == "human":  # sent in the middle of a turn
        return entry["attachment"].get("prompt")
    by_person = value_at(entry, "origin.kind") in (None, "human")
    typed = value_at(entry, "promptSource") in ("typed", "queued", "sdk")
    return value_at(entry, "message.content") if by_person and typed else None
