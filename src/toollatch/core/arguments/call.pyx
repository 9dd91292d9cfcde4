"""One call of a tool, as a model made it."""

MAX_NAME_BYTES = bounds.MAX_NAME_BYTES


cpdef str checked_text(object text, str what, Py_ssize_t most):
    """Plain text of at most that many bytes."""
    cdef Py_ssize_t length
    if type(text) is not str:
        if not isinstance(text, str):
            raise InvalidArgument(f"{what} must be a string, not {type(text).__name__}")
        text = PyUnicode_FromObject(text)
    try:
        PyUnicode_AsUTF8AndSize(text, &length)
    except UnicodeEncodeError:
        raise InvalidArgument(f"{what} is not valid Unicode: it has a lone surrogate") from None
    if length > most:
        raise InvalidArgument(f"{what} has {length} bytes: use at most {most}")
    return <str>text


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Call:
    """`arguments` is JSON text or a dict; `approved` says that a person approved this call.

    `approval` names that person's one decision: a yes with `approved`, and otherwise a no.
    `approver` says who it was, for the record. `validated` is the arguments as a framework hands
    them on, and `schema` is the framework's JSON Schema for them. `sends_key` says that the tool
    will get its run's key. `trace` is a trace's id, for the record.
    """

    def __cinit__(
        self,
        tool,
        arguments=None,
        approved=False,
        validated=None,
        approver="",
        approval="",
        schema=None,
        bint sends_key=False,
        trace="",
    ):
        if approved is not True and approved is not False:  # "no" is true, too
            raise InvalidArgument(f"approved must be True or False, not {type(approved).__name__}")
        self.tool = checked_name(tool, "a tool name")
        self.arguments = json_text(arguments, "the arguments")
        self.approved = approved
        self.validated = json_text(validated, "the validated arguments")
        self.approver = checked_name(approver, "an approver")
        self.approval = checked_name(approval, "an approval's name")
        self.schema = json_text(schema, "the schema")
        self.sends_key = sends_key
        self.trace = checked_name(trace, "a trace id")

    def __repr__(self):
        return f"Call({self.tool!r}, ...)"  # argument values stay out of logs


cdef str result_text(object result):
    """None for a result that JSON cannot hold: it must not cost its run the outcome."""
    try:
        if isinstance(result, str):
            text = json_text(result, "the result")
        elif "null" in (text := encode_result(result).decode()):
            # That may have been NaN. As text with a NUL, it is an error to whatever reads it.
            exact = json.dumps(result, default=plain_result)
            text = encode_result(json.loads(exact, parse_constant="\0{}".format)).decode()
    except (TypeError, ValueError, RecursionError):
        return None
    return text[:bounds.MAX_RESULT_BYTES + 1]  # enough to show that it is too large


cdef str as_json(object value, str what):
    if not isinstance(value, str):
        try:
            return encoded(value)
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidArgument(f"{what} cannot be written as JSON: {error}") from None
    cdef str text = PyUnicode_FromObject(value)
    cdef Py_ssize_t length
    try:
        PyUnicode_AsUTF8AndSize(text, &length)
    except UnicodeEncodeError:
        # Escaped, a lone surrogate can travel. The NUL keeps the text from being valid JSON.
        return "\0" + text.encode("utf-8", "backslashreplace").decode()
    return text


cdef str encoded(object arguments):
    """msgspec is many times quicker, but would turn NaN, which must be refused, into null."""
    try:
        text = encode_quickly(arguments).decode()
        if "null" not in text:
            return text
    except (TypeError, ValueError):  # such as a lone surrogate, which must be refused too
        pass
    return encode_exactly(arguments)


def plain_value(value):
    if isinstance(value, Mapping):
        return dict(value)
    return msgspec.to_builtins(value, order="deterministic")


def plain_result(value):
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else plain_value(value)


cdef object encode_json = msgspec.json.Encoder().encode
cdef object encode_quickly = msgspec.json.Encoder(order="deterministic").encode
cdef object encode_result = msgspec.json.Encoder(enc_hook=plain_result).encode
cdef object encode_exactly = json.JSONEncoder(default=plain_value, separators=(",", ":")).encode
