"""Copies out the parts of a JSON value that an expression reads, as CEL is to see them.

On the way it converts arguments, refuses what the library would get wrong, and measures the copy,
so that the cost of the run is known before it starts.
"""

cdef enum:
    LEVELS = 4  # of nesting that are measured apart; the last stands for all below it
    VALUE_WEIGHT = 32  # text weighs one more for each byte
    MAX_WEIGHT = 8 << 20
    READING_COST = 10  # nanoseconds for each unit of weight, into the library or out of it

cdef struct Extent:  # the most at one level, each as a power of two
    uint8_t count
    uint8_t text
    uint8_t weight

cdef struct Meter:
    Extent* extents  # LEVELS of them, for the input that is being read
    Py_ssize_t weight  # of all that has been read

cdef object ABSENT = object()


@cython.final
cdef class Parts:
    """What is read of an input. It is built while an expression compiles, and fixed by `finish`."""

    cdef public bint whole
    cdef dict steps  # the parts under each key or index, under ANY_ITEM and under ANY_VALUE
    cdef readonly dict fields  # the same, as `finish` sorts them for a quick read
    cdef readonly Parts items
    cdef readonly Parts values

    def __cinit__(self):
        self.steps = {}
        self.fields = {}

    def at(self, step):
        return self.steps.setdefault(step, Parts())

    def finish(self):
        """Gives what is equal for equal trees."""
        self.fields = self.steps.copy()
        self.items = self.fields.pop(terms.ANY_ITEM, None)
        self.values = self.fields.pop(terms.ANY_VALUE, None)
        for key, field in self.fields.items():
            field.absorb((self.values if type(key) is str else self.items) or NO_PARTS)
        return self.whole, frozenset([(step, below.finish()) for step, below in self.steps.items()])

    def absorb(self, Parts other):
        self.whole |= other.whole
        for step, below in other.steps.items():
            self.at(step).absorb(below)

    cdef Parts below(self, object key):
        field = self.fields.get(key) if self.fields else None
        if field is not None:
            return <Parts>field
        return self.values if type(key) is str else self.items


cdef Parts NO_PARTS = Parts()


@cython.final
cdef class Input:
    """One value that an expression takes in: a fixed path below a variable, or some history."""

    cdef readonly str root
    cdef readonly tuple path
    cdef readonly bint test
    cdef bint fetched  # during the run
    cdef readonly str family, name  # of a function that reads the history; else the name is empty
    cdef readonly Parts parts
    cdef public int index
    cdef public str variable

    def __init__(self, str root, tuple path=(), bint test=False):
        self.root = sys.intern(root)
        family, _, self.name = root.partition(".")
        self.family = sys.intern(family)
        self.fetched = root == terms.COMPUTED or bool(self.name)
        self.path = path
        self.test = test  # it is `has(path)`
        self.parts = Parts()

    cdef object recall(self, Bindings scope, list operands):
        """Asks the conversation's history, which has a method for each family of functions."""
        if self.family == "kept":
            return scope.history.kept(self.name, as_key(operands[0]) if operands else None)
        return getattr(scope.history, self.family)(self.name, *as_json(operands))

    cdef object read(self, object value, Bindings scope, Meter* meter):
        """`value` is that of the root."""
        if self.root == "args":
            return self.follow(value, None if scope.schema is None else scope.schema.root, meter)
        if self.root == "now":
            return value
        value = self.follow(value, None, meter)
        return loosened(value) if scope.loose and self.root != terms.COMPUTED else value

    cdef object follow(self, object value, Node node, Meter* meter):
        cdef Shape shape
        cdef Py_ssize_t left = len(self.path)
        for key in self.path:
            left -= 1
            value = out_of_json(value, node, meter)
            if type(value) is not (dict if type(key) is str else list):
                wanted = "an object" if type(key) is str else "a list"
                raise ExpressionError(f"it looks into something that is not {wanted}")
            shape = shape_of(value, node)
            if type(key) is str:
                value = member(<dict>value, key, shape)
                node = None if shape is None else shape.member(<str>key)
            else:
                value = (<list>value)[key] if key < len(<list>value) else ABSENT
                node = None if shape is None else shape.item(key)
            if self.test and not left:
                return value is not ABSENT
            if value is ABSENT:
                raise ExpressionError("it is missing")
        return project(value, self.parts, False, node, meter, 0)


cdef inline object out_of_json(object value, Node node, Meter* meter):
    """The list or object in a text, where the schema asks for one. Other values come back."""
    if node is None or type(value) is not str or not node.wants_json(<str>value):
        return value
    cdef Py_ssize_t before = (MAX_WEIGHT - meter.weight) // VALUE_WEIGHT, room = before
    add_weight(meter, len(<str>value))
    value = node.from_json(<str>value, &room)
    add_weight(meter, (before - room) * VALUE_WEIGHT)
    return value


cdef Shape shape_of(object container, Node node):
    if node is None or kind_of(container) & node.settled:
        return None
    cdef Shape shape = node.shape(container)
    if shape is None:
        raise ExpressionError("it does not convert to the type that its schema declares")
    return shape


cdef inline object member(dict container, object name, Shape shape):
    value = container.get(name, ABSENT)
    if value is ABSENT and shape is not None:
        return shape.defaults.get(name, ABSENT)
    return value


cdef object project(object value, Parts parts, bint whole, Node node, Meter* meter, int depth):
    cdef Extent* extent = &meter.extents[min(depth, LEVELS - 1)]
    cdef Py_ssize_t before = meter.weight
    add_weight(meter, VALUE_WEIGHT)
    if parts is None:
        parts = NO_PARTS
    whole |= parts.whole
    if not (whole or parts.fields or parts.items is not None or parts.values is not None):
        return None  # it only has to be there

    value = out_of_json(value, node, meter)
    cdef int kind = kind_of(value)
    cdef bint declared = node is not None and node.kinds != ANY_KIND
    if not kind & (ARRAY | OBJECT):
        if declared and not kind & node.settled:
            value = node.scalar(value)
            if not kind_of(value) & node.kinds:
                raise ExpressionError("it does not convert to the type that its schema declares")
        if type(value) is str:
            add_text(<str>value, meter, extent)
        elif kind_of(value) & NUMBER:
            value = as_number(value, declared and node.kinds & NUMBER)
    elif depth == MAX_NESTING:
        raise ExpressionError(f"it is nested more than {MAX_NESTING} deep")
    elif kind == ARRAY:
        value = project_list(<list>value, parts, whole, node, meter, depth + 1)
        widen(&extent.count, len(<list>value))
    else:
        value = project_object(<dict>value, parts, whole, node, meter, depth + 1)
        widen(&extent.count, len(<dict>value))
    widen(&extent.weight, meter.weight - before)
    return value


cdef list project_list(list given, Parts parts, bint whole, Node node, Meter* meter, int depth):
    cdef Shape shape = shape_of(given, node)
    cdef list copy = []
    cdef Py_ssize_t index
    for index in range(len(given)):
        node = None if shape is None else shape.item(index)
        copy.append(project(given[index], parts.below(index), whole, node, meter, depth))
    return copy


cdef dict project_object(dict given, Parts parts, bint whole, Node node, Meter* meter, int depth):
    cdef Shape shape = shape_of(given, node)
    cdef dict copy = {}
    cdef dict names = parts.fields
    if whole or parts.items is not None or parts.values is not None:
        names = given if shape is None or not shape.defaults else {**given, **shape.defaults}
    for name in names:
        value = member(given, name, shape)
        if value is ABSENT:
            add_weight(meter, 2)
            continue
        add_weight(meter, VALUE_WEIGHT)
        add_text(<str?>name, meter, &meter.extents[min(depth, LEVELS - 1)])
        node = None if shape is None else shape.member(<str>name)
        copy[name] = project(value, parts.below(name), whole, node, meter, depth)
    return copy


cdef object as_number(object number, bint as_double):
    """From 2**53 up an integer stays one even for a `number`, since doubles there run together."""
    cdef int overflow
    cdef long long small
    if type(number) is float:
        if not isfinite(<double>number):
            raise ExpressionError("it holds a number that is not finite")
        return number if as_double and fabs(number) < 2.0 ** 53 else whole_as_int(number)
    small = PyLong_AsLongLongAndOverflow(number, &overflow)
    if not overflow:
        return <double>small if as_double and fabs(small) < 2.0 ** 53 else number
    if as_double and number.bit_length() < 1024 and float(number) == number:
        return float(number)
    raise ExpressionError("it holds an integer that does not fit in 64 bits")


cdef int add_text(str text, Meter* meter, Extent* extent) except -1:
    cdef Py_ssize_t length
    cdef const char* utf8
    try:
        utf8 = PyUnicode_AsUTF8AndSize(text, &length)
    except UnicodeEncodeError:
        raise ExpressionError("it holds text that is not valid Unicode") from None
    add_weight(meter, length)
    if memchr(utf8, 0, length):  # the library would cut the text there
        raise ExpressionError("it holds a NUL character")
    widen(&extent.text, length)
    widen(&extent.weight, VALUE_WEIGHT + length)


cdef inline int add_weight(Meter* meter, Py_ssize_t weight) except -1:
    meter.weight += weight
    if meter.weight > MAX_WEIGHT:
        raise ExpressionError("it is too large for an expression to read")


cdef inline void widen(uint8_t* power, Py_ssize_t size) noexcept:
    while (<Py_ssize_t>1 << power[0]) < size:
        power[0] += 1
