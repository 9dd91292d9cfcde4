"""Asks a person to approve one call, through elicitation."""

import json

from toollatch.text import printable
from toollatch_sidecar.hosts.mcp.messages import Json, object_at


def question(tool: str, arguments: Json) -> Json:
    """It shows every argument. It has a field, since some clients accept an empty form unasked."""
    shown = json.dumps(arguments, indent=2, ensure_ascii=False).split("\n")
    return {
        "message": "\n".join(map(printable, [f"Approve this call of {tool}?", *shown])),
        "requestedSchema": {
            "type": "object",
            "properties": {"approve": {"type": "boolean", "title": "Approve this call"}},
            "required": ["approve"],
        },
    }


def is_yes(answer: Json) -> bool:
    return answer.get("action") == "accept" and object_at(answer, "content").get("approve") is True


def unavailable(refusal: str) -> str:
    return f"{refusal} This client cannot ask for it: a person must make this call."
