"""Which conversation a run belongs to.

An id that the framework made up is an error, since each run would then start with no history.
"""

from typing import Any, Final
from uuid import UUID

import pydantic_ai.conversation
from pydantic_ai import RunContext
from pydantic_ai._uuid import uuid7

from toollatch.integrations.adapter import no_conversation
from toollatch.integrations.recent import Recent

NO_ID: Final = "toollatch:no-conversation-id"  # stands in for the id that a run would make up
_made_up: Final = Recent[bool](10_000)


def conversation_id(ctx: RunContext[Any]) -> str:
    id = ctx.conversation_id
    if not id or id == NO_ID or _made_up.get(id):
        raise no_conversation("pass your own conversation_id= to its first run, or to Conversation")
    return id


def _noted_uuid7() -> UUID:
    id = uuid7()
    _made_up.add(str(id), True)
    return id


# Nothing else tells the id of a bare `Conversation()` from a UUID that the host chose.
vars(pydantic_ai.conversation)["uuid7"] = _noted_uuid7
