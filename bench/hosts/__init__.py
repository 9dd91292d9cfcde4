"""What the hook and the MCP proxy add to a tool call."""
