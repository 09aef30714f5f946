"""Taking back your own operations, as new commits."""

from contextlib import ExitStack
from typing import Any

from gitmemo.errors import GitmemoError
from gitmemo.model.memory import LIST_FIELDS, Memory
from gitmemo.model.merge import merge_lines, merge_list
from gitmemo.model.text import plural
from gitmemo.store import team_settings
from gitmemo.store.configuring import settings_file
from gitmemo.store.edit import note_departure
from gitmemo.store.history import Operation, Revision, entries_of, events
from gitmemo.store.message import Message, new_change
from gitmemo.store.transaction import UNDONE, Transaction, active_twin, transaction
from gitmemo.store.workspace import Workspace


def undo(workspace: Workspace, how_many: int = 1, commit: str | None = None) -> list[str]:
    """Undo the last operations, or the one that made `commit`. Returns their subjects."""
    for store in workspace.refresh():
        with store.writing():  # A hand edit not yet committed is the last operation.
            pass
    operations = _operations(workspace, how_many, commit)
    if len(operations) < how_many:
        raise GitmemoError(
            f"You have {plural(len(operations), 'operation')} to undo.",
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
        settings = _reverted_settings([event for event in chosen if event.operation == "config"])
        for event, changed in zip(chosen, revisions, strict=True):
            writing, marks = writers[event.store], trailers | {"Undoes": event.change}
            if content := settings.get(event.change):
                message = Message("undo", event.subject, trailers=marks)
                event.store.commit({team_settings.FILE: content}, message)
                event.store.announce_commit()
            else:
                _revert(writing, event, changed)
                _note_effects(writing, event)
                writing.commit("undo", event.subject, trailers=marks, even_if_empty=True)
    return [operation[0].subject for operation in operations]


def _operations(workspace: Workspace, how_many: int, commit: str | None) -> list[list[Operation]]:
    """Newest first. One operation may have a commit in each store."""
    found: dict[str, list[Operation]] = {}
    wanted: list[str] = []
    for event in events(workspace):
        change = event.change
        is_purge = event.operation == "purge" and event.is_own and "Memory" in event.trailers
        if is_purge and commit is None and len(wanted) < how_many:
            # Passing over it would take back something that the user did not mean.
            raise GitmemoError(
                f"You have {plural(len(wanted), 'operation')} to undo since your purge, "
                "which cannot be undone.",
                "For an earlier one, see `gitmemo log`, then edit, forget or restore.",
            )
        if not event.is_undoable:
            continue
        if len(wanted) == how_many and change not in wanted:
            break
        found.setdefault(change, []).append(event)
        if change not in wanted and event.commit.oid.startswith(commit or ""):
            wanted.append(change)
    return [found[change] for change in wanted]


def _revert(writing: Transaction, event: Operation, revisions: list[Revision]) -> None:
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
        is_back = event.operation == "forget" and memory.is_active
        if is_back and (twin := active_twin(writing, memory)):
            event.store.caller.notify(f"{memory.id} stays forgotten: {twin.id} now says that.")
            continue
        if after.pinned and not memory.pinned:
            writing.put(writing.get(memory.id)._replace(pinned=False))
        writing.put(memory, memory.writer)


def _note_effects(writing: Transaction, event: Operation) -> None:
    for memory in writing.memories.changed.values():
        if memory.is_active and writing.memories.key_holders(memory):
            event.store.caller.notify(
                f"The key {memory.key} has several values. See `gitmemo conflicts`."
            )
        if event.operation == "move" and not memory.is_active:
            note_departure(event.store)


def _reverted_settings(changes: list[Operation]) -> dict[str, bytes]:
    """By change: the team's settings file, once that and the newer ones are taken back."""
    files: dict[str, bytes] = {}
    content = settings_file(changes[0].store) if changes else b""
    for event in changes:
        before, after = (_settings_at(event, suffix) for suffix in ("^", ""))
        current = team_settings.parse(content).by_name()
        for name in (name for name in after if before.get(name, after[name]) != after[name]):
            if current.get(name) not in (before[name], after[name]):
                raise GitmemoError(
                    f"Cannot undo '{event.subject}': {name} has changed since.",
                    f"Set it with `gitmemo config {name} VALUE`.",
                )
            content = team_settings.with_setting(content, name, before[name])
        files[event.change] = content
    return files


def _settings_at(event: Operation, suffix: str) -> dict[str, Any]:
    settings = event.store.snapshot(event.commit.oid + suffix, [team_settings.FILE]).settings
    return (settings or team_settings.TeamSettings()).by_name()


def _reverted(before: Memory | None, after: Memory, current: Memory, event: Operation) -> Memory:
    """`current` less one change. What was changed since stays, unless it is the same thing."""
    if before is None and (current.text, current.rivals) != (after.text, after.rivals):
        raise _changed_since(current, "text", event)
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
            raise _changed_since(current, name, event)
    return current._replace(**values)


def _changed_since(memory: Memory, field: str, event: Operation) -> GitmemoError:
    return GitmemoError(
        f"Cannot undo '{event.subject}': the {field} of {memory.id} has changed since.",
        f"See `gitmemo log {memory.id}`, then edit or forget it.",
    )
