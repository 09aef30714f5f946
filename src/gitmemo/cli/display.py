"""Memories as plain text."""

from gitmemo.cli.app import style
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line


def summary(memory: Memory) -> str:
    """One line of a list."""
    marks = [
        memory.type,
        memory.scope if memory.scope != "project" else "",
        "pinned" if memory.pinned else "",
        "disputed" if memory.rivals else "",
        "" if memory.is_active else memory.status,
    ]
    label = style(f"({', '.join(filter(None, marks))})", "dim")
    return f"{style(memory.id, 'yellow')}  {one_line(memory.title or memory.text, 100)}  {label}"


def acknowledgement(verb: str, memory: Memory) -> str:
    return f'{verb}: "{one_line(memory.text)}" {style(memory.citation, "yellow")}'


def indented(text: str, width: int = 4) -> str:
    return "\n".join(" " * width + line if line else "" for line in text.split("\n"))
