"""Validated rules, compiled: masks for what a tool's name decides, and views for the rest.

Rules that refuse compare arguments in their loose form too, and rules that grant or free do not.

A view groups one tool's runs by some of their arguments, for one purpose. A tool gets only the
views that some rule reads, so it pays for no rule that it does not have.
"""

cdef enum Purpose:  # what a view's buckets keep
    GRANTS  # the succeeded runs that may still meet a prerequisite
    COUNTS  # the runs that may still count toward the tool's own limits
    BLOCKS  # the runs that may still block another tool
    EFFECTS  # when runs last started and ended, for `undoneBy` and `rerunAfter`
    LATEST  # the last success among runs that no rule can tell apart
    DOUBTS  # for `idempotentFor`: the runs that were ever unknown, and have not failed

cdef enum Test:  # what a clause asks of its word of tools
    ALL_GRANT
    NONE_BLOCK
    ANY_GRANT  # the last word of an anyOf,
    OR_NEXT  # and each word before it

cdef struct Clause:
    uint64_t mask
    uint32_t word
    Test test

cdef Py_ssize_t MOST_UNLISTED = 4096  # names whose coverage is remembered

cdef KeyProjection NAME_ONLY = KeyProjection(())
cdef KeyProjection EVERY_ARGUMENT = KeyProjection((), all_but=True, loose=True)


cpdef int64_t microseconds(double seconds) except? -1:
    if not -1e12 < seconds < 1e12:
        raise ValueError(f"{seconds} is not a usable number of seconds")
    return llround(seconds * 1e6)


cdef int64_t duration(object seconds) except -1:
    return 0 if seconds is None else max(1, microseconds(seconds))


@cython.final
@cython.no_gc
cdef class View:
    """One tool's runs, in buckets by their key under a projection."""

    cdef uint32_t number, tool
    cdef uint64_t salt
    cdef Purpose purpose
    cdef KeyProjection projection
    cdef str derivation  # its tool's
    cdef View latest  # for a GRANTS view whose runs can be undone


@cython.final
@cython.no_gc
cdef class CompiledReference:
    """A rule's reference to the runs of another tool."""

    cdef View view  # the other tool's runs, by its arguments
    cdef KeyProjection own  # this tool's arguments that must equal them
    cdef tuple same  # the names of both, in pairs
    cdef str derivation  # of this tool
    cdef str message


@cython.final
cdef class CompiledTool:
    """The rules of one tool, event or group. Its policy owns it, and it owns `members`."""

    cdef str name
    cdef uint32_t index
    cdef bint callable  # it is neither an event nor a group
    cdef bint event, is_group, needs_approval, leased, once, read_only, shadow
    cdef bint is_action  # it has a rule that a mere look-up would not have
    cdef bint reads_attempts  # to judge a call
    cdef bint wants_result  # a rule of it reads how its runs end
    cdef bint undoes_grants  # of another tool
    cdef bint keyed  # a blocker of it looks at a call's arguments
    cdef uint32_t limit  # of counting runs; 0 for none
    cdef int64_t rerun_window, valid_for, idempotent_for, operator_within  # µs; 0 for none

    cdef list prerequisites  # of lists of alternative links
    cdef list blocked_by, rerun_after  # of links
    cdef list grants_undone_by, blocks_undone_by  # `undoneBy`, where it refuses and where it frees
    cdef list required_after  # of views

    cdef list views  # every view of this tool's runs, among them these, each None unless needed:
    cdef View granting, blocking, counting, by_parameters, doubts
    cdef list affects  # the indexes of the tools that its runs undo or allow again

    cdef readonly object rules  # as they were written
    cdef ValueRules values  # None if it has none
    cdef Expression when, arguments_from  # a group's, or None
    cdef str derivation  # names the latter in a `Captured` note; or None
    cdef frozenset checked_names  # the kept names that its calls are judged by
    cdef dict dotted  # each compared argument with a dot in its name -> the rule that compares it
    cdef AppliedRules coverage
    cdef Schema schema
    cdef bint schema_read
    cdef uint64_t* members  # of a group: the tools that it hides with itself

    def __init__(self, uint32_t index, written, names):
        self.rules = written
        self.name = written.name
        self.index = index
        self.event = bool(written.event)
        self.is_group = bool(written.covers)
        self.callable = not (self.event or self.is_group)
        self.needs_approval = written.needs_approval is True
        self.once = written.rerun == Rerun.DISABLED
        self.read_only = written.read_only
        self.leased = not written.long_running
        self.limit = 1 if self.once else written.max_runs or 0
        self.rerun_window = duration(written.rerun_window)
        self.shadow = written.shadow
        self.is_action = self.once or bool(written.needs_approval or written.idempotent_for)
        self.is_action |= any([limit.counts is Counts.RUNS for limit in written.limits])
        self.valid_for = duration(written.valid_for)
        self.idempotent_for = duration(written.idempotent_for)
        self.operator_within = duration(written.operator_within)
        self.views = []
        self.affects = []
        self.wants_result = reads_result(written)
        self.values = ValueRules(written, names) if has_value_rules(written) else None
        self.when = compiled(written.when, names)
        self.arguments_from = compiled(written.arguments_from, names)
        if written.arguments_from:
            self.derivation = f"{self.name}:{rule_fingerprint(written.arguments_from, names)}"
        checks = [self.when, self.arguments_from]
        checks += () if self.values is None else self.values.checks()
        self.checked_names = frozenset().union(*[e.kept_names for e in checks if e is not None])
        self.reads_attempts = any(["attempted" in e.reads for e in checks if e is not None])
        self.dotted = {}

    def __dealloc__(self):
        PyMem_RawFree(self.members)


@cython.final
cdef class AppliedRules:
    """Whose rules apply to the calls of one name."""

    cdef tuple certain  # the tool, if it is listed, and its groups that have no `when`
    cdef tuple possible  # the same with its other groups too, in the manifest's order
    cdef bint reads_values  # one of them has a rule on values, or `varies`
    cdef bint varies  # one has a `when`, other arguments or another mode

    def __cinit__(self, Policy policy, str name):
        cdef CompiledTool own = policy.by_name.get(name), tool
        cdef list tools = [] if own is None else [own]
        if own is None or not own.event:
            tools += [t for t in policy.groups if t is not own and t.rules.covers_name(name)]
        self.possible = self.certain = tuple(tools)
        for tool in tools:
            self.varies |= tool.when is not None or tool.derivation is not None or tool.shadow
            self.reads_values |= self.varies or tool.values is not None
        if self.varies:
            self.certain = tuple([tool for tool in tools if tool is own or tool.when is None])


@cython.final
cdef class Policy:
    """A toolset's rules, compiled. It owns its bitsets, and never changes once it is in force."""

    cdef readonly object rules
    cdef readonly str revision
    cdef list tools  # events and groups too
    cdef dict by_name
    cdef list views
    cdef list required  # the tools that are required before finishing
    cdef bint shadow, unlisted_allowed
    cdef frozenset paused  # the names of tools and groups, or "*" for all
    cdef bint retries  # a tool has `idempotentFor`
    cdef int64_t lease
    cdef size_t longest_names  # bytes in the most tool names that one verdict can list
    cdef uint64_t revision_number

    cdef list groups
    cdef dict unlisted  # name -> its coverage
    cdef list hiding  # the tools and groups with a condition or a limit that can hide them
    cdef dict trusting  # the name of a set -> each `trust` that adds to it
    cdef readonly bint reads_values, keeps_results
    cdef bint reads_attempts
    cdef readonly list limits
    cdef public dict limits_by_id
    cdef readonly bint shares_counts
    cdef Environment environment  # of its engine

    cdef uint32_t words  # in a bitset of its tools
    cdef uint64_t* listable
    cdef uint64_t* conditional  # the tools that have clauses
    cdef uint64_t* timed
    cdef Buffer clauses
    cdef uint32_t* first_clause  # for each tool, and one more to close the last

    cdef readonly Catalog catalog

    def __cinit__(self, rules, revision=None, paused=()):
        self.rules = rules
        self.paused = frozenset(paused)
        self.revision = revision or rules.revision
        self.shadow = rules.shadow
        self.unlisted_allowed = rules.unlisted_allowed
        self.lease = duration(rules.lease)
        self.revision_number = int(self.revision, 16)
        entries = enumerate(zip(rules.tools, vocabularies(rules)))
        self.tools = [CompiledTool(index, *entry) for index, entry in entries]
        self.groups = [tool for tool in self.tools if (<CompiledTool>tool).is_group]
        self.unlisted, self.hiding, self.limits, self.trusting = {}, [], [], {}
        self.by_name = {(<CompiledTool>tool).name: tool for tool in self.tools}
        self.required = []
        self.views = []
        is_open = (rules.unlisted_allowed or rules.shadow) and "*" not in self.paused
        self.catalog = Catalog(tuple(self.by_name), self.revision, is_open, rules.user_event)

        self.words = self.catalog.words
        self.listable = <uint64_t*>zeroed(3 * self.words, sizeof(uint64_t))
        self.conditional = self.listable + self.words
        self.timed = self.conditional + self.words
        self.first_clause = <uint32_t*>zeroed(len(self.tools) + 1, sizeof(uint32_t))
        self.clauses = Buffer()
        self.clauses.grow(0)

        cdef PolicyCompiler compiler = PolicyCompiler(self)
        for tool, written in zip(self.tools, rules.tools):
            compiler.add_links(tool, written)
            compiler.add_own_views(tool, written)
            compiler.add_masks(tool)
            compiler.add_value_rules(tool)
        for tool in self.tools:
            compiler.add_undoers(tool)

    def __dealloc__(self):
        PyMem_RawFree(self.listable)
        PyMem_RawFree(self.first_clause)

    cdef AppliedRules coverage_of(self, str name):
        cdef CompiledTool tool = <CompiledTool>self.by_name.get(name)
        if tool is not None:
            return tool.coverage
        cdef AppliedRules coverage = self.unlisted.get(name)
        if coverage is None:
            if len(self.unlisted) == MOST_UNLISTED:
                self.unlisted.clear()
            coverage = self.unlisted[name] = AppliedRules(self, name)
        return coverage

    cdef str pause_of(self, str name, tools):
        """What stops a call that is under the rules of those tools and groups, or None."""
        names = "*", name, *[(<CompiledTool>tool).name for tool in tools]
        return min(self.paused.intersection(names), default=None)

    cpdef object limit_of(self, str count):
        """None if it is gone. A count's id starts with its limit's, which has 16 digits."""
        return self.limits_by_id.get(count[:16])

    cdef Schema schema_of(self, CompiledTool tool):
        """Compiled at the tool's first call, since most of a large toolset are never called."""
        if tool is None:
            return None
        if not tool.schema_read:
            schema = argument_schema(msgspec.json.decode(tool.rules.data))
            tool.schema = None if schema is None else Schema(schema)
            tool.schema_read = True
        return tool.schema


@cython.final
cdef class PolicyCompiler:
    cdef Policy policy
    cdef dict views
    cdef dict projections

    def __init__(self, Policy policy):
        self.policy = policy
        self.views = {}
        self.projections = {}

    cdef void add_links(self, CompiledTool tool, written):
        tool.prerequisites = [
            self.links(tool, "prerequisites", any_of, GRANTS, False)
            for any_of in written.prerequisites
        ]
        tool.blocked_by = self.links(tool, "blockedBy", written.blocked_by, BLOCKS, True)
        tool.rerun_after = self.links(tool, "rerunAfter", written.rerun_after, EFFECTS, False)

        cdef size_t names = 0
        for references in (*written.prerequisites, written.blocked_by):
            for reference in references:
                names += len(reference.tool.encode()) + 3
        self.policy.longest_names = max(self.policy.longest_names, names)

    cdef list links(
        self, CompiledTool tool, str key, tuple references, Purpose purpose, bint loose
    ):
        cdef list links = []
        cdef CompiledReference link
        cdef CompiledTool other
        for reference in references:
            other = self.policy.by_name[reference.tool]
            link = CompiledReference()
            link.same, link.derivation = reference.same, tool.derivation
            link.message = reference.message or ""
            link.own = self.projection(tuple([pair[0] for pair in reference.same]), loose)
            theirs = self.projection(tuple([pair[1] for pair in reference.same]), loose)
            link.view = self.view(other, purpose, theirs)
            self.note_dotted(tool, link.own, f"{tool.name}.{key}")
            if other.shadow == tool.shadow:  # or a rule that only reports would refuse its calls
                self.note_dotted(other, theirs, f"{tool.name}.{key}")
            if purpose == EFFECTS:
                other.affects.append(tool.index)
            elif purpose == BLOCKS and reference.same:
                tool.keyed = True
            if purpose == GRANTS:
                other.granting = self.view(other, GRANTS, NAME_ONLY)
            elif purpose == BLOCKS and not reference.same:
                other.blocking = link.view
            links.append(link)
        return links

    cdef void add_own_views(self, CompiledTool tool, written):
        if tool.limit:
            tool.counting = self.view(tool, COUNTS, NAME_ONLY)
        if written.rerun == Rerun.DIFFERENT_PARAMETERS:
            compared = EVERY_ARGUMENT
            if written.compare_parameters:
                compared = self.projection(written.compare_parameters, True)
                self.note_dotted(tool, compared, f"{tool.name}.compareParameters")
            elif written.ignore_parameters:
                ignored = tuple(set(written.ignore_parameters))
                compared = KeyProjection(ignored, all_but=True, loose=True)
            tool.by_parameters = self.view(tool, COUNTS, compared)
        if tool.idempotent_for:
            tool.doubts, self.policy.retries = self.view(tool, DOUBTS, EVERY_ARGUMENT), True
        if written.required_before_finish:
            tool.granting = self.view(tool, GRANTS, NAME_ONLY)
            tool.required_after = [
                self.view(self.policy.by_name[name], EFFECTS, NAME_ONLY)
                for name in written.required_after
            ]
            self.policy.required.append(tool)

    cdef void add_undoers(self, CompiledTool tool):
        """Comes last, since it needs to know whether the tool's runs grant or block anything."""
        cdef tuple undone_by = tool.rules.undone_by
        cdef list granting = [view for view in tool.views if (<View>view).purpose == GRANTS]
        cdef bint blocks = any([(<View>view).purpose == BLOCKS for view in tool.views])
        tool.grants_undone_by, tool.blocks_undone_by = [], []
        if blocks:
            tool.blocks_undone_by = self.links(tool, "undoneBy", undone_by, EFFECTS, False)
        if not (granting and undone_by):
            return
        tool.grants_undone_by = self.links(tool, "undoneBy", undone_by, EFFECTS, True)
        for reference in undone_by:
            (<CompiledTool>self.policy.by_name[reference.tool]).undoes_grants = True
        # While an undoer is pending or unknown, the runs that it may undo cannot be dropped. So
        # that they do not pile up, only the latest is kept of those that no rule tells apart.
        cdef set names = {pair[0] for reference in undone_by for pair in reference.same}
        for view in granting:
            telling = tuple(sorted(names.union((<View>view).projection.names)))
            (<View>view).latest = self.view(tool, LATEST, self.projection(telling, True))

    cdef void note_dotted(self, CompiledTool tool, KeyProjection projection, str rule):
        for name in projection.names:
            if "." in name:
                tool.dotted.setdefault(name, rule)

    cdef void add_masks(self, CompiledTool tool):
        cdef Policy policy = self.policy
        cdef list any_of
        required = [any_of[0] for any_of in tool.prerequisites if len(any_of) == 1]
        self.add_clauses(required, ALL_GRANT)
        for any_of in tool.prerequisites:
            if len(any_of) > 1:
                self.add_clauses(any_of, ANY_GRANT)
        by_name = [link for link in tool.blocked_by if not (<CompiledReference>link).same]
        self.add_clauses(by_name, NONE_BLOCK)

        policy.first_clause[tool.index + 1] = policy.clauses.length // sizeof(Clause)
        if policy.first_clause[tool.index + 1] > policy.first_clause[tool.index]:
            set_bit(policy.conditional, tool.index)
        if tool.rerun_window or tool.valid_for:
            set_bit(policy.timed, tool.index)

    cdef void add_value_rules(self, CompiledTool tool):
        cdef Policy policy = self.policy
        cdef CompiledTool group
        tool.coverage = AppliedRules(policy, tool.name)
        if tool.callable and not policy.pause_of(tool.name, tool.coverage.certain):
            set_bit(policy.listable, tool.index)
        policy.reads_values |= tool.coverage.reads_values
        policy.reads_attempts |= tool.reads_attempts and not tool.shadow
        for group in tool.coverage.certain if tool.callable else ():
            if group.is_group and not group.shadow:
                if group.members == NULL:
                    group.members = <uint64_t*>zeroed(policy.words, sizeof(uint64_t))
                set_bit(group.members, tool.index)
        if (values := tool.values) is not None:
            policy.limits += values.limits
            for trust in values.trusts:
                policy.trusting.setdefault((<CompiledTrust>trust).name, []).append(trust)
            policy.keeps_results |= values.keep_result
            policy.shares_counts |= any([limit.shared for limit in values.limits])
            hides = values.hiding or any([limit.hides for limit in values.limits])
            if hides and tool.when is None and not (tool.event or tool.shadow):
                policy.hiding.append(tool)

    cdef void add_clauses(self, list links, Test test):
        """One clause for each word that has any of these tools in it."""
        cdef dict masks = {}
        cdef CompiledReference link
        cdef Clause clause
        for link in links:
            word = link.view.tool >> 6
            masks[word] = masks.get(word, 0) | mask_of(link.view.tool)
        while masks:
            clause.word, clause.mask = masks.popitem()
            clause.test = OR_NEXT if test == ANY_GRANT and masks else test
            append(self.policy.clauses, &clause, sizeof(clause))

    cdef KeyProjection projection(self, tuple names, bint loose):
        if names and (names, loose) not in self.projections:
            self.projections[names, loose] = KeyProjection(names, loose=loose)
        return self.projections.get((names, loose), NAME_ONLY)

    cdef View view(self, CompiledTool tool, Purpose purpose, KeyProjection projection):
        identity = (tool.index, <int>purpose, projection)
        cdef View view = self.views.get(identity)
        if view is None:
            view = self.views[identity] = View()
            view.number = len(self.policy.views)
            view.tool, view.derivation = tool.index, tool.derivation
            view.salt = scramble(view.number + 1)
            view.purpose = purpose
            view.projection = projection
            tool.views.append(view)
            self.policy.views.append(view)
        return view


cdef inline void hide(CompiledTool tool, uint64_t* visible, uint32_t words) noexcept:
    """Takes a tool out of a bitset, or a group's members."""
    cdef uint32_t word
    visible[tool.index >> 6] &= ~mask_of(tool.index)
    if tool.members != NULL:
        for word in range(words):
            visible[word] &= ~tool.members[word]


cdef inline bint clauses_hold(
    Policy policy, uint32_t tool, const uint64_t* granting, const uint64_t* blocking
) noexcept:
    """Whether the tool's prerequisites and blockers allow it, leaving `same` aside."""
    check_index(tool < 64 * policy.words)
    cdef const Clause* clause = <Clause*>policy.clauses.data + policy.first_clause[tool]
    cdef const Clause* end = <Clause*>policy.clauses.data + policy.first_clause[tool + 1]
    cdef uint64_t alternatives = 0
    while clause < end:
        if clause.test == ALL_GRANT:
            if clause.mask & ~granting[clause.word]:
                return False
        elif clause.test == NONE_BLOCK:
            if clause.mask & blocking[clause.word]:
                return False
        else:
            alternatives |= clause.mask & granting[clause.word]
            if clause.test == ANY_GRANT:
                if not alternatives:
                    return False
                alternatives = 0
        clause += 1
    return True
