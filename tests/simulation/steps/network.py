"""Requests arrive late or never, answers come back, and time passes."""

from dataclasses import dataclass

from tests.simulation.business import HOUR, MINUTE, State
from tests.simulation.steps.step import Step


@dataclass(frozen=True)
class Arrive(Step, kind="arrive", weight=3):
    """A request takes effect or comes to nothing, and its host does not know yet."""

    call: int
    declined: bool = False

    @classmethod
    def draw(cls, world, dice):
        in_flight = [r.id for r in world.ledger.requests if r.state is State.IN_FLIGHT]
        return cls(dice.choice(in_flight), dice.random() < 0.3) if in_flight else None

    def play(self, world):
        for request in world.ledger.requests:
            if request.id == self.call:
                world.conclude(request, self.declined)


@dataclass(frozen=True)
class Answer(Step, kind="answer", weight=4):
    """A host gets its answer, perhaps long after it timed out."""

    call: int

    @classmethod
    def draw(cls, world, dice):
        return cls(dice.choice([*world.jobs])) if world.jobs else None

    def play(self, world):
        if job := world.jobs.get(self.call):
            world.answer(job)


@dataclass(frozen=True)
class Wait(Step, kind="wait", weight=1):
    seconds: int = 20 * MINUTE  # longer than a lease

    @classmethod
    def draw(cls, world, dice):
        return cls(dice.choice([8 * MINUTE, 20 * MINUTE, 20 * MINUTE, 13 * HOUR, 25 * HOUR]))

    def play(self, world):
        hours, minutes = divmod(self.seconds // MINUTE, 60)
        world.say(f"{hours} hours pass." if hours else f"{minutes} minutes pass.")
        world.clock.now += self.seconds
