"""A proxy in front of an MCP server. It relays messages, and steps in only for tools."""
