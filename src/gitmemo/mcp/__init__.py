"""`gitmemo mcp` serves the memory tools to an agent."""
