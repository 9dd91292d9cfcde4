"""The pending and unknown runs that would write a kept value, and so put it in doubt."""

cdef object NOTHING = notes.Doubt.NOTHING
cdef object KEPT = notes.Doubt.KEPT
cdef object ALL = notes.Doubt.ALL
cdef object EVERY_KEY = object()


cdef list planned_writes(tuple tools):
    """For a call of that tool and its groups: each `keep`, with its `Write` before any key."""
    cdef list planned = []
    cdef CompiledTool tool
    cdef CompiledKeep keep
    for tool in tools:
        for keep in () if tool.values is None else tool.values.keeps:
            key = [None] if keep.key is None else None
            doubt = doubt_of(keep, tool, tools)
            write = notes.Write(tool.name, keep.name, key, keep.key_rule, doubt, keep.only_true)
            planned.append((keep, write))
    return planned


cdef object doubt_of(CompiledKeep keep, CompiledTool owner, tuple tools):
    if not keep.reads_result:
        return ALL
    if is_read_only(tools, owner):
        return NOTHING
    cdef CompiledTool tool
    for tool in tools:
        if not tool.shadow and (tool.is_action or keep.name in tool.checked_names):
            return ALL
    return KEPT


cdef bint is_read_only(tuple tools, object owner) noexcept:
    """For a `keep` of that owner: whether it, or the tool that was called, changes nothing."""
    cdef CompiledTool first = tools[0]
    return (<CompiledTool>owner).read_only or first.read_only and not first.is_group


cdef list writes_of(Timeline timeline, uint32_t number, tuple tools):
    """What a run would write by the rules of its start, and by those of now."""
    captured = timeline.captured(number)
    cdef list writes = [] if captured is None else list(captured.writes)
    cdef dict keys = {(write.owner, write.name, write.key_rule): write.key for write in writes}
    for _, write in planned_writes(tools):
        if write.key_rule:
            write = replace(write, key=keys.get((write.owner, write.name, write.key_rule)))
        if write not in writes:
            writes.append(write)
    return [write for write in writes if write.doubt is not NOTHING]


@cython.final
@cython.no_gc
cdef class Writers:
    """Its fold owns it, and keeps every open run in it."""

    cdef Timeline timeline
    cdef dict by_key  # (name, loose key) -> run -> its writes there
    cdef dict by_run  # each open run -> the same keys

    def __cinit__(self, Timeline timeline):
        self.timeline, self.by_key, self.by_run = timeline, {}, {}

    cdef int add(self, uint32_t number, tuple tools) except -1:
        self.by_run[number] = set()
        for write in writes_of(self.timeline, number, tools):
            key = write.name, EVERY_KEY if write.key is None else loose_key(write.key[0])
            self.by_key.setdefault(key, {}).setdefault(number, []).append(write)
            self.by_run[number].add(key)

    cdef int remove(self, uint32_t number) except -1:
        for key in self.by_run.pop(number, ()):
            del self.by_key[key][number]
            if not self.by_key[key]:
                del self.by_key[key]

    cdef list keys_under(self, str name):
        """One key for each place that an open run would write. None stands for any."""
        writes = [w for (n, _), runs in self.by_key.items() if n == name for w in runs.values()]
        return [None if write.key is None else write.key[0] for some in writes for write in some]

    cdef list doubting(self, str name, object key, object value):
        """The (run, owner)s that put a key in doubt. `value` is what it holds, or None."""
        cdef list found = []
        if not self.by_key:
            return found
        for place in (name, loose_key(key)), (name, EVERY_KEY):
            for number, writes in self.by_key.get(place, {}).items():
                for write in writes:
                    if puts_in_doubt(self.timeline, number, write, value):
                        found.append((number, write.owner))
        return found


cdef bint puts_in_doubt(Timeline timeline, uint32_t number, object write, object value) except -1:
    cdef const StoredRun* run = run_at(timeline, number)
    cdef int state = timeline.outcome(number, write.owner)
    if value is None and write.doubt is not ALL:
        return False
    if value is not None and write.only_true and value.entry[-1] is True:
        return False
    if state != UNKNOWN:
        return state == PENDING
    if timeline.was_reset(run, write.owner):
        return False
    return value is None or run_at(timeline, value.run).started < timeline.unknown_since(number)
