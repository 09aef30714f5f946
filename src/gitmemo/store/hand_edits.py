"""This module works out what the uncommitted changes to a store's files mean."""

from contextlib import suppress

from gitmemo.errors import GitError, InvalidError
from gitmemo.git.objects import REGULAR, Entry, FileContent
from gitmemo.model import memory_file, secrets, timestamps
from gitmemo.model.memory import Memory
from gitmemo.model.merge import adopted, as_deleted, marker_line, merge_memory, settle
from gitmemo.model.text import plural
from gitmemo.model.twins import Overlay
from gitmemo.store import team_settings
from gitmemo.store.last_valid import served
from gitmemo.store.merge import is_overfull, without_last_rival
from gitmemo.store.repository import Repository
from gitmemo.store.snapshot import Snapshot, content_for, duplicate_of

MISSING = Entry(REGULAR, "")
_MANY_DELETIONS = "memories/"  # Unconfirmed deletions are listed as a problem of this path.


class HandEdits:
    """HandEdits compares the `dirty` files on disk with those of the commit `head`.

    A file that is broken, or holds a secret, is left alone, and its committed version stands.
    """

    def __init__(self, store: Repository, head: str, dirty: set[str]) -> None:
        self._store = store
        self._head = head
        self._dirty = dirty
        self._bases = store.journal.bases
        committed = served(store, head, dirty)
        self.disk = Snapshot(store.kind, store.worktree.read_all(dirty), before=committed)
        if copied := store.catalog.files_of(self.disk.memories) - dirty:
            committed = served(store, head, dirty | copied)
        self._committed = committed
        for path in self.disk.entries.keys() - self.disk.problems.keys():
            try:
                self._check(path)
            except InvalidError as error:
                self.disk.report(path, error)
        self.problems = {
            path: problem
            for path, problem in self.disk.problems.items()
            if path in committed.entries or path.lower().endswith(".md")
        }
        self.edited = {m.id: self._stamped(m) for m in self.disk.memories.values()}
        self.deleted = [
            memory
            for path, memory in committed.by_path.items()
            if self._is_gone(path) and memory.id not in self.edited
        ]
        self.unconfirmed: list[Memory] = []
        forgettable = [memory for memory in self.deleted if memory.is_active and not memory.pinned]
        if self._are_many(len(forgettable)):
            self.unconfirmed, self.deleted = self.deleted, []
            self.problems[_MANY_DELETIONS] = (
                f"{plural(len(self.unconfirmed), 'memory file')} were deleted by hand, and still "
                "count. Run `gitmemo forget --deleted` or `gitmemo restore --deleted`."
            )

    def memories(self) -> dict[str, Memory]:
        """Return the edited and the deleted memories, by id."""
        return self.edited | {memory.id: as_deleted(memory) for memory in self.deleted}

    def changes(self) -> tuple[dict[str, FileContent], list[Memory]]:
        """Return the files to commit, and the memories in them that changed."""
        committed, catalog = self._committed, self._store.catalog
        result = Overlay(self.memories().values(), catalog)
        settle(result, [committed.memories], catalog)
        for memory in [*self.deleted, *self.edited.values()]:
            if memory.pinned and (memory.id not in self.edited or not memory.is_active):
                self._store.caller.warn(f"Put {memory.id} back: it is pinned. Unpin it first.")
        drawn_in = {m.file for m in result.changed.values()} - self._dirty
        forms = (self.disk, committed, served(self._store, self._head, drawn_in))
        changes = self._other_files()
        changed, waiting = [], list(result.changed.values())
        while waiting:
            memory = waiting.pop()
            old, content = committed.memories.get(memory.id), content_for(memory, *forms)
            if memory.rivals and is_overfull(memory, content):
                *parts, note = without_last_rival(memory)
                waiting += parts
                self._store.caller.warn(note)
            elif old is None or old.file != memory.file or self._differs(old, content):
                if old:
                    changes.setdefault(old.file, None)
                changes[memory.file] = content
                changed.append(memory)
        return dict(sorted(changes.items(), key=lambda change: change[1] is not None)), changed

    def handled_files(self) -> dict[str, Entry]:
        """Return what was on disk at each path that the commit takes care of."""
        waiting = {*self.disk.problems, *(memory.file for memory in self.unconfirmed)}
        ours = {*self._committed.entries, *self.disk.by_path}
        return {path: self.disk.entries.get(path, MISSING) for path in self._dirty & ours - waiting}

    def _check(self, path: str) -> None:
        old, new = self._committed.by_path.get(path), self.disk.by_path.get(path)
        if new and old and new.id != old.id:
            raise InvalidError(f"Its id was changed from {old.id}.", "Put that back.")
        holder = self._committed.memories.get(new.id) if new else None
        if holder and holder.file != path and not self._is_gone(holder.file):
            raise duplicate_of(holder)
        if not new and path not in self._committed.entries:
            raise InvalidError("It is outside memories/, so it is no memory.", "Move it there.")
        before = self._committed.committed(path)
        text = _text(self.disk.entries[path])
        if before and (line := marker_line(text)) and not marker_line(_text(before)):
            raise InvalidError("It holds git's conflict markers.", "Remove them.", line=line)
        known = secrets.fingerprints(_text(before)) + (new.allowed_secrets if new else ())
        if found := secrets.find(text, known):
            raise InvalidError(
                f"It holds what looks like a secret ({found[0].kind}), so it is not committed.",
                f"Remove it. For a false alarm, add 'allowed_secrets: [{found[0].fingerprint}]'.",
                line=found[0].line,
            )

    def _is_gone(self, path: str) -> bool:
        return path in self._dirty and path not in self.disk.entries

    def _stamped(self, memory: Memory) -> Memory:
        old = self._committed.memories.get(memory.id)
        if memory == old:
            return memory
        me, now = self._store.caller.checkout.author.email, timestamps.now()
        if old is None:
            return adopted(memory, me, now)
        if memory.file in self._bases:
            base = self._version_edited(memory)
            return merge_memory(base, memory.revising(base, me, now), old)
        return memory.revising(old, me, now)

    def _version_edited(self, memory: Memory) -> Memory:
        """Return the version that a hand edit began from.

        If that is unreadable or purged, a blank stands in, so whatever differs is a dispute.
        """
        with suppress(GitError, KeyError):
            return served(self._store, self._bases[memory.file], [memory.file]).memories[memory.id]
        return Memory(memory.id, "")

    def _are_many(self, deletions: int) -> bool:
        return deletions >= 10 or (deletions >= 4 and deletions * 2 > self._store.catalog.count())

    def _differs(self, old: Memory, content: bytes) -> bool:
        """Return whether `content` differs from the committed file in more than its line ends.

        That file is not rendered anew, because adopting a file does count as a change.
        """
        if old.file in self._committed.broken:
            return True
        return content != memory_file.decode(self._committed.content_of(old)).encode()

    def _other_files(self) -> dict[str, FileContent]:
        changes: dict[str, FileContent] = {}
        for path in self._dirty & self._committed.entries.keys() - self._committed.by_path.keys():
            entry = self.disk.entries.get(path)
            if entry is None and path != team_settings.FILE:
                changes[path] = None
            elif entry and path not in self.disk.problems and path not in self.disk.by_path:
                content = (entry.content or b"").replace(b"\r\n", b"\n")
                if content != self._committed.entries[path].content:
                    changes[path] = content
        return changes


def _text(entry: Entry | None) -> str:
    return (entry.content or b"").decode(errors="replace") if entry else ""
