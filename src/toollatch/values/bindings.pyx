"""What expressions can read of one call, and the time that those of one request may take."""

cdef object EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
cdef Py_ssize_t MAX_CONTEXT_BYTES = bounds.MAX_CONTEXT_BYTES
cdef Py_ssize_t MAX_RESULT_BYTES = bounds.MAX_RESULT_BYTES

cdef enum:
    PARSING_COST = 60  # nanoseconds a byte, at worst
    CACHED_CONTEXT_BYTES = 1 << 20

# A host sends the same context with request after request. Nothing changes a parsed one.
cdef dict contexts = {}
cdef Py_ssize_t cached_bytes = 0


@cython.final
@cython.no_gc
cdef class TimeBudget:
    """The time that one request's expressions have taken. It belongs to that request's thread."""

    cdef TimeBudget for_reports(self):
        """The request's second budget, for the rules that only report."""
        self.second = self.second or TimeBudget()
        return self.second


@cython.final
cdef class Bindings:
    """It belongs to one thread, and changes nothing that it is given. Text is parsed when read.

    `arguments`, `context` and `result` are None where they are not known. `written` is the
    arguments as the model wrote them, if the tool gets others. `call_schema` is `Call.schema`.
    """

    def __init__(
        self, str tool, dict arguments, Schema schema, str context, long long now, history,
        str result, TimeBudget budget=None, dict written=None, str call_schema="",
    ):
        self.tool = tool
        self.arguments = arguments
        self.schema = schema
        self.context_text = context
        self.now = now
        self.history = history
        self.result_text = result
        self.budget = TimeBudget() if budget is None else budget
        self.written = written
        self.call_schema = call_schema

    cdef Bindings loosened(self):
        """The same call in its loose form. Its `arguments` are these if no text spells a number."""
        if self.loose_twin is None:
            arguments = self.arguments
            if arguments is not None:
                given = arguments if self.schema is None else self.schema.convert(arguments, True)
                if (loose := loose_arguments(given, self.schema, self.call_schema)) is not given:
                    arguments = loose
            self.loose_twin = self.with_arguments(arguments, self.schema)
            self.loose_twin.loose = True
        return self.loose_twin

    cdef Bindings with_arguments(self, dict arguments, Schema schema):
        return Bindings(
            self.tool, arguments, schema, self.context_text, self.now, self.history,
            self.result_text, self.budget, None, self.call_schema,
        )

    cdef frozenset declared_types(self, tuple path):
        """Of a place in the arguments, by the manifest's schema or else the call's."""
        schema = self.schema or schema_in(self.call_schema)
        return frozenset() if schema is None else schema.types(*path)

    cdef object variable(self, str name):
        if name == "args":
            if self.arguments is None:
                raise ExpressionError("the call's arguments are not known")
            return self.arguments
        if name == "context":
            if self.context is None:
                self.context = read_context(self)
            if type(self.context) is str:
                raise ExpressionError(f"the context {self.context}")
            return self.context
        if name == "result":
            if self.result_text is None:
                raise ExpressionError("the result was not given")
            if self.result is None:
                self.result = self.parse(self.result_text, MAX_RESULT_BYTES) or (self.result_text,)
            if type(self.result) is str:
                raise ExpressionError(f"the result {self.result}")
            return (<tuple>self.result)[0]
        if name == "now":
            return EPOCH + timedelta(0, 0, self.now)
        return self.tool if name == "tool" else self.item

    cdef object parse(self, str text, Py_ssize_t limit):
        """Gives the value in a tuple, None if the text is not JSON, or what else is wrong."""
        cdef long long start = monotonic_ns() if len(text) > 1024 else 0
        try:
            if len(text) > limit or (len(text) > limit // 4 and len(text.encode()) > limit):
                return f"is larger than {limit >> 10} KiB"
            return (decode_json(text),)
        except RecursionError:
            return "is nested too deeply"
        except msgspec.ValidationError:
            return "holds a number that is too large"
        except UnicodeError:
            return "is not valid Unicode"
        except msgspec.DecodeError:
            return None
        finally:
            if start:
                self.budget.spent += min(monotonic_ns() - start, PARSING_COST * len(text))


cdef object read_context(Bindings scope):
    global cached_bytes
    if scope.context_text is None:
        return "is not known"
    cdef str text = scope.context_text or "{}"
    context = contexts.get(text)
    if context is not None:
        return context
    parsed = scope.parse(text, MAX_CONTEXT_BYTES)
    if type(parsed) is str:
        return parsed
    if parsed is None or type(parsed[0]) is not dict:
        return "is not a JSON object"
    if cached_bytes > CACHED_CONTEXT_BYTES:
        contexts.clear()
        cached_bytes = 0
    cached_bytes += len(text) + 64
    contexts[text] = parsed[0]
    return parsed[0]
