"""Who changed what and when, field by field."""

import heapq
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from gitmemo.git import history, objects
from gitmemo.git.history import FileChange, LoggedCommit
from gitmemo.git.objects import REGULAR, Entry
from gitmemo.model import timestamps
from gitmemo.model.memory import Memory
from gitmemo.store.message import trailers_of
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

_MAX_DETAILED = 20
_DAY = 24 * 60 * 60
_BOOKKEEPING = ("id", "updated", "resolved", "edited_by")
_SET_AT_BIRTH = ("file", "author", "source", "branch", "commit", "created", "importance", "project")
_NOT_THE_USERS_DOING = ("init", "sync", "repair", "promote", "purge", "undo", "git")
_BACKGROUND_SOURCES = ("hook", "capture", "bridge")


class Revision(NamedTuple):
    """One memory before and after a commit."""

    id: str
    before: Memory | None
    after: Memory | None

    def fields(self) -> dict[str, tuple[Any, Any]]:
        """The fields that changed, each with its old and new value."""
        blank = Memory(self.id, "")
        old, new = (self.before or blank).to_json(), (self.after or blank).to_json()
        ignored = _BOOKKEEPING if self.before and self.after else _BOOKKEEPING + _SET_AT_BIRTH
        return {
            name: (old.get(name) if self.before else None, new.get(name) if self.after else None)
            for name in old | new
            if old.get(name) != new.get(name) and name not in ignored
        }


class Operation(NamedTuple):
    """One commit."""

    store: Store
    commit: LoggedCommit
    trailers: dict[str, str]
    is_undone: bool

    @property
    def operation(self) -> str:
        return self.trailers.get("Operation", "git")

    @property
    def change(self) -> str:
        return self.trailers.get("Change", "")

    @property
    def subject(self) -> str:
        return self.commit.message.partition("\n")[0]

    @property
    def is_own(self) -> bool:
        return self.commit.author == self.store.caller.author.email

    @property
    def is_undoable(self) -> bool:
        is_background = self.trailers.get("Source") in _BACKGROUND_SOURCES
        return (
            not self.is_undone
            and self.is_own
            and ("Memory" in self.trailers or self.operation == "config")
            and self.operation not in _NOT_THE_USERS_DOING
            and (self.operation == "dream" or not is_background)
        )


class LogEntry(NamedTuple):
    commit: str
    store: str
    author: str
    date: str
    operation: str
    source: str | None
    subject: str
    undoable: bool
    revisions: list[Revision]
    more: int  # Changed files beyond `revisions`.

    def to_json(self) -> dict[str, Any]:
        entry = self._asdict()
        entry["changes"] = [
            {"id": revision.id, "field": name, "before": before, "after": after}
            for revision in entry.pop("revisions")
            for name, (before, after) in revision.fields().items()
        ]
        return entry


def events(workspace: Workspace, memory: Memory | None = None) -> Iterator[Operation]:
    """This project's commits in both stores, or one memory's, newest first."""
    walks = [_walk(workspace, store, memory) for store in workspace.refresh()]
    return heapq.merge(*walks, key=lambda e: (e.commit.seconds, e.change), reverse=True)


def read_log(workspace: Workspace, memory: Memory | None, limit: int, skip: int) -> list[LogEntry]:
    chosen = list(islice(events(workspace, memory), skip, skip + limit))
    return entries_of(chosen, memory, _MAX_DETAILED)


def entries_of(
    chosen: Sequence[Operation], memory: Memory | None = None, most: int | None = None
) -> list[LogEntry]:
    """The events with up to `most` revisions each, in three git calls a store."""
    entries: dict[str, LogEntry] = {}
    for store in {event.store for event in chosen}:
        own = {event.commit.oid: event for event in chosen if event.store is store}
        changed = history.changed_files(store.git, list(own), _paths(store, memory))
        wanted = {oid for files in changed.values() for f in files[:most] for oid in (f.old, f.new)}
        contents = objects.read_blobs(store.git, wanted)
        for oid, event in own.items():
            files = changed.get(oid, [])
            revisions = _revisions(store, files[:most], contents)
            entries[oid] = _entry(event, revisions, len(files) - len(files[:most]))
    return [entries[event.commit.oid] for event in chosen]


def activity(workspace: Workspace, days: int) -> dict[str, int]:
    """Commits on each of the last `days` UTC days, oldest first."""
    today = time.time()
    counts = {timestamps.from_seconds(today - _DAY * ago)[:10]: 0 for ago in reversed(range(days))}
    here = workspace.project.key if workspace.project else ""
    for store in workspace.refresh():
        for seconds, project in history.times(store.git, days, "Project"):
            day = timestamps.from_seconds(seconds)[:10]
            if day in counts and project in ("", here):
                counts[day] += 1
    return counts


def _paths(store: Store, memory: Memory | None) -> list[str]:
    return sorted(store.catalog.files_of([memory.id])) if memory else []


def _walk(workspace: Workspace, store: Store, memory: Memory | None) -> Iterator[Operation]:
    paths = _paths(store, memory)
    if store.head == objects.EMPTY_TREE or (memory and not paths):
        return
    here = workspace.project.key if workspace.project else None
    undone = set()
    for commit in history.walk(store.folder, paths):
        trailers = trailers_of(commit.message)
        if "Undoes" in trailers:
            undone.add(trailers["Undoes"])
        if memory or store.project or trailers.get("Project", here) == here:
            yield Operation(store, commit, trailers, trailers.get("Change") in undone)


def _revisions(store: Store, files: list[FileChange], contents: dict[str, bytes]) -> list[Revision]:
    def memories(oids: dict[str, str]) -> dict[str, Memory]:
        entries = {path: Entry(REGULAR, oid, contents.get(oid)) for path, oid in oids.items()}
        return Snapshot(store.kind, entries).memories

    before = memories({file.path: file.old for file in files})
    after = memories({file.path: file.new for file in files})
    return [Revision(id_, before.get(id_), after.get(id_)) for id_ in before | after]


def _entry(event: Operation, revisions: list[Revision], more: int) -> LogEntry:
    return LogEntry(
        commit=event.commit.oid,
        store=event.store.kind,
        author=event.commit.author,
        date=timestamps.from_seconds(event.commit.seconds),
        operation=event.operation,
        source=event.trailers.get("Source"),
        subject=event.subject,
        undoable=event.is_undoable,
        revisions=revisions,
        more=more,
    )
