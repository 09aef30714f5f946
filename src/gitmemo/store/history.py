"""Who changed what and when, field by field."""

import heapq
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from gitmemo.git import log, trees
from gitmemo.git.log import LoggedCommit
from gitmemo.model import timestamps
from gitmemo.model.memory import Memory
from gitmemo.store.message import trailers_of
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

_MAX_DETAILED = 20
_BOOKKEEPING = ("id", "updated", "resolved", "edited_by")
_SET_AT_BIRTH = ("file", "author", "source", "branch", "commit", "created", "importance", "project")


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


class Event(NamedTuple):
    """One commit."""

    store: Store
    commit: LoggedCommit
    trailers: dict[str, str]

    @property
    def operation(self) -> str:
        return self.trailers.get("Operation", "git")

    @property
    def subject(self) -> str:
        return self.commit.message.partition("\n")[0]

    @property
    def parent(self) -> str:
        return self.commit.parents[0] if self.commit.parents else trees.EMPTY_TREE

    def paths(self) -> list[str]:
        """The files that it changed. For a merge, those that differ from every parent."""
        parents = self.commit.parents or (self.parent,)
        changed = (trees.changed_paths(self.store.git, p, self.commit.oid) for p in parents)
        return sorted(set.intersection(*changed))

    def revisions(self, paths: list[str]) -> list[Revision]:
        before = self.store.snapshot(self.parent, paths).memories
        after = self.store.snapshot(self.commit.oid, paths).memories
        return [Revision(id_, before.get(id_), after.get(id_)) for id_ in before | after]


class LogEntry(NamedTuple):
    commit: str
    store: str
    author: str
    date: str
    operation: str
    source: str | None
    subject: str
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


def events(workspace: Workspace, memory: Memory | None = None) -> Iterator[Event]:
    """This project's commits in both stores, or one memory's, newest first."""
    walks = [_walk(workspace, store, memory) for store in workspace.refresh()]
    return heapq.merge(*walks, key=_moment, reverse=True)


def read_log(workspace: Workspace, memory: Memory | None, limit: int, skip: int) -> list[LogEntry]:
    entries = (_entry(event, memory) for event in islice(events(workspace, memory), skip, None))
    return list(islice((entry for entry in entries if entry.revisions or not memory), limit))


def _walk(workspace: Workspace, store: Store, memory: Memory | None) -> Iterator[Event]:
    paths = sorted(store.catalog.files_of([memory.id])) if memory else []
    if store.head == trees.EMPTY_TREE or (memory and not paths):
        return
    here = workspace.project.key if workspace.project else None
    for commit in log.walk(store.folder, paths):
        trailers = trailers_of(commit.message)
        if memory or store.project or trailers.get("Project", here) == here:
            yield Event(store, commit, trailers)


def _moment(event: Event) -> tuple[int, str]:
    return event.commit.seconds, event.trailers.get("Change", "")


def _entry(event: Event, memory: Memory | None) -> LogEntry:
    paths = event.paths()
    if memory:
        paths = sorted(event.store.catalog.files_of([memory.id]) & set(paths))
    return LogEntry(
        commit=event.commit.oid,
        store=event.store.kind,
        author=event.commit.author,
        date=timestamps.from_seconds(event.commit.seconds),
        operation=event.operation,
        source=event.trailers.get("Source"),
        subject=event.subject,
        revisions=event.revisions(paths[:_MAX_DETAILED]),
        more=len(paths[_MAX_DETAILED:]),
    )
