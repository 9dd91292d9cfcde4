"""The requests that a conversation answers. Each is checked when it is made, and never changes."""

cdef Py_ssize_t MAX_CALLS = bounds.MAX_CALLS
cdef Py_ssize_t MAX_REQUEST_BYTES = bounds.MAX_REQUEST_BYTES
cdef Py_ssize_t MAX_CONTEXT_BYTES = bounds.MAX_CONTEXT_BYTES
cdef str DEFAULT_TOOLSET = bounds.DEFAULT_TOOLSET


cpdef str toolset_name(object name):
    return checked_name(name, "a toolset name") or DEFAULT_TOOLSET


cdef class Request:
    cdef int address(self, toolset, conversation) except -1:
        self.toolset = toolset_name(toolset)
        self.conversation = checked_name(conversation, "a conversation id")
        if not self.conversation:
            raise InvalidArgument("the conversation id is empty: give each conversation its own")

    cdef object apply(self, Subject subject):
        raise NotImplementedError

    cdef int find_counts(self, Subject subject) except -1:
        """Looks up the toolset counts that `apply` will need, and does nothing else."""


@cython.final
@cython.no_gc
cdef class Query(Request):
    """Which tools may the model see now? With `explain`, why not the others?"""

    def __cinit__(self, toolset, conversation, bint explain=False, context=None):
        self.address(toolset, conversation)
        self.context = context_text(context)
        self.explain = explain
        self.lists_only = not explain
        self.reads_only = True

    cdef object apply(self, Subject subject):
        return query(<ConversationState>subject, self.context, self.explain)


@cython.final
@cython.no_gc
cdef class Admit(Request):
    """May these calls start? Those that may are reserved, unless it is a dry run."""

    def __cinit__(
        self, toolset, conversation, calls, request_id="", bint dry_run=False, context=None
    ):
        self.address(toolset, conversation)
        self.context = context_text(context)
        self.calls = tuple(calls)
        self.request_id = checked_name(request_id, "a request id")
        self.dry_run = dry_run
        self.creates = not dry_run
        check_calls(self.calls)

    cdef object apply(self, Subject subject):
        cdef ConversationState conversation = <ConversationState>subject
        if self.dry_run:
            return rehearse(conversation, self.calls, self.context, self.request_id)
        return admit(conversation, self.calls, self.context, self.request_id)

    cdef int find_counts(self, Subject subject) except -1:
        candidates_of(<ConversationState>subject, self.calls, self.context)


@cython.final
@cython.no_gc
cdef class Record(Request):
    """How a run ended. The subject is the run's id, or a call that happened without Admit."""

    def __cinit__(
        self,
        toolset,
        conversation,
        subject,
        outcome,
        request_id="",
        context=None,
        result=UNSET,
        arguments=None,
        validated=None,
        bint tool_error=False,
    ):
        self.tool_error = tool_error
        self.address(toolset, conversation)
        self.context = json_text(context, "the context")
        self.result = None if result is UNSET else result_text(result)
        self.arguments = json_text(arguments, "the arguments")
        self.validated = json_text(validated, "the validated arguments")
        self.request_id = checked_name(request_id, "a request id")
        if isinstance(outcome, int) and not isinstance(outcome, bool):
            self.outcome = OUTCOMES.get(outcome)
        if self.outcome is None:
            raise InvalidArgument("Record needs an outcome: succeeded, failed or unknown")
        self.creates = type(subject) is Call
        if self.creates:
            check_calls((subject,))
        elif subject is None or not (subject := checked_name(subject, "a run id")):
            raise InvalidArgument("Record needs a run that Admit gave, or a call")
        self.subject = subject

    cdef object apply(self, Subject subject):
        cdef ConversationState conversation = <ConversationState>subject
        cdef RunReport report = RunReport.__new__(RunReport)
        report.outcome, report.context, report.result = self.outcome, self.context, self.result
        report.tool_error = self.tool_error
        if self.creates:
            return record_call(conversation, self.subject, self.request_id, report)
        report.run_id, report.arguments = self.subject, self.arguments
        report.validated = self.validated
        return record_run(conversation, conversation.known_run(self.subject), report)

    cdef int find_counts(self, Subject subject) except -1:
        cdef ConversationState conversation = <ConversationState>subject
        if self.creates:
            candidates_of(conversation, (self.subject,), self.context, False)
        else:
            shared_counts_of(conversation, conversation.known_run(self.subject))


@cython.final
cdef class Reset(Request):
    """Clears the ended runs of these tools, or of all."""

    cdef readonly tuple tools
    cdef readonly bint all
    cdef readonly str by, note

    def __cinit__(self, toolset, conversation, tools=(), bint all=False, by="", note=""):
        self.address(toolset, conversation)
        self.by, self.note = signature(by, note)
        self.tools = tuple({checked_name(tool, "a tool name"): None for tool in tools})
        self.all = all
        if all == bool(self.tools):  # with both, clearing more than was meant would re-arm tools
            raise InvalidArgument("Reset needs either the tools to reset, or all")
        if len(self.tools) > bounds.MAX_TOOLS:
            raise InvalidArgument(f"Reset can name at most {bounds.MAX_TOOLS} tools")

    cdef object apply(self, Subject subject):
        (<ConversationState>subject).reset(self.tools, self.by, self.note)


@cython.final
cdef class Delete(Request):
    """Removes the conversation. That is the only way out for one that cannot be read."""

    def __cinit__(self, toolset, conversation):
        self.address(toolset, conversation)
        self.deletes = self.replaces_damage = True

    cdef object apply(self, Subject subject):
        cdef ConversationState conversation = <ConversationState>subject
        for id, approval in conversation.timeline.notebook.approvals.items():
            if (<Approval>approval).requested is not None:
                conversation.fold.policy.environment.items.append(items.Dropped(id))
        conversation.erase()


@cython.final
cdef class History(Request):
    """A page of the conversation's runs. A size of 0 means the largest."""

    cdef readonly int page_size
    cdef readonly str page_token

    def __cinit__(self, toolset, conversation, page_size=0, page_token=""):
        self.address(toolset, conversation)
        if page_size < 0:
            raise InvalidArgument("the page size is negative: use 0 for the largest page")
        self.page_size = min(page_size or bounds.MAX_HISTORY_PAGE, bounds.MAX_HISTORY_PAGE)
        self.page_token = checked_name(page_token, "a page token")
        self.reads_only = True

    cdef object apply(self, Subject subject):
        cdef ConversationState conversation = <ConversationState>subject
        cdef Timeline timeline = conversation.as_of_now().timeline
        cdef int64_t first = timeline.find_run(self.page_token) if self.page_token else 0
        if first < 0:
            raise InvalidArgument("the page token is not this conversation's: start with none")
        cdef uint32_t end = min(first + self.page_size, timeline.run_count), number
        cdef const StoredRun* run
        cdef list runs = []
        for number in range(first, end):
            run = run_at(timeline, number)
            runs.append(answers.Run(
                timeline.try_id(number),
                <str>run.tool,
                OUTCOMES.get(run.state),
                (timeline.now - run.time) / 1e6,
                timeline.was_reset(run, <str>run.tool),
                timeline.run_key(number),
            ))
        next_token = timeline.run_id(end) if end < timeline.run_count else ""
        return answers.HistoryPage(tuple(runs), next_token)


cdef tuple signature(by, note):
    return checked_name(by, "a person's name"), checked_text(note, "a note", bounds.MAX_NOTE_BYTES)


cdef inline str context_text(object context):
    if context is None:
        return ""
    return checked_text(json_text(context, "the context"), "the context", MAX_CONTEXT_BYTES)


cpdef int check_batch(list requests) except -1:
    cdef list calls = []
    for request in requests:
        if type(request) is Admit:
            calls += (<Admit>request).calls
        elif type(request) is Record and type((<Record>request).subject) is Call:
            calls.append((<Record>request).subject)
    return check_calls(tuple(calls))


cdef int check_calls(tuple calls) except -1:
    """That one request, or one batch, may hold them all."""
    cdef Py_ssize_t total = 0, length
    if len(calls) > MAX_CALLS:
        raise InvalidArgument(f"the request has {len(calls)} calls: send at most {MAX_CALLS}")
    for call in calls:
        if type(call) is not Call:
            raise InvalidArgument(f"each call must be a Call, not {type(call).__name__}")
        PyUnicode_AsUTF8AndSize((<Call>call).arguments, &length)
        total += length + len((<Call>call).validated)
    if total > MAX_REQUEST_BYTES:
        raise InvalidArgument(f"the arguments have {total} bytes: send at most {MAX_REQUEST_BYTES}")
    if total > MAX_VALUES and len(calls) > 1:
        # Arguments that are over the limit by themselves are refused unread, with a verdict.
        weights = [weight((<Call>c).arguments) + weight((<Call>c).validated) for c in calls]
        if sum([each for each in weights if each <= MAX_VALUES]) > MAX_VALUES:
            raise InvalidArgument(
                f"the arguments hold over {MAX_VALUES:,} keys and values: send fewer calls at once"
            )
