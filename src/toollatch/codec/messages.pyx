"""The object that each message of a request on a conversation stands for."""

cdef enum:  # the tags of a batch
    BATCH_ITEM = 1 * 8 + SIZED
    ITEM_ERROR = 4 * 8 + SIZED


def itself(value):
    return value


def alone(value):
    return (value,)


def seconds_of(seconds, nanos):
    return seconds + nanos / 1e9


def duration_values(seconds):
    return int(seconds), round((seconds - int(seconds)) * 1e6) * 1000


def query_values(Query query):
    return query.toolset, query.conversation, query.explain, query.context


def call_values(Call call):
    return (
        call.tool, call.arguments, call.approved, call.validated,
        call.approver, call.approval, call.schema, call.sends_key, call.trace,
    )


def admit_values(Admit admit):
    request_id = admit.request_id or new_request_id()
    return admit.toolset, admit.conversation, admit.calls, request_id, admit.dry_run, admit.context


def record_values(Record record):
    """To record a run twice is harmless, so only a call needs a request id."""
    request_id = record.request_id or (new_request_id() if type(record.subject) is Call else "")
    return (
        record.toolset, record.conversation, record.subject, record.outcome, request_id,
        record.context, record.result, record.arguments, record.validated, record.tool_error,
    )


cdef str new_request_id():
    return urandom(16).hex()  # unlike `random`, never repeated by a seed or a fork


# Each comes before the messages that hold it.
Shape(pb.Call, Call, call_values)
Shape(pb.Verdict, answers.Verdict, astuple)
Shape(Duration, seconds_of, duration_values)
Shape(pb.Run, answers.Run)

cdef tuple REQUESTS = (
    Shape(pb.QueryRequest, Query, query_values, context=None),
    Shape(pb.AdmitRequest, Admit, admit_values, most=bounds.MAX_CALLS, context=None),
    Shape(pb.RecordRequest, Record, record_values, result=UNSET),
    Shape(pb.HistoryRequest, History),
    Shape(pb.ResetRequest, Reset),
    Shape(pb.DeleteRequest, Delete),
)
cdef tuple REPLIES = (  # in the same order; those to Reset and Delete are empty
    Shape(pb.QueryResponse, Listing),
    Shape(pb.AdmitResponse, list, alone),
    Shape(pb.RecordResponse, answers.Recorded, astuple),
    Shape(pb.HistoryResponse, answers.HistoryPage),
)

cdef Shape OPERATION = Shape(pb.Operation, itself)
cdef Shape ERROR = Shape(pb.Error, error_of)
Shape(pb.Result, itself)
cdef Shape RESULTS = Shape(pb.BatchResponse, list)


cdef inline Py_ssize_t place_of(object kind) except -1:
    """In `REQUESTS` and `REPLIES`. A dict would be several times slower."""
    cdef Py_ssize_t place
    for place in range(len(REQUESTS)):
        if (<Shape>PyTuple_GET_ITEM(REQUESTS, place)).make is kind:
            return place
    raise TypeError(f"{kind.__name__} has no message")


cdef inline Shape reply_shape(Request request):
    return <Shape>REPLIES[place_of(type(request))]


cdef inline uint8_t item_tag(Request request) except 0:
    """An Operation and its Result both number their kinds from 1, in the order of `REQUESTS`."""
    return (1 + place_of(type(request))) * 8 + SIZED
