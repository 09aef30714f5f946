"""A diff shows what changed between two texts: word by word, or for code line by line."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

_WORD = re.compile(r"\s+|[\u2e80-\ud7af]|[^\W\u2e80-\ud7af]+|.")  # CJK has no spaces to split at.
_MAX_PAIRS = 250_000  # Matching is quadratic at best. Above this, a passage is replaced whole.
_CONTEXT = 160
_CONTEXT_LINES = 3


class Piece(NamedTuple):
    kind: str  # It is "same", "removed", "added", or "gap" for unchanged text that is folded away.
    text: str


def word_diff(old: str, new: str) -> list[Piece]:
    pieces: list[Piece] = []
    for old_lines, new_lines in _aligned(old.splitlines(True), new.splitlines(True)):
        runs = _aligned(_WORD.findall(old_lines), _WORD.findall(new_lines))
        for before, after in _joined_across_spaces(list(runs)):
            if before == after:
                pieces.append(Piece("same", before))
            else:
                pieces += [Piece("removed", before), Piece("added", after)]
    return [piece for piece in pieces if piece.text]


def abridged(pieces: list[Piece]) -> Iterator[Piece]:
    """Yield the pieces, with all but the ends of each long unchanged passage as a gap."""
    for position, piece in enumerate(pieces):
        if piece.kind != "same" or len(piece.text) <= 3 * _CONTEXT:
            yield piece
            continue
        text = piece.text
        start = text[:_CONTEXT].rsplit(" ", 1)[0] if position > 0 else ""
        end = text[-_CONTEXT:].split(" ", 1)[-1] if position < len(pieces) - 1 else ""
        middle = text[len(start) : len(text) - len(end)]
        parts = (Piece("same", start), Piece("gap", middle), Piece("same", end))
        yield from (part for part in parts if part.text)


def line_diff(old: str, new: str) -> Iterator[Piece]:
    """Yield whole lines of code, with only a few unchanged ones around each change."""
    runs = _aligned(*([f"{line}\n" for line in text.splitlines()] for text in (old, new)))
    for before, after in runs:
        lines = before.splitlines(True)
        if before != after:
            yield from (Piece("removed", line) for line in lines)
            yield from (Piece("added", line) for line in after.splitlines(True))
        elif len(lines) > 3 * _CONTEXT_LINES:
            yield Piece("same", "".join(lines[:_CONTEXT_LINES]))
            yield Piece("gap", "".join(lines[_CONTEXT_LINES:-_CONTEXT_LINES]))
            yield Piece("same", "".join(lines[-_CONTEXT_LINES:]))
        elif lines:
            yield Piece("same", before)


def _aligned(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Yield both texts as pairs of runs, which are equal where nothing changed."""
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    before, after = old[start : len(old) - end], new[start : len(new) - end]
    head, tail = "".join(old[:start]), "".join(old[len(old) - end :])
    yield head, head
    if len(before) * len(after) > _MAX_PAIRS:
        yield "".join(before), "".join(after)
    else:
        for _, a, b, c, d in SequenceMatcher(str.isspace, before, after).get_opcodes():
            yield "".join(before[a:b]), "".join(after[c:d])
    yield tail, tail


def _shared_start(old: list[str], new: list[str]) -> int:
    for position, (before, after) in enumerate(zip(old, new, strict=False)):
        if before != after:
            return position
    return min(len(old), len(new))


def _joined_across_spaces(runs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """A rewritten phrase reads better as one change than as a change for each word."""
    joined: list[tuple[str, str]] = []
    for before, after in runs:
        is_bridged = len(joined) > 1 and joined[-1] == (" ", " ") and before != after
        if is_bridged and joined[-2][0] != joined[-2][1]:
            joined[-2:] = [(f"{joined[-2][0]} {before}", f"{joined[-2][1]} {after}")]
        else:
            joined.append((before, after))
    return joined
