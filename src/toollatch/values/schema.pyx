"""Converts a call's arguments as a lenient validator of their JSON Schema would hand them on.

A schema is compiled once into a graph, which never changes and so serves any thread. A `Node` is
what one place in the arguments may hold, and a `Shape` is one kind of object or array there.
Converting never backtracks: a short look at a container chooses its shape.
"""

cdef int MAX_NESTING = bounds.MAX_NESTING
cdef Py_ssize_t MAX_VALUES = bounds.MAX_VALUES
cdef dict KINDS = {
    "null": NULL_KIND, "boolean": BOOLEAN, "integer": INTEGER, "number": INTEGER | NUMBER,
    "string": STRING, "array": ARRAY, "object": OBJECT,
}
cdef dict KINDS_BY_BRACKET = {"[": ARRAY, "{": OBJECT}
cdef tuple CONDITIONAL = ("then", "else", "dependentSchemas", "dependencies", "$dynamicRef")

cdef enum:
    MAX_PATTERN_KEY = 128  # characters; a longer key stays as it is
    MAX_PATTERNS = 16
    MAX_SHAPES = 64  # to choose among, unless a tag tells them apart
    LOOKS = 256  # at values, to choose a container's shape
    # Defaults must not turn small arguments into huge ones.
    DEFAULTS_FOR_A_CALL = 4096
    DEFAULTS_FOR_AN_OBJECT = 32

cdef enum:  # how well a value fits
    MISFIT
    CONVERTS
    EXACT

cdef struct Trial:
    int looks  # left
    int matched  # keys that the shape lists

cdef struct Conversion:
    bint keep_unlisted
    Py_ssize_t defaults  # the values that may still be filled in
    Py_ssize_t room  # the values that may still be read out of JSON text


@cython.final
cdef class Node:
    cdef int kinds  # of all its alternatives
    cdef int settled  # the kinds of value that stay as they are, whatever the value
    cdef int unlisted_kinds  # those that some alternative takes without listing its values
    cdef set listed  # the values of `enum` and `const`
    cdef list targets  # the kinds to read a scalar as, in order
    cdef list objects
    cdef list arrays
    cdef str tag  # the property, if any, whose text tells the objects apart
    cdef dict tagged

    def __init__(self):
        self.kinds = self.settled = self.unlisted_kinds = ANY_KIND
        self.listed = set()
        self.targets = []
        self.objects = []
        self.arrays = []

    cdef bint takes(self, object value, int kind) except -1:
        return kind & self.unlisted_kinds or (kind, value) in self.listed

    cdef object scalar(self, object value):
        """Converts a string, number, boolean or null. What does not convert comes back."""
        cdef int kind = kind_of(value)
        if self.takes(value, kind):
            return value
        if kind == STRING and value == "null" and self.kinds & (STRING | NULL_KIND) == NULL_KIND:
            return None
        nearest = value if kind & self.kinds else None
        for target in self.targets:
            converted = read_as(value, target)
            if converted is not None:
                if self.takes(converted, kind_of(converted)):
                    return converted
                if nearest is None:
                    nearest = converted
        return value if nearest is None else nearest

    cdef bint wants_json(self, str text) except -1:
        """Whether it takes no string here, but the list or object that the text starts like."""
        if self.kinds & STRING or not self.kinds & (ARRAY | OBJECT):
            return False
        return self.kinds & KINDS_BY_BRACKET.get(text.lstrip()[:1], 0) != 0

    cdef object from_json(self, str text, Py_ssize_t* room):
        """The text comes back if it is not JSON, or holds more values than there is room for."""
        try:
            room[0] -= weight(text) + len(text) // 256
            return text if room[0] < 0 else decode_json(text)
        except (ValueError, RecursionError):
            return text

    cdef Shape shape(self, object container):
        """The alternative that lists most of the container's keys, and then needs no converting."""
        cdef list shapes = self.objects if type(container) is dict else self.arrays
        cdef Shape best = None
        cdef Trial trial
        cdef int score, best_score = 0
        if len(shapes) == 1:
            return <Shape>shapes[0]
        if self.tag is not None and shapes is self.objects:
            tag = (<dict>container).get(self.tag)
            if type(tag) is str:
                return self.tagged.get(tag)
        if len(shapes) > MAX_SHAPES:
            return None
        for shape in shapes:
            trial = Trial(LOOKS // len(shapes), 0)
            score = fit_shape(<Shape>shape, container, &trial)
            if score != MISFIT and score + 2 * trial.matched > best_score:
                best, best_score = <Shape>shape, score + 2 * trial.matched
        return best


cdef Node ANYTHING = Node()


@cython.final
cdef class Shape:
    cdef dict properties  # the node of each
    cdef dict defaults, default_sizes  # of the properties that have one
    cdef list required
    cdef list patterns
    cdef list prefix
    cdef Node rest  # of other keys or items; None if anything goes
    cdef bint drops  # other keys
    cdef bint forbids  # other keys

    def __init__(self):
        self.properties = {}
        self.defaults = {}
        self.default_sizes = {}
        self.required = []
        self.patterns = []
        self.prefix = []

    cdef Node member(self, str name):
        """None for a key that the schema says nothing of."""
        listed = self.properties.get(name)
        if listed is not None:
            return <Node>listed
        for search, node in self.patterns:
            if len(name) > MAX_PATTERN_KEY:
                return ANYTHING
            if search(name):
                return node
        return self.rest

    cdef Node item(self, Py_ssize_t index):
        return <Node>self.prefix[index] if index < len(self.prefix) else self.rest


@cython.final
cdef class Schema:
    """In a path, a string is a key, and None is any item of an array or value of an object."""

    def __init__(self, json_schema, steps=MAX_STEPS):
        compiler = SchemaCompiler(dict(json_schema), steps)
        self.root = compiler.compile()
        self.too_complex = compiler.too_complex

    cpdef dict convert(self, dict arguments, bint keep_unlisted=False, bint strict=False):
        """Leaves its input alone. Whatever does not change keeps its identity, the whole too.

        JSON text with too many values stays text, or with `strict` raises OverflowError.
        """
        cdef Conversion conversion = Conversion(keep_unlisted, DEFAULTS_FOR_A_CALL, MAX_VALUES)
        converted = convert(<Node>self.root, arguments, &conversion, 1)
        if strict and conversion.room < 0:
            raise OverflowError
        return <dict>converted

    def names(self):
        """The keys that are listed for the arguments."""
        return {name for shape in (<Node>self.root).objects for name in (<Shape>shape).properties}

    def lists(self, *path):
        """False if an object on the way lists its keys, not this one, and allows no others."""
        return bool(nodes_at(self.root, path))

    def types(self, *path):
        """The names of the declared types. Empty if anything goes."""
        cdef int kinds = 0
        for node in nodes_at(self.root, path):
            kinds |= (<Node>node).kinds
        if kinds == ANY_KIND:
            return frozenset()
        names = {name for name, bits in KINDS.items() if kinds & bits == bits}
        return frozenset(names - {"integer"} if "number" in names else names)


cdef set nodes_at(Node root, object path):
    cdef Shape shape
    cdef set nodes = {root}
    for step in path:
        found = []
        for node in nodes:
            if not (<Node>node).objects and not (<Node>node).arrays:
                found.append(ANYTHING)
            for shape in (<Node>node).objects:
                if step is None:
                    found += shape.properties.values()
                    found += [one for _, one in shape.patterns]
                member = shape.rest if step is None else shape.member(step)
                if member is not None or not shape.drops:
                    found.append(member or ANYTHING)
            for shape in (<Node>node).arrays if step is None else ():
                found += [*shape.prefix, shape.rest or ANYTHING]
        nodes = set(found)
    return nodes


cdef object convert(Node node, object value, Conversion* conversion, int depth):
    cdef int kind = kind_of(value)
    if kind & node.settled:
        return value
    if kind == STRING and node.wants_json(<str>value):
        value = node.from_json(<str>value, &conversion.room)
        kind = kind_of(value)
    if not kind & (ARRAY | OBJECT):
        return node.scalar(value)
    cdef Shape shape = node.shape(value)
    if shape is None or depth > MAX_NESTING:
        return value
    if kind == OBJECT:
        return convert_object(shape, <dict>value, conversion, depth + 1)
    return convert_array(shape, <list>value, conversion, depth + 1)


cdef dict convert_object(Shape shape, dict given, Conversion* conversion, int depth):
    cdef dict converted = given
    cdef bint fills_in = False
    cdef Node node
    for name, value in given.items():
        node = shape.member(name)
        if node is None:
            if shape.drops and not conversion.keep_unlisted:
                if converted is given:
                    converted = given.copy()
                del converted[name]
            continue
        if kind_of(value) & node.settled:
            continue
        changed = convert(node, value, conversion, depth)
        if changed is not value:
            if converted is given:
                converted = given.copy()
            converted[name] = changed
    for name, value in shape.defaults.items():
        if name in given:
            continue
        if not fills_in:
            fills_in = True
            conversion.defaults += DEFAULTS_FOR_AN_OBJECT
            converted = converted.copy()
        if conversion.defaults <= 0 and depth > 2:
            break
        converted[name] = value
        conversion.defaults -= <Py_ssize_t>shape.default_sizes[name]
    return converted


cdef list convert_array(Shape shape, list given, Conversion* conversion, int depth):
    cdef list converted = given
    cdef Py_ssize_t index
    cdef Node node
    for index in range(len(given)):
        node = shape.item(index)
        if node is None:
            break
        value = given[index]
        changed = convert(node, value, conversion, depth)
        if changed is not value:
            if converted is given:
                converted = given[:]
            converted[index] = changed
    return converted


cdef int fit(Node node, object value, Trial* trial) except -1:
    """How well the value fits, as far as the trial looks."""
    cdef int kind = kind_of(value)
    cdef int best = MISFIT
    trial.looks -= 1
    if node is None or kind & node.settled & node.unlisted_kinds:
        return EXACT
    if kind == STRING and node.wants_json(<str>value):
        return CONVERTS
    if not kind & (ARRAY | OBJECT):
        converted = node.scalar(value)
        if not node.takes(converted, kind_of(converted)):
            return MISFIT
        return EXACT if converted is value else CONVERTS
    cdef int matched = trial.matched, most = matched
    for shape in node.objects if kind == OBJECT else node.arrays:
        if trial.looks <= 0 or (kind == OBJECT and len(<dict>value) > LOOKS):
            best = max(best, CONVERTS)
            break
        trial.matched = matched
        trial.looks -= 1
        best = max(best, fit_shape(<Shape>shape, value, trial))
        most = max(most, trial.matched)
    trial.matched = most
    return best


cdef int fit_shape(Shape shape, object container, Trial* trial) except -1:
    cdef int worst = EXACT
    cdef Py_ssize_t index
    if type(container) is list:
        for index in range(len(<list>container)):
            if worst == MISFIT or trial.looks <= 0:
                break
            worst = min(worst, fit(shape.item(index), (<list>container)[index], trial))
        return worst
    for name in shape.required:  # ends after as many steps as the container has keys
        if name not in <dict>container:
            return MISFIT
    for name, value in (<dict>container).items():
        if worst == MISFIT:
            break
        node = shape.member(name)
        if node is None and shape.forbids:
            return MISFIT
        trial.matched += name in shape.properties
        if trial.looks > 0 or not kind_of(value) & (ARRAY | OBJECT):
            worst = min(worst, fit(node, value, trial))
    return worst


class SchemaCompiler:
    """Makes one node for each set of schemas that apply together, the outermost first."""

    def __init__(self, dict json_schema, steps):
        self.resolver = Resolver(json_schema, steps)
        self.nodes = {}
        self.queue = []
        self.with_defaults = []
        self.too_complex = False
        self.root = self.node([json_schema])

    def compile(self):
        cdef Conversion conversion
        cdef Shape shape
        for node, schemas in self.queue:  # it grows meanwhile
            try:
                self.define(node, schemas, node is self.root)
            except TooComplex:
                node.__init__()
                self.too_complex = True
        # All are converted before any is replaced, or defaults within defaults would multiply.
        converted = []
        for shape, name in self.with_defaults:
            conversion = Conversion(False, DEFAULTS_FOR_AN_OBJECT, 0)
            converted.append(convert(shape.member(name), shape.defaults[name], &conversion, 2))
        for (shape, name), default in zip(self.with_defaults, converted):
            shape.defaults[name], shape.default_sizes[name] = default, size_of(default)
        return self.root

    def node(self, list schemas):
        key = frozenset([id(schema) for schema in schemas])
        if key not in self.nodes:
            self.nodes[key] = Node()
            self.queue.append((self.nodes[key], schemas))
        return self.nodes[key]

    def define(self, Node node, list schemas, bint outermost):
        cdef int kinds, kind
        node.kinds = node.unlisted_kinds = 0
        constants = []
        for parts in self.resolver.alternatives(schemas):
            self.resolver.spend(len(parts))
            kinds = declared_kinds(parts)
            listed = self.listed_values(parts)
            if listed is None:
                node.unlisted_kinds |= kinds
            else:
                if kinds == ANY_KIND:
                    kinds = kinds_of_listed(listed)
                node.unlisted_kinds |= kinds & (ARRAY | OBJECT)
                node.listed.update([
                    (kind_of(one), one) for one in listed if not kind_of(one) & (ARRAY | OBJECT)
                ])
            node.kinds |= kinds
            for kind in (NUMBER if kinds & NUMBER else INTEGER, BOOLEAN):
                if kinds & kind and kind not in node.targets:
                    node.targets.append(kind)
            if kinds & OBJECT:
                node.objects.append(self.object_shape(parts, outermost))
                constants.append(self.text_constants(parts))
            if kinds & ARRAY:
                node.arrays.append(self.array_shape(parts))
        if node.kinds & STRING:
            node.targets.append(STRING)  # last, since any number can be read as text
        if self.resolver.default(schemas) == [None]:  # as in `note: str = None`
            node.kinds |= NULL_KIND
            node.unlisted_kinds |= NULL_KIND

        node.settled = node.unlisted_kinds & ~(ARRAY | OBJECT)
        for kind, shapes in (OBJECT, node.objects), (ARRAY, node.arrays):
            if len(shapes) == 1 and says_nothing(shapes[0]):
                node.settled |= kind
        if len(node.targets) == 1:
            node.settled |= node.kinds & ~(ARRAY | OBJECT)
        for name in constants[0] if len(constants) > 1 else ():
            self.resolver.spend(len(constants))
            tagged = {texts.get(name): shape for texts, shape in zip(constants, node.objects)}
            if None not in tagged and len(tagged) == len(constants):
                node.tag, node.tagged = name, tagged
                break
        if max(len(node.arrays), 0 if node.tagged else len(node.objects)) > MAX_SHAPES:
            self.too_complex = True

    def listed_values(self, list parts):
        """The shortest `enum` or `const` among the parts, if there is one."""
        found = [[part["const"]] for part in parts if "const" in part]
        found += [part["enum"] for part in parts if keyword_of(part, "enum", list)]
        if not found:
            return None
        self.resolver.spend(min(map(len, found)) // 8)
        return min(found, key=len)

    def text_constants(self, list parts):
        """The properties that can hold just one text."""
        constants = {}
        for part in parts:
            for name, schema in keyword_of(part, "properties", dict).items():
                listed = self.listed_values([schema]) if isinstance(schema, dict) else None
                if listed is not None and len(listed) == 1 and type(listed[0]) is str:
                    constants[name] = listed[0]
        return constants

    def object_shape(self, list parts, bint outermost):
        cdef Shape shape = Shape()
        cdef bint undecided = False  # it may list keys in ways that are not followed
        members, others, required = {}, [], {}
        for part in parts:
            for name, schema in keyword_of(part, "properties", dict).items():
                members.setdefault(name, []).append(schema)
            names = keyword_of(part, "required", list)
            required.update({name: None for name in names if type(name) is str})
            patterns = keyword_of(part, "patternProperties", dict)
            self.resolver.spend(len(members) + len(names) + 16 * len(patterns))
            for source, schema in patterns.items():
                pattern = quick_pattern(source) if len(shape.patterns) < MAX_PATTERNS else None
                if pattern is None:
                    undecided = True
                else:
                    shape.patterns.append((pattern.search, self.node([schema])))
            for keyword in ("additionalProperties", "unevaluatedProperties"):
                if part.get(keyword) is not None:
                    others.append(part[keyword])
            # Below the top, an empty list is how some generators write "any object".
            shape.drops |= bool(members) or outermost and "properties" in part
            undecided |= not part.keys().isdisjoint(CONDITIONAL)

        if undecided:
            shape.drops = False
        elif any([other is False for other in others]):
            shape.forbids = True
        elif others:
            shape.drops = False
            if any([other is not True for other in others]):
                shape.rest = self.node(others)

        for name, schemas in members.items():
            shape.properties[name] = self.node(schemas)
            for default in self.resolver.default(schemas):
                shape.defaults[name], shape.default_sizes[name] = default, size_of(default)
                self.resolver.spend(shape.default_sizes[name] // 8)
                self.with_defaults.append((shape, name))
        for name in required:
            shape.properties[name] = shape.member(name) or ANYTHING
        shape.required = [name for name in required if name not in shape.defaults]
        return shape

    def array_shape(self, list parts):
        cdef Shape shape = Shape()
        layouts = []
        for part in parts:
            if isinstance(part.get("items"), list):  # before draft 2020-12
                layouts.append((part["items"], part.get("additionalItems")))
            else:
                layouts.append((keyword_of(part, "prefixItems", list), part.get("items")))
        for index in range(max([len(prefix) for prefix, _ in layouts], default=0)):
            self.resolver.spend(len(layouts))
            shape.prefix.append(self.node([
                prefix[index] if index < len(prefix) else rest for prefix, rest in layouts
            ]))
        rests = [rest for _, rest in layouts if isinstance(rest, dict)]
        if rests:
            shape.rest = self.node(rests)
        return shape


cdef int declared_kinds(list parts) except -1:
    cdef int kinds = ANY_KIND, own
    for part in parts:
        names = part.get("type")
        own = 0
        for name in names if isinstance(names, list) else [names]:
            own |= KINDS.get(name, ANY_KIND) if type(name) is str else ANY_KIND
        if part.get("nullable") is True:
            own |= NULL_KIND
        kinds &= own or ANY_KIND
    return kinds


cdef int kinds_of_listed(list values) except -1:
    cdef int kinds = 0
    for value in values:
        if type(value) is float:
            kinds |= INTEGER | NUMBER
        else:
            kinds |= INTEGER if type(value) is int else kind_of(value)
    return kinds


cdef bint says_nothing(Shape shape) except -1:
    return not (
        shape.properties or shape.patterns or shape.prefix or shape.drops or shape.forbids
        or shape.rest is not None
    )


cdef Py_ssize_t size_of(object value) except -1:
    """In values, with long text as several."""
    cdef Py_ssize_t size = 0
    queue = [value]
    for value in queue:
        size += 1 + (len(<str>value) // 64 if type(value) is str else 0)
        if type(value) is list:
            queue += value
        elif type(value) is dict:
            queue += (<dict>value).values()
    return size
