"""Bringing a store's catalog up to date with its commits and its hand edits."""

from gitmemo.errors import GitError
from gitmemo.git import trees
from gitmemo.model.memory import Memory
from gitmemo.model.merge import as_deleted
from gitmemo.store import team_settings
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.store import Store
from gitmemo.store.worktree import Scan


def update_catalog(store: Store, scan: Scan) -> None:
    """Read again only the files that may have changed. The caller holds the store's lock."""
    catalog = store.catalog
    paths = _stale_paths(store, scan)
    committed = store.snapshot(scan.head, paths)
    if paths is not None and (namesakes := catalog.files_of(committed.memories) - paths):
        paths |= namesakes
        committed = store.snapshot(scan.head, paths)
    memories = _deleted_with_plain_git(store, scan, paths) | committed.memories
    with catalog.writing():
        catalog.replace(paths, map(_in_force, memories.values()), committed.problems)
        _note_settings(store, committed)
        if scan.dirty:
            _overlay_hand_edits(store, scan)
        catalog.set_meta("scan", scan)


def _stale_paths(store: Store, scan: Scan) -> set[str] | None:
    """None means all of them."""
    last = store.scan
    if last is None:
        return None
    try:
        changed = trees.changed_paths(store.git, last.head, scan.head)
    except GitError:
        return None  # History was rewritten, and that commit is gone.
    return {*changed, *last.dirty, *scan.dirty, *store.catalog.problems()}


def _deleted_with_plain_git(store: Store, scan: Scan, paths: set[str] | None) -> dict[str, Memory]:
    """They count as the next write will put them back."""
    settled = store.last_settled(scan)
    if settled is None:
        return {}
    changed = trees.changed_paths(store.git, settled, scan.head)
    changed = changed if paths is None else changed & paths
    gone = changed - trees.read_files(store.git, scan.head, changed).keys()
    return {m.id: as_deleted(m) for m in store.snapshot(settled, gone).memories.values()}


def _overlay_hand_edits(store: Store, scan: Scan) -> None:
    from gitmemo.store.hand_edits import HandEdits

    edits = HandEdits(store, scan.head, set(scan.dirty))
    memories = edits.memories()
    replaced = store.catalog.files_of(memories) | edits.disk.by_path.keys()
    store.catalog.replace(replaced, map(_in_force, memories.values()), edits.problems)
    if team_settings.FILE not in edits.problems:
        _note_settings(store, edits.disk)


def _note_settings(store: Store, snapshot: Snapshot) -> None:
    if snapshot.settings:
        store.catalog.set_meta("settings", snapshot.settings)


def _in_force(memory: Memory) -> Memory:
    """A pin holds even before the next write has put a retired file right."""
    return memory.activated() if memory.pinned and not memory.is_active else memory
