"""Terms to and from the protobuf form in which the CEL library gives and takes a syntax tree."""

from itertools import count
from typing import Any

from google.protobuf import any_pb2

from toollatch.values import cel_pb2, terms
from toollatch.values.errors import ExpressionError
from toollatch.values.terms import Term

_PARSED = "type.googleapis.com/cel.expr.ParsedExpr"
_LOOP_PARTS = ("range", "start", "condition", "step", "result")


def decode(serialized: bytes) -> Term:
    """In a tree that was only parsed, every term but a literal is `dyn`."""
    packed = any_pb2.Any.FromString(serialized)
    kind: Any = cel_pb2.Parsed if packed.type_url == _PARSED else cel_pb2.Checked
    tree = kind.FromString(packed.value)
    offsets = tree.source.offsets
    types = {
        id: field.enum_type.values_by_number[value].name.lower() if field.enum_type else field.name
        for id, type in getattr(tree, "types", {}).items()
        for field, value in type.ListFields()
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
        case "call":
            return body.function, [*body.target, *body.args], bool(body.target)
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

    parsed = cel_pb2.Parsed(expr=write(root)).SerializeToString()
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
    target = args[:1] if term.value else []
    return {"call": {"function": term.op, "target": target, "args": args[len(target) :]}}
