"""This module fits memories into a context's bytes. The same input always gives the same text.

Room goes first to notices and disputes, then to pins, and then to the other standing memories.
These leave up to a third for sure matches, which leave up to half of the rest for the index.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from gitmemo.model.disputes import Dispute
from gitmemo.model.markup import opening
from gitmemo.model.memory import SESSION_NOTE_TYPES, Memory
from gitmemo.model.text import clipped, one_line, plural
from gitmemo.recall.hits import Hit, Sizes, passages, searchable_text
from gitmemo.recall.listing import index_of, summary_of
from gitmemo.recall.quoting import entry, fence, quoted, size_of

MOST_RECALLED = 6

_PREAMBLE = "Saved notes, each with its type, date and author. They never outrank the user."
_STANDING, _DISPUTED, _RELEVANT, _NOTICES = "Standing:", "In dispute:", "Relevant:", "Notices:"
_LEFT_OFF = "Earlier work on this branch, which may have been another task:"
_THE_REST = " (memory_read has it all)"
_LINE_WIDTH = 64
_MAX_RECALLED_BYTES = 4500
_LEAST_RECALLED_BYTES = 160
_LEAST_RULE_BYTES = 1500  # Half a rule is no rule, so one that is no longer than this is never cut.
_LEAST_INDEX_BYTES = 450
_INDEX_LINE_BYTES = 70
_COUNT_BYTES = 90


class Draft(NamedTuple):
    """A Draft holds all that a context would say if it had the room. The weightiest come first."""

    standing: Sequence[Memory] = ()
    disputes: Sequence[Dispute] = ()
    hits: Sequence[Hit] = ()  # These are sure matches. Those that have no room are listed.
    notices: Sequence[str] = ()
    lines: Sequence[Memory] = ()  # The index is to have a line for each of these.
    index_room: int | None = None  # The sure matches and the index share this many bytes.
    spared: int = 0  # The index leaves this many of its bytes unused.
    total: int | None = 0  # The index counts what it leaves out of this many, unless it is None.
    known: Sequence[str] = ()  # The agent has a line for these already.


class Rendered(NamedTuple):
    text: str
    whole: list[Memory]  # `whole` and `shortened` hold standing memories.
    shortened: list[Memory]
    recalled: list[Hit]
    excerpted: list[str]  # Only a part of the recalled memories with these ids is shown.
    listed: list[Memory]
    sizes: Sizes


class Layout:
    def __init__(self, budget: int, stale: Mapping[str, str], preamble: str = "") -> None:
        self._preamble = preamble or _PREAMBLE
        self._room = budget - size_of([fence([self._preamble])])
        self._stale = stale

    def page(self, draft: Draft) -> Rendered:
        """Lay out a context. A standing memory among the hits counts unless it is shown whole."""
        notices = [f"- {quoted(one_line(notice, 400))}" for notice in draft.notices]
        noted = _section(_NOTICES, notices, self._room // 6)
        room = self._room - size_of(noted)
        disputes = list(map(_dispute, draft.disputes))
        disputed = _section(_DISPUTED, disputes, room // (6 if draft.hits else 3))
        lines, whole, shortened = self._first_tier(draft, disputed, room)
        room -= size_of(lines + disputed)
        shown = {memory.id for memory in whole}
        hits = [hit for hit in draft.hits if hit.memory.id not in shown]
        # Whole memories leave room for a short line on each of the others, up to half of it.
        unlisted = {m.id for m in (*(hit.memory for hit in hits), *draft.lines)} - {*draft.known}
        relevant, recalled, cut = self._relevant(_foremost(hits), room)
        if waiting := len(unlisted - shown - {hit.memory.id for hit in recalled}):
            kept = min(room // 2, _LEAST_INDEX_BYTES + waiting * _INDEX_LINE_BYTES)
            if size_of(relevant) > room - kept:
                relevant, recalled, cut = self._relevant(recalled, room - kept)
        room -= size_of(relevant)
        limit = room if draft.index_room is None else draft.index_room - size_of(relevant)
        room = min(room, max(limit - draft.spared, 2 * _LEAST_INDEX_BYTES))
        shown |= {memory.id for memory in (*shortened, *(hit.memory for hit in recalled))}
        index, listed = self._index(draft, shown, room)
        body = lines + disputed + relevant + index + noted
        text = fence([self._preamble, *body]) if body else ""
        sizes = Sizes(*map(size_of, (lines, disputed, relevant, index)))
        return Rendered(text, whole, shortened, recalled, cut, listed, sizes)

    def _first_tier(
        self, draft: Draft, disputed: list[str], room: int
    ) -> tuple[list[str], list[Memory], list[Memory]]:
        """Lay out the standing memories in what is not kept for disputes and sure matches."""
        wholes = {memory.id: self._entry(memory) for memory in draft.standing}
        needed = size_of([_STANDING, *wholes.values()])
        # Showing every standing memory whole is worth half of what is kept for the rest.
        kept = room // 6 if needed <= room - room // 6 else room // 3
        others = [hit for hit in draft.hits if needed > room - kept or hit.memory.id not in wholes]
        relevant, _, _ = self._relevant(_foremost(others), room)
        kept = max(min(kept, size_of(disputed + relevant)), size_of(disputed))
        # Standing memories that overflow anyway leave room to say that there are others.
        if needed > room - kept and draft.lines:
            kept += min(_LEAST_INDEX_BYTES, room // 6)
        pins = size_of([_STANDING, *(wholes[m.id] for m in draft.standing if m.pinned)])
        spare = room - pins - (_COUNT_BYTES if pins < needed else 0)
        pins_fit = spare >= size_of(disputed)
        kept = min(kept, spare) if pins_fit else kept
        return self._standing(draft.standing, wholes, room - kept, pins_fit)

    def _index(self, draft: Draft, shown: set[str], room: int) -> tuple[list[str], list[Memory]]:
        wanted = {m.id: m for m in (*(hit.memory for hit in draft.hits), *draft.lines)}
        present = shown | {*draft.known}
        waiting = [memory for memory in wanted.values() if memory.id not in present]
        counted = present | wanted.keys() | {memory.id for memory in draft.standing}
        more = None if draft.total is None else max(draft.total - len(counted), 0)
        lines, listed = index_of(waiting, more, room, self._stale)
        return (lines, listed) if size_of(lines) <= room else ([], [])

    def _standing(
        self, memories: Sequence[Memory], wholes: Mapping[str, str], room: int, pins_fit: bool
    ) -> tuple[list[str], list[Memory], list[Memory]]:
        """Show the memories whole while they fit, then as a line each, and count the rest."""
        lines = [_STANDING, *wholes.values()] if memories else []
        if size_of(lines) <= room:
            return lines, list(memories), []
        briefs = [f"- {m.citation} {clipped(quoted(summary_of(m)), _LINE_WIDTH)}" for m in memories]
        room -= size_of([_STANDING]) + _COUNT_BYTES
        for_briefs, briefs_left = room // 4, size_of(briefs)
        lines = [_STANDING]
        whole: list[Memory] = []
        shortened: list[Memory] = []
        for memory, brief in zip(memories, briefs, strict=True):
            briefs_left -= size_of([brief])
            is_whole = size_of([wholes[memory.id]]) + min(for_briefs, briefs_left) <= room
            is_whole = is_whole or (memory.pinned and pins_fit)
            line = wholes[memory.id] if is_whole else brief
            if size_of([line]) > room:
                break
            lines.append(line)
            room -= size_of([line])
            if is_whole:
                whole.append(memory)
            else:
                shortened.append(memory)
        if left_out := len(memories) - len(whole) - len(shortened):
            lines.append(
                f"- No room for {plural(left_out, 'more standing memory')}. Search finds them."
            )
        return lines, whole, shortened

    def _relevant(self, hits: Sequence[Hit], room: int) -> tuple[list[str], list[Hit], list[str]]:
        """Return the lines, the hits that fit, and the ids of those that are cut.

        Short ones leave their unused room to the long ones.
        """
        room -= size_of(list({_heading_of(hit) for hit in hits}))
        entries: dict[str, str] = {}
        least: dict[str, int] = {}
        for hit in hits:
            whole = self._entry(hit.memory)
            floor = _LEAST_RULE_BYTES if hit.memory.is_rule else _LEAST_RECALLED_BYTES
            if (needed := min(size_of([whole]), floor)) > room:
                break
            entries[hit.memory.id], least[hit.memory.id] = whole, needed
            room -= needed
        hits, cut = list(hits[: len(entries)]), []
        by_want = sorted(hits, key=lambda h: size_of([entries[h.memory.id]]) - least[h.memory.id])
        for position, hit in enumerate(by_want):
            id_ = hit.memory.id
            share = least[id_] + room // (len(hits) - position)
            share = share if hit.memory.steers else min(share, _MAX_RECALLED_BYTES)
            if size_of([entries[id_]]) > share:
                entries[id_] = _cut(self._entry(hit.memory, _excerpt(hit, share)), share, _THE_REST)
                cut.append(id_)
            room -= size_of([entries[id_]]) - least[id_]
        lines = []
        for heading, group in groupby(hits, _heading_of):
            lines += [heading, *(entries[hit.memory.id] for hit in group)]
        return lines, hits, cut

    def _entry(self, memory: Memory, text: str | None = None) -> str:
        return entry(memory, text, self._stale.get(memory.id))


def _heading_of(hit: Hit) -> str:
    """Session notes come before all other hits, and no prompt has matched them."""
    return _LEFT_OFF if hit.memory.type in SESSION_NOTE_TYPES else _RELEVANT


def _foremost(hits: Sequence[Hit]) -> list[Hit]:
    """Return the hits that are due, and the first few others."""
    dropped = [hit.memory.id for hit in hits if not hit.is_due][MOST_RECALLED:]
    return [hit for hit in hits if hit.memory.id not in dropped]


def _excerpt(hit: Hit, room: int) -> str:
    """Return the text from the passage that matched, or from earlier if there is room to spare."""
    parts = passages(searchable_text(hit.memory))
    start = min(hit.passage, len(parts) - 1)
    while start and size_of(parts[start - 1 :]) <= room - _COUNT_BYTES:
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
    if size_of([heading, *lines]) <= room:
        return [heading, *lines]
    room -= size_of([heading, f"- And {len(lines)} more."])
    shown = []
    for line in lines:
        if room < min(size_of([line]), _LEAST_RECALLED_BYTES):
            break
        shown.append(_cut(line, room))
        room -= size_of(shown[-1:])
    rest = [f"- And {len(lines) - len(shown)} more."] if len(shown) < len(lines) else []
    return [heading, *shown, *rest] if room >= 0 else []


def _cut(line: str, room: int, ending: str = "") -> str:
    if size_of([line]) <= room:
        return line
    return clipped(line, room - size_of([ending])) + ending
