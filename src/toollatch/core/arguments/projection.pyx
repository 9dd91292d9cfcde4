"""From a call's fingerprints to the keys that a rule compares: one for each form."""

cdef struct FormKeys:
    Digest[MOST_FORMS + 1] each  # and one for runs whose arguments are not known
    int count


@cython.final
@cython.no_gc
cdef class KeyProjection:
    """The arguments that a rule looks at. It owns `hashes`.

    Named arguments enter the key by their place in `names`, so that one tool's `order_id` can
    equal another's `id`. An absent one adds nothing, and so equals only another absent one.
    """

    cdef tuple names
    cdef bint all_but  # it looks at every argument but these
    cdef bint loose  # it looks at the loose form too
    cdef bint name_only  # it looks at none
    cdef uint64_t* hashes
    cdef uint32_t count

    def __cinit__(self, tuple names, bint all_but=False, bint loose=False):
        self.names = names
        self.all_but = all_but
        self.loose = loose
        self.name_only = not names and not all_but
        self.count = len(names)
        self.hashes = <uint64_t*>zeroed(self.count, sizeof(uint64_t))
        for place, name in enumerate(names):
            self.hashes[place] = hash_name(name)

    def __dealloc__(self):
        PyMem_RawFree(self.hashes)

    cdef void keys(self, ArgumentList arguments, FormKeys* keys, bint complete) noexcept:
        """The distinct keys. With `complete`, only of the forms that have every named argument."""
        cdef uint32_t present, written = 0
        cdef Digest key
        cdef int form, i
        cdef bint renamed
        if self.name_only:
            keys.each[0], keys.count = Digest(0, 0), 1
            return
        keys.count = 0
        if not self.loose:
            arguments = without_loose(arguments)
        for form in range(MOST_FORMS):
            present = self.project(next_form(&arguments), &key)
            if form == 0:
                written = present
            # A form that renames them all would otherwise make every call the same call.
            renamed = present == 0 and written > 0 and not self.all_but
            if not renamed and (present == self.count or not complete):
                for i in range(keys.count):
                    if same_key(keys.each[i], key):
                        break
                else:
                    keys.each[keys.count] = key
                    keys.count += 1
            if not arguments.several:
                break

    cdef uint32_t project(self, ArgumentList form, Digest* key) noexcept:
        """Sets one form's key, and gives how many of the named arguments it has."""
        cdef const Argument* argument
        cdef uint32_t place, present = 0
        if form.bad:
            key[0] = form.items[0].value
            return 0
        key[0] = whole_key(form) if self.all_but else Digest(0, 0)
        for place in range(self.count):
            argument = find(form, self.hashes[place])
            if argument != NULL:
                # Toggling an argument by its name takes it out of the whole key again.
                toggle(key, argument, argument.name if self.all_but else scramble(place + 1))
                present += 1
        return present


cdef inline const Argument* find(ArgumentList arguments, uint64_t name) noexcept:
    cdef uint32_t i
    for i in range(arguments.count):
        if arguments.items[i].name == name:
            return &arguments.items[i]
    return NULL
