"""Reads and writes a message by its descriptor, straight to and from the object that it stands for.

The protobuf library takes longer to make and read its own objects than the core takes to decide.
The tests hold this to that library.
"""

cdef extern from "Python.h":
    object PyObject_Vectorcall(object function, PyObject** arguments, size_t count, PyObject* names)

cdef enum:
    MOST_FIELDS = 15  # in a message, so that each tag is one byte

cdef enum:  # the types of fields, as descriptors number them
    TYPE_INT64 = 3
    TYPE_BOOL = 8
    TYPE_STRING = 9
    TYPE_MESSAGE = 11
    TYPE_ENUM = 14

cdef dict shapes = {}  # by their messages' full names


class TooMany(InvalidArgument):
    """Fails a whole batch, not only the operation that it is found in."""


@cython.final
cdef class Shape:
    """A message whose fields, in their order, are the values of an object. A oneof is one value."""

    cdef object make, values_of
    cdef Py_ssize_t most, count
    cdef dict owned  # the members and the absent values, which these arrays borrow
    cdef PyObject* by_tag[ONE_BYTE]  # a `Member`, or NULL
    cdef PyObject* by_place[MOST_FIELDS]  # a `Member`; the last of a oneof
    cdef PyObject* absent[MOST_FIELDS]

    def __init__(self, message, make, values_of=None, most=MAX_VALUES, **absent):
        """`most` bounds a repeated field. `absent` has what `make` takes for a missing field."""
        cdef Member member
        places, self.owned = {}, {}
        for field in message.DESCRIPTOR.fields:
            assert field.number <= MOST_FIELDS
            name = field.containing_oneof.name if is_choice(field) else field.name
            member = Member(field, places.setdefault(name, len(places)))
            if self.by_place[member.place] != NULL:
                member.alternative = <Member>self.by_place[member.place]
            self.owned[member] = default = absent.get(name, member.default)
            self.by_tag[member.tag] = self.by_place[member.place] = <PyObject*>member
            self.absent[member.place] = <PyObject*>default
        self.make, self.values_of = make, values_of or attrgetter(*places)
        self.most, self.count = most, len(places)
        shapes[message.DESCRIPTOR.full_name] = self

    cdef object read(self, Span message):
        cdef Span unread = message
        cdef Field field
        cdef Field[MOST_FIELDS] last  # these three go by place
        cdef uint32_t[MOST_FIELDS] seen
        cdef PyObject* values[MOST_FIELDS]
        cdef Py_ssize_t place, made = 0
        memset(seen, 0, sizeof(seen))
        while next_field(&unread, &field):
            if self.knows(&field):
                place = (<Member>self.by_tag[field.tag]).place
                last[place] = field
                seen[place] += 1
        try:
            for place in range(self.count):
                values[place] = self.absent[place]
                if seen[place] == 1:
                    values[place] = kept((<Member>self.by_tag[last[place].tag]).only(&last[place]))
                elif seen[place]:
                    values[place] = kept(self.gathered(message, place))
                made += 1
            return PyObject_Vectorcall(self.make, values, self.count, NULL)
        finally:
            for place in range(made):
                if seen[place]:
                    Py_XDECREF(values[place])

    cdef int write(self, Buffer out, object source) except -1:
        return self.write_values(out, self.values_of(source))

    cdef int write_values(self, Buffer out, tuple values) except -1:
        cdef Py_ssize_t place
        cdef PyObject* value
        assert len(values) == self.count
        for place in range(self.count):
            value = PyTuple_GET_ITEM(values, place)
            if value != <PyObject*>(<Member>self.by_place[place]).default:
                (<Member>self.by_place[place]).write_all(out, <object>value)

    cdef inline bint knows(self, const Field* field) noexcept:
        return field.tag < ONE_BYTE and self.by_tag[field.tag] != NULL

    cdef object gathered(self, Span message, Py_ssize_t place):
        """The value of several fields: all if it is repeated, a message joined, or else the last.

        A member of a oneof drops what came before it of the others.
        """
        cdef Field field
        cdef Member member, chosen = None
        while next_field(&message, &field):
            if not self.knows(&field) or (<Member>self.by_tag[field.tag]).place != place:
                continue
            member = <Member>self.by_tag[field.tag]
            if member is not chosen:
                chosen, items, parts = member, [], bytearray()
            if member.repeated:
                if len(items) == self.most:
                    raise TooMany(f"the request has over {self.most:,} {member.name}: split it")
                items.append(member.read(&field))
            elif member.type == TYPE_MESSAGE:
                parts += field.body.at[:field.body.end - field.body.at]
            else:
                value = member.read(&field)
        if chosen.repeated:
            return tuple(items)
        if chosen.type == TYPE_MESSAGE:
            joined = bytes(parts)
            return chosen.shape.read(span_of(joined))
        return value


@cython.final
cdef class Member:
    """One field of a `Shape`."""

    cdef uint8_t tag
    cdef object default  # which is not written
    cdef str name
    cdef int type
    cdef Py_ssize_t place  # among the values
    cdef bint repeated
    cdef Shape shape  # of a message
    cdef dict enum  # a number that only a newer sidecar knows is None; it never changes a verdict
    cdef Member alternative  # the one before it in a oneof

    def __init__(self, field, Py_ssize_t place):
        self.name, self.type, self.place = field.name, field.type, place
        is_sized = self.type in (TYPE_STRING, TYPE_MESSAGE)
        self.tag = field.number * 8 + (SIZED if is_sized else NUMBER)
        self.repeated = field.default_value == []
        if self.repeated:
            self.default = ()
        elif not field.has_presence and self.type != TYPE_ENUM:
            self.default = field.default_value
        if self.type == TYPE_MESSAGE:
            self.shape = shapes[field.message_type.full_name]
        elif self.type == TYPE_ENUM:
            self.enum = {int(each): each for each in getattr(kinds, field.enum_type.name)}

    cdef inline object only(self, const Field* field):
        """Its value in a message that has it once."""
        return (self.read(field),) if self.repeated else self.read(field)

    cdef inline object read(self, const Field* field):
        if self.type == TYPE_STRING:
            return text_of(field)
        if self.type == TYPE_MESSAGE:
            return self.shape.read(field.body)
        if self.type == TYPE_BOOL:
            return field.number != 0
        if self.type == TYPE_ENUM:
            return self.enum.get(<int32_t>field.number)
        return <int64_t>field.number if self.type == TYPE_INT64 else <int32_t>field.number

    cdef inline int write_all(self, Buffer out, object value) except -1:
        """The one oneof that is written, that of a Record, is text and then a message."""
        if self.alternative is not None and type(value) is not self.shape.make:
            return self.alternative.write(out, value)
        if not self.repeated:
            return self.write(out, value)
        for item in value:
            self.write(out, item)

    cdef inline int write(self, Buffer out, object value) except -1:
        cdef size_t start
        if self.type == TYPE_STRING:
            return write_text(out, self.tag, value)
        if self.type != TYPE_MESSAGE:
            return write_number(out, self.tag, <int64_t>value)
        start = open_message(out, self.tag)
        self.shape.write(out, value)
        return close_message(out, start)


cdef bint is_choice(field) except -1:
    """An `optional` field has a oneof too, in which it is alone."""
    return field.containing_oneof is not None and len(field.containing_oneof.fields) > 1


cdef inline PyObject* kept(object value) noexcept:
    Py_INCREF(value)
    return <PyObject*>value
