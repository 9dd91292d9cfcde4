from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REASON_UNSPECIFIED: _ClassVar[Reason]
    REASON_UNKNOWN_TOOL: _ClassVar[Reason]
    REASON_BAD_ARGUMENTS: _ClassVar[Reason]
    REASON_RUN_LIMIT: _ClassVar[Reason]
    REASON_SAME_PARAMETERS: _ClassVar[Reason]
    REASON_BLOCKED: _ClassVar[Reason]
    REASON_PREREQUISITES_RUNNING: _ClassVar[Reason]
    REASON_PREREQUISITES_MISSING: _ClassVar[Reason]
    REASON_APPROVAL_NEEDED: _ClassVar[Reason]
    REASON_LIMIT_REACHED: _ClassVar[Reason]
    REASON_CONDITION_FAILED: _ClassVar[Reason]
    REASON_APPROVAL_DENIED: _ClassVar[Reason]
    REASON_PAUSED: _ClassVar[Reason]

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    OUTCOME_SUCCEEDED: _ClassVar[Outcome]
    OUTCOME_FAILED: _ClassVar[Outcome]
    OUTCOME_UNKNOWN: _ClassVar[Outcome]

class Counts(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    COUNTS_UNSPECIFIED: _ClassVar[Counts]
    COUNTS_RUNS: _ClassVar[Counts]
    COUNTS_RUNNING: _ClassVar[Counts]
    COUNTS_ATTEMPTS: _ClassVar[Counts]

class Scope(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCOPE_UNSPECIFIED: _ClassVar[Scope]
    SCOPE_CONVERSATION: _ClassVar[Scope]
    SCOPE_TOOLSET: _ClassVar[Scope]

class Rerun(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RERUN_UNSPECIFIED: _ClassVar[Rerun]
    RERUN_ALLOWED: _ClassVar[Rerun]
    RERUN_DISABLED: _ClassVar[Rerun]
    RERUN_ALLOWED_WITH_DIFFERENT_PARAMETERS: _ClassVar[Rerun]

class Unlisted(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    UNLISTED_UNSPECIFIED: _ClassVar[Unlisted]
    UNLISTED_DENY: _ClassVar[Unlisted]
    UNLISTED_ALLOW: _ClassVar[Unlisted]

class Mode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MODE_UNSPECIFIED: _ClassVar[Mode]
    MODE_ENFORCE: _ClassVar[Mode]
    MODE_SHADOW: _ClassVar[Mode]
REASON_UNSPECIFIED: Reason
REASON_UNKNOWN_TOOL: Reason
REASON_BAD_ARGUMENTS: Reason
REASON_RUN_LIMIT: Reason
REASON_SAME_PARAMETERS: Reason
REASON_BLOCKED: Reason
REASON_PREREQUISITES_RUNNING: Reason
REASON_PREREQUISITES_MISSING: Reason
REASON_APPROVAL_NEEDED: Reason
REASON_LIMIT_REACHED: Reason
REASON_CONDITION_FAILED: Reason
REASON_APPROVAL_DENIED: Reason
REASON_PAUSED: Reason
OUTCOME_UNSPECIFIED: Outcome
OUTCOME_SUCCEEDED: Outcome
OUTCOME_FAILED: Outcome
OUTCOME_UNKNOWN: Outcome
COUNTS_UNSPECIFIED: Counts
COUNTS_RUNS: Counts
COUNTS_RUNNING: Counts
COUNTS_ATTEMPTS: Counts
SCOPE_UNSPECIFIED: Scope
SCOPE_CONVERSATION: Scope
SCOPE_TOOLSET: Scope
RERUN_UNSPECIFIED: Rerun
RERUN_ALLOWED: Rerun
RERUN_DISABLED: Rerun
RERUN_ALLOWED_WITH_DIFFERENT_PARAMETERS: Rerun
UNLISTED_UNSPECIFIED: Unlisted
UNLISTED_DENY: Unlisted
UNLISTED_ALLOW: Unlisted
MODE_UNSPECIFIED: Mode
MODE_ENFORCE: Mode
MODE_SHADOW: Mode

class RegisterRequest(_message.Message):
    __slots__ = ("toolset", "manifest", "tools", "unlisted", "mode", "lease", "define")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    UNLISTED_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    DEFINE_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    manifest: str
    tools: _containers.RepeatedCompositeFieldContainer[Tool]
    unlisted: Unlisted
    mode: Mode
    lease: _duration_pb2.Duration
    define: _containers.RepeatedCompositeFieldContainer[Named]
    def __init__(self, toolset: _Optional[str] = ..., manifest: _Optional[str] = ..., tools: _Optional[_Iterable[_Union[Tool, _Mapping]]] = ..., unlisted: _Optional[_Union[Unlisted, str]] = ..., mode: _Optional[_Union[Mode, str]] = ..., lease: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., define: _Optional[_Iterable[_Union[Named, _Mapping]]] = ...) -> None: ...

class RegisterResponse(_message.Message):
    __slots__ = ("revision", "warnings")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    revision: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, revision: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class QueryRequest(_message.Message):
    __slots__ = ("toolset", "conversation", "explain", "context")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    conversation: str
    explain: bool
    context: str
    def __init__(self, toolset: _Optional[str] = ..., conversation: _Optional[str] = ..., explain: bool = ..., context: _Optional[str] = ...) -> None: ...

class QueryResponse(_message.Message):
    __slots__ = ("available", "hidden", "unfinished", "revision", "unlisted_allowed", "withheld", "user_event")
    AVAILABLE_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_FIELD_NUMBER: _ClassVar[int]
    UNFINISHED_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    UNLISTED_ALLOWED_FIELD_NUMBER: _ClassVar[int]
    WITHHELD_FIELD_NUMBER: _ClassVar[int]
    USER_EVENT_FIELD_NUMBER: _ClassVar[int]
    available: _containers.RepeatedScalarFieldContainer[str]
    hidden: _containers.RepeatedCompositeFieldContainer[Verdict]
    unfinished: _containers.RepeatedScalarFieldContainer[str]
    revision: str
    unlisted_allowed: bool
    withheld: _containers.RepeatedScalarFieldContainer[str]
    user_event: str
    def __init__(self, available: _Optional[_Iterable[str]] = ..., hidden: _Optional[_Iterable[_Union[Verdict, _Mapping]]] = ..., unfinished: _Optional[_Iterable[str]] = ..., revision: _Optional[str] = ..., unlisted_allowed: bool = ..., withheld: _Optional[_Iterable[str]] = ..., user_event: _Optional[str] = ...) -> None: ...

class Call(_message.Message):
    __slots__ = ("tool", "arguments", "approved", "validated", "approver", "approval", "schema", "sends_key", "trace")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    VALIDATED_FIELD_NUMBER: _ClassVar[int]
    APPROVER_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    SENDS_KEY_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    tool: str
    arguments: str
    approved: bool
    validated: str
    approver: str
    approval: str
    schema: str
    sends_key: bool
    trace: str
    def __init__(self, tool: _Optional[str] = ..., arguments: _Optional[str] = ..., approved: bool = ..., validated: _Optional[str] = ..., approver: _Optional[str] = ..., approval: _Optional[str] = ..., schema: _Optional[str] = ..., sends_key: bool = ..., trace: _Optional[str] = ...) -> None: ...

class AdmitRequest(_message.Message):
    __slots__ = ("toolset", "conversation", "calls", "request_id", "dry_run", "context")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    conversation: str
    calls: _containers.RepeatedCompositeFieldContainer[Call]
    request_id: str
    dry_run: bool
    context: str
    def __init__(self, toolset: _Optional[str] = ..., conversation: _Optional[str] = ..., calls: _Optional[_Iterable[_Union[Call, _Mapping]]] = ..., request_id: _Optional[str] = ..., dry_run: bool = ..., context: _Optional[str] = ...) -> None: ...

class AdmitResponse(_message.Message):
    __slots__ = ("verdicts",)
    VERDICTS_FIELD_NUMBER: _ClassVar[int]
    verdicts: _containers.RepeatedCompositeFieldContainer[Verdict]
    def __init__(self, verdicts: _Optional[_Iterable[_Union[Verdict, _Mapping]]] = ...) -> None: ...

class Verdict(_message.Message):
    __slots__ = ("tool", "allowed", "run", "reason", "tools", "message", "replayed", "rule", "wants_result", "duplicate_of", "result", "cause", "key", "by_operator", "approval")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ALLOWED_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    REPLAYED_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    WANTS_RESULT_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_OF_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    BY_OPERATOR_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_FIELD_NUMBER: _ClassVar[int]
    tool: str
    allowed: bool
    run: str
    reason: Reason
    tools: _containers.RepeatedScalarFieldContainer[str]
    message: str
    replayed: bool
    rule: str
    wants_result: bool
    duplicate_of: str
    result: str
    cause: str
    key: str
    by_operator: bool
    approval: str
    def __init__(self, tool: _Optional[str] = ..., allowed: bool = ..., run: _Optional[str] = ..., reason: _Optional[_Union[Reason, str]] = ..., tools: _Optional[_Iterable[str]] = ..., message: _Optional[str] = ..., replayed: bool = ..., rule: _Optional[str] = ..., wants_result: bool = ..., duplicate_of: _Optional[str] = ..., result: _Optional[str] = ..., cause: _Optional[str] = ..., key: _Optional[str] = ..., by_operator: bool = ..., approval: _Optional[str] = ...) -> None: ...

class RecordRequest(_message.Message):
    __slots__ = ("toolset", "conversation", "run", "call", "outcome", "request_id", "context", "result", "arguments", "validated", "tool_error")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    VALIDATED_FIELD_NUMBER: _ClassVar[int]
    TOOL_ERROR_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    conversation: str
    run: str
    call: Call
    outcome: Outcome
    request_id: str
    context: str
    result: str
    arguments: str
    validated: str
    tool_error: bool
    def __init__(self, toolset: _Optional[str] = ..., conversation: _Optional[str] = ..., run: _Optional[str] = ..., call: _Optional[_Union[Call, _Mapping]] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., request_id: _Optional[str] = ..., context: _Optional[str] = ..., result: _Optional[str] = ..., arguments: _Optional[str] = ..., validated: _Optional[str] = ..., tool_error: bool = ...) -> None: ...

class RecordResponse(_message.Message):
    __slots__ = ("run", "violation", "warnings", "outcome", "retryable")
    RUN_FIELD_NUMBER: _ClassVar[int]
    VIOLATION_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    RETRYABLE_FIELD_NUMBER: _ClassVar[int]
    run: str
    violation: Verdict
    warnings: _containers.RepeatedScalarFieldContainer[str]
    outcome: Outcome
    retryable: bool
    def __init__(self, run: _Optional[str] = ..., violation: _Optional[_Union[Verdict, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., retryable: bool = ...) -> None: ...

class ResetRequest(_message.Message):
    __slots__ = ("toolset", "conversation", "tools", "all", "by", "note")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    ALL_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    conversation: str
    tools: _containers.RepeatedScalarFieldContainer[str]
    all: bool
    by: str
    note: str
    def __init__(self, toolset: _Optional[str] = ..., conversation: _Optional[str] = ..., tools: _Optional[_Iterable[str]] = ..., all: bool = ..., by: _Optional[str] = ..., note: _Optional[str] = ...) -> None: ...

class ResetResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DeleteRequest(_message.Message):
    __slots__ = ("toolset", "conversation")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    conversation: str
    def __init__(self, toolset: _Optional[str] = ..., conversation: _Optional[str] = ...) -> None: ...

class DeleteResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ForkRequest(_message.Message):
    __slots__ = ("toolset", "conversation", "new_conversation")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    NEW_CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    conversation: str
    new_conversation: str
    def __init__(self, toolset: _Optional[str] = ..., conversation: _Optional[str] = ..., new_conversation: _Optional[str] = ...) -> None: ...

class ForkResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class BatchRequest(_message.Message):
    __slots__ = ("operations",)
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    operations: _containers.RepeatedCompositeFieldContainer[Operation]
    def __init__(self, operations: _Optional[_Iterable[_Union[Operation, _Mapping]]] = ...) -> None: ...

class BatchResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[Result]
    def __init__(self, results: _Optional[_Iterable[_Union[Result, _Mapping]]] = ...) -> None: ...

class Operation(_message.Message):
    __slots__ = ("query", "admit", "record")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    ADMIT_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    query: QueryRequest
    admit: AdmitRequest
    record: RecordRequest
    def __init__(self, query: _Optional[_Union[QueryRequest, _Mapping]] = ..., admit: _Optional[_Union[AdmitRequest, _Mapping]] = ..., record: _Optional[_Union[RecordRequest, _Mapping]] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ("query", "admit", "record", "error")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    ADMIT_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    query: QueryResponse
    admit: AdmitResponse
    record: RecordResponse
    error: Error
    def __init__(self, query: _Optional[_Union[QueryResponse, _Mapping]] = ..., admit: _Optional[_Union[AdmitResponse, _Mapping]] = ..., record: _Optional[_Union[RecordResponse, _Mapping]] = ..., error: _Optional[_Union[Error, _Mapping]] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("toolset",)
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    def __init__(self, toolset: _Optional[str] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("tools", "unlisted", "mode", "lease", "revision", "define", "paused")
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    UNLISTED_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    DEFINE_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    tools: _containers.RepeatedCompositeFieldContainer[Tool]
    unlisted: Unlisted
    mode: Mode
    lease: _duration_pb2.Duration
    revision: str
    define: _containers.RepeatedCompositeFieldContainer[Named]
    paused: _containers.RepeatedCompositeFieldContainer[Pause]
    def __init__(self, tools: _Optional[_Iterable[_Union[Tool, _Mapping]]] = ..., unlisted: _Optional[_Union[Unlisted, str]] = ..., mode: _Optional[_Union[Mode, str]] = ..., lease: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., revision: _Optional[str] = ..., define: _Optional[_Iterable[_Union[Named, _Mapping]]] = ..., paused: _Optional[_Iterable[_Union[Pause, _Mapping]]] = ...) -> None: ...

class Pause(_message.Message):
    __slots__ = ("name", "by", "note", "time")
    NAME_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    name: str
    by: str
    note: str
    time: _timestamp_pb2.Timestamp
    def __init__(self, name: _Optional[str] = ..., by: _Optional[str] = ..., note: _Optional[str] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Tool(_message.Message):
    __slots__ = ("name", "prerequisites", "rerun", "blocked_by", "max_runs", "compare_parameters", "ignore_parameters", "rerun_after", "rerun_window", "undone_by", "valid_for", "needs_approval", "event", "required_before_finish", "required_after", "long_running", "data", "require", "needs_approval_when", "keep", "fails_when", "limits", "covers", "when", "keep_result", "show", "read_only", "user_message", "trust", "arguments_from", "shadow", "define", "idempotent_for", "operator_within")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PREREQUISITES_FIELD_NUMBER: _ClassVar[int]
    RERUN_FIELD_NUMBER: _ClassVar[int]
    BLOCKED_BY_FIELD_NUMBER: _ClassVar[int]
    MAX_RUNS_FIELD_NUMBER: _ClassVar[int]
    COMPARE_PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    IGNORE_PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    RERUN_AFTER_FIELD_NUMBER: _ClassVar[int]
    RERUN_WINDOW_FIELD_NUMBER: _ClassVar[int]
    UNDONE_BY_FIELD_NUMBER: _ClassVar[int]
    VALID_FOR_FIELD_NUMBER: _ClassVar[int]
    NEEDS_APPROVAL_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_BEFORE_FINISH_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_AFTER_FIELD_NUMBER: _ClassVar[int]
    LONG_RUNNING_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    REQUIRE_FIELD_NUMBER: _ClassVar[int]
    NEEDS_APPROVAL_WHEN_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    FAILS_WHEN_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    COVERS_FIELD_NUMBER: _ClassVar[int]
    WHEN_FIELD_NUMBER: _ClassVar[int]
    KEEP_RESULT_FIELD_NUMBER: _ClassVar[int]
    SHOW_FIELD_NUMBER: _ClassVar[int]
    READ_ONLY_FIELD_NUMBER: _ClassVar[int]
    USER_MESSAGE_FIELD_NUMBER: _ClassVar[int]
    TRUST_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FROM_FIELD_NUMBER: _ClassVar[int]
    SHADOW_FIELD_NUMBER: _ClassVar[int]
    DEFINE_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENT_FOR_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_WITHIN_FIELD_NUMBER: _ClassVar[int]
    name: str
    prerequisites: _containers.RepeatedCompositeFieldContainer[Prerequisite]
    rerun: Rerun
    blocked_by: _containers.RepeatedCompositeFieldContainer[Reference]
    max_runs: int
    compare_parameters: _containers.RepeatedScalarFieldContainer[str]
    ignore_parameters: _containers.RepeatedScalarFieldContainer[str]
    rerun_after: _containers.RepeatedCompositeFieldContainer[Reference]
    rerun_window: _duration_pb2.Duration
    undone_by: _containers.RepeatedCompositeFieldContainer[Reference]
    valid_for: _duration_pb2.Duration
    needs_approval: bool
    event: bool
    required_before_finish: bool
    required_after: _containers.RepeatedScalarFieldContainer[str]
    long_running: bool
    data: str
    require: _containers.RepeatedCompositeFieldContainer[Condition]
    needs_approval_when: str
    keep: _containers.RepeatedCompositeFieldContainer[Keep]
    fails_when: str
    limits: _containers.RepeatedCompositeFieldContainer[Limit]
    covers: _containers.RepeatedScalarFieldContainer[str]
    when: str
    keep_result: bool
    show: _containers.RepeatedScalarFieldContainer[str]
    read_only: bool
    user_message: bool
    trust: _containers.RepeatedCompositeFieldContainer[Named]
    arguments_from: str
    shadow: bool
    define: _containers.RepeatedCompositeFieldContainer[Named]
    idempotent_for: _duration_pb2.Duration
    operator_within: _duration_pb2.Duration
    def __init__(self, name: _Optional[str] = ..., prerequisites: _Optional[_Iterable[_Union[Prerequisite, _Mapping]]] = ..., rerun: _Optional[_Union[Rerun, str]] = ..., blocked_by: _Optional[_Iterable[_Union[Reference, _Mapping]]] = ..., max_runs: _Optional[int] = ..., compare_parameters: _Optional[_Iterable[str]] = ..., ignore_parameters: _Optional[_Iterable[str]] = ..., rerun_after: _Optional[_Iterable[_Union[Reference, _Mapping]]] = ..., rerun_window: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., undone_by: _Optional[_Iterable[_Union[Reference, _Mapping]]] = ..., valid_for: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., needs_approval: bool = ..., event: bool = ..., required_before_finish: bool = ..., required_after: _Optional[_Iterable[str]] = ..., long_running: bool = ..., data: _Optional[str] = ..., require: _Optional[_Iterable[_Union[Condition, _Mapping]]] = ..., needs_approval_when: _Optional[str] = ..., keep: _Optional[_Iterable[_Union[Keep, _Mapping]]] = ..., fails_when: _Optional[str] = ..., limits: _Optional[_Iterable[_Union[Limit, _Mapping]]] = ..., covers: _Optional[_Iterable[str]] = ..., when: _Optional[str] = ..., keep_result: bool = ..., show: _Optional[_Iterable[str]] = ..., read_only: bool = ..., user_message: bool = ..., trust: _Optional[_Iterable[_Union[Named, _Mapping]]] = ..., arguments_from: _Optional[str] = ..., shadow: bool = ..., define: _Optional[_Iterable[_Union[Named, _Mapping]]] = ..., idempotent_for: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., operator_within: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class Named(_message.Message):
    __slots__ = ("name", "value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: str
    def __init__(self, name: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...

class Condition(_message.Message):
    __slots__ = ("that", "message")
    THAT_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    that: str
    message: str
    def __init__(self, that: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Keep(_message.Message):
    __slots__ = ("name", "value", "key", "each")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    EACH_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: str
    key: str
    each: str
    def __init__(self, name: _Optional[str] = ..., value: _Optional[str] = ..., key: _Optional[str] = ..., each: _Optional[str] = ...) -> None: ...

class Limit(_message.Message):
    __slots__ = ("name", "max", "sum", "per", "window", "counts", "scope", "message", "was", "start_afresh", "start_afresh_label", "actual")
    NAME_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    SUM_FIELD_NUMBER: _ClassVar[int]
    PER_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    WAS_FIELD_NUMBER: _ClassVar[int]
    START_AFRESH_FIELD_NUMBER: _ClassVar[int]
    START_AFRESH_LABEL_FIELD_NUMBER: _ClassVar[int]
    ACTUAL_FIELD_NUMBER: _ClassVar[int]
    name: str
    max: str
    sum: str
    per: _containers.RepeatedScalarFieldContainer[str]
    window: _duration_pb2.Duration
    counts: Counts
    scope: Scope
    message: str
    was: str
    start_afresh: bool
    start_afresh_label: str
    actual: str
    def __init__(self, name: _Optional[str] = ..., max: _Optional[str] = ..., sum: _Optional[str] = ..., per: _Optional[_Iterable[str]] = ..., window: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., counts: _Optional[_Union[Counts, str]] = ..., scope: _Optional[_Union[Scope, str]] = ..., message: _Optional[str] = ..., was: _Optional[str] = ..., start_afresh: bool = ..., start_afresh_label: _Optional[str] = ..., actual: _Optional[str] = ...) -> None: ...

class Prerequisite(_message.Message):
    __slots__ = ("any_of",)
    ANY_OF_FIELD_NUMBER: _ClassVar[int]
    any_of: _containers.RepeatedCompositeFieldContainer[Reference]
    def __init__(self, any_of: _Optional[_Iterable[_Union[Reference, _Mapping]]] = ...) -> None: ...

class Reference(_message.Message):
    __slots__ = ("tool", "same", "message")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    SAME_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    tool: str
    same: _containers.RepeatedCompositeFieldContainer[ArgumentPair]
    message: str
    def __init__(self, tool: _Optional[str] = ..., same: _Optional[_Iterable[_Union[ArgumentPair, _Mapping]]] = ..., message: _Optional[str] = ...) -> None: ...

class ArgumentPair(_message.Message):
    __slots__ = ("argument", "other_argument")
    ARGUMENT_FIELD_NUMBER: _ClassVar[int]
    OTHER_ARGUMENT_FIELD_NUMBER: _ClassVar[int]
    argument: str
    other_argument: str
    def __init__(self, argument: _Optional[str] = ..., other_argument: _Optional[str] = ...) -> None: ...

class HistoryRequest(_message.Message):
    __slots__ = ("toolset", "conversation", "page_size", "page_token")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    conversation: str
    page_size: int
    page_token: str
    def __init__(self, toolset: _Optional[str] = ..., conversation: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class HistoryResponse(_message.Message):
    __slots__ = ("runs", "next_page_token")
    RUNS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    runs: _containers.RepeatedCompositeFieldContainer[Run]
    next_page_token: str
    def __init__(self, runs: _Optional[_Iterable[_Union[Run, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Run(_message.Message):
    __slots__ = ("id", "tool", "outcome", "age", "reset", "key")
    ID_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    RESET_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    id: str
    tool: str
    outcome: Outcome
    age: _duration_pb2.Duration
    reset: bool
    key: str
    def __init__(self, id: _Optional[str] = ..., tool: _Optional[str] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., age: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., reset: bool = ..., key: _Optional[str] = ...) -> None: ...

class CheckApprovalRequest(_message.Message):
    __slots__ = ("toolset", "approval")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    approval: str
    def __init__(self, toolset: _Optional[str] = ..., approval: _Optional[str] = ...) -> None: ...

class CheckApprovalResponse(_message.Message):
    __slots__ = ("ended",)
    ENDED_FIELD_NUMBER: _ClassVar[int]
    ended: bool
    def __init__(self, ended: bool = ...) -> None: ...

class LocateRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LocateResponse(_message.Message):
    __slots__ = ("addresses", "challenge", "proof")
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    CHALLENGE_FIELD_NUMBER: _ClassVar[int]
    PROOF_FIELD_NUMBER: _ClassVar[int]
    addresses: _containers.RepeatedScalarFieldContainer[str]
    challenge: bytes
    proof: bytes
    def __init__(self, addresses: _Optional[_Iterable[str]] = ..., challenge: _Optional[bytes] = ..., proof: _Optional[bytes] = ...) -> None: ...

class ProveRequest(_message.Message):
    __slots__ = ("challenge",)
    CHALLENGE_FIELD_NUMBER: _ClassVar[int]
    challenge: bytes
    def __init__(self, challenge: _Optional[bytes] = ...) -> None: ...

class ProveResponse(_message.Message):
    __slots__ = ("proof",)
    PROOF_FIELD_NUMBER: _ClassVar[int]
    proof: bytes
    def __init__(self, proof: _Optional[bytes] = ...) -> None: ...
