"""Committing what happened to a store behind our back, before a write builds on it."""

from gitmemo.errors import GitmemoError
from gitmemo.git import objects
from gitmemo.git.objects import BRANCH, EMPTY_TREE
from gitmemo.model.merge import as_deleted
from gitmemo.model.text import plural
from gitmemo.store.hand_edits import MISSING, HandEdits
from gitmemo.store.merge import TreeMerge
from gitmemo.store.message import Message
from gitmemo.store.plain_commits import last_settled
from gitmemo.store.scaffold import first_files
from gitmemo.store.store import Store
from gitmemo.store.transaction import Transaction
from gitmemo.store.worktree import Scan


def adopt_outside_changes(store: Store, scan: Scan) -> None:
    if scan.branch != BRANCH:
        raise GitmemoError(
            f"The store at {store.folder} is not on its branch.",
            f"Finish what git began there, then run `gitmemo git switch {BRANCH}`.",
        )
    settled = last_settled(store, scan.head)
    half_merged = objects.resolve(store.git, "MERGE_HEAD") if store.worktree.is_merging else None
    if half_merged:
        store.files.take_back_merge()
        store.catch_up()
    if scan.head == EMPTY_TREE:
        _commit_first_files(store)
    if settled:
        _settle_plain_commits(store, settled)
    store.journal.record(store.head)
    if half_merged:
        _finish_merge(store, half_merged)
    _commit_hand_edits(store)


def _commit_first_files(store: Store) -> None:
    project_id = store.project.id if store.project else None
    message = Message("init", f"memories of {project_id}" if project_id else "personal memories")
    store.commit(first_files(store.kind, project_id), message)


def _settle_plain_commits(store: Store, settled: str) -> None:
    """They obey the same rules as commits that arrive by sync."""
    merge = TreeMerge(store, settled, settled, store.head)
    if changes := merge.changes_to_theirs:
        store.commit(changes, merge.message("repair", f"{plural(len(changes), 'file')} after git"))
    merge.report()


def _finish_merge(store: Store, theirs: str) -> None:
    ours = store.head
    merge = TreeMerge(store, objects.merge_base(store.git, ours, theirs), ours, theirs)
    store.commit(merge.changes_to_ours, merge.message("sync", "merge"), [ours, theirs])
    store.caller.notify("Finished the merge that git had left half done.")
    merge.report()


def _commit_hand_edits(store: Store) -> None:
    head, dirty = store.head, store.dirty_paths
    if dirty:
        edits = HandEdits(store, head, dirty)
        changes, memories = edits.changes()
        handled = edits.handled_files()
        if changes:
            summary = memories[0].text if len(memories) == 1 else plural(len(changes), "file")
            ids = [memory.id for memory in memories]
            message = Message("edit", summary, ids=ids, trailers={"Source": "hand"})
            store.commit(changes, message, seen=handled)
            store.announce_commit()
        elif handled:
            store.move_branch(lambda: head, seen=handled)
    store.journal.keep_bases(store.dirty_paths)


def settle_deletions(store: Store, forget: bool) -> int:
    """Write back the files of an unconfirmed deletion, as forgotten or as they were."""
    with store.writing():
        head = store.head
        memories = HandEdits(store, head, store.dirty_paths).unconfirmed
        if not memories:
            return 0
        store.move_branch(lambda: head, seen=dict.fromkeys((m.file for m in memories), MISSING))
        if forget:
            writing = Transaction(store)
            for memory in memories:
                writing.put(as_deleted(memory))
            writing.commit("forget", f"{plural(len(memories))} deleted by hand")
        return len(memories)
