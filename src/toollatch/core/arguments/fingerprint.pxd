cimport cython
from libc.stdint cimport uint32_t, uint64_t

from toollatch.core.native.bits cimport scramble
from toollatch.core.native.buffer cimport Buffer
from toollatch.values.schema cimport Schema


cdef struct Key:
    uint64_t low
    uint64_t high

cdef struct Argument:
    uint64_t name
    Key value

cdef struct ArgumentList:
    const Argument* items
    uint32_t count
    bint bad  # not a JSON object: the one item stands for the whole text
    bint several  # other forms follow the one that was written, each after an item of zeroes
    bint loose  # the last of those is the loose form, which only rules that refuse look at

cdef enum:
    MOST_FORMS = 4  # as written, as a schema converts it, as a framework validated it, and loose


cdef uint64_t hash_text(str text) except? 0
cdef uint64_t hash_name(str name) except? 0


@cython.final
cdef class Arguments:
    cdef ArgumentList found
    cdef dict written, validated  # the values last read; None if bad, or not given
    cdef dict respelled  # `written`, if the tool gets other values; else None
    cdef object seed
    cdef Buffer items
    cdef Buffer canonical
    cdef bint may_spell_numbers  # some text in the forms so far starts like a number

    cpdef str read(self, str text, Schema schema=*, str validated=*, str call_schema=*)
    cdef Key key_of(self, dict values) except *
    cdef int add_forms(self, str text, Schema schema, str validated, str call_schema) except -1
    cdef bint add_form(self, dict values, dict written) except -1
    cdef int add(self, uint64_t name) except -1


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


cdef inline Key whole_key(ArgumentList form) noexcept:
    """Equal for the same arguments in any order."""
    cdef Key key = Key(0, 0)
    cdef uint32_t i
    for i in range(form.count):
        toggle(&key, &form.items[i], form.items[i].name)
    return key


cdef inline Key written_key(ArgumentList arguments) noexcept:
    return whole_key(next_form(&arguments))


cdef inline Key last_key(ArgumentList arguments) noexcept:
    arguments = without_loose(arguments)
    while arguments.several:
        next_form(&arguments)
    return whole_key(arguments)


cdef inline bint has_form(ArgumentList arguments, Key key) noexcept:
    arguments = without_loose(arguments)
    while not same_key(whole_key(next_form(&arguments)), key):
        if not arguments.several:
            return False
    return True


cdef inline void toggle(Key* key, const Argument* argument, uint64_t role) noexcept:
    key.low ^= scramble(argument.value.low + role)
    key.high ^= scramble(argument.value.high + role)


cdef inline bint same_key(Key one, Key other) noexcept:
    return one.low == other.low and one.high == other.high
