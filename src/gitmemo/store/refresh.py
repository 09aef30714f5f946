"""This module brings a store's catalog up to date with its commits and its hand edits."""

from gitmemo.errors import GitError
from gitmemo.git import objects
from gitmemo.model.memory import Memory
from gitmemo.store import last_valid, team_settings
from gitmemo.store.repository import Repository
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.worktree import Scan


def update_catalog(store: Repository, scan: Scan) -> None:
    """Read again only the files that may have changed. The caller holds the store's lock."""
    catalog = store.catalog
    paths = _stale_paths(store, scan)
    repaired = _repaired_after_plain_git(store, scan.head)
    repaired_paths = [memory.file for memory in repaired.values()]
    if paths is not None:
        paths.update(repaired_paths)
    committed = last_valid.for_catalog(store, scan.head, paths)
    if paths is not None and (namesakes := catalog.files_of(committed.memories) - paths):
        paths |= namesakes
        committed = last_valid.for_catalog(store, scan.head, paths)
    memories = committed.memories | repaired
    with catalog.writing():
        catalog.replace(paths, map(_in_force, memories.values()), committed.problems)
        last_valid.record(store, paths, committed)
        _note_settings(store, committed)
        if scan.dirty:
            _overlay_hand_edits(store, scan)
        catalog.set_meta("repaired", repaired_paths)
        catalog.set_meta("scan", scan)


def _stale_paths(store: Repository, scan: Scan) -> set[str] | None:
    """Return the paths that must be read again, or None if all must be."""
    last = store.scan
    if last is None:
        return None
    try:
        changed = objects.changed_paths(store.git, last.head, scan.head)
        changed |= last_valid.open_problems(store, scan.head)
    except GitError:
        return None  # History was rewritten, and that commit is gone.
    return {*changed, *scan.dirty, *last.dirty, *store.catalog.meta("repaired", ())}


def _repaired_after_plain_git(store: Repository, head: str) -> dict[str, Memory]:
    """Return the memories that the next write will repair, so that the repair counts at once."""
    if store.journal.is_at(head):
        return {}
    from gitmemo.model.merge import with_deletions
    from gitmemo.store.plain_commits import PlainCommits, last_settled

    settled = last_settled(store, head)
    if settled is None:
        return {}
    plain = PlainCommits(store, settled, head)
    paths = objects.changed_paths(store.git, settled, head) | plain.paths
    present = last_valid.served(store, head, paths)
    gone = last_valid.served(store, settled, paths - present.entries.keys()).memories
    memories = with_deletions(gone, plain.amended(present.memories) | present.stand_ins)
    return {id_: m for id_, m in memories.items() if m != present.memories.get(id_)}


def _overlay_hand_edits(store: Repository, scan: Scan) -> None:
    from gitmemo.store.hand_edits import HandEdits

    edits = HandEdits(store, scan.head, set(scan.dirty))
    memories = edits.memories()
    replaced = store.catalog.files_of(memories) | edits.disk.by_path.keys()
    store.catalog.replace(replaced, map(_in_force, memories.values()), edits.problems)
    if team_settings.FILE not in edits.problems:
        _note_settings(store, edits.disk)


def _note_settings(store: Repository, snapshot: Snapshot) -> None:
    if snapshot.settings:
        store.catalog.set_meta("settings", snapshot.settings)


def _in_force(memory: Memory) -> Memory:
    """Treat a pinned memory as active, even before the next write has put its file right."""
    return memory.activated() if memory.pinned and not memory.is_active else memory
