"""Telling the user of each standing order that a teammate gave their agent."""

import os
from collections.abc import Iterable

from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line
from gitmemo.store.local_state import LocalState
from gitmemo.store.store import Store

_MAX_SHOWN = 10
_NOTICES = "sync-notices"


def note_arrivals(
    store: Store, arrivals: Iterable[tuple[Memory | None, Memory]], theirs: str
) -> None:
    """Keep what `theirs` brought for the next `take`. No text is kept, so a purge misses none."""
    for before, after in arrivals if store.project else ():
        if _order(after) and _order(after) != _order(before):
            is_new = not (before and _order(before)) or (after.pinned and not before.pinned)
            _pending(store).write(after.id, ["new" if is_new else "changed", theirs])


def note_notices(store: Store) -> None:
    """Keep what a background sync had to say. Broken files are reported by every command."""
    problems = set(store.catalog.problems().values())
    if news := [notice for notice in store.caller.take_notices() if notice not in problems]:
        kept = dict.fromkeys([*store.state.read(_NOTICES, []), *news])
        store.state.write(_NOTICES, list(kept)[-_MAX_SHOWN:])


def take(store: Store, keep: bool) -> list[str]:
    """One line each. With `keep`, they are announced again next time."""
    notices = store.state.read(_NOTICES, [])
    if notices and not keep:
        store.state.delete(_NOTICES)
    return [*_take_orders(store, keep), *notices]


def _take_orders(store: Store, keep: bool) -> list[str]:
    pending = _pending(store)
    names = os.listdir(pending.folder) if os.path.isdir(pending.folder) else []
    ids = [name.removesuffix(".json") for name in names if name.endswith(".json")]
    if not ids:
        return []
    store.refresh()
    standing = [memory for memory in map(store.catalog.get, ids) if memory and _order(memory)]
    standing.sort(key=lambda memory: (not memory.pinned, memory.id))
    lines = [
        _line(store, memory, *news)
        for memory in standing[:_MAX_SHOWN]
        if (news := pending.read(memory.id))
    ]
    if len(standing) > _MAX_SHOWN:
        more = len(standing) - _MAX_SHOWN
        lines.append(f"And {more:,} more from the team. `gitmemo context` shows them.")
    for memory_id in () if keep else ids:
        pending.delete(memory_id)
    return lines


def _pending(store: Store) -> LocalState:
    return LocalState(store.state.path("announcements"))


def _order(memory: Memory | None) -> tuple[object, ...] | None:
    """What of a memory every agent is told. None if it is no standing order."""
    if memory is None or not (memory.is_active and memory.is_standing):
        return None
    texts = {memory.text, *(rival.text for rival in memory.rivals)}
    return texts, memory.title, memory.pinned, memory.namespace, memory.expires


def _line(store: Store, memory: Memory, change: str, theirs: str) -> str:
    # The commit says who pinned it. The memory says only who wrote its text.
    last = ("rev-list", "-1", "--no-merges", "--no-commit-header", "--format=%ae")
    author = store.git.ask(*last, theirs, "--", memory.file) or memory.writer or "a teammate"
    kind = "pin" if memory.pinned else memory.type
    return (
        f"{change.capitalize()} {kind} from {one_line(author)}: "
        f"{one_line(memory.text, 200)} {memory.citation}"
    )
