"""Memories are exported as a Markdown digest, or as a block in AGENTS.md."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from gitmemo.errors import BusyError, InvalidError
from gitmemo.formats.files import read_or_empty, swap
from gitmemo.formats.markdown import inert, list_item
from gitmemo.formats.records import lines_of
from gitmemo.model.markup import code_lines, visible
from gitmemo.model.memory import Memory
from gitmemo.model.text import decode_text, one_line, plural
from gitmemo.model.wording import credit_of

_BEGIN, _END = "<!-- gitmemo:begin -->", "<!-- gitmemo:end -->"
# Codex reads 32 KiB of AGENTS.md. Half of that is left to the file's own text.
_MAX_BYTES = 16 * 1024
_FRAME_BYTES = 1024
_PREFACE = (
    "## Team memory\n\n"
    "Notes that the team keeps in gitmemo, each with its author. "
    "`gitmemo export --format agents` rewrites this block, so change them with `gitmemo edit`."
)


def render_digest(project: str, memories: list[Memory]) -> str:
    heading = f"# Memory of {inert(project)}\n\n{plural(len(memories))}."
    return "\n\n".join([heading, *_by_type(memories, "##")]) + "\n"


def write_agents_block(file: str, memories: Iterable[Memory]) -> tuple[int, int]:
    path = Path(file)
    chosen, omitted = _fitting(memories)
    before = read_or_empty(path)
    try:
        decode_text(before)
        after = _with_block(_render_block(chosen, omitted), before)
    except InvalidError as error:
        raise InvalidError(f"{path}:{error.line}: {error.message}", error.hint) from None
    if not swap(path, before, after):
        raise BusyError(f"{path} changed meanwhile.", "Try again.")
    return len(chosen), omitted


def without_agents_block(text: str) -> str:
    """Return the text with the block blanked out, so that every other line keeps its number."""
    lines = lines_of(text)
    span = _span(lines)
    return "".join("\n" if number in span else line for number, line in enumerate(lines))


def _by_type(memories: Iterable[Memory], level: str) -> Iterator[str]:
    """Yield a heading and a list for the pins, then for each type, standing memories first."""
    ordered = sorted(
        memories, key=lambda m: (not m.pinned, not m.is_rule, _group(m), m.created or "", m.id)
    )
    for name, group in groupby(ordered, _group):
        yield f"{level} {name}"
        yield "\n".join(map(_entry, group))


def _by_priority(memories: Iterable[Memory]) -> list[Memory]:
    """Sort by what must fit first: pins, standing memories, the important, then the recent."""
    recent = sorted(memories, key=lambda memory: (memory.updated or "", memory.id), reverse=True)
    return sorted(recent, key=lambda m: (not m.pinned, not m.is_rule, -m.importance))


def _entry(memory: Memory) -> str:
    facts = [
        memory.title if memory.title and memory.title not in memory.text else "",
        f"for `{', '.join(memory.paths)}`" if memory.paths else "",
        f"on branch {memory.branch}" if memory.scope == "branch" else "",
        memory.scope if memory.scope not in ("project", "branch") else "",
        memory.status if not memory.is_active else "",
        "in dispute" if memory.rivals else "",
        credit_of(memory),
        (memory.updated or "")[:10],
        memory.citation,
    ]
    rivals = (
        list_item(
            rival.text, f"another version of {memory.citation}, {one_line(rival.author or '')}"
        )
        for rival in memory.rivals
    )
    note = ", ".join(one_line(visible(fact), 300) for fact in facts if fact)
    return "\n".join([list_item(memory.text, note), *rivals])


def _group(memory: Memory) -> str:
    return "Pinned" if memory.pinned else memory.type.replace("_", " ").capitalize()


def _fitting(memories: Iterable[Memory]) -> tuple[list[Memory], int]:
    """Return the memories that fit and how many do not. None is personal: the file is committed."""
    shared = [memory for memory in memories if memory.scope == "project" and memory.is_active]
    chosen, room = [], _MAX_BYTES - _FRAME_BYTES
    for memory in _by_priority(shared):
        if len(memory.text) < room and (size := len(_entry(memory).encode()) + 1) <= room:
            chosen.append(memory)
            room -= size
    return chosen, len(shared) - len(chosen)


def _render_block(memories: list[Memory], omitted: int) -> str:
    rest = [f"{plural(omitted)} did not fit. Find them with `gitmemo search`."] if omitted else []
    return "\n\n".join([_BEGIN, _PREFACE, *_by_type(memories, "###"), *rest, _END]) + "\n"


def _with_block(block: str, content: bytes) -> bytes:
    """Return `content` with the block in place of the old one, or else at its end."""
    text = content.decode()
    newline = "\r\n" if "\r\n" in text else "\n"
    lines, block = lines_of(text), block.replace("\n", newline)
    if span := _span(lines):
        lines[span.start : span.stop] = [lines[span.start].partition("<")[0], block]
    else:
        if text and not text.endswith(newline * 2):
            lines.append(newline if text.endswith("\n") else newline * 2)
        lines.append(block)
    return "".join(lines).encode()


def _span(lines: list[str]) -> range:
    bare = [line.lstrip("\ufeff").rstrip() for line in lines]
    marks = [number for number, line in enumerate(bare) if line in (_BEGIN, _END)]
    if marks and _PREFACE.partition("\n")[0] not in bare:
        marks = sorted(set(marks) - code_lines("\n".join(bare)))  # Marks in code are only quoted.
    if not marks:
        return range(0)
    if [bare[number] for number in marks] != [_BEGIN, _END]:
        hint = f"Leave one {_BEGIN} and one {_END} after it, or neither."
        raise InvalidError("The gitmemo block's marks do not pair up.", hint, line=marks[-1] + 1)
    return range(marks[0], marks[1] + 1)
