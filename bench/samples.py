"""Toolsets and arguments of any size, for the in-process benchmarks and the sweep."""

import json

RERUNS = ["disabled", "allowed", "allowedWithDifferentParameters", "allowed"]


def cmnd_tools(count):
    """A quarter of the tools run once. The second half need one or two tools of the first."""
    half = count // 2
    return [
        {
            "name": f"tool_{i}",
            "rerun": RERUNS[i % 4],
            "prerequisites": [f"tool_{(i + 3 * j) % half}" for j in range(1 + i % 2) if i >= half],
        }
        for i in range(count)
    ]


def order_arguments(size, order=0):
    """A call's arguments whose JSON text has about `size` bytes: strings, numbers and nesting."""

    def item(i):
        return {"item_id": f"{1008292230 + i}", "quantity": i % 5 + 1, "price": 49.95 + i % 100}

    arguments = {
        "order_id": f"#W{order:07}",
        "payment_method_id": "card_9513926",
        "gift": False,
        "items": [item(0)],
    }
    room = size - len(json.dumps(arguments))
    arguments["items"] += map(item, range(1, 1 + room // len(json.dumps(item(0)) + ", ")))
    return arguments
