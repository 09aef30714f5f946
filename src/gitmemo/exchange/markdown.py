"""Puts a memory's text into a Markdown file without letting it act as part of that file."""

import re

from gitmemo.exchange.sections import code_lines
from gitmemo.model.text import printable

# Claude Code and Gemini CLI replace @path with that file's content, and hide HTML comments.
_ACTIVE = re.compile(r"(?<![\\`])(`+)[^`]+\1(?!`)|(?<![a-zA-Z0-9\\])\\*@|<(?=[!?/]|system)")


def inert(line: str) -> str:
    return _ACTIVE.sub(
        lambda found: found[0] if found[1] else "&lt;" if found[0] == "<" else "\\@", line
    )


def list_item(text: str, note: str) -> str:
    """Indented, so that its headings and open fences end where the item does."""
    first, *others = printable(text).split("\n")
    if not others and first[:1].isalnum():
        return f"- {inert(first)} ({inert(note)})"
    item = "\n".join([f"- ({note})", "", *(f"  {line}" for line in [first, *others])])
    code = code_lines(item)
    lines = (line if n in code else inert(line) for n, line in enumerate(item.split("\n")))
    return "\n".join(line if line.strip() else "" for line in lines)
