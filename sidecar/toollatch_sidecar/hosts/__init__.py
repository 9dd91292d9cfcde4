"""Ways in for agents that cannot be changed: a proxy for MCP servers, and coding agents' hooks."""
