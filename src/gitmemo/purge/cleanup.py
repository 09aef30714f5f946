"""Moving a store onto a purged history, and removing every trace of the old one."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress

from gitmemo.git.objects import BRANCH_REF
from gitmemo.model.text import one_line
from gitmemo.store.home import conversations_folder
from gitmemo.store.lock import LONG_WAIT, file_lock
from gitmemo.store.remote import FETCHED_REF, SYNCED_REF, TRACKING_REF, set_refs
from gitmemo.store.store import Store

_WANTED = "scrub-wanted"
_IN_USE = (BRANCH_REF, SYNCED_REF, TRACKING_REF, FETCHED_REF)
_TRACES = (
    *("ORIG_HEAD", "FETCH_HEAD", "AUTO_MERGE", "COMMIT_EDITMSG", "MERGE_MSG"),
    *(f"logs/{ref}" for ref in ("HEAD", *_IN_USE)),
    *("objects/info/commit-graph", "objects/info/commit-graphs"),
    *("gitmemo/vectors", "gitmemo/staleness.json"),
)


def move_to(store: Store, commit: str, erased: Collection[str] = ()) -> None:
    """Replace the branch. The `erased` paths go even if they were edited by hand."""

    def move() -> str:
        store.git.run("update-ref", BRANCH_REF, commit, old)
        return commit

    old = store.head
    if commit != old:
        store.move_branch(move, seen=store.worktree.read_all(erased))


def want_scrub(store: Store) -> None:
    """Call it before the branch moves, so that the next sync finishes what a crash cut short."""
    store.state.write(_WANTED, True)


def scrub(store: Store) -> None:
    """The caller holds the sync lock, since a fetch under way could lose its objects."""
    if not store.state.read(_WANTED):
        return
    with file_lock(store.state.path("packing.lock"), LONG_WAIT), store.writing():
        _drop_other_refs(store)
        # A conversation may hold the text in other words, so all of it goes.
        said = conversations_folder(store.caller.home, store.project)
        for path in (said, *(os.path.join(store.git_folder, name) for name in _TRACES)):
            with suppress(FileNotFoundError):
                shutil.rmtree(path) if os.path.isdir(path) else os.unlink(path)
        # `git gc` would do both, but it locks refs, and a kill would leave them locked.
        store.git.run("repack", "--quiet", "-a", "-d", "-n")
        store.git.run("prune", "--expire=now")
        store.discard_catalog()  # SQLite keeps deleted rows in its free pages.
        store.refresh()
        store.state.delete(_WANTED)


def _drop_other_refs(store: Store) -> None:
    others = set(store.git.text("for-each-ref", "--format=%(refname)").split()) - set(_IN_USE)
    ours = {ref for ref in others if ref.startswith("refs/gitmemo/")}
    set_refs(store, dict.fromkeys(ours))
    for ref in sorted(others - ours):
        store.caller.notify(f"Your {one_line(ref)} in the store may still hold purged text.")
