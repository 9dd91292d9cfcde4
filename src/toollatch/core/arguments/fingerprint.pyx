"""Argument fingerprints: equal JSON values get equal fingerprints, and nothing else is kept.

Each top-level argument becomes XXH3-64 of its name and XXH3-128 of its value's canonical form,
seeded by the conversation. The canonical form is part of the stored format.

A call is fingerprinted as it was written, and again in each other form that its tool may receive
it in. So what is equal as written stays equal, whatever becomes of the schema. Last comes
its loose form, if that differs: see `values/sameness.pyx`.
"""

cdef struct Digest:
    uint64_t low
    uint64_t high

cdef struct Argument:
    uint64_t name
    Digest value

cdef struct ArgumentList:
    const Argument* items
    uint32_t count
    bint bad  # not a JSON object: the one item stands for the whole text
    bint several  # other forms follow the one that was written, each after an item of zeroes
    bint loose  # the last of those is the loose form, which only rules that refuse look at

cdef enum:
    MOST_FORMS = 4  # as written, as a schema converts it, as a framework validated it, and loose

cdef int MAX_NESTING = bounds.MAX_NESTING

# The same few names come with every call, and looking one up is cheaper than hashing it.
cdef dict name_hashes = {}


cdef uint64_t hash_text(str text) except? 0:
    return xxh3_64_intdigest(text.encode())


cdef uint64_t hash_name(str name) except? 0:
    known = name_hashes.get(name)
    if known is None:
        known = hash_text(name)
        if len(name_hashes) == 16384:
            name_hashes.clear()
        if len(name) <= 64:
            name_hashes[name] = known
    return known


@cython.final
cdef class Fingerprinter:
    """Reads one call's arguments after another. `found` points into its own reused buffer."""

    cdef ArgumentList found
    cdef dict written, validated  # the values last read; None if bad, or not given
    cdef dict respelled  # `written`, if the tool gets other values; else None
    cdef object seed
    cdef readonly Buffer items
    cdef Buffer canonical
    cdef bint may_be_loose  # the loose form may change some text in the forms so far

    def __init__(self, seed=0):
        self.seed = seed
        self.items = Buffer()
        self.canonical = Buffer()

    cpdef str read(self, str text, Schema schema=None, str validated="", str call_schema=""):
        """Fingerprints the JSON text. Gives None, or why it is not a valid object.

        `schema` is the manifest's, and `call_schema` is `Call.schema`.
        """
        cdef str problem = None
        self.items.clear()
        self.canonical.clear()
        self.found.bad = self.found.several = self.found.loose = self.may_be_loose = False
        self.validated = self.respelled = None
        try:
            self.add_forms(text, schema, validated, call_schema)
        except BadArguments as bad:
            problem = str(bad)
            self.items.clear()
            self.canonical.clear()
            self.written = self.validated = self.respelled = None
            self.found.bad, self.found.several = True, False
            write_text(self.canonical, c"!", text)
            self.add(0)
        self.found.items = <Argument*>self.items.data
        self.found.count = self.items.length // sizeof(Argument)
        return problem

    cdef Digest key_of(self, dict values) except *:
        """One fingerprint of a whole object."""
        cdef Digest key
        self.canonical.clear()
        write_value(self.canonical, values, 0)
        cdef bytes digest = xxh3_128_digest(self.canonical, self.seed)
        memcpy(&key, <const char*>digest, sizeof(Digest))
        return key

    cdef int add_forms(self, str text, Schema schema, str validated, str call_schema) except -1:
        cdef bint is_long = len(text) + len(validated) > MAX_VALUES
        if is_long and weight(text) + weight(validated) > MAX_VALUES:
            raise BadArguments(TOO_MANY)
        cdef dict written = parse(text), last = written
        self.written = written
        for name, value in written.items():
            self.may_be_loose |= write_value(self.canonical, value, 2)
            self.add(hash_name(name))
        if schema is not None and (last := converted(written, schema)) is not written:
            self.add_form(last, written)
        if validated and validated != text:
            self.validated = parse(validated)
            last = self.validated if schema is None else converted(self.validated, schema)
            self.add_form(last, {})
        if self.found.several:
            self.respelled = written
        loose = loose_arguments(last, schema, call_schema) if self.may_be_loose else last
        if loose is not last:
            self.found.loose = self.add_form(loose, written if self.validated is None else {})

    cdef bint add_form(self, dict values, dict written) except -1:
        """False if it was there already. What it shares with `written` is not hashed again."""
        cdef uint32_t before = self.items.length // sizeof(Argument), twin = 0
        cdef Py_ssize_t cursor = 0
        cdef PyObject* written_name = NULL
        cdef PyObject* written_value = NULL
        cdef Argument* argument
        if before + 1 + len(values) > UINT16_MAX:
            raise BadArguments("their schema gives them too many defaults")
        memset(extend(self.items, sizeof(Argument)), 0, sizeof(Argument))
        for name, value in values.items():
            # Converting keeps the order, so its twin is not far ahead.
            if twin < len(written) and name in written:
                while PyDict_Next(written, &cursor, &written_name, &written_value):
                    twin += 1
                    if <str>written_name == name:
                        break
            if written_value == <PyObject*>value and <str>written_name == name:
                argument = <Argument*>extend(self.items, sizeof(Argument))
                argument[0] = (<Argument*>self.items.data)[twin - 1]
            else:
                self.may_be_loose |= write_value(self.canonical, value, 2)
                self.add(hash_name(name))

        argument = <Argument*>self.items.data
        cdef uint32_t count = len(values)
        cdef ArgumentList added = ArgumentList(argument + before + 1, count, False, False, False)
        cdef ArgumentList earlier = ArgumentList(argument, before, False, self.found.several, False)
        if (earlier.several or before == added.count) and has_form(earlier, whole_key(added)):
            self.items.length = before * sizeof(Argument)
            return False
        self.found.several = True
        return True

    cdef int add(self, uint64_t name) except -1:
        """Adds the argument whose value is in `canonical`."""
        cdef bytes digest = xxh3_128_digest(self.canonical, self.seed)
        cdef Argument* argument = <Argument*>extend(self.items, sizeof(Argument))
        argument.name = name
        memcpy(&argument.value, <const char*>digest, sizeof(Digest))
        self.canonical.clear()


cdef dict converted(dict values, Schema schema):
    try:
        return schema.convert(values, False, True)
    except OverflowError:  # a part that stayed text would not match the same part as a list
        raise BadArguments(TOO_MANY) from None


cdef int write_value(Buffer out, object value, int depth) except -1:
    """Gives 1 if the loose form may change some text in the value, and otherwise 0."""
    cdef type kind = type(value)
    cdef int respelled = 0
    if kind is str:
        write_text(out, c"s", <str>value)
        return may_be_respelled(<str>value)
    if kind is int:
        return write_integer(out, value)
    if kind is float:
        return write_float(out, PyFloat_AS_DOUBLE(value))
    if value is None:
        return write_head(out, c"n", 0)
    if kind is bool:
        return write_head(out, c"b", value is True)
    if depth > MAX_NESTING:
        raise BadArguments(TOO_DEEP)
    if kind is list:
        write_head(out, c"[", len(<list>value))
        for item in <list>value:
            respelled |= write_value(out, item, depth + 1)
    else:
        write_head(out, c"{", len(<dict>value))
        for name in sorted(<dict>value):
            write_text(out, c"s", <str>name)
            respelled |= write_value(out, (<dict>value)[name], depth + 1)
    return respelled


cdef inline int write_head(Buffer out, char tag, int64_t number) except -1:
    """Every value starts with its kind and eight bytes: itself, or its length."""
    cdef char* head = extend(out, 9)
    head[0] = tag
    memcpy(head + 1, &number, 8)


cdef int write_text(Buffer out, char tag, str text) except -1:
    cdef Py_ssize_t length
    cdef const char* utf8 = PyUnicode_AsUTF8AndSize(text, &length)
    write_head(out, tag, length)
    return append(out, utf8, length)


cdef int write_integer(Buffer out, object integer) except -1:
    cdef int overflow
    cdef int64_t small = PyLong_AsLongLongAndOverflow(integer, &overflow)
    if overflow:
        return write_text(out, c"I", hex(integer))
    return write_head(out, c"i", small)


cdef int write_float(Buffer out, double number) except -1:
    """A whole one is written as the integer that it equals: 3.0 is 3, and -0.0 is 0."""
    cdef int64_t bits
    if floor(number) != number:
        memcpy(&bits, &number, 8)
        return write_head(out, c"d", bits)
    return write_integer(out, int(number))


cdef inline ArgumentList next_form(ArgumentList* rest) noexcept:
    """Takes the first form off the list. More remain if `rest.several` is then still set."""
    cdef ArgumentList form = ArgumentList(rest.items, rest.count, rest.bad, False, False)
    cdef uint32_t i
    if rest.several:
        for i in range(rest.count):
            if not (rest.items[i].name | rest.items[i].value.low | rest.items[i].value.high):
                form.count = i
                rest.items += i + 1
                rest.count -= i + 1
                return form
        rest.several = False
    return form


cdef inline ArgumentList without_loose(ArgumentList arguments) noexcept:
    """The forms that the tool may have got. `several` is set if there is more than one."""
    cdef ArgumentList rest = arguments
    cdef ArgumentList exact = ArgumentList(arguments.items, 0, arguments.bad, False, False)
    cdef ArgumentList form
    if not arguments.loose:
        return arguments
    form = next_form(&rest)
    while rest.several:
        exact.several = form.items != arguments.items
        exact.count = form.items + form.count - arguments.items
        form = next_form(&rest)
    return exact


cdef inline Digest whole_key(ArgumentList form) noexcept:
    """Equal for the same arguments in any order."""
    cdef Digest key = Digest(0, 0)
    cdef uint32_t i
    for i in range(form.count):
        toggle(&key, &form.items[i], form.items[i].name)
    return key


cdef inline Digest written_key(ArgumentList arguments) noexcept:
    return whole_key(next_form(&arguments))


cdef inline Digest last_key(ArgumentList arguments) noexcept:
    arguments = without_loose(arguments)
    while arguments.several:
        next_form(&arguments)
    return whole_key(arguments)


cdef inline bint has_form(ArgumentList arguments, Digest key) noexcept:
    arguments = without_loose(arguments)
    while not same_key(whole_key(next_form(&arguments)), key):
        if not arguments.several:
            return False
    return True


cdef inline void toggle(Digest* key, const Argument* argument, uint64_t role) noexcept:
    key.low ^= scramble(argument.value.low + role)
    key.high ^= scramble(argument.value.high + role)


cdef inline bint same_key(Digest one, Digest other) noexcept:
    return one.low == other.low and one.high == other.high
