"""The episodes of tau-bench and tau2-bench, whose messages are close to OpenAI's."""

from typing import Any

from toollatch.formats.fields import Fields

MESSAGES = "traj"
ID = "task_id"
GRADING = ("info", "reward_info")  # the calls in there were expected, and not made


def unwrap(message: Fields) -> list[Any] | None:
    """The simulated user has tools too, which are not the agent's."""
    if isinstance(results := message.get("tool_messages"), list):
        return results
    calls = message.get("tool_calls")
    made = calls if isinstance(calls, list) and calls else [message]
    by_user = all(isinstance(call, dict) and call.get("requestor") == "user" for call in made)
    return [] if by_user else None
