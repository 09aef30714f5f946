"""This module takes back changes that wait in a pull request, as when that was turned down."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from gitmemo.errors import GitmemoError
from gitmemo.git.objects import FileContent
from gitmemo.model import memory_file
from gitmemo.model.memory import Memory
from gitmemo.model.text import plural
from gitmemo.state import TURNED_DOWN
from gitmemo.store import seen, team_settings
from gitmemo.store.edit import summary_of
from gitmemo.store.log import MemoryChange
from gitmemo.store.message import Message, new_change
from gitmemo.store.remote import synced_commit, waiting_in
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace
from gitmemo.sync.own_changes import own_changes


class Unmerged(NamedTuple):
    memory: Memory
    before: Memory | None  # The team has it like this.
    is_turned_down: bool  # A pull request has ended without it. Otherwise it still waits in one.

    def to_json(self) -> dict[str, Any]:
        return {"id": self.memory.id, "turned_down": self.is_turned_down}


def unmerged(workspace: Workspace) -> list[Unmerged]:
    found = []
    for store in filter(waiting_in, workspace.refresh()):
        refused = store.state.read(TURNED_DOWN, {})
        changes = _changes_in(store, _own_files(store))
        found += [
            Unmerged(ours, theirs, ours.file in refused) for _, theirs, ours in changes if ours
        ]
    return found


def in_review(workspace: Workspace, references: Sequence[str]) -> list[MemoryChange]:
    """Return memories that wait, each as the team has it and as it is here.

    With no references, they are those that were turned down or, if there are none, all.
    """
    ids = {workspace.find(reference).id for reference in references}
    found = [change for store in _requesting(workspace, ids) for change in _waiting(store, ids)]
    if missing := ids - {change.id for change in found}:
        raise GitmemoError(f"No change to {min(missing)} waits in a pull request.")
    return found


def withdraw(workspace: Workspace, references: Sequence[str]) -> list[MemoryChange]:
    """Put back what the team has, and forget what it lacks. The next push follows suit."""
    withdrawn = in_review(workspace, references)
    ids = {change.id for change in withdrawn} if references else set()
    trailers = {"Change": new_change(workspace.state)}
    for store in _requesting(workspace, ids):
        with store.writing(), store.pushing():
            changes = _waiting(store, ids)
            if files := _as_the_team_has_them(store, changes, with_settings=not references):
                memories = [change.after for change in changes if change.after]
                summary = summary_of(memories) if memories else plural(len(files), "file")
                message = Message("withdraw", summary, (), [m.id for m in memories], trailers)
                store.commit_own_files(files, message)
                restored = store.catalog.with_ids(change.id for change in changes)
                by_id = {memory.id: memory for memory in memories}
                seen.note_own_changes(store, [(by_id.get(m.id), m) for m in restored])
    return withdrawn


def _requesting(workspace: Workspace, ids: Collection[str]) -> list[Store]:
    """A caller may hold the lock of a memory's store, so it must wait for no other store's."""
    stores = list(filter(waiting_in, workspace.refresh()))
    if not stores:
        raise GitmemoError(
            "Nothing waits in a pull request.", "`gitmemo undo` takes back a change."
        )
    return [store for store in stores if not ids or store.catalog.with_ids(ids)]


def _waiting(store: Store, ids: Collection[str]) -> list[MemoryChange]:
    with store.writing():
        changes = _changes_in(store, _chosen_files(store, is_any=bool(ids)))
    if not ids:
        return changes
    # A replacement is one change, so the old memory and the new one are taken back together.
    successors = (c.after.superseded_by for c in changes if c.id in ids and c.after)
    ids = {*ids, *filter(None, successors)}
    return [c for c in changes if c.id in ids or (c.after and c.after.superseded_by in ids)]


def _changes_in(store: Store, paths: set[str]) -> list[MemoryChange]:
    tip = synced_commit(store) or store.head
    theirs, ours = (store.snapshot(commit, paths).memories for commit in (tip, store.head))
    return [MemoryChange(id_, theirs.get(id_), ours[id_]) for id_ in sorted(ours)]


def _own_files(store: Store) -> set[str]:
    return set(own_changes(store, synced_commit(store) or store.head, store.head))


def _chosen_files(store: Store, is_any: bool) -> set[str]:
    paths = _own_files(store)
    turned_down = paths & store.state.read(TURNED_DOWN, {}).keys()
    return paths if is_any or not turned_down else turned_down


def _as_the_team_has_them(
    store: Store, changes: list[MemoryChange], with_settings: bool
) -> dict[str, FileContent]:
    tip = synced_commit(store) or store.head
    paths = [change.after.file for change in changes if change.after]
    if with_settings and team_settings.FILE in _chosen_files(store, is_any=False):
        paths.append(team_settings.FILE)
    files: dict[str, FileContent] = dict(store.snapshot(tip, paths).entries)
    for _, theirs, ours in changes:
        if ours and theirs is None:
            files[ours.file] = memory_file.render(_withdrawn(ours))
    return files


def _withdrawn(memory: Memory) -> Memory:
    return memory._replace(pinned=False).forgotten("withdrawn from review")
