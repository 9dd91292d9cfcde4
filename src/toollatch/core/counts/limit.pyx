"""A limit, compiled."""

cimport cython

from toollatch.rules import Counts, Scope
from toollatch.values import compile_expression


cdef class Counting:
    """Which of a count's runs add up to its use."""

    def __init__(self, int64_t window, counts):
        self.window, self.counts = window, Counts(counts)


@cython.final
cdef class CompiledLimit(Counting):
    """Its policy owns it. Once the engine has given it an id, it never changes."""

    def __init__(self, str owner, written, kept):
        window = 0 if written.window is None else max(1, round(written.window * 1e6))
        Counting.__init__(self, window, written.counts)
        self.written, self.owner, self.rule = written, owner, f"{owner}.{written.name}"
        if (fixed := written.fixed_max) is None:
            self.max = compile_expression(written.max, kept)
        else:
            self.fixed_max = int(fixed) if fixed == int(fixed) else fixed
        self.sum = compile_expression(written.sum, kept) if written.sum else None
        self.per = tuple([compile_expression(one, kept, counted=True) for one in written.per])
        self.shared = written.scope == Scope.TOOLSET
        self.hides = self.max is None and self.sum is None and not (self.shared or self.per)
