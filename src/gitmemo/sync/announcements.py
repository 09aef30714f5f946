"""The user hears of each standing memory that a teammate gave their agent, and of other news."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line
from gitmemo.notices import NEWS, Notice, Notices
from gitmemo.state import OLD_ANNOUNCEMENTS
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

_MAX_SHOWN = 10


def note_arrivals(
    store: Store, arrivals: Iterable[tuple[Memory | None, Memory]], theirs: str
) -> None:
    """Post a notice for each standing memory that the commit `theirs` added or changed."""
    if store.project is None:
        return
    for before, after in arrivals:
        if _as_told(after) and _as_told(after) != _as_told(before):
            is_new = not before or not _as_told(before) or (after.pinned and not before.pinned)
            change = "New" if is_new else "Changed"
            Notices(store.state).post(Notice("arrival", change, after.id, theirs))


def postpone_warnings(workspace: Workspace) -> None:
    """Keep a background sync's warnings as notices. Every command reports broken files anyway."""
    problems = {p for store in workspace.existing_stores for p in store.catalog.problems().values()}
    for warning in workspace.take_warnings():
        if warning not in problems:
            workspace.notices.post(Notice("sync", warning), limit=_MAX_SHOWN)


@contextmanager
def telling_news(workspace: Workspace, keep: bool = False) -> Iterator[list[str]]:
    """Yield a line for each piece of news. It counts as told unless that fails or `keep` is set."""
    if workspace.project_store:
        _migrate_announcements(workspace.project_store)
    notices = workspace.notices.waiting(*NEWS)
    arrivals = {notice.memory: notice for notice in notices if notice.memory}
    lines = _arrival_lines(workspace, arrivals) if arrivals else []
    yield lines + [notice.text for notice in notices if not notice.memory]
    if not keep:
        workspace.notices.dismiss(notices)


def _migrate_announcements(store: Store) -> None:
    """A teammate's rule that version 0.1 pulled must still be announced."""
    for memory_id in store.state.names(OLD_ANNOUNCEMENTS):
        if saved := store.state.read(OLD_ANNOUNCEMENTS, name=memory_id):
            change, commit = saved
            Notices(store.state).post(Notice("arrival", change.capitalize(), memory_id, commit))
        store.state.delete(OLD_ANNOUNCEMENTS, memory_id)


def _arrival_lines(workspace: Workspace, arrivals: dict[str, Notice]) -> list[str]:
    """Quote each memory as it stands, so that no line tells of a text that has since gone."""
    store = workspace.store_for("project")
    if store not in workspace.refresh():
        return []
    standing = [m for m in map(store.catalog.get, arrivals) if m and _as_told(m)]
    standing.sort(key=lambda memory: (not memory.pinned, memory.id))
    lines = [_line(store, memory, arrivals[memory.id]) for memory in standing[:_MAX_SHOWN]]
    if more := len(standing[_MAX_SHOWN:]):
        lines.append(f"And {more:,} more from the team. `gitmemo context` shows them.")
    return lines


def _as_told(memory: Memory | None) -> tuple[object, ...] | None:
    """Return the parts of a standing memory that every agent is told, or None for any other."""
    if memory is None or not (memory.is_active and memory.is_standing):
        return None
    texts = {memory.text, *(rival.text for rival in memory.rivals)}
    return texts, memory.title, memory.pinned, memory.namespace, memory.expires


def _line(store: Store, memory: Memory, notice: Notice) -> str:
    # The commit says who pinned it. The memory says only who wrote its text.
    last = ("rev-list", "-1", "--no-merges", "--no-commit-header", "--format=%ae")
    author = store.git.ask(*last, notice.commit, "--", memory.file) or memory.writer or "a teammate"
    kind = "pin" if memory.pinned else memory.type
    return (
        f"{notice.text} {kind} from {one_line(author)}: "
        f"{one_line(memory.text, 200)} {memory.citation}"
    )
