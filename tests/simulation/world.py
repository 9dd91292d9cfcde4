"""All that a story acts on, and the host program that stands between a model and its tools."""

import itertools
import json
from dataclasses import dataclass, field
from decimal import Decimal

from tests.simulation.business import (
    BARRED,
    CONTACT,
    DAY,
    HOUR,
    LOOK_UPS,
    MINUTE,
    MONEY_OUT,
    OPENING_BALANCE,
    Ledger,
    Request,
    State,
)
from tests.simulation.calls import ToolCall
from toollatch import Call, FailedPrecondition, LatchError, Outcome, Reason

# A request that has had no answer for this long is no longer overtaken by a look-up.
PATIENCE = 10 * MINUTE


class Broken(Exception):
    """The business did not get what it wants."""

    def __init__(self, invariant, evidence):
        super().__init__(f"{invariant}: {evidence}")
        self.invariant = invariant
        self.evidence = evidence


@dataclass
class Clock:
    now: float = 1_800_000_000

    def __call__(self):
        return self.now


@dataclass
class Chat:
    """A conversation. Its name starts with its customer's, as in "A1"."""

    name: str
    ledger: Ledger = field(default_factory=Ledger)  # its requests, and those from before its fork
    runs: dict = field(default_factory=dict)  # each of those requests, by its run's id
    copies: set = field(default_factory=set)  # the ids of the runs that its fork copied
    vouched_for: frozenset = frozenset()  # (the tool or event that gave it, a recipient)
    forgotten: frozenset = frozenset()  # the requests that its host has reset

    @property
    def customer(self):
        return self.name[0]


@dataclass
class Job:
    """A request whose answer the host has yet to record."""

    chat: Chat
    run: str
    request: Request
    timed_out: bool = False
    settled: bool = False


@dataclass
class Question:
    """A call that waits for a person."""

    name: str
    chat: Chat
    call: ToolCall
    denied_at: float | None = None


@dataclass(frozen=True)
class Yes:
    """An operator's, to the arguments that the inbox showed."""

    id: str
    chat: str
    purchase: int
    amount: Decimal
    time: float


class World:
    def __init__(self, fleet, clock, lines):
        self.fleet = fleet
        self.clock = clock
        self.ledger = Ledger()
        self.chats = {}
        self.calls = {}  # all that models have asked for, by id
        self.jobs = {}  # by the call's id
        self.questions = {}  # by the call's id
        self.inbox = {}  # calls that wait for an operator, each with its chat, by the call's id
        self.yeses = []
        self.findings = {}  # what a reconciler has looked up and not yet settled, by the call's id
        self.requested = set()  # the id of each request for an operator's approval
        self.doubted = set()  # the id of each run that a host was told is unknown
        self.events = []  # that the receiver has kept, with repeats
        self.paused = set()
        self.deploys = []  # when a sidecar changed its rules, from which and to which
        self.via = 0  # the sidecar that requests go to just now
        self.calm = False  # the faults have stopped
        self.lines = lines  # the story so far, in words
        self._request_ids = itertools.count()

    def say(self, line):
        self.lines.append(line)

    @property
    def sidecar(self):
        return self.fleet.sidecars[self.via]

    @property
    def at_sidecar(self):
        return f" at sidecar {self.via + 1}" if len(self.fleet) > 1 else ""

    def chat(self, name):
        return self.chats.setdefault(name, Chat(name))

    def funds(self, chat):
        """What is in the chat's account, were it not for other chats' withdrawals."""
        paid_in = OPENING_BALANCE + self.ledger.total("deposit", customer=chat.customer)
        return paid_in - chat.ledger.total("withdraw")

    def conversation(self, chat):
        context = {"customer": chat.customer, "shop": "main", "barred": BARRED}
        return self.sidecar.latch.conversation(chat.name, context=context)

    def admit(self, chat, calls, *, last=None, id_prefix="", approval="", resend=False):
        """Asks about one turn's calls, and sends those that are allowed. Gives the verdicts.

        `last` holds more keywords for the last `Call`, which is sent under the yes `approval`.
        """
        asked = [_as_asked(call) for call in calls[:-1]]
        asked.append(_as_asked(calls[-1], **(last or {})))
        request_id = f"{id_prefix}r{next(self._request_ids)}"
        twice = " twice, as the first reply is lost," if resend else ""
        asks = f"Chat {chat.name} asks{self.at_sidecar}{twice} for"
        try:
            for _ in range(1 + resend):
                verdicts = self.conversation(chat).admit_all(asked, request_id=request_id)
                self.requested |= {one.approval for one in verdicts if one.by_operator}
        except LatchError as error:
            self.say(f"{asks} {' and '.join(map(str, calls))}: {type(error).__name__}.")
            # Halfway through a careless deploy, an old sidecar may not see the new one's counts.
            if isinstance(error, FailedPrecondition) and self.fleet.at_odds and not self.calm:
                return []
            raise

        self.say(f"{asks} {', and with it '.join(map(_in_words, calls, verdicts))}.")
        for call, verdict in zip(calls, verdicts, strict=True):
            self.calls[call.id] = call
            if verdict.allowed:
                self._send(chat, call, verdict, approval if call is calls[-1] else "")
            elif verdict.by_operator:
                self.inbox[call.id] = chat, verdict.approval
            elif verdict.reason == Reason.APPROVAL_NEEDED and not approval:
                self.questions[call.id] = Question(f"q{call.id}", chat, call)
        return verdicts

    def _send(self, chat, call, verdict, approval):
        rules, run = self.fleet.rules[self.via], verdict.run
        request = Request(
            call.id, call.tool, call.arguments, chat.customer, self.clock.now, rules, approval
        )
        request.vouched_for = any(value == request.to for _, value in chat.vouched_for)
        group = "money_out" if request.tool in MONEY_OUT else ""
        request.while_paused = not self.paused.isdisjoint(("*", group, request.tool))
        request.run_key = verdict.key
        if request.tool == "charge":
            request.key = "" if call.keyless else verdict.key
            request.approval = self._yes_to(chat, request)
            request.spent_before = self.ledger.spent(chat.customer, since=self.clock.now - DAY)
        if request.tool in LOOK_UPS:
            self._catch_up(chat, request)
        self.ledger.requests.append(request)
        chat.ledger.requests.append(request)
        chat.runs[run] = request
        self.jobs[call.id] = Job(chat, run, request)

    def _yes_to(self, chat, charge):
        """That of an earlier try, or else a recent one to this very charge: if any is, unspent."""
        if earlier := self.ledger.tries(charge):
            return earlier[0].approval
        spent = {one.approval for one in self.ledger.requests if one.state is not State.DECLINED}
        fitting = [
            yes.id
            for yes in self.yeses
            if (yes.chat, yes.purchase, yes.amount) == (chat.name, charge.purchase, charge.amount)
            and charge.sent - yes.time <= HOUR
        ]
        return min(fitting, key=spent.__contains__, default="")

    def _catch_up(self, chat, look_up):
        """A look-up shows every earlier request but those that its own chat is still waiting for.

        No guard could do without this: nothing else tells a lost payment from one that is late.
        """
        for request in self.ledger.requests:
            job = self.jobs.get(request.id)
            awaited = job and job.chat is chat and not job.timed_out
            recent = self.clock.now - request.sent < PATIENCE
            if request.changes(look_up) and not (awaited and recent):
                self.conclude(request)

    def conclude(self, request, declined=False):
        """The business decides a request, if it has not yet."""
        if request.state is not State.IN_FLIGHT:
            return
        if declined:
            self.ledger.decline(request)
            self.say(f"{request} comes to nothing.")
        else:
            self.ledger.carry_out(request)
            reads = f"reads {json.dumps(request.result)}"
            does = "takes effect" if request.state is State.DONE else "repeats a known key"
            self.say(f"{request} {reads if request.tool in LOOK_UPS else does}.")

    def answer(self, job):
        """The tool's answer reaches the host, which records it."""
        self.conclude(job.request)
        del self.jobs[job.request.id]
        if (result := job.request.result) is None:
            self.record(job, Outcome.FAILED)
            return
        if job.request.tool == "find_contact":
            job.chat.vouched_for |= {("find_contact", value) for value in CONTACT.values()}
        _, arguments = self.calls[job.request.id].as_sent
        self.record(job, Outcome.SUCCEEDED, result=result, arguments=arguments)
        if job.request.state is not State.DECLINED:
            self.mark_reported(job.request)

    def mark_reported(self, request):
        for one in self.ledger.tries(request):
            one.reported = True

    def answer_all(self, calls):
        for call in calls:
            if job := self.jobs.get(call.id):
                self.answer(job)

    def record(self, job, outcome, **more):
        words = f"Chat {job.chat.name} records {job.request} as {outcome.name.lower()}"
        if job.request.state is State.DECLINED and "result" in more:
            words = f"Chat {job.chat.name} records the result of {job.request}, 'declined'"
        self.say(f"{words}{self.at_sidecar}.")
        try:
            return self.conversation(job.chat).record(job.run, outcome, **more)
        except FailedPrecondition:
            # An operator's word is final, and so is another try's success.
            if not (job.settled or len(self.ledger.tries(job.request)) > 1):
                raise
            return None


def _as_asked(call, **more):
    if call.tool == "charge":  # the host's own yes must count for nothing
        more |= {"sends_key": not call.keyless, "approved": True}
    return Call(*call.as_sent, **more)


def _in_words(call, verdict):
    if verdict.allowed:
        return f"{call}: allowed as #{call.id}"
    return f"{call}: {verdict.reason.name}"
