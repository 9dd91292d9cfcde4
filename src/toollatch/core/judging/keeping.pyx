"""`keep`: the values that a succeeded run leaves with its conversation."""

cdef tuple SIMPLE_KEYS = (str, int, float)
cdef Py_ssize_t MAX_KEY_BYTES = 1 << 10  # of one that is stored when its run starts

cdef str LOOKED_UP = "it was looked up after this run started, which may have seen its effect"
cdef str OVERLAPPED = (
    "another run kept another value meanwhile, and either may be the later one "
    "(give a look-up readOnly: true)"
)


cdef tuple writes_at_start(tuple tools, Candidate candidate):
    """The `Write`s of a call, each with its key if the call alone decides that."""
    cdef list writes = []
    cdef CompiledKeep rule
    for rule, write in planned_writes(tools):
        if rule.key_rule:
            try:
                owner = candidate.fold.policy.by_name[write.owner]
                key = checked_key(candidate.seen_by(owner).evaluate(rule.key))
                if len(encode_json(key)) <= MAX_KEY_BYTES:
                    write = replace(write, key=[key])
            except ExpressionError:
                pass  # it could then be any key, and Record will warn of the error
        writes.append(write)
    return tuple(writes)


cdef str apply_keep(
    HistoryReader reader, CompiledTool owner, CompiledKeep rule, Bindings bindings, bint typed
):
    """Adds the fact. Gives None, or the first problem, which has left something unreadable.

    `typed` says that a schema or a framework has settled which arguments are text.
    """
    cdef Timeline timeline = reader.fold.timeline
    cdef list problems = []
    reader.places, reader.rests_on = {}, {}
    entries = entries_of(rule, bindings, stored_key(reader, owner, rule), problems)
    note = Kept(
        reader.writer,
        owner.name,
        rule.name,
        entries,
        rule.reads_result,
        [key for (name, _), key in reader.places.items() if name == rule.name],
        is_read_only(reader.fold.tools_of(reader.writer), owner),
        rule.only_true,
        tuple(reader.rests_on),
    )
    cdef KeptValues values = timeline.notebook.kept.get(rule.name)
    if entries and values is not None:
        stale, entries = [], []
        for entry in note.entries:
            built_on = (rule.name, kept_key(entry[0])) in reader.places
            others = differing_spellings(timeline, values, entry, typed)
            if not note.read_only:  # a change to "07" may be a change to 7 too
                stale += [other.entry[:1] for other in others]
            if entry := reconciled(timeline, values, note, entry, built_on, others, problems):
                entries.append(entry)
        entries = stale + entries
        note = replace(note, entries=entries)
    if entries == []:
        return None
    timeline.note(note)
    return problems[0] if problems else None


cdef list stored_key(HistoryReader reader, CompiledTool owner, CompiledKeep rule):
    """[key] if it was worked out when the run started, and by this same expression; or None."""
    captured = reader.fold.timeline.captured(reader.writer) if rule.key_rule else None
    for write in () if captured is None else captured.writes:
        if (write.owner, write.name, write.key_rule) == (owner.name, rule.name, rule.key_rule):
            return write.key
    return None


cdef list entries_of(CompiledKeep rule, Bindings bindings, list known_key, list problems):
    """As in a `Kept` note."""
    cdef list entries = []
    cdef Py_ssize_t room = bounds.MAX_KEPT_BYTES
    try:
        for item in items_of(rule, bindings):
            bindings.item = item
            if known_key is not None:
                entry = known_key.copy()
            else:
                entry = [None if rule.key is None else checked_key(rule.key.evaluate(bindings))]
            try:
                entry.append(rule.value.evaluate(bindings))
            except ExpressionError as error:
                problems.append(str(error))
            entries.append(entry)
            room -= len(encode_json(entry))
            if room < 0:
                raise ExpressionError(f"it would keep over {bounds.MAX_KEPT_BYTES:,} bytes")
    except ExpressionError as error:
        problems.insert(0, str(error))
        return None if known_key is None or rule.only_true else [known_key]
    return entries


cdef list reconciled(
    Timeline timeline,
    KeptValues values,
    object note,
    list entry,
    bint built_on,
    list spellings,
    list problems,
):
    """What to write of an entry, where another run may have written its key since this started."""
    cdef uint32_t run = note.run
    cdef bint late = run_at(timeline, run).state != PENDING or timeline.earlier_tries(run)
    old = current_value(timeline, values, entry[0])
    problem = None
    if old is not None and old.written > run and old.run != run:
        differs = has_other_value(old.entry, entry)
        if built_on:
            problem = LOOKED_UP if old.replaced > run else None
        elif note.read_only:
            if not (note.only_true and differs):  # a flag that it would raise must not be lost
                return None
            problem = OVERLAPPED
        elif differs and (note.reads_result and old.changed > run or late and not old.reads_result):
            problem = OVERLAPPED
    if note.reads_result and any([other.changed > run and other.run != run for other in spellings]):
        problem = problem or OVERLAPPED
    if problem is None:
        return entry
    problems.append(problem)
    return entry[:1]


cdef list differing_spellings(Timeline timeline, KeptValues values, list entry, bint typed):
    """The other values that may be about the same thing. Declared text is no number."""
    if typed and type(entry[0]) is str:
        return []
    others = other_spellings(timeline, values, entry[0])
    return [other for other in others if has_other_value(other.entry, entry)]


cdef bint has_other_value(list entry, list other) except -1:
    """Python alone would take true for 1."""
    return entry[1:] != other[1:] or (type(entry[-1]) is bool) != (type(other[-1]) is bool)


cdef list items_of(CompiledKeep rule, Bindings bindings):
    items = [None] if rule.each is None else rule.each.evaluate(bindings)
    if type(items) is not list:
        raise ExpressionError("its `each` did not give a list")
    if len(items) > bounds.MAX_KEPT_ITEMS:
        raise ExpressionError(f"its `each` gave over {bounds.MAX_KEPT_ITEMS:,} items")
    return items


cdef object checked_key(object key):
    for part in key if type(key) is list else (key,):
        if type(part) not in SIMPLE_KEYS:
            raise ExpressionError("its key is not a string, a number or a list of those")
    return key
