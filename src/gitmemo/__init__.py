"""Long-term memory for coding agents, kept in git and shared by a team."""

from gitmemo.errors import GitmemoError
from gitmemo.memories import Memories
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory

__all__ = ["Filter", "GitmemoError", "Memories", "Memory"]
__version__ = "0.1.0"
