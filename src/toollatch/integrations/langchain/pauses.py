"""What a graph's task remembers of its calls while it is paused.

LangGraph resumes a task by running it again from its start, and hands each `interrupt()` the
answer at its position, whatever it asks this time. So each question is noted in the task's list of
answers, which is checkpointed, and an answer is only ever given to the call in the note before it.
"""

import inspect
import itertools
import json
import uuid
from collections.abc import Mapping
from typing import Any, Final, NamedTuple, NoReturn

from langchain.agents.middleware.human_in_the_loop import Action, HITLResponse
from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import CONFIG_KEY_SCRATCHPAD, CONFIG_KEY_SEND, INTERRUPT, RESUME
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt, _interrupt_id, interrupt
from pydantic import TypeAdapter

_NOTE: Final = "toollatch"  # the key that marks a note, and holds its id


class Decision(NamedTuple):
    id: str
    approved: bool
    approver: str = ""
    message: str = ""
    edited: Action | None = None


class Pauses:
    """The notes on one call: `question`, with the answer next in the list, or a paused `run`."""

    def __init__(self, config: RunnableConfig, tool: str, arguments: Mapping[str, Any]) -> None:
        self._task = config.get("configurable", {})
        self._scratchpad: Any = self._task.get(CONFIG_KEY_SCRATCHPAD)
        self.can_pause = self._scratchpad is not None
        self.can_resume = self.can_pause and bool(self._task.get(CONFIG_KEY_CHECKPOINTER))
        self._tool = tool
        self._arguments = arguments
        self._note: dict[str, Any] = {}  # the last one
        self.decision: Decision | None = None
        self.edited: Action | None = None  # the call that a person put in place of the model's
        self.paused_run = ""
        if self._scratchpad and self._scratchpad.resume:
            self._read(self._scratchpad.resume)

    def ask(self, approval: str) -> NoReturn:
        """Pauses the graph. `interrupt()` could instead return an earlier question's answer."""
        question: dict[str, Any] = {
            "action_requests": [{"name": self._tool, "args": dict(self._arguments)}],
            "review_configs": [
                {"action_name": self._tool, "allowed_decisions": ["approve", "edit", "reject"]}
            ],
        }
        if approval:  # the id of a request that an operator decides
            question[_NOTE] = {"approval": approval}
        self._add(question=question, thread=self._thread())
        schema = TypeAdapter(HITLResponse).json_schema()
        raise GraphInterrupt((Interrupt(question, self._next_id(), response_schema=schema),))

    def keep(self, run: str) -> None:
        self._add(run=run, edited=self.edited)

    def go_on(self) -> None:
        """A paused run goes on once. A retry after that is a new call."""
        if self.paused_run:
            self._note["run"] = ""
            self._save()

    def is_from_below(self, pause: GraphInterrupt) -> bool:
        """Whether a graph that the tool runs has paused, rather than the tool itself."""
        ids = [each.id for each in pause.args[0]] if pause.args else []
        return self.can_pause and bool(ids) and self._next_id() not in ids

    def _read(self, answers: list[Any]) -> None:
        place = self._scratchpad.interrupt_counter()
        if _has_stale_answer(self._scratchpad):
            self._scratchpad.get_null_resume(True)
        for index, note in enumerate(list(answers)):
            if not (isinstance(note, dict) and _NOTE in note):
                continue
            if "question" in note:
                self._save(index + 1)  # a note that is not written again is lost at a pause
                self._count_from(index + 1)
                interrupt(note["question"], response_schema=HITLResponse)  # checks, or asks again
            if place == index:  # so that no other `interrupt()` takes these for its answers
                place += 2 if "question" in note else 1
            if note["call"] == self._call():
                self._note, self.paused_run = note, note.get("run", "")
                if "question" in note:
                    self._take(note, answers[index + 1])
                else:
                    self.edited = note.get("edited")
        self._count_from(place)
        self._save()

    def _take(self, question: dict[str, Any], answer: object) -> None:
        """A copy of a thread has its questions too. A yes counts only in the one that asked."""
        decision = _decision(question[_NOTE], answer)
        if decision.approved and question.get("thread", self._thread()) != self._thread():
            self.decision = self.edited = None
        else:
            self.decision, self.edited = decision, decision.edited

    def _thread(self) -> str:
        return str(self._task["thread_id"])

    def _add(self, **fields: object) -> None:
        self._scratchpad.resume.append({_NOTE: uuid.uuid4().hex, "call": self._call(), **fields})
        self._save()

    def _call(self) -> str:
        return json.dumps([self._tool, self._arguments], sort_keys=True, default=str)

    def _save(self, count: int | None = None) -> None:
        self._task[CONFIG_KEY_SEND]([(RESUME, self._scratchpad.resume[:count])])

    def _count_from(self, place: int) -> None:
        self._scratchpad.interrupt_counter._counter = itertools.count(place).__next__

    def _next_id(self) -> str:
        return _interrupt_id(self._task["checkpoint_ns"], len(self._scratchpad.resume))


def _has_stale_answer(scratchpad: Any) -> bool:
    """An answer given with no interrupt's id stays in the checkpoint, for the next question too.

    Stored writes are loaded in order, with that one first. A new one comes after them all.
    """
    while scratchpad is not None:
        # If LangGraph renames one of these, the KeyError stops the call: no old yes is reused.
        variables = inspect.getclosurevars(scratchpad.get_null_resume).nonlocals
        if answer := variables["null_resume_write"]:
            writes = variables["pending_writes"]
            later = itertools.dropwhile(lambda write: write is not answer, writes)
            return any(channel == INTERRUPT for _, channel, _ in later)
        scratchpad = variables["parent_scratchpad"]
    return False


def _decision(id: str, answer: object) -> Decision:
    match answer:
        case {"decisions": [{"type": kind} as given]}:
            approver = str(given.get("approver") or "")
            if kind in ("approve", "edit"):
                edited = given["edited_action"] if kind == "edit" else None
                return Decision(id, True, approver, edited=edited)
            return Decision(id, False, approver, given.get("message") or "")
    return Decision(id, False)
