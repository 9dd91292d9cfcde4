"""A receiver polls for events, and the sidecar sweeps for leases that have ended."""

import json
from dataclasses import dataclass

from tests.simulation.steps.operators import ask
from tests.simulation.steps.step import Step


@dataclass(frozen=True)
class Receive(Step, kind="receive", weight=2):
    """One that `fails` loses every other event, and one that `forgets` acknowledges none."""

    fails: bool = False
    forgets: bool = False

    @classmethod
    def draw(cls, world, dice):
        return cls(dice.sometimes("fail", 0.4), dice.sometimes("forget", 0.3))

    def play(self, world):
        taken = poll(world)
        kept = taken[1::2] if self.fails else taken
        world.events += kept
        if taken:
            but = ", but acknowledges none" if self.forgets else ""
            world.say(f"The receiver keeps {len(kept)} of {len(taken)} events{but}.")
        if kept and not self.forgets:
            world.events += poll(world, [event["id"] for event in kept])


def poll(world, done=()):
    return list(map(json.loads, ask(world, "Watch", done=done).events))


@dataclass(frozen=True)
class Sweep(Step, kind="sweep", weight=1):
    @classmethod
    def draw(cls, world, dice):
        return cls()

    def play(self, world):
        world.say(f"Sidecar {world.via + 1} looks for ended leases.")
        world.sidecar.sweep()
