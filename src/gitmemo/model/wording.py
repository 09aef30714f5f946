"""These functions word a memory for a person who has to see all of it before it counts."""

from typing import Any

from gitmemo.model.markup import opening
from gitmemo.model.memory import IMPORT_MARKS, TEAM_SCOPES, Memory
from gitmemo.model.text import printable, quotes

_SHOWN_IF_SET = (
    *("title", "description", "key", "category", "tags", "paths", "commands", "expires"),
    "reason",
)


def kind_of(memory: Memory) -> str:
    return f"pinned {memory.type}" if memory.pinned else memory.type


def credit_of(memory: Memory) -> str:
    """Return who wrote it, for an agent to read."""
    writer = opening(memory.writer or "", 60)
    return f"an agent of {writer or 'someone'}" if memory.is_agents else writer


def headed(memory: Memory, width: int) -> str:
    """Return the title, if there is one, and the start of the text, on one line."""
    text = opening(memory.text, width)
    title = opening(memory.title or "")
    return text if quotes(title, text) else f"[{title}] {text}"


def origin_of(memory: Memory) -> str:
    """Return a remark in brackets on who wrote it and whom it is for, if there is one to make."""
    remarks = ["written by an agent"] if memory.is_agents else []
    if memory.is_proposal:
        remarks.append("waiting in `gitmemo review`")
    elif memory.reach == "org":
        remarks.append("for the whole organisation")
    elif "branch" in (memory.scope, memory.proposed_scope):
        remarks.append(f"on the branch {memory.branch}")
    elif memory.scope not in TEAM_SCOPES:
        remarks.append(memory.scope)
    return f" ({', '.join(remarks)})" if remarks else ""


def whole(memory: Memory) -> str:
    """Return the text, citation and details. Later lines are indented, so none passes for ours."""
    lines = "\n".join([f"{memory.text} {memory.citation}", *details_of(memory)])
    return "\n    ".join(printable(lines).splitlines())


def details_of(memory: Memory) -> list[str]:
    """Return a line for each field, beside the text, that an agent or a teammate would read."""
    values = {name: getattr(memory, name) for name in _SHOWN_IF_SET}
    lines = [f"{name}: {spelled(value)}" for name, value in values.items() if value]
    lines += [f"rival version: {rival.text}" for rival in memory.rivals]
    own = memory.unmarked().extra.items()
    return lines + [f"{name}: {value}" for name, value in own if name not in IMPORT_MARKS]


def spelled(value: Any) -> str:
    if isinstance(value, tuple | list):
        value = ", ".join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value in (None, "") else str(value)
