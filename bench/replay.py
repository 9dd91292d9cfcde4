"""Times `replay` of the shop at the usual size and at ten times that: `python -m bench.replay`.

The recording is made of the shop's own scenarios, as Chat Completions messages.
"""

import io
import json
import time
from itertools import cycle, islice
from pathlib import Path

from toollatch.authoring.replay import replay
from toollatch.authoring.scenarios import read_scenarios
from toollatch.authoring.summary import Summary
from toollatch.authoring.traces import read_traces

SHOP = read_scenarios(Path(__file__).parents[1] / "examples/shop/scenarios.yaml")
CONVERSATIONS = 114  # as many as tau2-bench's retail tasks
SCALE = 10


def messages_of(scenario):
    for step in scenario.steps:
        calls = step.values.get("together", [step.values])
        for plan in (plan for plan in calls if "call" in plan):
            function = {"name": plan["call"], "arguments": plan.get("arguments", "")}
            result = plan.get("result")
            yield {"role": "user", "content": "Yes, please go ahead."}
            yield {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]}
            yield {"role": "tool", "tool_call_id": "c", "content": result or "Done."}


def chats(count):
    return list(islice(cycle([list(messages_of(s)) for s in SHOP.scenarios]), count))


LAYOUTS = {
    "JSON Lines": lambda count: "\n".join(map(json.dumps, chats(count))),
    "an indented array": lambda count: json.dumps(chats(count), indent=2),
    "one long conversation": lambda count: json.dumps([m for chat in chats(count) for m in chat]),
}


def timed(text):
    file, summary = io.BytesIO(text.encode()), Summary(3)
    started = time.process_time()
    traces = read_traces([("-", file)])
    for trace, calls in replay(SHOP.manifest.rules, traces, approve=True, independent=True):
        summary.add(trace, calls)
    return time.process_time() - started, summary.calls


def main():
    for name, write in LAYOUTS.items():
        texts = write(CONVERSATIONS), write(CONVERSATIONS * SCALE)
        (small, few), (large, many) = (min(timed(text) for _ in range(3)) for text in texts)
        print(
            f"{name}: {few:,} calls in {small * 1e3:.0f} ms, {many:,} in {large * 1e3:.0f} ms "
            f"({large / small:.1f}x the time for {many / few:.1f}x the calls)"
        )


if __name__ == "__main__":
    main()
