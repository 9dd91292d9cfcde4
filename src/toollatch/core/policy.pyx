"""Validated rules, compiled: masks for what a tool's name decides, and views for the rest.

A view groups one tool's runs by some of their arguments, for one purpose. A tool gets only the
views that some rule reads, so it pays for no rule that it does not have.
"""

cimport cython
from cpython.mem cimport PyMem_RawFree
from libc.math cimport llround

from toollatch.core.bits cimport mask_of, scramble, set_bit
from toollatch.core.buffer cimport append, zeroed

from toollatch.rules import Rerun

cdef Projection NAME_ONLY = Projection(())
cdef Projection EVERY_ARGUMENT = Projection((), all_but=True)


cdef int64_t microseconds(double seconds) except? -1:
    if not -1e12 < seconds < 1e12:
        raise ValueError(f"{seconds} is not a usable number of seconds")
    return llround(seconds * 1e6)


cdef int64_t duration(object seconds) except -1:
    return 0 if seconds is None else max(1, microseconds(seconds))


@cython.final
@cython.no_gc
cdef class View:
    """One tool's runs, in buckets by their key under a projection."""


@cython.final
@cython.no_gc
cdef class Link:
    """A reference, compiled."""


@cython.final
@cython.no_gc
cdef class CompiledTool:
    """One tool's rules, compiled."""

    def __init__(self, uint32_t index, tool):
        self.name = tool.name
        self.index = index
        self.event = tool.event
        self.needs_approval = tool.needs_approval
        self.leased = not tool.long_running
        self.limit = 1 if tool.rerun == Rerun.DISABLED else tool.max_runs or 0
        self.rerun_window = duration(tool.rerun_window)
        self.valid_for = duration(tool.valid_for)
        self.views = []
        self.affects = []


@cython.final
cdef class Policy:
    """A toolset's rules, compiled. It never changes."""

    def __cinit__(self, rules, revision=None):
        self.rules = rules
        self.revision = revision or rules.revision
        self.shadow = rules.shadow
        self.unlisted_allowed = rules.unlisted_allowed
        self.open = rules.unlisted_allowed or rules.shadow
        self.lease = duration(rules.lease)
        self.gates = [CompiledTool(index, tool) for index, tool in enumerate(rules.tools)]
        self.by_name = {(<CompiledTool>gate).name: gate for gate in self.gates}
        self.required = []
        self.views = []
        self.listings = {}
        self.listing_bytes = 300 + sum([len(name.encode()) + 11 for name in self.by_name])

        self.words = (len(self.gates) + 63) // 64
        self.listable = <uint64_t*>zeroed(3 * self.words, sizeof(uint64_t))
        self.conditional = self.listable + self.words
        self.timed = self.conditional + self.words
        self.first_term = <uint32_t*>zeroed(len(self.gates) + 1, sizeof(uint32_t))
        self.terms = Buffer()
        self.terms.grow(0)

        cdef Compiler compiler = Compiler(self)
        for gate, tool in zip(self.gates, rules.tools):
            compiler.add_links(gate, tool)
            compiler.add_own_views(gate, tool)
            compiler.add_masks(gate)
        for gate in self.gates:
            compiler.add_latest_views(gate)

    def __dealloc__(self):
        PyMem_RawFree(self.listable)
        PyMem_RawFree(self.first_term)


@cython.final
cdef class Compiler:
    cdef Policy policy
    cdef dict views
    cdef dict projections

    def __init__(self, Policy policy):
        self.policy = policy
        self.views = {}
        self.projections = {(): NAME_ONLY}

    cdef void add_links(self, CompiledTool gate, tool):
        gate.prerequisites = [self.links(gate, any_of, GRANTS) for any_of in tool.prerequisites]
        gate.blocked_by = self.links(gate, tool.blocked_by, BLOCKS)
        gate.rerun_after = self.links(gate, tool.rerun_after, EFFECTS)
        gate.undone_by = self.links(gate, tool.undone_by, EFFECTS)

        cdef size_t names = 0
        for references in (*tool.prerequisites, tool.blocked_by):
            for reference in references:
                names += len(reference.tool.encode()) + 3
        self.policy.longest_names = max(self.policy.longest_names, names)

    cdef list links(self, CompiledTool gate, tuple references, Purpose purpose):
        cdef list links = []
        cdef Link link
        cdef CompiledTool other
        for reference in references:
            other = self.policy.by_name[reference.tool]
            link = Link()
            link.same = reference.same
            link.own = self.projection(tuple([pair[0] for pair in reference.same]))
            theirs = self.projection(tuple([pair[1] for pair in reference.same]))
            link.view = self.view(other, purpose, theirs)
            if purpose == EFFECTS:
                other.affects.append(gate.index)
            elif reference.same:
                gate.keyed = True
            if purpose == GRANTS:
                link.any_run = other.granting = self.view(other, GRANTS, NAME_ONLY)
            elif purpose == BLOCKS and not reference.same:
                link.any_run = other.blocking = link.view
            links.append(link)
        return links

    cdef void add_own_views(self, CompiledTool gate, tool):
        if gate.limit:
            gate.counting = self.view(gate, COUNTS, NAME_ONLY)
        if tool.rerun == Rerun.DIFFERENT_PARAMETERS:
            compared = EVERY_ARGUMENT
            if tool.compare_parameters:
                compared = self.projection(tool.compare_parameters)
            elif tool.ignore_parameters:
                compared = Projection(tuple(set(tool.ignore_parameters)), all_but=True)
            gate.by_parameters = self.view(gate, COUNTS, compared)
            gate.keyed = True
        if tool.required_before_finish:
            gate.granting = self.view(gate, GRANTS, NAME_ONLY)
            gate.required_after = [
                self.view(self.policy.by_name[name], EFFECTS, NAME_ONLY)
                for name in tool.required_after
            ]
            self.policy.required.append(gate)

    cdef void add_latest_views(self, CompiledTool gate):
        """Runs that can be undone would otherwise pile up while that is in doubt."""
        cdef set names = {name for link in gate.undone_by for name in (<Link>link).own.names}
        cdef View view
        for view in gate.views[:]:
            if gate.undone_by and view.purpose == GRANTS:
                telling = tuple(sorted(names.union(view.projection.names)))
                view.latest = self.view(gate, LATEST, self.projection(telling))

    cdef void add_masks(self, CompiledTool gate):
        cdef Policy policy = self.policy
        cdef list any_of
        self.add_terms([any_of[0] for any_of in gate.prerequisites if len(any_of) == 1], ALL_GRANT)
        for any_of in gate.prerequisites:
            if len(any_of) > 1:
                self.add_terms(any_of, ANY_GRANT)
        self.add_terms([link for link in gate.blocked_by if (<Link>link).own.name_only], NONE_BLOCK)

        policy.first_term[gate.index + 1] = policy.terms.length // sizeof(Term)
        if policy.first_term[gate.index + 1] > policy.first_term[gate.index]:
            set_bit(policy.conditional, gate.index)
        if not gate.event:
            set_bit(policy.listable, gate.index)
        if gate.rerun_window or gate.valid_for:
            set_bit(policy.timed, gate.index)

    cdef void add_terms(self, list links, Test test):
        """One term for each word that has any of these tools in it."""
        cdef dict masks = {}
        cdef Link link
        cdef Term term
        for link in links:
            word = link.view.tool >> 6
            masks[word] = masks.get(word, 0) | mask_of(link.view.tool)
        while masks:
            term.word, term.mask = masks.popitem()
            term.test = OR_NEXT if test == ANY_GRANT and masks else test
            append(self.policy.terms, &term, sizeof(term))

    cdef Projection projection(self, tuple names):
        if names not in self.projections:
            self.projections[names] = Projection(names)
        return self.projections[names]

    cdef View view(self, CompiledTool gate, Purpose purpose, Projection projection):
        identity = (gate.index, <int>purpose, projection)
        cdef View view = self.views.get(identity)
        if view is None:
            view = self.views[identity] = View()
            view.number = len(self.policy.views)
            view.tool = gate.index
            view.salt = scramble(view.number + 1)
            view.purpose = purpose
            view.projection = projection
            gate.views.append(view)
            self.policy.views.append(view)
        return view
