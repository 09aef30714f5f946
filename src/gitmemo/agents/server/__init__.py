"""`gitmemo mcp`: the memory tools, and a private socket that ranks for hooks and the CLI."""
