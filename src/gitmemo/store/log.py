"""The log shows operations to people: which of them are worth a row, and what each changed."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from gitmemo.errors import InvalidError, NotFoundError
from gitmemo.git import history, objects
from gitmemo.git.history import FileChange
from gitmemo.git.objects import REGULAR, Entry
from gitmemo.model import timestamps
from gitmemo.model.filters import LogFilter
from gitmemo.model.memory import IMPORT_MARKS, LIST_FIELDS, Memory
from gitmemo.model.text import one_line
from gitmemo.store import team_settings
from gitmemo.store.history import BY_AN_AGENT, PROPOSED, Operation, files_of, operations_of
from gitmemo.store.last_look import Look, last_look
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

_MAX_DETAILED = 20
_FIRST_BATCH, _LARGEST_BATCH = 64, 2048
_ORIGINS = {True: (BY_AN_AGENT, PROPOSED), False: ("",)}  # What is automatic is neither's.
_DAY = 24 * 60 * 60
_BOOKKEEPING = ("id", "updated", "resolved", "edited_by")
_SET_AT_BIRTH = (
    *("file", "author", "source", "branch", "commit", "anchors", "created", "importance"),
    *("project", *IMPORT_MARKS),
)


class MemoryChange(NamedTuple):
    """A MemoryChange holds one memory as it was before and after a commit."""

    id: str
    before: Memory | None
    after: Memory | None

    def fields(self) -> dict[str, tuple[Any, Any]]:
        """Return the fields that changed, each with its old and new value."""
        blank = Memory(self.id, "")
        old, new = (self.before or blank).to_json(), (self.after or blank).to_json()
        ignored = _BOOKKEEPING if self.before and self.after else _BOOKKEEPING + _SET_AT_BIRTH
        return {
            name: (old.get(name) if self.before else None, new.get(name) if self.after else None)
            for name in old | new
            if old.get(name) != new.get(name) and name not in ignored
        }


class LogEntry(NamedTuple):
    commit: str
    store: str
    author: str
    date: str
    operation: str
    source: str | None
    origin: str  # It says whether an agent did or proposed it, or gitmemo did it unasked.
    subject: str
    undoable: bool
    undone: bool
    revisions: list[MemoryChange]
    more: int  # This many more files changed than `revisions` covers.
    settings: dict[str, tuple[Any, Any]]  # These are the old and new values of team settings.

    def to_json(self) -> dict[str, Any]:
        entry = self._asdict()
        entry["changes"] = [
            {"id": revision.id, "field": name, "before": before, "after": after}
            for revision in entry.pop("revisions")
            for name, (before, after) in revision.fields().items()
        ]
        return entry


class Activity(NamedTuple):
    """Activity counts the log's entries of the last days."""

    by_day: dict[str, int]  # Days are in UTC, and the oldest comes first.
    by_author: dict[str, int]
    by_operation: dict[str, int]


def read_log(
    workspace: Workspace, memory: Memory | None, chosen: LogFilter, limit: int, skip: int
) -> list[LogEntry]:
    return rows_of(list(islice(listed(workspace, chosen, memory), skip, skip + limit)), memory)


def rows_of(operations: Sequence[Operation], memory: Memory | None = None) -> list[LogEntry]:
    return entries_of(operations, memory, slice(_MAX_DETAILED))


def read_entry(workspace: Workspace, commit: str, last: int, limit: int) -> LogEntry:
    part = slice(-last, limit - last if last > limit else None)
    for operation in operations_of(workspace):
        if operation.commit.oid == commit:
            return entries_of([operation], part=part)[0]
    raise NotFoundError(f"The history has no commit '{one_line(commit, 64)}'.")


def activity(workspace: Workspace, days: int, chosen: LogFilter) -> Activity:
    today = time.time()
    by_day = {timestamps.from_seconds(today - _DAY * ago)[:10]: 0 for ago in reversed(range(days))}
    since = max(timestamps.moment_of(each) for each in (min(by_day), chosen.since) if each)
    by_author, by_operation = Counter[str](), Counter[str]()
    for operation in listed(workspace, chosen._replace(since=since)):
        if (day := timestamps.from_seconds(operation.commit.seconds)[:10]) in by_day:
            by_day[day] += 1
            by_author[operation.commit.author] += 1
            by_operation[operation.operation] += 1
    return Activity(by_day, dict(by_author.most_common()), dict(by_operation.most_common()))


def last_looks(workspace: Workspace) -> dict[Store, Look]:
    return {store: last_look(store) for store in workspace.refresh() if store.is_teams}


def listed(
    workspace: Workspace,
    chosen: LogFilter,
    memory: Memory | None = None,
    looks: Mapping[Store, Look] | None = None,
) -> Iterator[Operation]:
    """Yield the operations that the log has a row for, the newest first.

    What is new came after `looks`, which are the last ones unless given.
    """
    start = timestamps.to_seconds(timestamps.moment_of(chosen.since)) if chosen.since else 0
    if chosen.new:
        found = _unread(workspace, memory, looks or last_looks(workspace))
    else:
        found = operations_of(workspace, memory, since=start)
    operations = _passing(found, chosen, start)
    size = _FIRST_BATCH
    # git is asked about many commits at once, and about more each time that a caller reads on.
    while batch := list(islice(operations, size)):
        doubtful = [operation for operation in batch if _may_be_empty(operation)]
        empty = {entry.commit for entry in entries_of(doubtful, memory) if _is_empty(entry)}
        yield from (operation for operation in batch if operation.commit.oid not in empty)
        size = min(2 * size, _LARGEST_BATCH)


def entries_of(
    chosen: Sequence[Operation],
    memory: Memory | None = None,
    part: slice = slice(None),
    files: Sequence[str] = (),
) -> list[LogEntry]:
    """Return an entry for each, with `part` of its files, or only with those given.

    That takes three git calls for a store.
    """
    entries: dict[str, LogEntry] = {}
    for store in {operation.store for operation in chosen}:
        own = {operation.commit.oid: operation for operation in chosen if operation.store is store}
        changed = history.changed_files(store.git, list(own), files or files_of(store, memory))
        shown = [file for of_commit in changed.values() for file in of_commit[part]]
        wanted = {oid for file in shown for oid in (file.old, file.new, *file.others)}
        contents = objects.read_blobs(store.git, wanted)
        for oid, operation in own.items():
            of_commit = changed.get(oid, [])
            more = len(of_commit[part.stop :]) if part.stop else 0
            entries[oid] = _entry(operation, of_commit[part], more, contents)
    return [entries[operation.commit.oid] for operation in chosen]


def _unread(
    workspace: Workspace, memory: Memory | None, looks: Mapping[Store, Look]
) -> Iterator[Operation]:
    spans = {store: look.span_in(store) for store, look in looks.items()}
    read = {order for look in looks.values() for order in look.recent}
    operations = operations_of(workspace, memory, spans=spans)
    return (each for each in operations if each.is_news and each.order not in read)


def _passing(
    operations: Iterable[Operation], chosen: LogFilter, start: float
) -> Iterator[Operation]:
    until = timestamps.moment_of(chosen.until, end_of_day=True) if chosen.until else None
    end = timestamps.to_seconds(until) if until else None
    author = f"{chosen.author}@".lower() if chosen.author else ""
    for each in operations:
        if (
            each.commit.seconds >= start
            and (end is None or each.commit.seconds <= end)
            and f"{each.commit.author}@".lower().startswith(author)
            and chosen.operation in (None, each.operation)
            and (chosen.by_agent is None or each.origin in _ORIGINS[chosen.by_agent])
        ):
            yield each


def _may_be_empty(operation: Operation) -> bool:
    leaves_inbox = operation.operation == "accept" and not operation.store.is_teams
    return len(operation.commit.parents) > 1 or leaves_inbox


def _is_empty(entry: LogEntry) -> bool:
    """A proposal's way out of the inbox is told by its arrival in the team's store."""
    has_news = any(not (change.after and change.after.has_moved) for change in entry.revisions)
    return not has_news and not entry.settings


def _entry(
    operation: Operation, files: list[FileChange], more: int, contents: Mapping[str, bytes]
) -> LogEntry:
    store, commit = operation.store, operation.commit
    return LogEntry(
        commit=commit.oid,
        store=store.kind,
        author=commit.author,
        date=timestamps.from_seconds(commit.seconds),
        operation=operation.operation,
        source=operation.trailers.get("Source"),
        origin=operation.origin,
        subject=operation.subject,
        undoable=operation.is_undoable,
        undone=operation.is_undone,
        revisions=_revisions(store, commit.oid, files, contents),
        more=more,
        settings=_changed_settings(files, contents),
    )


def _revisions(
    store: Store, commit: str, files: list[FileChange], contents: Mapping[str, bytes]
) -> list[MemoryChange]:
    def memories(oids: Iterable[str]) -> dict[str, Memory]:
        pairs = zip(files, oids, strict=True)
        entries = {file.path: Entry(REGULAR, oid, contents.get(oid)) for file, oid in pairs}
        return Snapshot(store.kind, entries).memories

    before, after = memories(file.old for file in files), memories(file.new for file in files)
    if others := [memories(oids) for oids in zip(*(file.others for file in files), strict=True)]:
        return _of_merge([before, *others], after)
    # A commit that mends a broken file does not make its memory, so `undo` must not forget that.
    existed = {file.path for file in files if file.old.strip("0")}
    if mended := {m.file for m in after.values() if m.id not in before} & existed:
        before |= store.served(f"{commit}^", mended).stand_ins
    return [MemoryChange(id_, before.get(id_), after.get(id_)) for id_ in before | after]


def _of_merge(parents: list[dict[str, Memory]], merged: dict[str, Memory]) -> list[MemoryChange]:
    """Return what a merge did itself. What it only joined has rows that credit its authors."""
    changes = []
    for memory_id in parents[0] | merged:
        sides = [parent[memory_id] for parent in parents if memory_id in parent]
        before, after = next(iter(sides), None), merged.get(memory_id)
        if before and after:
            own = [name for name in Memory._fields if not _is_joined(name, sides, after)]
            before = after._replace(**{name: getattr(before, name) for name in own})
        changes.append(MemoryChange(memory_id, before, after))
    return [change for change in changes if change.fields()]


def _is_joined(name: str, sides: list[Memory], merged: Memory) -> bool:
    """Return whether a field has all that the sides agree on, and nothing that none of them has."""

    def parts(memory: Memory) -> set[Any]:
        value = getattr(memory, name)
        if name == "extra":
            return set(map(repr, value.items()))
        if name == "text":
            return set(value.split("\n"))
        return set(value) if name in (*LIST_FIELDS, "rivals") else {value}

    of_sides = list(map(parts, sides))
    return set.intersection(*of_sides) <= parts(merged) <= set.union(*of_sides)


def _changed_settings(
    files: list[FileChange], contents: Mapping[str, bytes]
) -> dict[str, tuple[Any, Any]]:
    def settings_in(blob: str) -> dict[str, Any]:
        with suppress(InvalidError):  # A file that is absent or broken stands for the defaults.
            return team_settings.parse(contents.get(blob, b"")).by_name()
        return team_settings.TeamSettings().by_name()

    file = next((file for file in files if file.path == team_settings.FILE), None)
    if file is None:
        return {}
    parents = [settings_in(blob) for blob in (file.old, *file.others)]
    return {
        name: (parents[0][name], value)
        for name, value in settings_in(file.new).items()
        if name in parents[0] and all(parent.get(name) != value for parent in parents)
    }
