"""`gitmemo mcp`: the memory tools, and a private socket that answers hooks and the CLI."""
