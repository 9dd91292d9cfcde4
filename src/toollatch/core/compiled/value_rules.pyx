"""One tool's rules on values, with their expressions compiled."""


@cython.final
cdef class CompiledCondition:
    cdef str rule, message
    cdef Expression that

    def __init__(self, str rule, written, names):
        self.rule, self.message, self.that = rule, written.message, compiled(written.that, names)


@cython.final
cdef class CompiledKeep:
    cdef str name
    cdef Expression value, key, each  # the last two may be None
    cdef str key_rule  # a fingerprint of the key's expression, if a call alone decides the key
    cdef bint reads_result, only_true

    def __init__(self, written, names):
        self.name, self.key_rule = written.name, ""
        self.value = compiled(written.value, names, True, bool(written.each))
        self.key = compiled(written.key, names, True, bool(written.each))
        self.each = compiled(written.each, names, True)
        if self.key is not None and self.key.reads <= {"args", "context", "tool"}:
            self.key_rule = rule_fingerprint(written.key, names)
        parts = [part for part in (self.value, self.key, self.each) if part is not None]
        self.reads_result = any(["result" in part.reads for part in parts])
        self.only_true = self.value.is_true


@cython.final
cdef class CompiledTrust:
    cdef str name
    cdef Expression value
    cdef tuple source  # as in a `Trusted` note

    def __init__(self, tool, written, names):
        self.name, self.value = written.name, compiled(written.value, names, True)
        sources = written.value, tool.when, tool.arguments_from
        parts = [rule_fingerprint(source, names) for source in sources]
        meaning = xxhash.xxh3_64_hexdigest(encode_json([parts, sorted(tool.covers)]))
        self.source = tool.name, written.name, meaning


@cython.final
cdef class ValueRules:
    cdef list conditions
    cdef list hiding  # those that do not read the arguments
    cdef list limits, keeps, trusts
    cdef Expression approval, fails_when  # either may be None
    cdef tuple show
    cdef bint keep_result

    def __init__(self, tool, names):
        self.conditions = [
            CompiledCondition(f"{tool.name}.require[{place}]", condition, names)
            for place, condition in enumerate(tool.require)
        ]
        self.hiding = [
            one for one in self.conditions if "args" not in (<CompiledCondition>one).that.reads
        ]
        self.limits = [CompiledLimit(tool.name, limit, names) for limit in tool.limits]
        self.keeps = [CompiledKeep(keep, names) for keep in tool.keep]
        self.trusts = [CompiledTrust(tool, trust, names) for trust in tool.trust]
        if isinstance(tool.needs_approval, str):
            self.approval = compiled(tool.needs_approval, names)
        self.fails_when = compiled(tool.fails_when, names, True)
        self.show, self.keep_result = tool.show, tool.keep_result

    cdef list checks(self):
        """The expressions that a call is judged by, with None for some that it lacks."""
        limits = [part for limit in self.limits for part in (limit.max, limit.sum, *limit.per)]
        return [*[(<CompiledCondition>c).that for c in self.conditions], self.approval, *limits]


cdef bint reads_result(tool) except -1:
    has_actual = any([limit.actual for limit in tool.limits])
    return bool(tool.keep or tool.trust or tool.fails_when or tool.keep_result or has_actual)


cdef bint has_value_rules(tool) except -1:
    asks_by_value = isinstance(tool.needs_approval, str) or tool.operator_within
    return bool(reads_result(tool) or asks_by_value or tool.require or tool.limits or tool.show)


cdef str rule_fingerprint(str source, names):
    """Stored beside what the expression gave, to tell whether it is still the same one."""
    return xxhash.xxh32_hexdigest(meaning_of(part_written_out(source, names.defined)).encode())


cdef Expression compiled(str source, names, bint result=False, bint item=False):
    return compile_expression(source, names, result=result, item=item) if source else None
