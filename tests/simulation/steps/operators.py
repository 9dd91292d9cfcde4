"""Operators find the runs in doubt, ask the bank or the shop, and settle them truthfully."""

from dataclasses import dataclass

from tests.simulation.business import State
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
        request = world.chats[self.chat].runs[run]
        world.conclude(request, declined=self.stopped)
        outcome = Outcome.SUCCEEDED if request.state is State.DONE else Outcome.FAILED
        world.say(
            f"An operator settles {request} in chat {self.chat} "
            f"as {outcome.name.lower()}{world.at_sidecar}."
        )
        ask(world, "Settle", conversation=self.chat, run=run, outcome=outcome, note="Looked up")
        if (job := world.jobs.get(self.call)) and job.run == run:
            job.settled = True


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
