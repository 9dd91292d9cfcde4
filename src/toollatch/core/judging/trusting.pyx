"""`trust` and `trusted`: where a value came from."""


cdef int apply_trust(Timeline timeline, CompiledTrust rule, Bindings bindings) except -1:
    """Adds the fact, or raises and adds nothing."""
    cdef dict trusted = timeline.notebook.trusted
    cdef TrustedWords known = trusted.get(rule.source) or TrustedWords(os.urandom(16))
    cdef TrustedWords new = TrustedWords(known.key)
    cdef uint64_t fingerprint
    for text in texts_in(rule.value.evaluate(bindings)):
        forms = vouched_for(text)
        reserve_slots(&new.table, 8, new.table.count + len(forms))
        for form in forms:
            fingerprint = known.fingerprint(form)
            if not known.has(fingerprint):
                new.add(fingerprint)
        if known.table.count + new.table.count > <size_t>bounds.MAX_TRUSTED:
            raise ExpressionError(f"the set would hold over {bounds.MAX_TRUSTED:,} words")
    if new.table.count:
        timeline.note(notes.Trusted(rule.source, known.key, new.stored()))


cdef bint is_trusted(Fold fold, str name, object value) except -1:
    """Only words that a rule in force has added count, so a rule that is taken out trusts none."""
    cdef dict trusted = fold.timeline.notebook.trusted
    sets = [trusted.get((<CompiledTrust>rule).source) for rule in fold.policy.trusting[name]]
    for text in texts_in(value):
        if not holds_any(sets, sought_as(text)):
            return False
    return True


cdef bint holds_any(list sets, tuple forms) except -1:
    cdef TrustedWords words
    for words in sets:
        for form in () if words is None else forms:
            if words.has(words.fingerprint(form)):
                return True
    return False


cdef list texts_in(object value):
    if type(value) is list:
        return [text for item in value for text in texts_in(item)]
    if type(value) in (str, int, float):
        return [str(value)]
    if value is None:
        return []
    raise ExpressionError("only a text, a number or a list of those can be trusted")
