"""This module works out which of a clone's changes are for its pull request."""

from gitmemo.git import history, objects
from gitmemo.git.objects import Entry
from gitmemo.model import memory_file
from gitmemo.store import tombstones
from gitmemo.store.message import BACKGROUND_SOURCES, trailers_of
from gitmemo.store.proposed import TAKEN_FOLDER
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.store import Store

Files = dict[str, Entry | None]

_UPKEEP = ("sync", "repair", "promote")


def own_changes(store: Store, tip: str, head: str) -> Files:
    """Return the files of `head` that this user has a reason to send for review.

    Every clone does the same upkeep. In several requests it would conflict, so only a memory's
    author sends it.
    """
    files = differences(store, tip, head)
    if not files:
        return {}
    theirs, ours = store.snapshot(tip, files), store.snapshot(head, files)
    wanted = _changed_on_purpose(store, tip, head)
    for path, memory in ours.by_path.items():
        if path not in theirs.by_path or memory.author == store.caller.checkout.author.email:
            wanted.add(path)
            # Where it was merged into another memory, that has what it added.
            if heir := ours.memories.get(memory.superseded_by or ""):
                wanted.add(heir.file)
    wanted -= {path for path in ours.by_path if _meaning(theirs, path) == _meaning(ours, path)}
    return {path: entry for path, entry in files.items() if path in wanted}


def count_changes(files: Files) -> int:
    """Receipts and tombstones go along with a change, and are no reason for a request."""
    return sum(path.partition("/")[0] not in (TAKEN_FOLDER, tombstones.FOLDER) for path in files)


def differences(store: Store, old: str, new: str) -> Files:
    paths = objects.changed_paths(store.git, old, new)
    files = objects.list_files(store.git, new, paths)
    return {path: files.get(path) for path in paths}


def _changed_on_purpose(store: Store, tip: str, head: str) -> set[str]:
    paths: set[str] = set()
    for commit in history.revisions(store.git, head, [tip]):
        trailers = trailers_of(commit.message)
        operation = trailers.get("Operation")
        is_unasked_dream = operation == "dream" and trailers.get("Source") in BACKGROUND_SOURCES
        if operation not in _UPKEEP and not is_unasked_dream:
            paths.update(change.path for change in commit.changes)
    return paths


def _meaning(files: Snapshot, path: str) -> object:
    """Return what a memory's file says, apart from who is credited for it and when."""
    memory = files.by_path.get(path)
    if memory is None:
        return None
    plain = memory._replace(author=None, edited_by=None, source=None, created=None, updated=None)
    return plain, memory_file.comments(files.content_of(memory))
