"""How providers and frameworks write tools, calls and results: a file for each.

`tools` and `schemas` read tool lists with what those files say. None imports a provider's library.
"""

from toollatch.formats.fields import fold
from toollatch.formats.schemas import SCHEMA_KEYS, argument_schema
from toollatch.formats.tools import ListedTool, ToolList, read_tools

__all__ = ["SCHEMA_KEYS", "ListedTool", "ToolList", "argument_schema", "fold", "read_tools"]
