"""A toolset's rules as the console shows them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from toollatch.authoring.phrases import phrases, shared_phrases, toolset_summary
from toollatch.codec import typed
from toollatch.engine.engine import Engine
from toollatch.formats import argument_schema
from toollatch.manifest.references import same_words
from toollatch.manifest.relations import references_of
from toollatch.manifest.sites import sites_of
from toollatch.manifest.value_rules import limit_words
from toollatch.rules import Tool
from toollatch.v1 import operator_pb2 as pb
from toollatch.values.definitions import written_out


def explain(engine: Engine, request: pb.ExplainRequest) -> pb.ExplainResponse:
    rules = engine.describe(request.toolset)
    described, groups = typed.describe_response(rules), rules.groups_of()
    return pb.ExplainResponse(
        tools=[_explained(tool, groups.get(tool.name)) for tool in rules.tools],
        relations=[relation for tool in rules.tools for relation in _relations(tool)],
        limits=[
            pb.NamedLimit(name=f"{tool.name}.{limit.name}", limit=message, words=limit_words(limit))
            for tool, as_message in zip(rules.tools, described.tools, strict=True)
            for limit, message in zip(tool.limits, as_message.limits, strict=True)
        ],
        unlisted=described.unlisted,
        mode=described.mode,
        lease=described.lease,
        revision=described.revision,
        shared=shared_phrases(rules),
        summary=toolset_summary(rules),
        reads_context=any(
            re.search(r"\bcontext\b", site.source)
            for tool in written_out(rules).tools
            for site in sites_of(tool)
        ),
    )


def _explained(tool: Tool, groups: Iterable[str] | None) -> pb.ExplainedTool:
    listed: Any = (argument_schema(msgspec.json.decode(tool.data)) or {}).get("properties")
    return pb.ExplainedTool(
        name=tool.name,
        rules=phrases(tool),
        event=bool(tool.event),
        group=bool(tool.covers),
        groups=groups,
        parameters=list(listed) if isinstance(listed, dict) else [],
    )


def _relations(tool: Tool) -> Iterator[pb.Relation]:
    choices = {one for any_of in tool.prerequisites if len(any_of) > 1 for one in any_of}
    for key, reference in references_of(tool):
        verb = key.arrow or ("any of" if reference in choices else "")
        words = ", ".join(filter(None, (verb, same_words(reference))))
        yield pb.Relation(source=reference.tool, target=tool.name, key=key.name, words=words)
