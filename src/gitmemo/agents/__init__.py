"""What agents use: hooks, the MCP server, capture, and wiring them into each host."""

import os


def is_nested() -> bool:
    """Whether the agent around us was started by gitmemo, to answer one question."""
    return os.environ.get("GITMEMO_NESTED") == "1"
