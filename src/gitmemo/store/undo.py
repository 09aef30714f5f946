"""Taking back your own operations, as new commits."""

from contextlib import ExitStack
from typing import Any

from gitmemo.errors import GitmemoError
from gitmemo.model.line_merge import merge_lines
from gitmemo.model.memory import LIST_FIELDS, Memory
from gitmemo.model.merge import merge_list
from gitmemo.model.text import count
from gitmemo.store import rules
from gitmemo.store.history import Event, Revision, entries_of, events
from gitmemo.store.message import new_change
from gitmemo.store.transaction import Transaction, transaction
from gitmemo.store.workspace import Workspace


def undo(workspace: Workspace, how_many: int = 1, commit: str | None = None) -> list[str]:
    """Undo the last operations, or the one that made `commit`. Returns their subjects."""
    for store in workspace.refresh():
        with store.writing():  # A hand edit not yet committed is the last operation.
            pass
    operations = _operations(workspace, how_many, commit)
    if len(operations) < how_many:
        raise GitmemoError(
            f"You have {count(len(operations), 'operation')} to undo.",
            "`gitmemo log` shows who did what.",
        )
    trailers = {"Change": new_change()}
    chosen = [event for operation in operations for event in operation]
    with ExitStack() as held:
        stores = sorted({event.store for event in chosen}, key=lambda store: store.folder)
        writers = {store: held.enter_context(transaction(store)) for store in stores}
        # Rehearse first, so that a refusal of the third leaves the first two alone.
        rehearsals = {store: Transaction(store) for store in stores}
        revisions = [entry.revisions for entry in entries_of(chosen)]
        for event, changed in zip(chosen, revisions, strict=True):
            _revert(rehearsals[event.store], event, changed)
        for event, changed in zip(chosen, revisions, strict=True):
            writing = writers[event.store]
            _revert(writing, event, changed)
            undoes = {"Undoes": event.change}
            writing.commit("undo", event.subject, trailers=trailers | undoes, even_if_empty=True)
    return [operation[0].subject for operation in operations]


def _operations(workspace: Workspace, how_many: int, commit: str | None) -> list[list[Event]]:
    """Newest first. One operation may have a commit in each store."""
    found: dict[str, list[Event]] = {}
    wanted: list[str] = []
    for event in events(workspace):
        change = event.change
        if not event.is_undoable:
            continue
        if len(wanted) == how_many and change not in wanted:
            break
        found.setdefault(change, []).append(event)
        if change not in wanted and event.commit.oid.startswith(commit or ""):
            wanted.append(change)
    return [found[change] for change in wanted]


def _revert(writing: Transaction, event: Event, revisions: list[Revision]) -> None:
    reverted = [
        (
            revision.after,
            _reverted(revision.before, revision.after, writing.get(revision.id), event),
        )
        for revision in revisions
        if revision.after
    ]
    # Those that become active go first, so that no step on the way looks like a loop.
    for after, memory in sorted(reverted, key=lambda pair: not pair[1].is_active):
        if after.pinned and not memory.pinned:
            writing.put(writing.get(memory.id)._replace(pinned=False))
        writing.put(memory, memory.writer)


def _reverted(before: Memory | None, after: Memory, current: Memory, event: Event) -> Memory:
    """`current` less one change. What was changed since stays, unless it is the same thing."""
    if before is None and (current.text, current.rivals) != (after.text, after.rivals):
        raise _changed_since(current, "text", event)
    before = before or after.forgotten(rules.UNDONE)._replace(pinned=False)
    values: dict[str, Any] = {}
    for name in Memory._fields:
        old, new, now = (getattr(version, name) for version in (before, after, current))
        if old == new or name in ("updated", "file"):
            continue
        if name in (*LIST_FIELDS, "rivals"):
            values[name] = old if now == new else merge_list(new, now, old)
        elif name == "text" and (text := merge_lines(after.text, current.text, before.text)):
            values[name] = text
        elif now in (new, old):
            values[name] = old
        elif name not in ("edited_by", "reason"):
            raise _changed_since(current, name, event)
    return current._replace(**values)


def _changed_since(memory: Memory, field: str, event: Event) -> GitmemoError:
    return GitmemoError(
        f"Cannot undo '{event.subject}': the {field} of {memory.id} has changed since.",
        f"See `gitmemo log {memory.id}`, then edit or forget it.",
    )
