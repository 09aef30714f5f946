"""One git repository of memories: keeping its branch, its files and its catalog in step."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

from gitmemo.errors import BusyError, GitmemoError
from gitmemo.git import trees
from gitmemo.git.commits import BRANCH, Change, write_commit
from gitmemo.git.identity import Project
from gitmemo.git.process import Git
from gitmemo.git.trees import EMPTY_TREE, Entry
from gitmemo.model import memory_file
from gitmemo.model.memory import Memory
from gitmemo.store import catalog, home
from gitmemo.store.caller import Caller
from gitmemo.store.catalog import Catalog
from gitmemo.store.local_state import LocalState
from gitmemo.store.lock import file_lock
from gitmemo.store.message import Message, new_change
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.team_settings import TeamSettings
from gitmemo.store.worktree import Scan, Worktree

_WRITER_WAIT = 120.0
_READER_WAIT = 1.0
_MAX_REPORTED = 5
# Looking at every file costs more than a search does, so a large store does it once a second.
_LARGE_STORE = 500
_RESCAN_SECONDS = 0.9


class Store:
    """A project's store, or with no project the personal one."""

    def __init__(self, caller: Caller, project: Project | None) -> None:
        self.caller = caller
        self.project = project
        self.kind = "project" if project else "personal"
        self.folder = (
            home.project_folder(caller.home, project)
            if project
            else home.personal_folder(caller.home)
        )
        self.git = Git(self.folder)
        self.state = LocalState(os.path.join(self.folder, ".git", "gitmemo"))
        self.worktree = Worktree(self.git, self.state)
        self._fresh_until = 0.0
        self._is_locked = False

    @property
    def exists(self) -> bool:
        return os.path.isdir(os.path.join(self.folder, ".git"))

    @cached_property
    def catalog(self) -> Catalog:
        os.makedirs(self.state.folder, exist_ok=True)
        return Catalog(self.state.path("index.db"))

    @property
    def scan(self) -> Scan | None:
        """The state of the files that the catalog reflects."""
        saved = self.catalog.meta("scan")
        return Scan(*saved) if saved else None

    @property
    def head(self) -> str:
        scan = self.scan
        return scan.head if scan else EMPTY_TREE

    @property
    def settings(self) -> TeamSettings:
        return TeamSettings(*self.catalog.meta("settings", ())) if self.exists else TeamSettings()

    def snapshot(self, commit: str, paths: Collection[str] | None = None) -> Snapshot:
        return Snapshot.of_commit(self.git, self.kind, commit, paths)

    def last_settled(self, scan: Scan) -> str | None:
        """Our last commit, if plain git has added others to it."""
        journal = self.worktree.journal
        if journal is None or journal.commit == scan.head:
            return None
        return journal.commit if trees.is_ancestor(self.git, journal.commit, scan.head) else None

    def refresh(self) -> None:
        """Make the catalog reflect the files, hand edits included. Commits nothing."""
        self._drop_deleted_catalog()
        if not self._is_known_fresh() and not self._is_current(self.worktree.scan()):
            try:
                with self.locked(_READER_WAIT if self.scan else _WRITER_WAIT):
                    self._catch_up()
            except BusyError:
                return  # A long write is under way; the catalog has the store as it was before.
        self.settings.check_format()
        self._report_problems()

    def discard_catalog(self) -> None:
        if "catalog" in self.__dict__:
            self.__dict__.pop("catalog").database.close()
        catalog.discard(self.state.path("index.db"))
        self._fresh_until = 0.0

    @contextmanager
    def locked(self, wait: float = _WRITER_WAIT) -> Iterator[None]:
        if self._is_locked:
            yield
            return
        with file_lock(os.path.join(self.folder, ".git", "gitmemo-write"), wait) as descriptor:
            self._is_locked = True
            self.git.held_locks.append(descriptor)
            try:
                yield
            finally:
                self.git.held_locks.remove(descriptor)
                self._is_locked = False

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock on a store that exists, is up to date, and has its hand edits committed."""
        if not self.exists:
            from gitmemo.store.scaffold import create_repository

            home.make_home(self.caller.home)
            create_repository(self.folder)
        self._drop_deleted_catalog()
        with self.locked():
            scan = self.worktree.scan()
            if not self._is_current(scan):
                scan = self._catch_up()
            self.settings.check_format()
            self._check_branch(scan)
            if scan.dirty or self.worktree.journal != (scan.head, False):
                from gitmemo.store.adoption import adopt_outside_changes

                adopt_outside_changes(self, scan)
            self._report_problems()
            yield

    def commit(
        self,
        changes: Mapping[str, Change],
        message: Message,
        parents: Sequence[str] | None = None,
        seen: Mapping[str, Entry] = {},
    ) -> None:
        """Commit files as they are, then read them back. For memories, use a Transaction."""
        self.move_branch(lambda: self._write_commit(changes, message, parents), seen)

    def move_branch(self, move: Callable[[], str], seen: Mapping[str, Entry] = {}) -> None:
        """Run `move`, which returns the branch's new commit, and have all else follow."""
        old = self.head
        self.worktree.begin_write(old)
        new = move()
        self.worktree.follow(old, new, seen)
        self.worktree.record(new)
        self._catch_up()

    def commit_known(
        self,
        before: Mapping[str, Entry],
        after: Mapping[str, bytes],
        memories: Collection[Memory],
        message: Message,
    ) -> None:
        """Commit the files of `memories`, which need not be read back."""
        scan = self.scan
        assert scan
        self.worktree.begin_write(scan.head)
        new = self._write_commit(after, message)
        entries = {path: Entry("100644", "", content) for path, content in after.items()}
        kept = self.worktree.apply(scan.head, before, entries)
        is_plain = not kept and scan.dirty.keys().isdisjoint(after)
        if is_plain:
            with self.catalog.writing():
                self.catalog.replace(before, memories, {})
                self.catalog.set_meta("scan", scan._replace(head=new))
        self.worktree.record(new)
        if not is_plain:
            self._catch_up()

    def announce_commit(self) -> None:
        """Say that the user's own work was just committed."""
        for listener in self.caller.after_commit:
            listener(self)

    def content_for(self, memory: Memory, *snapshots: Snapshot) -> bytes:
        """The file for `memory`: its present one, in `snapshots` or else on disk, rewritten."""
        for snapshot in snapshots:
            if old := snapshot.memories.get(memory.id):
                return memory_file.rewrite(snapshot.content_of(old), old, memory)
        old = self.catalog.get(memory.id)
        if old is None:
            return memory_file.render(memory)
        entry = None if old.file in self.catalog.problems() else self.worktree.read(old.file)
        entry = entry or trees.read_files(self.git, self.head, [old.file])[old.file]
        return memory_file.rewrite(entry.content or b"", old, memory)

    def _write_commit(
        self, changes: Mapping[str, Change], message: Message, parents: Sequence[str] | None = None
    ) -> str:
        caller = self.caller
        trailers = {"Source": caller.source, "Change": new_change()}
        if self.project is None and caller.project:
            trailers["Project"] = caller.project.key
        text = message._replace(trailers={**trailers, **message.trailers}).format(
            not self.settings.ci
        )
        return write_commit(self.git, parents or [self.head], changes, caller.author, text)

    def _catch_up(self) -> Scan:
        from gitmemo.store.cataloguing import update_catalog

        self.worktree.recover()
        scan = self.worktree.scan()
        if scan != self.scan:
            update_catalog(self, scan)
        return scan

    def _is_current(self, scan: Scan) -> bool:
        if self.catalog.last_row > _LARGE_STORE:
            self._fresh_until = time.monotonic() + _RESCAN_SECONDS
        journal = self.worktree.journal
        return not (journal and journal.is_writing) and scan == self.scan

    def _is_known_fresh(self) -> bool:
        """Other gitmemo processes keep the catalog current, so only hand edits can be missed."""
        return time.monotonic() < self._fresh_until

    def _drop_deleted_catalog(self) -> None:
        if "catalog" in self.__dict__ and self.catalog.was_deleted:
            self.__dict__.pop("catalog").database.close()
            self._fresh_until = 0.0

    def _report_problems(self) -> None:
        problems = list(self.catalog.problems().values())
        for problem in problems[:_MAX_REPORTED]:
            self.caller.notify(problem)
        if len(problems) > _MAX_REPORTED:
            self.caller.notify("More files have problems. `gitmemo status` lists them all.")

    def _check_branch(self, scan: Scan) -> None:
        if scan.branch != BRANCH:
            raise GitmemoError(
                f"The store at {self.folder} is not on its branch.",
                f"Finish what git began there, then run `gitmemo git switch {BRANCH}`.",
            )
        if os.path.exists(os.path.join(self.folder, ".git", "MERGE_HEAD")):
            raise GitmemoError("A git merge in the store is half done.", "Run `gitmemo sync`.")
