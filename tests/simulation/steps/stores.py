"""The store loses a commit."""

from contextlib import suppress
from dataclasses import dataclass

from tests.simulation.business import LARGE_CHARGE
from tests.simulation.steps.step import Step
from toollatch import FailedPrecondition, Outcome, Unavailable


@dataclass(frozen=True)
class LoseCommits(Step, kind="lose_commits", weight=1):
    """Of a sweep, a request for approval and a time-out. None is sent again."""

    call: int | None = None  # that times out

    @classmethod
    def draw(cls, world, dice):
        return cls(dice.choice([*world.jobs]) if world.jobs else None)

    def play(self, world):
        world.say(f"The store loses some commits{world.at_sidecar}.")
        charge = {"purchase": 1000, "amount": LARGE_CHARGE + 1}
        with world.sidecar.losing_commits():
            world.sidecar.sweep()
            with suppress(Unavailable, FailedPrecondition):
                world.conversation(world.chat("A1")).admit("charge", charge)
            if job := world.jobs.get(self.call):
                with suppress(Unavailable, FailedPrecondition):
                    world.conversation(job.chat).record(job.run, Outcome.UNKNOWN)
