"""Approvers answer late and more than once, and the host resumes the call each time."""

from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

from tests.simulation.business import HOUR
from tests.simulation.calls import ToolCall
from tests.simulation.steps.network import Wait
from tests.simulation.steps.step import Step
from tests.simulation.world import Yes
from toollatch import FailedPrecondition, NotFound


@dataclass(frozen=True)
class Decide(Step, kind="decide", weight=5):
    """The host names the decision in the request id or, `in_field`, as the call's `approval`."""

    question: int
    call: ToolCall  # as it is resumed, perhaps in another spelling
    yes: bool = True
    in_field: bool = False
    after: tuple[ToolCall, ...] = ()  # calls that come before it in the request
    slow: bool = False
    resend: bool = False

    @classmethod
    def draw(cls, world, dice):
        if not world.questions:
            return None
        id = dice.choice([*world.questions][-3:])
        return cls(
            id,
            replace(world.questions[id].call, id=dice.new_id()).perhaps_respelled(dice),
            yes=dice.random() < 0.75,
            in_field=dice.has("approval_field"),
            after=(ToolCall.draw(dice),) if dice.sometimes("parallel", 0.4) else (),
            slow=dice.sometimes("slow", 0.5),
            resend=dice.sometimes("resend", 0.2),
        )

    def play(self, world):
        question = world.questions.get(self.question)
        if not question or not (self.yes or self.in_field):  # a request id cannot carry a no
            return
        name, calls = question.name, (*self.after, self.call)
        where = "as `approval`" if self.in_field else "in the request id"
        world.say(f"A person says {'yes' if self.yes else 'no'} to {name}, named {where}.")
        answered = world.admit(
            question.chat,
            calls,
            last={"approved": self.yes} | ({"approval": name} if self.in_field else {}),
            id_prefix="" if self.in_field else f"approval:{name}:",
            approval=name if self.yes else "",
            resend=self.resend,
        )
        if answered and not self.yes:  # after an error, the host knows that its no was not heard
            question.denied_at = question.denied_at or world.clock.now
        if not self.slow:
            world.answer_all(calls)


@dataclass(frozen=True)
class Review(Step, kind="review", weight=5):
    """An operator decides a request, perhaps late or again. The agent may then call again."""

    call: int
    yes: bool = True
    again: int | None = None  # the id of that call
    late: bool = False  # it comes hours after the decision

    @classmethod
    def draw(cls, world, dice):
        if not world.inbox:
            return None
        again = dice.new_id() if dice.random() < 0.7 else None
        late = dice.sometimes("wait", 0.2)
        return cls(dice.choice([*world.inbox][-3:]), dice.random() < 0.75, again, late)

    def play(self, world):
        chat, id = world.inbox.get(self.call, (None, ""))
        if not id:
            return
        latch = world.sidecar.latch
        shown = [request for request in latch.approvals() if request.id == id]
        world.say(f"An operator says {'yes' if self.yes else 'no'} to #{self.call}.")
        with suppress(() if shown else (FailedPrecondition, NotFound)):  # decided, or lapsed
            (latch.approve if self.yes else latch.deny)(id, note="Checked")
        for request in shown if self.yes else ():
            purchase, amount = (Decimal(str(request.arguments[k])) for k in ("purchase", "amount"))
            world.yeses.append(Yes(id, request.conversation, purchase, amount, world.clock.now))
        if self.late:
            Wait(2 * HOUR).play(world)
        if self.again:
            world.admit(chat, [replace(world.calls[self.call], id=self.again)])
