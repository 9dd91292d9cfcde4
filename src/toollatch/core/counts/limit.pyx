"""A limit, compiled."""


@cython.final
cdef class CompiledLimit:
    """Its policy owns it. Once the engine has given it an id, it never changes."""

    cdef readonly object written
    cdef readonly str owner
    cdef readonly str rule  # TOOL.LIMIT
    cdef readonly int64_t window  # microseconds; 0 for none
    cdef readonly object counts, fixed_max
    cdef readonly Expression max, sum, actual
    cdef readonly tuple per
    cdef readonly bint shared, hides
    cdef public str id  # starts the ids of its counts, and outlives a rename; the engine sets it
    cdef public object seed  # of their fingerprints
    cdef public bint inherits_runs  # its owner's runs that took nothing from it count too
    cdef public object stopped  # makes the error of every call that it applies to; usually None

    def __init__(self, str owner, written, names):
        self.window = 0 if written.window is None else max(1, round(written.window * 1e6))
        self.counts = Counts(written.counts)
        self.written = part_written_out(written, names.defined)  # so that a name changes nothing
        self.owner, self.rule = owner, f"{owner}.{written.name}"
        if (fixed := self.written.fixed_max) is None:
            self.max = compile_expression(written.max, names) if written.max else None
        else:
            self.fixed_max = int(fixed) if fixed == int(fixed) else fixed
        self.sum = compile_expression(written.sum, names) if written.sum else None
        if written.actual:
            self.actual = compile_expression(written.actual, names, result=True)
        self.per = tuple([compile_expression(one, names, counted=True) for one in written.per])
        self.shared = written.scope == Scope.TOOLSET
        self.hides = fixed is not None and self.sum is None and not (self.shared or self.per)
