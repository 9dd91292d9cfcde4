"""Real conversations for a search to start from. They lose what they expected."""

from toollatch.authoring.scenarios import START, Scenario
from toollatch.authoring.steps import Values
from toollatch.authoring.turns import Trace
from toollatch.core.kinds import Outcome
from toollatch.outcomes.results import parsed
from toollatch.outcomes.table import UNKNOWN

KINDS = ("call", "record", "end", "approve", "wait", "conversation", "unfinished")
_AS_JSON = ("arguments", "result", "context")


def of_scenario(scenario: Scenario) -> list[Values]:
    steps: list[Values] = [{"wait": scenario.start - START}] if scenario.start > START else []
    context = scenario.context
    for _, kind, values in scenario.steps:
        context = values.get("context", context) if kind in ("context", "conversation") else context
        shared = {} if kind in ("wait", "approve", "conversation") else {"context": context}
        steps += [_step(shared | values | one) for one in values.get("together", [{}])]
    return [step for step in steps if step.keys() & KINDS]


def of_trace(trace: Trace, user_event: str) -> list[Values]:
    steps = []
    for turn in trace.turns:
        if user_event and turn.message and turn.message[0].words:
            steps.append({"record": user_event, "result": turn.message[0].words})
        for recorded in turn.calls:
            call, outcome = recorded.call, Outcome((recorded.ending or UNKNOWN).outcome)
            plan = {"call": call.name, "arguments": call.arguments, "result": recorded.result}
            plan |= {"outcome": outcome.name.lower()}
            context = recorded.context or trace.context
            steps.append(_step(plan | {"approved": call.approved, "context": context}))
    return steps


def _step(plan: Values) -> Values:
    step = {key: plan[key] for key in (*KINDS, "outcome", "approved", *_AS_JSON) if plan.get(key)}
    return step | {key: parsed(step[key]) or step[key] for key in _AS_JSON if key in step}
