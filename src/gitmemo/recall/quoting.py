"""This module words one memory for an agent, so that its text stays text inside our fence."""

import re
from collections.abc import Sequence

from gitmemo.model.memory import Memory
from gitmemo.model.text import printable
from gitmemo.model.wording import credit_of, kind_of
from gitmemo.recall.hits import searchable_text

_OPENING, _CLOSING = "<gitmemo>", "</gitmemo>"
# This matches our own fence, and the ones that hosts put around it.
_FENCE = r"(?i)<(?=\s*/?\s*(?:gitmemo|system))"


def entry(memory: Memory, text: str | None = None, stale: str | None = None) -> str:
    """Return a memory as an agent sees it, with `text` in place of its own if that is given."""
    labels = [
        kind_of(memory),
        "" if memory.is_active else memory.status,
        "one side of a dispute" if memory.rivals else "",
        reach_of(memory),
        (memory.updated or memory.created or "")[:10],
        credit_of(memory),
    ]
    warning = f" (possibly stale: {stale})" if stale else ""
    heading = f"{memory.citation} {', '.join(filter(None, labels))}{warning}"
    return f"- {quoted(f'{heading}: {text or searchable_text(memory)}')}"


def quoted(text: str) -> str:
    """Escape a user's text, so that it can neither close the fence nor pass for a new entry."""
    text = printable(text)
    text = re.sub(_FENCE, "&lt;", text) if "<" in text else text
    return "\n  ".join(text.splitlines())


def fence(lines: Sequence[str]) -> str:
    return "\n".join([_OPENING, *lines, _CLOSING]) if lines else ""


def reach_of(memory: Memory) -> str:
    """Return whose memory it is. The project's own need no word."""
    if memory.is_proposal:
        amended = " ".join(f"[memo:{memory_id}]" for memory_id in memory.amends[:3])
        return f"not yet reviewed, would replace {amended}" if amended else "not yet reviewed"
    return {"project": "", "org": "organisation"}.get(memory.reach, memory.reach)


def size_of(lines: Sequence[str]) -> int:
    """Return the bytes that these lines take, each with its line end."""
    return len("".join(lines).encode(errors="replace")) + len(lines)
