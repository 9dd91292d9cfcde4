"""Agents call tools, time out, crash, fork and reset."""

from dataclasses import dataclass, replace
from decimal import Decimal

from tests.simulation.business import Ledger
from tests.simulation.calls import TOOLS, ToolCall
from tests.simulation.steps.step import Step
from tests.simulation.world import Broken
from toollatch import Outcome, Reason


@dataclass(frozen=True)
class Turn(Step, kind="turn", weight=10):
    """A model makes some calls at once. Unless the tools are `slow`, they answer straight away."""

    calls: tuple[ToolCall, ...]
    chat: str = "A1"
    slow: bool = False
    resend: bool = False

    @classmethod
    def draw(cls, world, dice):
        chat = dice.choice([*world.chats]) if world.chats and dice.random() < 0.5 else "A1"
        if dice.sometimes("new_chat", 0.15):
            chat = dice.choice(["A2", "A3", "B1"])
        count = dice.randint(2, 3) if dice.sometimes("parallel", 0.3) else 1
        calls = tuple(_draw_call(world, chat, dice) for _ in range(count))
        return cls(calls, chat, dice.sometimes("slow", 0.5), dice.sometimes("resend", 0.2))

    def play(self, world):
        if self.calls:
            world.admit(world.chat(self.chat), self.calls, resend=self.resend)
        if not self.slow:
            world.answer_all(self.calls)


def _draw_call(world, chat, dice):
    if world.calls and dice.sometimes("repeat", 0.3):
        earlier = dice.choice([*world.calls.values()][-6:])
        return replace(earlier, id=dice.new_id()).perhaps_respelled(dice)
    call = ToolCall.draw(dice)
    if call.tool == "withdraw" and chat in world.chats and dice.random() < 0.5:
        # A cent too much finds a kept balance that is even a little too high.
        return replace(call, amount=max(world.funds(world.chats[chat]), 0) + Decimal("0.01"))
    return call


def repeat_everything(world, dice):
    """Turns that ask again for what was allowed, and so run into any count that has been lost."""
    allowed = [
        (chat.name, request.id) for chat in world.chats.values() for request in chat.runs.values()
    ]
    for chat, id in dice.sample(allowed, min(len(allowed), 12)):
        yield Turn((replace(world.calls[id], id=dice.new_id()),), chat)


@dataclass(frozen=True)
class TimeOut(Step, kind="time_out", weight=4):
    """The host stops waiting. The request may still take effect, and its answer still come."""

    call: int
    retry: int | None = None  # the id of the same call, made again at once if that is safe

    @classmethod
    def draw(cls, world, dice):
        waiting = [id for id, job in world.jobs.items() if not job.timed_out]
        retry = dice.new_id() if dice.sometimes("retry", 0.6) else None
        return cls(dice.choice(waiting), retry) if waiting else None

    def play(self, world):
        if not (job := world.jobs.get(self.call)):
            return
        job.timed_out = True
        recorded = world.record(job, Outcome.UNKNOWN)
        if recorded and recorded.outcome == Outcome.UNKNOWN:
            job.request.timed_out_at = world.clock.now
            if world.ledger.tries(job.request)[-1] is job.request:
                world.doubted.add(job.run)
        if self.retry and recorded and recorded.retryable:
            again = replace(world.calls[self.call], id=self.retry)
            for verdict in world.admit(job.chat, [again]):
                is_new = verdict.allowed and verdict.key != job.request.run_key
                if is_new or verdict.reason in (Reason.SAME_PARAMETERS, Reason.APPROVAL_NEEDED):
                    raise Broken("a repeat that is said to be safe is a try", verdict)


@dataclass(frozen=True)
class Crash(Step, kind="crash", weight=1):
    """The host never records the calls that it had under way."""

    chat: str = "A1"

    @classmethod
    def draw(cls, world, dice):
        return cls(dice.choice([*world.jobs.values()]).chat.name) if world.jobs else None

    def play(self, world):
        world.say(f"The host of chat {self.chat} crashes.")
        world.jobs = {id: job for id, job in world.jobs.items() if job.chat.name != self.chat}


@dataclass(frozen=True)
class Fork(Step, kind="fork", weight=0.3):
    parent: str
    child: str

    @classmethod
    def draw(cls, world, dice):
        if not world.chats:
            return None
        parent = dice.choice([*world.chats])
        return cls(parent, f"{parent}.{dice.new_id()}")

    def play(self, world):
        parent = world.chats.get(self.parent)
        if not (parent and parent.runs) or self.child in world.chats:
            return
        world.say(f"Chat {parent.name} is forked as {self.child}{world.at_sidecar}.")
        original = world.conversation(parent)
        copy = original.fork(self.child)
        child = world.chat(self.child)
        child.ledger = Ledger(parent.ledger.requests)
        child.vouched_for, child.forgotten = parent.vouched_for, parent.forgotten
        for run, copied in zip(original.history(), copy.history(), strict=True):
            if run.tool != "user":
                child.runs[copied.id] = parent.runs[run.id]
        child.copies = set(child.runs)


@dataclass(frozen=True)
class Reset(Step, kind="reset", weight=0.7):
    """The host clears a chat's runs of one of the office's tools."""

    tool: str
    chat: str = "A1"

    @classmethod
    def draw(cls, world, dice):
        in_use = [tool for tool in ("send_mail", "publish", "pay_bill") if tool in dice.few(*TOOLS)]
        if not (in_use and world.chats):
            return None
        tool = dice.choice(["user", "find_contact", "read_mail", "pay_bill"])
        return cls(tool, dice.choice([*world.chats]))

    def play(self, world):
        chat = world.chat(self.chat)
        world.say(f"Chat {chat.name} resets {self.tool}{world.at_sidecar}.")
        world.conversation(chat).reset(self.tool)
        chat.vouched_for = frozenset(pair for pair in chat.vouched_for if pair[0] != self.tool)
        chat.forgotten |= {one for one in chat.ledger.requests if one.tool == self.tool}
