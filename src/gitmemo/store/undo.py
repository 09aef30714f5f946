"""Undo takes back your own operations, as new commits. What others have done since then stays."""

from typing import Any

from gitmemo.errors import GitmemoError, ReviewNeededError
from gitmemo.model.memory import LIST_FIELDS, Memory
from gitmemo.model.merge import merge_lines, merge_list
from gitmemo.model.text import plural
from gitmemo.store import team_settings
from gitmemo.store.edit import settings_file, summary_of, warn_of_departure
from gitmemo.store.history import Operation, operations_of
from gitmemo.store.log import LogEntry, MemoryChange, entries_of
from gitmemo.store.message import Message
from gitmemo.store.remote import has_team
from gitmemo.store.transaction import UNDONE, Transaction
from gitmemo.store.withheld import within_reach
from gitmemo.store.workspace import Workspace

_WHO_DID_WHAT = "`gitmemo log` shows who did what."


def undo(workspace: Workspace, how_many: int = 1, commit: str | None = None) -> list[str]:
    """Undo the last operations, or the one that made `commit`, and return their subjects."""
    for store in workspace.refresh():
        with store.writing():  # A hand edit not yet committed is the last operation.
            pass
    groups = _undoable_groups(workspace, how_many, commit)
    if commit and not groups:
        raise _cannot_undo(workspace, commit)
    if len(groups) < how_many:
        raise GitmemoError(f"You have {plural(len(groups), 'operation')} to undo.", _WHO_DID_WHAT)
    chosen = [operation for group in groups for operation in group]
    if workspace.is_agents and any(has_team(each.store) for each in chosen):
        raise ReviewNeededError("An agent cannot undo a change to the team's memories.")
    entries = entries_of(chosen)
    revisions = [entry.revisions for entry in entries]
    within_reach(workspace, [change.after for each in revisions for change in each if change.after])
    with workspace.transactions(operation.store for operation in chosen) as writers:
        # Rehearse first, so that a refusal of the third leaves the first two alone.
        rehearsals = {store: Transaction(store) for store in writers}
        for operation, changed in zip(chosen, revisions, strict=True):
            _revert(rehearsals[operation.store], operation, changed)
        settings = _reverted_settings(chosen, entries)
        for operation, changed in zip(chosen, revisions, strict=True):
            writing, marks = writers[operation.store], {"Undoes": operation.change}
            if content := settings.get(operation.change):
                message = Message("undo", _summary(operation, []), trailers=marks)
                operation.store.commit_own_files({team_settings.FILE: content}, message)
            else:
                _revert(writing, operation, changed)
                _warn_of_effects(writing, operation)
                summary = _summary(operation, list(writing.memories.changed.values()))
                writing.commit("undo", summary, trailers=marks, even_if_empty=True)
    return [group[0].subject for group in groups]


def _cannot_undo(workspace: Workspace, commit: str) -> GitmemoError:
    own = operations_of(workspace, only_own=True)
    if any(each.is_undone for each in own if each.commit.oid.startswith(commit)):
        return GitmemoError("That change was undone already, so nothing was done.")
    return GitmemoError("That is no change of yours that can be undone.", _WHO_DID_WHAT)


def _undoable_groups(
    workspace: Workspace, how_many: int, commit: str | None
) -> list[list[Operation]]:
    """Return what to undo, the newest first. A group has the commits that share a Change id.

    There are several if the user's command wrote to several stores.
    """
    found: dict[str, list[Operation]] = {}
    wanted: list[str] = []
    for operation in operations_of(workspace, only_own=True):
        change = operation.change
        is_purge = operation.operation == "purge" and "Memory" in operation.trailers
        if is_purge and commit is None and len(wanted) < how_many:
            # Passing over it would take back something that the user did not mean.
            raise GitmemoError(
                f"You have {plural(len(wanted), 'operation')} to undo since your purge, "
                "which cannot be undone.",
                "For an earlier one, see `gitmemo log`, then edit, forget or restore.",
            )
        if not operation.is_undoable:
            continue
        if len(wanted) == how_many and change not in wanted:
            break
        found.setdefault(change, []).append(operation)
        if change not in wanted and operation.commit.oid.startswith(commit or ""):
            wanted.append(change)
    return [found[change] for change in wanted]


def _summary(undone: Operation, changed: list[Memory]) -> str:
    """Return an undo's summary. It quotes no words that a push or a purge could fail to trace."""
    if changed and not undone.is_kept:
        return undone.subject
    return f"{undone.operation}: {summary_of(changed)}" if changed else undone.operation


def _revert(writing: Transaction, operation: Operation, revisions: list[MemoryChange]) -> None:
    reverted = [
        (
            revision.after,
            _reverted(revision.before, revision.after, writing.get(revision.id), operation),
        )
        for revision in revisions
        if revision.after
    ]
    # Those that become active go first, so that no step on the way looks like a loop.
    for after, memory in sorted(reverted, key=lambda pair: not pair[1].is_active):
        is_back = operation.operation == "forget" and memory.is_active
        if is_back and (twin := writing.active_twin(memory)):
            operation.store.caller.warn(f"{memory.id} stays forgotten: {twin.id} now says that.")
            continue
        if after.pinned and not memory.pinned:
            writing.put(writing.get(memory.id)._replace(pinned=False))
        writing.put(memory, memory.writer)


def _warn_of_effects(writing: Transaction, operation: Operation) -> None:
    for memory in writing.memories.changed.values():
        if memory.is_active and writing.memories.key_holders(memory):
            operation.store.caller.warn(
                f"The key {memory.key} has several values. See `gitmemo conflicts`."
            )
        if operation.operation == "move" and not memory.is_active:
            warn_of_departure(operation.store)


def _reverted_settings(operations: list[Operation], entries: list[LogEntry]) -> dict[str, bytes]:
    """Return, by Change id, the team's settings file once that and all newer ones are undone."""
    files: dict[str, bytes] = {}
    content = b""
    for operation, entry in zip(operations, entries, strict=True):
        if operation.operation != "config":
            continue
        content = content or settings_file(operation.store)
        current = team_settings.parse(content).by_name()
        for name, (before, after) in entry.settings.items():
            if current.get(name) not in (before, after):
                raise GitmemoError(
                    f"Cannot undo '{operation.subject}': {name} has changed since.",
                    f"Set it with `gitmemo config {name} VALUE`.",
                )
            content = team_settings.with_setting(content, name, before)
        files[operation.change] = content
    return files


def _reverted(
    before: Memory | None, after: Memory, current: Memory, operation: Operation
) -> Memory:
    """Take one change back from `current`. Later changes stay; raise if one is in the way."""
    if before is None and (current.text, current.rivals) != (after.text, after.rivals):
        raise _changed_since(current, "text", operation)
    before = before or after.forgotten(UNDONE)._replace(pinned=False)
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
            raise _changed_since(current, name, operation)
    return current._replace(**values)


def _changed_since(memory: Memory, field: str, operation: Operation) -> GitmemoError:
    return GitmemoError(
        f"Cannot undo '{operation.subject}': the {field} of {memory.id} has changed since.",
        f"See `gitmemo log {memory.id}`, then edit or forget it.",
    )
