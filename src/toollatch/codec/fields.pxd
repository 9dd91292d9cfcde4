"""The tags of latch.proto's fields: a field's number times eight, plus its wire type."""

cdef enum:  # a tag is a field's number times eight, plus one of these
    NUMBER = 0
    FIXED_64 = 1
    SIZED = 2
    GROUP_START = 3
    GROUP_END = 4
    FIXED_32 = 5

cdef enum:
    # In each of the three requests.
    TOOLSET = 1 * 8 + SIZED
    CONVERSATION = 2 * 8 + SIZED

    QUERY_EXPLAIN = 3 * 8 + NUMBER
    QUERY_CONTEXT = 4 * 8 + SIZED

    LISTING_AVAILABLE = 1 * 8 + SIZED
    LISTING_HIDDEN = 2 * 8 + SIZED
    LISTING_UNFINISHED = 3 * 8 + SIZED
    LISTING_REVISION = 4 * 8 + SIZED
    LISTING_UNLISTED_ALLOWED = 5 * 8 + NUMBER
    LISTING_WITHHELD = 6 * 8 + SIZED
    LISTING_USER_EVENT = 7 * 8 + SIZED

    ADMIT_CALL = 3 * 8 + SIZED
    ADMIT_REQUEST_ID = 4 * 8 + SIZED
    ADMIT_DRY_RUN = 5 * 8 + NUMBER
    ADMIT_CONTEXT = 6 * 8 + SIZED

    CALL_TOOL = 1 * 8 + SIZED
    CALL_ARGUMENTS = 2 * 8 + SIZED
    CALL_APPROVED = 3 * 8 + NUMBER
    CALL_VALIDATED = 4 * 8 + SIZED
    CALL_APPROVER = 5 * 8 + SIZED
    CALL_APPROVAL = 6 * 8 + SIZED
    CALL_SCHEMA = 7 * 8 + SIZED

    ADMITTED_VERDICT = 1 * 8 + SIZED

    VERDICT_TOOL = 1 * 8 + SIZED
    VERDICT_ALLOWED = 2 * 8 + NUMBER
    VERDICT_RUN = 3 * 8 + SIZED
    VERDICT_REASON = 4 * 8 + NUMBER
    VERDICT_TOOLS = 5 * 8 + SIZED
    VERDICT_MESSAGE = 6 * 8 + SIZED
    VERDICT_REPLAYED = 7 * 8 + NUMBER
    VERDICT_RULE = 8 * 8 + SIZED
    VERDICT_WANTS_RESULT = 9 * 8 + NUMBER
    VERDICT_DUPLICATE_OF = 10 * 8 + SIZED
    VERDICT_RESULT = 11 * 8 + SIZED
    VERDICT_CAUSE = 12 * 8 + SIZED

    RECORD_RUN = 3 * 8 + SIZED
    RECORD_CALL = 4 * 8 + SIZED
    RECORD_OUTCOME = 5 * 8 + NUMBER
    RECORD_REQUEST_ID = 6 * 8 + SIZED
    RECORD_CONTEXT = 7 * 8 + SIZED
    RECORD_RESULT = 8 * 8 + SIZED
    RECORD_ARGUMENTS = 9 * 8 + SIZED
    RECORD_VALIDATED = 10 * 8 + SIZED
    RECORD_TOOL_ERROR = 11 * 8 + NUMBER

    RECORDED_RUN = 1 * 8 + SIZED
    RECORDED_VIOLATION = 2 * 8 + SIZED
    RECORDED_WARNINGS = 3 * 8 + SIZED
    RECORDED_OUTCOME = 4 * 8 + NUMBER

    BATCH_ITEM = 1 * 8 + SIZED  # an Operation, or its Result: the two number their kinds alike

    ITEM_QUERY = 1 * 8 + SIZED
    ITEM_ADMIT = 2 * 8 + SIZED
    ITEM_RECORD = 3 * 8 + SIZED
    ITEM_ERROR = 4 * 8 + SIZED

    ERROR_CODE = 1 * 8 + NUMBER
    ERROR_MESSAGE = 2 * 8 + SIZED
