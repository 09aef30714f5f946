"""A marked block of team memory in AGENTS.md, for agents that have no hooks."""

from collections.abc import Iterable
from pathlib import Path

from gitmemo.errors import BusyError, InvalidError
from gitmemo.exchange import digest
from gitmemo.exchange.files import read_or_empty, swap
from gitmemo.exchange.records import decode, lines_of
from gitmemo.exchange.sections import code_lines
from gitmemo.model.memory import Memory
from gitmemo.model.text import count

BEGIN, END = "<!-- gitmemo:begin -->", "<!-- gitmemo:end -->"
# Codex reads 32 KiB of AGENTS.md. Half of that is left to the file's own text.
MAX_BYTES = 16 * 1024
_FRAME_BYTES = 1024
_PREFACE = (
    "## Team memory\n\n"
    "Notes that the team keeps in gitmemo, each with its author. "
    "`gitmemo export --format agents` rewrites this block, so change them with `gitmemo edit`."
)


def write(file: str, memories: Iterable[Memory]) -> tuple[int, int]:
    path = Path(file)
    chosen, omitted = select(memories)
    before = read_or_empty(path)
    try:
        decode(before)
        after = placed(render(chosen, omitted), before)
    except InvalidError as error:
        raise InvalidError(f"{path}:{error.line}: {error.message}", error.hint) from None
    if not swap(path, before, after):
        raise BusyError(f"{path} changed meanwhile.", "Try again.")
    return len(chosen), omitted


def select(memories: Iterable[Memory]) -> tuple[list[Memory], int]:
    """Those that fit, and how many do not. The file is committed, so none of them is personal."""
    shared = [memory for memory in memories if memory.scope == "project" and memory.is_active]
    chosen, room = [], MAX_BYTES - _FRAME_BYTES
    for memory in digest.by_priority(shared):
        if len(memory.text) < room and (size := len(digest.entry(memory).encode()) + 1) <= room:
            chosen.append(memory)
            room -= size
    return chosen, len(shared) - len(chosen)


def render(memories: list[Memory], omitted: int) -> str:
    rest = [f"{count(omitted)} did not fit. Find them with `gitmemo search`."] if omitted else []
    return "\n\n".join([BEGIN, _PREFACE, *digest.by_type(memories, "###"), *rest, END]) + "\n"


def placed(block: str, content: bytes) -> bytes:
    """`content` with the block in place of the old one, or else at its end."""
    text = content.decode()
    newline = "\r\n" if "\r\n" in text else "\n"
    lines, block = lines_of(text), block.replace("\n", newline)
    if span := _span(lines):
        lines[span.start : span.stop] = [lines[span.start].partition("<")[0], block]
    else:
        has_gap = not text or text.endswith(newline * 2)
        lines += [newline * (0 if has_gap else 1 if text.endswith("\n") else 2), block]
    return "".join(lines).encode()


def blanked(text: str) -> str:
    """Without the block, and with every other line where it was."""
    lines = lines_of(text)
    span = _span(lines)
    return "".join("\n" if number in span else line for number, line in enumerate(lines))


def _span(lines: list[str]) -> range:
    bare = [line.lstrip("\ufeff").rstrip() for line in lines]
    marks = [number for number, line in enumerate(bare) if line in (BEGIN, END)]
    if marks and _PREFACE.partition("\n")[0] not in bare:
        marks = sorted(set(marks) - code_lines("\n".join(bare)))  # They are only quoted.
    if not marks:
        return range(0)
    if [bare[number] for number in marks] != [BEGIN, END]:
        hint = f"Leave one {BEGIN} and one {END} after it, or neither."
        raise InvalidError("The gitmemo block's marks do not pair up.", hint, line=marks[-1] + 1)
    return range(marks[0], marks[1] + 1)
