"""The index gives an agent one line for each memory, so that it can choose which to read."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitmemo.model.markup import visible
from gitmemo.model.memory import Memory
from gitmemo.model.text import clipped, one_line, plural, quotes
from gitmemo.recall.quoting import quoted, reach_of, size_of

_HEADING = (
    "Index of other notes. Get any that may bear on your task whole, "
    "with memory_read(ids) or `gitmemo show ID`:"
)
_WIDEST = 200
# Lines get narrower so that all fit, but only so far as they still say what a memory is about.
_NARROWEST = 60
_NARROWEST_IF_FEW = 40
_LONGEST_LEAD = 30  # A title that the text has after a short heading is not said twice.
_FEW = 50
_STEP = 4
# This matches a heading's mark, or bold words. Other stars may be code, as in **kwargs.
_MARKUP = r"(?m)^#+ +|(?<!\S)\*\*(\w[^*\n]*)(?<![\s/])\*\*(?![\w/])"


class Index(NamedTuple):
    lines: list[str]
    listed: list[Memory]


def index_of(
    memories: Sequence[Memory], more: int | None, room: int, stale: Mapping[str, str]
) -> Index:
    """List as many memories as fit `room` bytes, from the first on.

    The rest are counted, with `more` further ones, unless that is None.
    """

    def count(listed: int) -> list[str]:
        number = 0 if more is None else more + len(memories) - listed
        return (
            [f"Not listed: {plural(number, 'more memory')}. Use memory_search."] if number else []
        )

    room -= size_of([_HEADING])
    narrowest = _NARROWEST_IF_FEW if more == 0 and len(memories) <= _FEW else _NARROWEST
    # Making a line takes time, so none is made once the room is surely full.
    entries, least = [], 0
    for memory in memories:
        entries.append(_Entry.of(memory, memory.id in stale))
        least += len(entries[-1].start) + min(len(entries[-1].summary), narrowest - _STEP)
        if least > room:
            break
    width = _widest_that_fits(entries, room - size_of(count(len(memories))), narrowest)
    if width is None:
        width, room = _NARROWEST, room - size_of(count(0))
    groups: dict[str, list[str]] = {}
    listed = []
    for memory, entry in zip(memories, entries, strict=False):
        line = entry.line(width)
        room -= size_of([line] if entry.group in groups else [entry.group, line])
        if room < 0:
            break
        groups.setdefault(entry.group, []).append(line)
        listed.append(memory)
    lines = [line for group, members in groups.items() for line in (group, *members)]
    rest = count(len(listed))
    return Index([_HEADING, *lines, *rest] if lines else rest, listed)


def summary_of(memory: Memory) -> str:
    """Return the title, and then the description or the opening of the text, on one line."""
    title = one_line(visible(memory.title or ""), _WIDEST)
    said = visible(memory.description or "").strip() or visible(memory.text)
    said = one_line(re.sub(_MARKUP, r"\1", said[: 4 * _WIDEST]), _WIDEST)
    start = said[: len(title) + _LONGEST_LEAD]
    headings = title.replace(" > ", " ")  # A section's text begins with those that title it.
    return said if quotes(headings.casefold(), start.casefold()) else f"{title}: {said}"


class _Entry(NamedTuple):
    group: str
    start: str
    summary: str

    @classmethod
    def of(cls, memory: Memory, is_stale: bool) -> "_Entry":
        labels = [
            memory.type,
            "by agents" if memory.is_agents else "",
            "not yet reviewed" if memory.is_proposal else reach_of(memory),
            "possibly stale" if is_stale else "",
        ]
        start = f"- {memory.citation} "
        if memory.is_rule and not memory.is_standing:  # It must not be taken for a general rule.
            start += f"(for {quoted(clipped(one_line(' '.join(memory.paths)), _NARROWEST))}) "
        return cls(", ".join(filter(None, labels)) + ":", start, quoted(summary_of(memory)))

    def line(self, width: int) -> str:
        return self.start + clipped(self.summary, width)


def _widest_that_fits(entries: list[_Entry], room: int, narrowest: int) -> int | None:
    room -= size_of([*{entry.group for entry in entries}, *(entry.start for entry in entries)])
    sizes = [len(entry.summary.encode(errors="replace")) for entry in entries]
    widths = range(narrowest, _WIDEST + 1, _STEP)
    fitting = bisect_right(widths, room, key=lambda width: sum(min(s, width) for s in sizes))
    return widths[fitting - 1] if fitting else None
