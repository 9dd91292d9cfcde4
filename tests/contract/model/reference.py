"""The reference model: one toolset that answers the engine's requests, as plainly as it can.

Its run ids are its own, and its verdicts have no message.
"""

from itertools import count

from tests.contract.model.arguments import parse
from tests.contract.model.judge import ANY_CALL, UNKNOWN, Judge, Run, microseconds
from toollatch.core import answers
from toollatch.core.answers import HistoryPage, Recorded, Verdict
from toollatch.core.listing import Listing
from toollatch.errors import FailedPrecondition, NotFound


class Conversation:
    def __init__(self):
        self.runs = []
        self.now = 0
        self.last_write = None


class Model:
    def __init__(self, rules, clock, retain=None):
        self.rules = rules
        self.clock = clock
        self.retain = retain
        self.conversations = {}
        self.order = count()

    def execute(self, request):
        chat = self.conversation(request.conversation)
        return getattr(self, type(request).__name__.lower())(chat, request)

    def conversation(self, name):
        now = microseconds(self.clock())
        chat = self.conversations.get(name)
        if chat is None or not chat.runs or self.expired(chat, now):
            chat = self.conversations[name] = Conversation()
        chat.now = max(chat.now, now)
        return chat

    def expired(self, chat, now):
        return self.retain is not None and now >= chat.last_write + microseconds(self.retain)

    def judge(self, chat):
        return Judge(self.rules, chat.runs, chat.now)

    # Facts.

    def start(self, chat, call, request):
        position = next(self.order)
        run = Run(f"run {position}", call.tool, parse(call.arguments), request, position, chat.now)
        chat.runs.append(run)
        chat.last_write = chat.now
        return run

    def end(self, chat, run, outcome):
        if run.pending:
            run.ended, run.time = next(self.order), chat.now
        if run.outcome != outcome:
            run.outcome = outcome
            chat.last_write = chat.now

    def expire_leases(self, chat):
        for run in filter(self.judge(chat).lease_is_over, chat.runs):
            self.end(chat, run, UNKNOWN)

    def require_tool(self, name):
        takes_any = self.rules.unlisted_allowed or self.rules.shadow
        if not (name and takes_any) and all(tool.name != name for tool in self.rules.tools):
            raise NotFound(name)

    # Requests.

    def query(self, chat, request):
        judge, rules = self.judge(chat), self.rules
        available, hidden = [], []
        for tool in rules.tools:
            if tool.event:
                continue
            reason, tools = judge.obstacle(tool, ANY_CALL)
            if reason is None or rules.shadow:
                available.append(tool.name)
            if reason is not None and request.explain:
                hidden.append(Verdict(tool.name, rules.shadow, "", reason, tools))
        unlisted = rules.unlisted_allowed or rules.shadow
        withheld = [tool.name for tool in rules.tools if unlisted and tool.name not in available]
        unfinished = [tool.name for tool in rules.tools if judge.unfinished(tool)]
        return Listing(available, hidden, unfinished, rules.revision, unlisted, withheld)

    def admit(self, chat, request):
        self.expire_leases(chat)
        runs_before, last_write = len(chat.runs), chat.last_write
        verdicts = [
            self.admit_one(chat, call, (request.request_id, i) if request.request_id else None)
            for i, call in enumerate(request.calls)
        ]
        if not request.dry_run:
            return verdicts
        del chat.runs[runs_before:]
        chat.last_write = last_write
        return [
            v if v.replayed else Verdict(v.tool, v.allowed, "", v.reason, v.tools) for v in verdicts
        ]

    def admit_one(self, chat, call, request):
        arguments = parse(call.arguments)
        earlier = [run for run in chat.runs if request and run.request == request]
        for run in earlier[-1:]:
            if run.pending and (run.tool, run.arguments) == (call.tool, arguments):
                return Verdict(call.tool, True, run.id, replayed=True)
        reason, tools = self.judge(chat).on_call(call.tool, arguments, call.approved)
        if reason is None or (self.rules.shadow and call.tool):
            return Verdict(call.tool, True, self.start(chat, call, request).id, reason, tools)
        return Verdict(call.tool, False, "", reason, tools)

    def record(self, chat, request):
        if isinstance(request.subject, str):
            for run in chat.runs:
                if run.id == request.subject:
                    return self.record_run(chat, run, request.outcome)
            raise NotFound(request.subject)

        call, arguments = request.subject, parse(request.subject.arguments)
        retry = (request.request_id, "recorded") if request.request_id else None
        for run in chat.runs:
            if retry and (run.request, run.tool, run.arguments) == (retry, call.tool, arguments):
                return self.record_run(chat, run, request.outcome)
        self.require_tool(call.tool)
        self.expire_leases(chat)
        reason, tools = self.judge(chat).on_call(call.tool, arguments, call.approved, recorded=True)
        run = self.start(chat, call, retry)
        self.end(chat, run, request.outcome)
        return Recorded(run.id, reason and Verdict(call.tool, self.rules.shadow, "", reason, tools))

    def record_run(self, chat, run, outcome):
        if run.outcome not in (None, UNKNOWN, outcome):
            raise FailedPrecondition(run.id)
        self.expire_leases(chat)
        self.end(chat, run, outcome)
        return Recorded(run.id)

    def reset(self, chat, request):
        for name in request.tools:
            self.require_tool(name)
        for run in chat.runs:
            if not run.pending and (request.all or run.tool in request.tools):
                run.reset = True
        chat.last_write = chat.now

    def delete(self, chat, request):
        del self.conversations[request.conversation]

    def history(self, chat, request):
        runs = [
            answers.Run(run.id, run.tool, run.outcome, (chat.now - run.time) / 1e6, run.reset)
            for run in chat.runs
        ]
        return HistoryPage(tuple(runs), "")
