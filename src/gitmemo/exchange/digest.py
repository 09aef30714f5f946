"""Memories as one Markdown document for people to read."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from gitmemo.exchange.markdown import inert, list_item
from gitmemo.model.memory import Memory
from gitmemo.model.text import count, one_line


def render(project: str, memories: list[Memory]) -> str:
    heading = f"# Memory of {inert(project)}\n\n{count(len(memories))}."
    return "\n\n".join([heading, *by_type(memories, "##")]) + "\n"


def by_type(memories: Iterable[Memory], level: str) -> Iterator[str]:
    """A heading and a list for pins, then for each type, standing ones first."""
    ordered = sorted(
        memories, key=lambda m: (not m.pinned, not m.is_standing, _group(m), m.created or "", m.id)
    )
    for name, group in groupby(ordered, _group):
        yield f"{level} {name}"
        yield "\n".join(map(entry, group))


def by_priority(memories: Iterable[Memory]) -> list[Memory]:
    """For when not all will fit: pins, rules and pitfalls, then the important, then the recent."""
    recent = sorted(memories, key=lambda memory: (memory.updated or "", memory.id), reverse=True)
    return sorted(recent, key=lambda m: (not m.pinned, not m.is_standing, -m.importance))


def entry(memory: Memory) -> str:
    facts = [
        memory.title if memory.title and memory.title not in memory.text else "",
        f"for `{', '.join(memory.paths)}`" if memory.paths else "",
        f"on branch {memory.branch}" if memory.scope == "branch" else "",
        memory.scope if memory.scope not in ("project", "branch") else "",
        memory.status if not memory.is_active else "",
        "in dispute" if memory.rivals else "",
        memory.writer or "",
        (memory.updated or "")[:10],
        memory.citation,
    ]
    rivals = (
        list_item(
            rival.text, f"another version of {memory.citation}, {one_line(rival.author or '')}"
        )
        for rival in memory.rivals
    )
    note = ", ".join(one_line(fact, 300) for fact in facts if fact)
    return "\n".join([list_item(memory.text, note), *rivals])


def _group(memory: Memory) -> str:
    return "Pinned" if memory.pinned else memory.type.replace("_", " ").capitalize()
