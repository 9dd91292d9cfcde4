"""How providers and frameworks write tools, calls and results: a file for each.

The other files put those together. `tools`, `schemas`, `narrowing` and `choices` are for tool
lists. `messages` reads a message into `events`, for a model's `outputs` and for `recordings`, which
also reads `agent_logs` and `spans`. `unread` makes sure that no call is passed over. Nothing here
imports a provider's library.
"""

from toollatch.formats.fields import fold
from toollatch.formats.schemas import SCHEMA_KEYS, argument_schema
from toollatch.formats.tools import (
    PROVIDER_FIELDS,
    ListedTool,
    ToolList,
    read_tools,
    run_by_provider,
)

__all__ = [
    "PROVIDER_FIELDS",
    "SCHEMA_KEYS",
    "ListedTool",
    "ToolList",
    "argument_schema",
    "fold",
    "read_tools",
    "run_by_provider",
]
