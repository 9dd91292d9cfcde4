"""A finding in words, and as a scenario."""

import json
from itertools import groupby

from toollatch.authoring.compare.sides import Finding
from toollatch.authoring.steps import Values
from toollatch.manifest.durations import format_duration

_json = json.JSONEncoder(ensure_ascii=False).encode
_ENDINGS = {
    "succeeded": "succeeds",
    "failed": "fails",
    "unknown": "times out",
    "pending": "is still running",
}


def in_words(finding: Finding) -> list[str]:
    *before, last = finding.steps
    allows, refuses = ("NEW", "OLD") if finding.looser else ("OLD", "NEW")
    verdict = f"{allows} allows it. {refuses} does not: {finding.why}"
    told = groupby(f"{_action(step)}{_ending(step)}" for step in before)
    lines = [(line, len(list(repeats))) for line, repeats in told]
    earlier = [f"{line}." if times == 1 else f"{line}, {times} times." for line, times in lines]
    return [*earlier, f"{_action(last)}. {verdict}"]


def as_document(finding: Finding) -> Values:
    """Its steps expect what NEW gives, as a scenario's."""
    return finding._asdict() | {"steps": list(map(_as_written, finding.steps))}


def _as_written(plan: Values) -> Values:
    step = {key: value for key, value in plan.items() if (key, value) != ("approved", False)}
    step |= {key: True for key in ("cause", "warns") if key in plan}
    step |= {key: plan[key].name for key in ("refused", "reported") if key in plan}
    unused = ("outcome", "result") if "refused" in plan else ()
    return {key: step[key] for key in step if key not in unused}


def _action(step: Values) -> str:
    match step:
        case {"call": tool} | {"record": tool}:
            words = [f"The {'agent calls' if 'call' in step else 'host records'} {tool}"]
            words += [_json(step["arguments"])] if step.get("arguments") else []
            words += [f"in the context {_json(step['context'])}"] if step.get("context") else []
            return " ".join(words + ["with a person's approval"] * bool(step.get("approved")))
        case {"end": tool}:
            return f"The host reports late on {tool}"
        case {"approve": tool}:
            return f"An operator approves {tool}"
        case {"wait": seconds}:
            return f"The clock moves on by {format_duration(seconds)}"
        case {"conversation": name}:
            return f"In the conversation {name!r}"
    return "The agent wants to finish"


def _ending(step: Values) -> str:
    if "refused" in step:
        return ", which is refused"
    gives = f"gives {_json(step['result'])}" if "result" in step else ""
    ending = " and ".join(filter(None, [_ENDINGS.get(step.get("outcome", "")), gives]))
    return ending and f", which {ending}"
