"""Terms to and from the protobuf form in which the CEL library gives and takes a syntax tree."""

from itertools import count
from typing import Any

from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message_factory

from toollatch.values import terms
from toollatch.values.errors import ExpressionError
from toollatch.values.terms import Term

# The library ships no Python classes for cel/expr/{syntax,checked}.proto. These are the fields that
# we use, as number, name and type; a star marks a repeated one.
_MESSAGES = {
    "Checked": "3 types *TypeEntry, 4 expr Expr, 5 source Source",
    "Parsed": "2 expr Expr, 3 source Source",
    "TypeEntry": "1 id int64, 2 type Type",
    "Type": "2 null int32, 3 primitive int32, 5 well_known int32, 6 list bytes, 7 map bytes, "
    "11 type bytes, 14 optional bytes",
    "Source": "4 offsets *Offset",
    "Offset": "1 id int64, 2 offset int32",
    "Expr": "2 id int64, 3 literal Literal, 4 name Name, 5 select Select, 6 call Call, "
    "7 list List, 8 map Map, 9 loop Loop",
    "Literal": "1 null int32, 2 bool bool, 3 int int64, 4 uint uint64, 5 double double, "
    "6 string string, 7 bytes bytes",
    "Name": "1 name string",
    "Select": "1 operand Expr, 2 field string, 3 test_only bool",
    "Call": "1 target Expr, 2 function string, 3 args *Expr",
    "List": "1 items *Expr, 2 optional *int32",
    "Map": "1 message string, 2 entries *Entry",
    "Entry": "1 id int64, 3 key Expr, 4 value Expr, 5 optional bool",
    "Loop": "1 item string, 2 range Expr, 3 accumulator string, 4 start Expr, 5 condition Expr, "
    "6 step Expr, 7 result Expr",
}
_PARSED = "type.googleapis.com/cel.expr.ParsedExpr"
_LOOP_PARTS = ("range", "start", "condition", "step", "result")
_NAMED_TYPES = {
    "primitive": ("dyn", "bool", "int", "uint", "double", "string", "bytes"),
    "well_known": ("dyn", "dyn", "timestamp", "duration"),
}


def _message_classes(*names: str) -> list[Any]:
    file: Any = descriptor_pb2.FileDescriptorProto(name="cel.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, name, written in map(str.split, fields.split(",")):
            kind = written.lstrip("*")
            message.field.add(
                name=name,
                number=int(number),
                label="LABEL_OPTIONAL" if kind == written else "LABEL_REPEATED",
                **({"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}),
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]


_Checked, _Parsed = _message_classes("Checked", "Parsed")


def decode(serialized: bytes) -> Term:
    """In a tree that was only parsed, every term but a literal is `dyn`."""
    packed = any_pb2.Any.FromString(serialized)
    tree = (_Parsed if packed.type_url == _PARSED else _Checked).FromString(packed.value)
    offsets = {entry.id: entry.offset for entry in tree.source.offsets}
    types = {
        entry.id: _NAMED_TYPES[field.name][value] if field.name in _NAMED_TYPES else field.name
        for entry in getattr(tree, "types", ())
        for field, value in entry.type.ListFields()
    }

    def read(expr: Any) -> Term:
        field, body = expr.ListFields()[-1]
        op, children, value = _take_apart(field.name, body)
        term = Term(op, [read(child) for child in children], value, types.get(expr.id, "dyn"))
        found = [offset for child in term.args for offset in child.offsets]
        found += [offsets[expr.id]] if expr.id in offsets else []
        term.offsets = (min(found), max(found)) if found else ()
        if op == terms.LITERAL:
            term.type = body.ListFields()[0][0].name
        return term

    return read(tree.expr)


def _take_apart(kind: str, body: Any) -> tuple[str, list[Any], Any]:
    match kind:
        case "literal":
            field, value = body.ListFields()[0]
            return terms.LITERAL, [], None if field.name == "null" else value
        case "name":
            return terms.NAME, [], body.name
        case "select":
            return terms.HAS if body.test_only else terms.SELECT, [body.operand], body.field
        case "call" if body.HasField("target"):
            return body.function, [body.target, *body.args], True
        case "call":
            return body.function, list(body.args), False
        case "list":
            return terms.LIST, list(body.items), list(body.optional)
        case "map" if body.message:
            raise ExpressionError("it makes a protobuf message, and only JSON values are supported")
        case "map":
            optional = [index for index, entry in enumerate(body.entries) if entry.optional]
            return terms.MAP, [x for one in body.entries for x in (one.key, one.value)], optional
    if body.item == terms.UNUSED:
        return terms.BIND, [body.start, body.result], body.accumulator
    return terms.LOOP, [getattr(body, part) for part in _LOOP_PARTS], (body.item, body.accumulator)


def encode(root: Term) -> bytes:
    """The tree must be lowered."""
    ids = count(1)

    def write(term: Term) -> dict[str, Any]:
        return {"id": next(ids), **_put_together(term, list(map(write, term.args)))}

    parsed = _Parsed(expr=write(root)).SerializeToString()
    return any_pb2.Any(type_url=_PARSED, value=parsed).SerializeToString()


def _put_together(term: Term, args: list[dict[str, Any]]) -> dict[str, Any]:
    match term.op:
        case terms.LITERAL:
            return {"literal": {term.type: 0 if term.value is None else term.value}}
        case terms.NAME:
            return {"name": {"name": term.value}}
        case terms.SELECT | terms.HAS:
            test = term.op == terms.HAS
            return {"select": {"operand": args[0], "field": term.value, "test_only": test}}
        case terms.LIST:
            return {"list": {"items": args, "optional": term.value}}
        case terms.MAP:
            entries = [
                {"id": -key["id"], "key": key, "value": value, "optional": index in term.value}
                for index, (key, value) in enumerate(zip(args[::2], args[1::2], strict=True))
            ]
            return {"map": {"entries": entries}}
        case terms.LOOP:
            item, accumulator = term.value
            parts = dict(zip(_LOOP_PARTS, args, strict=True))
            return {"loop": {"item": item, "accumulator": accumulator, **parts}}
    if term.value:
        return {"call": {"function": term.op, "target": args[0], "args": args[1:]}}
    return {"call": {"function": term.op, "args": args}}
