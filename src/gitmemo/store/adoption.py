"""Committing what happened to a store behind our back, before a write builds on it."""

from gitmemo.git import trees
from gitmemo.git.commits import Change
from gitmemo.git.trees import EMPTY_TREE
from gitmemo.model.merge import as_deleted, merge_all
from gitmemo.model.text import count
from gitmemo.store.hand_edits import MISSING, HandEdits
from gitmemo.store.message import Message
from gitmemo.store.store import Store
from gitmemo.store.transaction import Transaction
from gitmemo.store.worktree import Scan


def adopt_outside_changes(store: Store, scan: Scan) -> None:
    if scan.head == EMPTY_TREE:
        _commit_first_files(store)
    elif settled := store.last_settled(scan):
        _settle_plain_commits(store, settled, scan)
    store.worktree.record(store.head)
    if scan.dirty:
        _commit_hand_edits(store)


def _commit_first_files(store: Store) -> None:
    from gitmemo.store.scaffold import first_files

    project_id = store.project.id if store.project else None
    message = Message("init", f"memories of {project_id}" if project_id else "personal memories")
    store.commit(first_files(store.kind, project_id), message)


def _settle_plain_commits(store: Store, settled: str, scan: Scan) -> None:
    """Commits made with plain git obey the same rules as those that arrive by sync."""
    paths = trees.changed_paths(store.git, settled, scan.head)
    old, new = store.snapshot(settled, paths), store.snapshot(scan.head, paths)
    before = {m.id: m for m in old.memories.values() if m.file not in new.problems}
    changes: dict[str, Change] = {}
    ids = []
    for memory in merge_all(before, before, new.memories, store.catalog).values():
        if memory != new.memories.get(memory.id):
            changes[memory.file] = store.content_for(memory, new, old)
            ids.append(memory.id)
    if changes:
        store.commit(changes, Message("repair", f"{count(len(ids))} after plain git", ids=ids))


def _commit_hand_edits(store: Store) -> None:
    scan = store.scan
    assert scan
    edits = HandEdits(store, scan.head, set(scan.dirty))
    changes, memories = edits.changes()
    handled = edits.handled_files()
    if changes:
        summary = memories[0].text if len(memories) == 1 else count(len(changes), "file")
        ids = [memory.id for memory in memories]
        message = Message("edit", summary, ids=ids, trailers={"Source": "hand"})
        store.commit(changes, message, seen=handled)
        store.announce_commit()
    elif handled:
        store.move_branch(lambda: scan.head, seen=handled)
    store.worktree.keep_bases((store.scan or scan).dirty)


def settle_deletions(store: Store, forget: bool) -> int:
    """Write back the files of an unconfirmed deletion, as forgotten or as they were."""
    with store.writing():
        scan = store.scan
        assert scan
        memories = HandEdits(store, scan.head, set(scan.dirty)).unconfirmed
        if not memories:
            return 0
        store.move_branch(
            lambda: scan.head, seen=dict.fromkeys((m.file for m in memories), MISSING)
        )
        if forget:
            writing = Transaction(store)
            for memory in memories:
                writing.put(as_deleted(memory))
            writing.commit("forget", f"{count(len(memories))} deleted by hand")
        return len(memories)
