"""The tools' results. Memories are fenced and attributed, as in a context."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from gitmemo.agents.review import is_pending
from gitmemo.model.memory import HEADER_FIELDS, Memory
from gitmemo.model.text import one_line, plural
from gitmemo.recall.hits import Hit
from gitmemo.recall.render import CLOSING, OPENING, entry, quoted
from gitmemo.store.disputes import Dispute

if TYPE_CHECKING:
    from gitmemo.dream.compare import Related
    from gitmemo.sync.syncer import SyncResult

_HIT_WIDTH = 600
_LIST_WIDTH = 160
_MAX_DISPUTES = 20
_MAX_LINES = 200


def saved(verb: str, memory: Memory) -> str:
    line = f'{verb} {memory.citation} ({memory.type}, {memory.scope}): "{_line(memory.text)}"'
    if memory.is_active and is_pending(memory):
        line += (
            "\nIt holds for this user only. Tell them that it waits in `gitmemo review`, "
            "where they can promote it to the team."
        )
    return line


def related(found: "Sequence[Related]") -> str:
    advice = "If one of these is now out of date, use memory_forget on it."
    return f"\n{fenced(map(str, found))}\n{advice}" if found else ""


def hits(found: Sequence[Hit]) -> str:
    def excerpt(hit: Hit) -> str | None:
        if len(hit.memory.text) <= _HIT_WIDTH:
            return None
        return f"{hit.best_passage[:_HIT_WIDTH]} (excerpt; memory_read has it all)"

    return _fence([entry(hit.memory, excerpt(hit), hit.stale) for hit in found])


def page(memories: Sequence[Memory], start: int, total: int) -> str:
    text = _fence([entry(m, one_line(m.title or m.text, _LIST_WIDTH)) for m in memories])
    end = start + len(memories)
    return f"{text}\n{total - end:,} more, from offset {end}." if total > end else text


def in_full(memory: Memory) -> str:
    values = {name: getattr(memory, name) for name in HEADER_FIELDS if name not in ("id", "rivals")}
    fields = [
        f"{name}: {', '.join(value) if isinstance(value, tuple) else value}"
        for name, value in values.items()
        if value
    ]
    rivals = [f"rival version by {rival.author}: {rival.text}" for rival in memory.rivals]
    return _fence([entry(memory, memory.text), *map(quoted, fields + rivals)])


def disputes(found: Sequence[Dispute]) -> str:
    lines = []
    for dispute in found[:_MAX_DISPUTES]:
        lines.append(f"Dispute over the {dispute.kind} of {', '.join(dispute.ids)}:")
        for number, version in enumerate(dispute.versions, 1):
            lines.append(f"{number}. By {version.author}: {one_line(version.text, _HIT_WIDTH)}")
    if rest := found[_MAX_DISPUTES:]:
        lines.append(f"And {plural(len(rest), 'more dispute')}.")
    return fenced(lines)


def synced(stores: "Sequence[SyncResult]") -> str:
    return "\n".join(
        f"Synced the {result.store} store: {plural(len(result.received))} received, "
        f"{plural(result.sent, 'commit')} sent."
        for result in stores
    )


def fenced(lines: Iterable[str]) -> str:
    """Lines that hold users' text. Of very many, the last is kept: it has the totals."""
    kept = list(map(quoted, lines))
    if len(kept) > _MAX_LINES + 1:
        kept[_MAX_LINES:-1] = [f"… {len(kept) - _MAX_LINES - 1:,} more lines."]
    return _fence(kept)


def _fence(lines: Sequence[str]) -> str:
    return "\n".join([OPENING, *lines, CLOSING]) if lines else ""


def _line(text: str) -> str:
    return quoted(one_line(text))
