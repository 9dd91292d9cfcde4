"""How providers and frameworks write tools, calls and results: a file for each.

The other files put those together. `tools`, `schemas` and `narrowing` are for tool lists.
`messages` reads a message into `events`, for a model's `outputs` and for recordings, among which
are `agent_logs` and `spans`. `unread` makes sure that no call is passed over. Nothing here imports
a provider's library.
"""

from toollatch.formats.fields import fold
from toollatch.formats.schemas import argument_schema

__all__ = ["argument_schema", "fold"]
