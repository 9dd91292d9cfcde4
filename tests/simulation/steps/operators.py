"""Operators find the runs in doubt, ask the bank or the shop, and settle them truthfully.

They also pause tools, and correct counts.
"""

from dataclasses import dataclass

from tests.simulation.business import DAY, State
from tests.simulation.calls import TOOLS
from tests.simulation.steps.step import Step
from toollatch import Outcome
from toollatch.v1 import operator_pb2 as pb


@dataclass(frozen=True)
class Settle(Step, kind="settle", weight=2):
    """A request that is still in flight is hurried through or `stopped`, so the answer is final."""

    chat: str
    call: int
    stopped: bool = False

    @classmethod
    def draw(cls, world, dice):
        if not (doubts := in_doubt(world)):
            return None
        return cls(*dice.choice(sorted(doubts)), stopped=dice.random() < 0.5)

    def play(self, world):
        if not (run := in_doubt(world).get((self.chat, self.call))):
            return
        chat = world.chats[self.chat]
        settle(world, chat, run, look_up(world, chat.runs[run], self.stopped))


def look_up(world, request, stopped):
    """Ends every try so far, and gives the one that took effect, or None."""
    tries = world.ledger.tries(request)
    for one in tries:
        world.conclude(one, declined=stopped)
    return next((one for one in tries if one.state is State.DONE), None)


def settle(world, chat, run, done):
    request, outcome = chat.runs[run], Outcome.SUCCEEDED if done else Outcome.FAILED
    world.say(
        f"An operator settles {request} in chat {chat.name} "
        f"as {outcome.name.lower()}{world.at_sidecar}."
    )
    found = {"result": done.result} if done and done.tool == "charge" else {}
    world.sidecar.latch.settle(chat.name, run, outcome, note="Looked up", **found)
    if found and run not in chat.copies:
        world.mark_reported(request)
    if (job := world.jobs.get(request.id)) and job.run == run:
        job.settled = True


@dataclass(frozen=True)
class Pause(Step, kind="pause", weight=0.5):
    name: str = "*"

    @classmethod
    def draw(cls, world, dice):
        return cls(dice.choice(["*", "money_out", *dice.few(*TOOLS)]))

    def play(self, world):
        world.say(f"An operator pauses {self.name}{world.at_sidecar}.")
        world.sidecar.latch.pause(self.name, note="An incident")
        world.paused.add(self.name)


@dataclass(frozen=True)
class Resume(Step, kind="resume", weight=2):
    name: str = "*"

    @classmethod
    def draw(cls, world, dice):
        return cls(dice.choice(sorted(world.paused))) if world.paused else None

    def play(self, world):
        if self.name in world.paused:
            world.say(f"An operator resumes {self.name}{world.at_sidecar}.")
            world.sidecar.latch.resume(self.name)
            world.paused.remove(self.name)


@dataclass(frozen=True)
class Adjust(Step, kind="adjust", weight=1):
    """The provider corrects one of today's charges, and an operator the customer's count."""

    call: int
    amount: int = -10

    @classmethod
    def draw(cls, world, dice):
        charges = world.ledger.done("charge")
        return cls(dice.choice(charges).id, dice.choice([-10, 10])) if charges else None

    def play(self, world):
        for charge in world.ledger.done("charge", id=self.call, reported=True):
            is_as_charged = str(charge.taken) == charge.result["amount"]
            if is_as_charged and world.clock.now - charge.sent < DAY:
                world.say(f"{charge} is corrected by {self.amount:+}{world.at_sidecar}.")
                charge.taken += self.amount
                world.sidecar.latch.adjust(
                    "charge.spent", charge.customer, amount=self.amount, note="Corrected"
                )


def in_doubt(world):
    """Each doubtful run's id, by its chat's name and its call's id."""
    runs, token = [], ""
    while True:
        page = ask(world, "Search", filter={"outcome": Outcome.UNKNOWN}, page_token=token)
        runs += [(world.chats[entry.conversation], entry.run.id) for entry in page.entries]
        if not (token := page.next_page_token):
            break
    for chat in world.chats.values():
        if chat.copies:  # a search leaves these out
            history = world.conversation(chat).history()
            unknown = {run.id for run in history if run.outcome == Outcome.UNKNOWN}
            runs += [(chat, run) for run in unknown & chat.copies]
    return {(chat.name, chat.runs[run].id): run for chat, run in runs}


def ask(world, method, **fields):
    """Calls a method of the operators' service."""
    request = getattr(pb, f"{method}Request")(toolset=world.sidecar.latch.toolset, **fields)
    path = f"/toollatch.v1.OperatorService/{method}"
    reply = world.sidecar.unary(path, request.SerializeToString())
    return getattr(pb, f"{method}Response").FromString(reply)
