"""What agents use: hooks, the MCP server, capture, and wiring them into each host."""
