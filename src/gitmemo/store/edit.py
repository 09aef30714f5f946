"""Remember, edit, pin, forget and restore: each one commit in the store that it touches."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from gitmemo.errors import BusyError
from gitmemo.model import fields, secrets, timestamps
from gitmemo.model.memory import TEAM_SCOPES, Memory, new_id
from gitmemo.model.text import plural
from gitmemo.store.drafts import check_type, draft, placed, screened
from gitmemo.store.local_state import replace_file
from gitmemo.store.message import new_change
from gitmemo.store.remote import remote_of
from gitmemo.store.store import Store
from gitmemo.store.transaction import Transaction, add, put_changed, supersede, transaction
from gitmemo.store.workspace import MOVED, Workspace

_NOT_ADDED_TO_A_TWIN = (
    "type",
    "title",
    "description",
    "category",
    "confidence",
    "importance",
    "expires",
)


def remember(
    workspace: Workspace,
    values: Mapping[str, Any],
    supersedes: Sequence[str] = (),
    allow_secret: bool = False,
) -> Memory:
    workspace.follow_checkout()
    commit = None if workspace.is_inside_store else workspace.checkout.commit
    origin = {"branch": workspace.branch, "commit": commit and commit[:12]}
    memory = screened(draft(workspace, {**origin, **values}), allow_secret)
    store = workspace.store_for(memory.scope)
    if not store.exists:
        check_type(workspace, memory)
    replaced = [workspace.find(reference) for reference in supersedes]
    try:
        with transaction(store) as writing:
            check_type(workspace, memory)
            stored = add(writing, memory)
            supersede(writing, replaced, stored)
            writing.commit("pin" if memory.pinned else "remember", stored.text)
    except BusyError as error:
        error.hint += f" Your text is kept in {keep_unsaved(workspace, memory.text)}"
        raise
    _note_unused(workspace, values, memory, stored)
    return stored


def edit(
    workspace: Workspace,
    reference: str,
    values: Mapping[str, Any],
    based_on: Memory | None = None,
    supersedes: Sequence[str] = (),
    allow_secret: bool = False,
) -> Memory:
    """Set fields. If the memory is no longer as in `based_on`, the two edits are merged."""

    def revised(current: Memory) -> Memory:
        base = based_on or current
        new = fields.build(values, base)
        cleared = {name for name, value in values.items() if value is None}
        new = new._replace(extra={n: v for n, v in new.extra.items() if n not in cleared})
        if new.scope != base.scope:
            new = _rescoped(workspace, new, values)
        if new.type != base.type:
            check_type(workspace, new)
        if base != current:
            from gitmemo.model.merge import merge_memory

            mine = new.revising(base, workspace.author.email, timestamps.now())
            new = merge_memory(base, mine, current)
            if len(new.rivals) > len(current.rivals):
                workspace.notify(f"{new.id} changed meanwhile. See `gitmemo conflicts`.")
        return screened(new, allow_secret=True) if allow_secret else new

    memory, *replaced = map(workspace.find, [reference, *supersedes])
    store = workspace.store_for(memory.scope)
    with transaction(store) as writing:
        current = writing.get(memory.id)
        new = revised(current)
        if workspace.store_for(new.scope) is store:
            new = put_changed(writing, new)
            supersede(writing, replaced, new)
            writing.commit("edit", new.text)
            return new
        writing.check_pin(current, new)
    return move(workspace, current, new, replaced)


def change_each(
    workspace: Workspace,
    operation: str,
    memories: Iterable[Memory],
    change: Callable[[Memory], Memory],
) -> list[Memory]:
    """Apply `change` to the memories as they now are. If one is refused, none changes."""
    by_store: dict[Store, dict[str, Memory]] = defaultdict(dict)
    for memory in memories:
        by_store[workspace.store_of(memory)][memory.id] = memory
    trailers, results = {"Change": new_change()}, []
    with ExitStack() as held:
        staged: list[tuple[Transaction, str]] = []
        for store in sorted(by_store, key=lambda store: store.folder):  # One order, no deadlock.
            writing = held.enter_context(transaction(store))
            changed = [put_changed(writing, change(writing.get(id_))) for id_ in by_store[store]]
            staged.append((writing, changed[0].text if len(changed) == 1 else plural(len(changed))))
            results += changed
        for writing, summary in staged:
            writing.commit(operation, summary, trailers=trailers)
    return results


def keep_unsaved(workspace: Workspace, text: str) -> str:
    """Put text that could not be saved where the user can get it back. No purge looks there."""
    path = os.path.join(workspace.home, "unsaved", f"{new_id()}.md")
    replace_file(path, f"{secrets.redact(text)}\n".encode(errors="replace"))
    return path


def _rescoped(workspace: Workspace, memory: Memory, values: Mapping[str, Any]) -> Memory:
    """The branch and session that it was written in do not say where it belongs now."""
    if memory.scope == "branch" and not values.get("branch"):
        memory = memory._replace(branch=None)
    if memory.scope in (*TEAM_SCOPES, "session") and not values.get("session"):
        memory = memory._replace(session=None)
    return placed(workspace, memory)


def _note_unused(
    workspace: Workspace, values: Mapping[str, Any], wanted: Memory, stored: Memory
) -> None:
    unused = [
        name
        for name in _NOT_ADDED_TO_A_TWIN
        if values.get(name) is not None and getattr(wanted, name) != getattr(stored, name)
    ]
    if unused:
        workspace.notify(
            f"{stored.id} already says that, and keeps its {', '.join(unused)}. "
            f"`gitmemo edit {stored.id}` changes it."
        )


def move(workspace: Workspace, old: Memory, new: Memory, replaced: list[Memory]) -> Memory:
    """The destination commits first and under the same id, so that a retry is safe."""
    source, destination = workspace.store_for(old.scope), workspace.store_for(new.scope)
    trailers = {"Change": new_change()}
    with transaction(destination) as arriving:
        if not arriving.memories.get(new.id):
            new = new._replace(file="")  # Its old name may spell out text that was edited away.
        moved = add(arriving, new)
        supersede(arriving, replaced, moved)
        arriving.commit("move", moved.text, trailers=trailers)
    with transaction(source) as leaving:
        unpinned = leaving.put(leaving.get(old.id)._replace(pinned=False))
        leaving.put(unpinned.forgotten(f"{MOVED} the {destination.kind} store"))
        leaving.commit("move", old.text, trailers=trailers)
    note_departure(source)
    return moved


def note_departure(store: Store) -> None:
    if store.project and remote_of(store):
        store.caller.notify(
            "What was already shared stays in the team's history. See `gitmemo purge`."
        )
