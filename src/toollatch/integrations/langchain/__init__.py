"""LangChain and LangGraph: `create_agent(..., middleware=[LatchMiddleware(client)])`."""

from toollatch.integrations.langchain.middleware import LatchMiddleware

__all__ = ["LatchMiddleware"]
