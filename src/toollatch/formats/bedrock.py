"""Amazon Bedrock's Converse API."""

from toollatch.formats.fields import fold

TOOL_CONFIG = fold("toolConfig")
WRAPPERS = (fold("toolSpec"), fold("systemTool"))
CACHE_POINT = fold("cachePoint")  # it stands among the tools, and is none
