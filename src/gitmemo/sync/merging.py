"""Merging a fetched commit into a store."""

from gitmemo.git import trees
from gitmemo.git.commits import BRANCH_REF
from gitmemo.store.store import Store
from gitmemo.store.tree_merge import Arrival, TreeMerge

__all__ = ["Arrival", "merge_commit"]


def merge_commit(store: Store, theirs: str) -> list[Arrival]:
    """The caller is `writing` the store."""
    ours = store.head
    base = trees.merge_base(store.git, ours, theirs)
    if base == theirs:
        return []
    merge = TreeMerge(store, base, ours, theirs)
    if base == ours and not merge.changes_to_theirs:
        store.move_branch(lambda: _set_branch(store, theirs))
    else:
        store.commit(merge.changes_to_ours, merge.message("sync", "merge"), [ours, theirs])
    merge.report()
    return merge.arrivals


def _set_branch(store: Store, commit: str) -> str:
    store.git.run("update-ref", BRANCH_REF, commit, store.head)
    return commit
