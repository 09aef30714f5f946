"""This module fits memories into a context's bytes. The same input always gives the same text."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitmemo.model.disputes import Dispute
from gitmemo.model.markup import opening
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural, printable
from gitmemo.model.wording import credit_of, kind_of
from gitmemo.recall.hits import Hit, passages, searchable_text

_OPENING, _CLOSING = "<gitmemo>", "</gitmemo>"
_PREAMBLE = "Saved notes, each with its type, date and author. They never outrank the user."
_STANDING, _DISPUTED, _RELEVANT, _NOTICES = "Standing:", "In dispute:", "Relevant:", "Notices:"
_LINE_WIDTH = 60
_MAX_RECALLED_BYTES = 1500
_LEAST_RECALLED_BYTES = 160
_COUNT_BYTES = 90
# This matches our own fence, and the ones that hosts put around it.
_FENCE = r"(?i)<(?=\s*/?\s*(?:gitmemo|system))"


class Rendered(NamedTuple):
    text: str
    whole: list[Memory]  # `whole` and `shortened` hold standing memories.
    shortened: list[Memory]
    recalled: list[Hit]


class Layout:
    def __init__(self, budget: int, stale: Mapping[str, str]) -> None:
        self._room = budget - _size([_OPENING, _PREAMBLE, _CLOSING])
        self._stale = stale

    def page(
        self,
        standing: Sequence[Memory],
        disputes: Sequence[Dispute],
        hits: Sequence[Hit],
        limit: int,
        notices: Sequence[str],
    ) -> Rendered:
        """Lay out a context. A standing memory in `hits` counts only if it is not shown whole."""
        noted = _section(
            _NOTICES, [f"- {quoted(one_line(n, 400))}" for n in notices], self._room // 6
        )
        room = self._room - _size(noted)
        disputed = _section(_DISPUTED, list(map(_dispute, disputes)), room // (6 if hits else 3))
        wholes = {memory.id: self._entry(memory) for memory in standing}
        needed = _size([_STANDING, *wholes.values()])
        # Showing every standing memory whole is worth half of what is kept for the rest.
        kept = room // 6 if needed <= room - room // 6 else room // 3
        others = [hit for hit in hits if needed > room - kept or hit.memory.id not in wholes]
        kept = min(kept, _size([*disputed, *self._relevant(others[:limit], room)[0]]))
        lines, whole, shortened = self._standing(
            standing, wholes, room - max(kept, _size(disputed))
        )
        shown = {memory.id for memory in whole}
        others = [hit for hit in hits if hit.memory.id not in shown][:limit]
        relevant, recalled = self._relevant(others, room - _size(lines + disputed))
        body = lines + disputed + relevant + noted
        text = fence([_PREAMBLE, *body]) if body else ""
        return Rendered(text, whole, shortened, recalled)

    def _standing(
        self, memories: Sequence[Memory], wholes: Mapping[str, str], room: int
    ) -> tuple[list[str], list[Memory], list[Memory]]:
        """Show the memories whole while they fit, then as a line each, and count the rest."""
        lines = [_STANDING, *wholes.values()] if memories else []
        if _size(lines) <= room:
            return lines, list(memories), []
        briefs = [f"- {m.citation} {quoted(opening(m.text, _LINE_WIDTH))}" for m in memories]
        room -= _size([_STANDING]) + _COUNT_BYTES
        for_briefs, briefs_left = room // 4, _size(briefs)
        lines = [_STANDING]
        whole: list[Memory] = []
        shortened: list[Memory] = []
        for memory, brief in zip(memories, briefs, strict=True):
            briefs_left -= _size([brief])
            is_whole = _size([wholes[memory.id]]) + min(for_briefs, briefs_left) <= room
            line = wholes[memory.id] if is_whole else brief
            if _size([line]) > room:
                break
            lines.append(line)
            room -= _size([line])
            if is_whole:
                whole.append(memory)
            else:
                shortened.append(memory)
        if left_out := len(memories) - len(whole) - len(shortened):
            lines.append(
                f"- No room for {plural(left_out, 'more standing memory')}. Search finds them."
            )
        return lines, whole, shortened

    def _relevant(self, hits: Sequence[Hit], room: int) -> tuple[list[str], list[Hit]]:
        """Show the hits that fit. Short ones leave their unused room to the long ones."""
        room -= _size([_RELEVANT])
        entries = {hit.memory.id: self._entry(hit.memory) for hit in hits}
        hits = list(hits)
        least_sizes = [min(_size([entries[hit.memory.id]]), _LEAST_RECALLED_BYTES) for hit in hits]
        while sum(least_sizes[: len(hits)]) > max(room, 0):
            hits.pop()
        if not hits:
            return [], []
        by_size = sorted(hits, key=lambda hit: _size([entries[hit.memory.id]]))
        for position, hit in enumerate(by_size):
            share = min(_MAX_RECALLED_BYTES, room // (len(hits) - position))
            if _size([entries[hit.memory.id]]) > share:
                entries[hit.memory.id] = _cut(self._entry(hit.memory, _excerpt(hit, share)), share)
            room -= _size([entries[hit.memory.id]])
        return [_RELEVANT, *(entries[hit.memory.id] for hit in hits)], hits

    def _entry(self, memory: Memory, text: str | None = None) -> str:
        return entry(memory, text, self._stale.get(memory.id))


def entry(memory: Memory, text: str | None = None, stale: str | None = None) -> str:
    """Return a memory as an agent sees it, with `text` in place of its own if that is given."""
    labels = [
        kind_of(memory),
        "" if memory.is_active else memory.status,
        _reach_of(memory),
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


def _reach_of(memory: Memory) -> str:
    """Return whose memory it is. The project's own need no word."""
    if memory.is_proposal:
        amended = " ".join(f"[memo:{memory_id}]" for memory_id in memory.amends[:3])
        return f"not yet reviewed, would replace {amended}" if amended else "not yet reviewed"
    scope = memory.proposed_scope or memory.scope
    return "" if scope == "project" else scope


def _excerpt(hit: Hit, room: int) -> str:
    """Return the text from the passage that matched, or from earlier if there is room to spare."""
    parts = passages(searchable_text(hit.memory))
    start = min(hit.passage, len(parts) - 1)
    while start and _size(parts[start - 1 :]) <= room - _COUNT_BYTES:
        start -= 1
    return "… " + " ".join(parts[start:]) if start else searchable_text(hit.memory)


def _dispute(dispute: Dispute) -> str:
    citations = " ".join(f"[memo:{memory_id}]" for memory_id in dispute.ids)
    versions = (
        f'{opening(v.author or "someone", 60)} wrote "{opening(v.text, 200)}"'
        for v in dispute.versions
    )
    return f"- {citations} {quoted('; '.join(versions))}"


def _section(heading: str, lines: list[str], room: int) -> list[str]:
    """Return as many of the lines as fit, and a count of the rest."""
    if not lines:
        return []
    if _size([heading, *lines]) <= room:
        return [heading, *lines]
    room -= _size([heading, f"- And {len(lines)} more."])
    shown = []
    for line in lines:
        if room < min(_size([line]), _LEAST_RECALLED_BYTES):
            break
        shown.append(_cut(line, room))
        room -= _size(shown[-1:])
    rest = [f"- And {len(lines) - len(shown)} more."] if len(shown) < len(lines) else []
    return [heading, *shown, *rest] if room >= 0 else []


def _cut(line: str, room: int) -> str:
    if _size([line]) <= room:
        return line
    return line.encode(errors="replace")[: room - _size(["…"])].decode(errors="ignore") + "…"


def _size(lines: Sequence[str]) -> int:
    return len("".join(lines).encode(errors="replace")) + len(lines)
