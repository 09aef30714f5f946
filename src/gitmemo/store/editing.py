"""Remember, edit, pin, forget and restore: each one commit in the store that it touches."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from gitmemo.errors import BusyError, GitmemoError, InvalidError
from gitmemo.model import fields, memory_file, secrets, timestamps
from gitmemo.model.memory import TEAM_SCOPES, Memory, new_id, union
from gitmemo.model.text import count, one_line
from gitmemo.model.types import type_of
from gitmemo.store import rules
from gitmemo.store.binding import binding_of
from gitmemo.store.local_state import replace_file
from gitmemo.store.message import new_change
from gitmemo.store.store import Store
from gitmemo.store.transaction import Transaction, transaction
from gitmemo.store.workspace import MOVED, Workspace


def draft(workspace: Workspace, values: Mapping[str, Any]) -> Memory:
    """A checked new memory, placed in this project, branch and session. Nothing is stored."""
    now = timestamps.now()
    blank = Memory(
        new_id(), "", author=workspace.author.email, source=workspace.source, created=now
    )
    memory = fields.build({name: v for name, v in values.items() if v is not None}, blank)
    if not any(name.lower() == "scope" and value for name, value in values.items()):
        scope = type_of(memory.type).scope or workspace.settings["default_scope"]
        memory = memory._replace(scope=scope)
    return _placed(workspace, memory._replace(updated=memory.updated or memory.created))


def remember(
    workspace: Workspace,
    values: Mapping[str, Any],
    supersedes: Sequence[str] = (),
    allow_secret: bool = False,
) -> Memory:
    workspace.follow_checkout()
    commit = None if workspace.is_inside_store else workspace.checkout.commit
    origin = {"branch": workspace.branch, "commit": commit and commit[:12]}
    memory = _screened(draft(workspace, {**origin, **values}), allow_secret)
    store = workspace.store_for(memory.scope)
    if not store.exists:
        _check_type(workspace, memory)
    replaced = [workspace.find(reference) for reference in supersedes]
    try:
        with transaction(store) as writing:
            _check_type(workspace, memory)
            stored = rules.add(writing, memory)
            rules.supersede(writing, replaced, stored)
            writing.commit("pin" if memory.pinned else "remember", stored.text)
    except BusyError as error:
        error.hint += f" Your text is kept in {keep_unsaved(workspace, memory.text)}"
        raise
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
            new = _placed(workspace, new._replace(branch=workspace.branch or new.branch))
        if new.type != base.type:
            _check_type(workspace, new)
        if base != current:
            from gitmemo.model.merge import merge_memory

            mine = new.revising(base, workspace.author.email, timestamps.now())
            new = merge_memory(base, mine, current)
            if len(new.rivals) > len(current.rivals):
                workspace.notify(f"{new.id} changed meanwhile. See `gitmemo conflicts`.")
        return _screened(new, allow_secret=True) if allow_secret else new

    memory, *replaced = map(workspace.find, [reference, *supersedes])
    store = workspace.store_for(memory.scope)
    with transaction(store) as writing:
        current = writing.get(memory.id)
        new = revised(current)
        if workspace.store_for(new.scope) is store:
            new = rules.change(writing, new)
            rules.supersede(writing, replaced, new)
            writing.commit("edit", new.text)
            return new
        writing.check_pin(current, new)
    return _move(workspace, current, new, replaced)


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
            changed = [rules.change(writing, change(writing.get(id_))) for id_ in by_store[store]]
            staged.append((writing, changed[0].text if len(changed) == 1 else count(len(changed))))
            results += changed
        for writing, summary in staged:
            writing.commit(operation, summary, trailers=trailers)
    return results


def keep_unsaved(workspace: Workspace, text: str) -> str:
    """Put text that could not be saved where the user can get it back."""
    path = os.path.join(workspace.home, "unsaved", f"{new_id()}.md")
    replace_file(path, f"{text}\n".encode(errors="replace"))
    return path


def _move(workspace: Workspace, old: Memory, new: Memory, replaced: list[Memory]) -> Memory:
    """The destination commits first and under the same id, so that a retry is safe."""
    source, destination = workspace.store_for(old.scope), workspace.store_for(new.scope)
    trailers = {"Change": new_change()}
    with transaction(destination) as arriving:
        if not arriving.memories.get(new.id):
            new = new._replace(file="")  # Its old name may spell out text that was edited away.
        moved = rules.add(arriving, new)
        rules.supersede(arriving, replaced, moved)
        arriving.commit("move", moved.text, trailers=trailers)
    with transaction(source) as leaving:
        unpinned = leaving.put(leaving.get(old.id)._replace(pinned=False))
        leaving.put(unpinned.forgotten(f"{MOVED} the {destination.kind} store"))
        leaving.commit("move", old.text, trailers=trailers)
    if old.scope in TEAM_SCOPES and binding_of(source):
        workspace.notify(
            "What was already shared stays in the team's history. See `gitmemo purge`."
        )
    return moved


def _placed(workspace: Workspace, memory: Memory) -> Memory:
    """With the project, branch or session that its scope ties it to."""
    workspace.store_for(memory.scope)
    is_tied = memory.scope in ("personal", "session") and workspace.project
    memory = memory._replace(
        project=workspace.project.key if is_tied and workspace.project else None,
        session=memory.session or (workspace.session if memory.scope == "session" else None),
    )
    if memory.scope == "branch" and not (memory.branch or workspace.branch):
        raise GitmemoError("HEAD is detached, so there is no branch scope.", "Switch to a branch.")
    if memory.scope == "session" and not memory.session:
        raise GitmemoError("There is no agent session here.", "Set GITMEMO_SESSION to name one.")
    if memory.scope == "branch" and not memory.branch:
        memory = memory._replace(branch=workspace.branch)
    fields.check_complete(memory)
    return memory


def _screened(memory: Memory, allow_secret: bool) -> Memory:
    """Refuse a secret before a store is made for it, or mark it as a false alarm."""
    content = memory_file.render(memory).decode()
    if allow_secret:
        allowed = union(memory.allowed_secrets, secrets.fingerprints(content))
        return memory._replace(allowed_secrets=allowed)
    secrets.refuse(content, memory.allowed_secrets)
    return memory


def _check_type(workspace: Workspace, memory: Memory) -> None:
    types = (workspace.project_store or workspace.personal_store).settings.all_types
    if memory.type not in types:
        raise InvalidError(
            f"There is no type '{one_line(memory.type)}'. The types are {', '.join(types)}.",
            "Add your own with `gitmemo config types`.",
        )
