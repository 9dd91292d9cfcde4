"""A program looks a charge up, and settles it later. Its agent may have tried again in between."""

from contextlib import suppress
from dataclasses import dataclass, replace

from tests.simulation.steps import operators
from tests.simulation.steps.step import Step
from toollatch import FailedPrecondition


@dataclass(frozen=True)
class LookUp(Step, kind="look_up", weight=4):
    chat: str
    call: int
    stopped: bool = True
    retry: int | None = None  # the id of the same call, which the agent makes meanwhile

    @classmethod
    def draw(cls, world, dice):
        if not any(request.tool == "charge" for request in world.ledger.requests):
            return None
        doubts = [one for one in operators.in_doubt(world) if world.calls[one[1]].tool == "charge"]
        retry = dice.new_id() if dice.sometimes("retry", 0.5) else None
        return cls(*dice.choice(sorted(doubts)), dice.random() < 0.7, retry) if doubts else None

    def play(self, world):
        if run := operators.in_doubt(world).get((self.chat, self.call)):
            chat = world.chats[self.chat]
            world.say(f"A reconciler looks up {chat.runs[run]}.")
            done = operators.look_up(world, chat.runs[run], self.stopped)
            world.findings[self.call] = chat, run, done
            if self.retry:
                world.admit(chat, [replace(world.calls[self.call], id=self.retry)])


@dataclass(frozen=True)
class SettleLate(Step, kind="settle_late", weight=2):
    call: int

    @classmethod
    def draw(cls, world, dice):
        return cls(dice.choice([*world.findings])) if world.findings else None

    def play(self, world):
        if finding := world.findings.pop(self.call, None):
            with suppress(FailedPrecondition):  # the run has moved on
                operators.settle(world, *finding)
