"""Short ways to run an expression in a test."""

import json
from types import SimpleNamespace

from toollatch.values import ExpressionError, compile_expression
from toollatch.values._values import Bindings, Schema
from toollatch.values.vocabulary import Signature, Vocabulary


def vocabulary(**keyed):
    """Of kept names, each of which has keys or not."""
    return Vocabulary({f"kept.{n}": Signature(int(k), f"kept.{n}") for n, k in keyed.items()})


KEPT = vocabulary(order=True, product=True, user=False)
NOW = 1_700_000_000_123_456


def compiled(source, **options):
    return compile_expression(source, KEPT, **{"result": True, "item": True, **options})


def schema_of(**properties):
    return Schema({"type": "object", "properties": properties})


def scope(args=None, schema=None, context="", kept=None, result=None, item=None, budget=None):
    """`kept` maps (name, key) to a value, or to an exception. A dict as `context` is encoded."""

    def read_kept(name, key):
        value = (kept or {}).get((name, key))
        if isinstance(value, BaseException):
            raise value
        return value

    context = json.dumps(context) if isinstance(context, dict) else context
    history = SimpleNamespace(kept=read_kept)
    bindings = Bindings("refund", args, schema, context, NOW, history, result, budget)
    bindings.item = item
    return bindings


def value_of(source, args=None, **bound):
    return compiled(source).evaluate(scope(args, **bound))


def outcome_of(source, args=None, **bound):
    """The value as JSON text, which tells 1 from 1.0 and from true, or None for an error."""
    expression = compiled(source)
    try:
        return json.dumps(expression.evaluate(scope(args, **bound)), sort_keys=True)
    except ExpressionError:
        return None
