"""Approvers answer late and more than once, and the host resumes the call each time."""

from dataclasses import dataclass, replace

from tests.simulation.calls import ToolCall
from tests.simulation.steps.step import Step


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
