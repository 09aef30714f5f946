"""One git repository of memories: keeping its branch, its files and its catalog in step."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from gitmemo.git import objects
from gitmemo.git.checkout import Project
from gitmemo.git.objects import BRANCH, EMPTY_TREE, REGULAR, Entry, FileContent, write_commit
from gitmemo.git.run import Git
from gitmemo.model.memory import Memory
from gitmemo.store import home
from gitmemo.store.caller import Caller
from gitmemo.store.catalog import Catalog
from gitmemo.store.freshness import CatalogKeeper
from gitmemo.store.journal import Journal
from gitmemo.store.local_state import LocalState
from gitmemo.store.lock import LONG_WAIT, file_lock
from gitmemo.store.message import Message, new_change
from gitmemo.store.snapshot import Parsed, Snapshot
from gitmemo.store.team_settings import TeamSettings
from gitmemo.store.worktree import Scan, Worktree

if TYPE_CHECKING:
    from gitmemo.store.worktree import Follower

_MAX_REPORTED = 5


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
        self.git_folder = os.path.join(self.folder, ".git")
        self.state = LocalState(os.path.join(self.git_folder, "gitmemo"))
        self.worktree = Worktree(self.git)
        self.journal = Journal(self.git_folder, self.state)
        self._keeper = CatalogKeeper(self)
        self._is_locked = False
        self._parsed: Parsed = {}  # A merge and the catalog after it read the same files.

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.git_folder)

    @cached_property
    def files(self) -> "Follower":
        from gitmemo.store.worktree import Follower

        return Follower(self.git, self.worktree, self.journal, self.caller.notify)

    @property
    def catalog(self) -> Catalog:
        return self._keeper.catalog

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
    def dirty_paths(self) -> set[str]:
        scan = self.scan
        return set(scan.dirty if scan else ())

    @property
    def settings(self) -> TeamSettings:
        return TeamSettings(*self.catalog.meta("settings", ())) if self.exists else TeamSettings()

    def snapshot(self, commit: str, paths: Collection[str] | None = None) -> Snapshot:
        entries = objects.read_files(self.git, commit, paths)
        return Snapshot(self.kind, entries, parsed=self._parsed if self._is_locked else None)

    def refresh(self) -> None:
        """Make the catalog reflect the files, hand edits included. Commits nothing."""
        self._keeper.update_for_reading()
        self.settings.check_format()
        self.report_problems()

    def catch_up(self) -> None:
        """Read back what changed while the lock was held."""
        self._keeper.catch_up()

    def discard_catalog(self) -> None:
        self._keeper.discard()

    @contextmanager
    def locked(self, wait: float = LONG_WAIT) -> Iterator[None]:
        if self._is_locked:
            yield
            return
        with file_lock(os.path.join(self.git_folder, "gitmemo-write"), wait) as descriptor:
            self._is_locked = True
            self.git.held_locks.append(descriptor)
            try:
                yield
            finally:
                self.git.held_locks.remove(descriptor)
                self._is_locked, self._parsed = False, {}

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock on a store that exists, is up to date, and has its hand edits committed."""
        from gitmemo.store import packing, scaffold

        if not self.exists:
            home.make_home(self.caller.home)
            scaffold.create_repository(self.folder)
        with self.locked():
            scaffold.configure(self.git_folder)
            scan = self._keeper.update_for_writing()
            self.settings.check_format()
            is_on_course = scan.branch == BRANCH and self.journal.is_at(scan.head)
            if scan.dirty or self.worktree.is_merging or not is_on_course:
                from gitmemo.store.adoption import adopt_outside_changes

                adopt_outside_changes(self, scan)
            self.report_problems()
            yield
        packing.start_if_due(self.folder, self.state)

    def commit(
        self,
        changes: Mapping[str, FileContent],
        message: Message,
        parents: Sequence[str] | None = None,
        seen: Mapping[str, Entry] = {},
    ) -> None:
        """Commit files as they are, then read them back. For memories, use a Transaction."""
        self.move_branch(lambda: self.write_commit(changes, message, parents), seen)

    def move_branch(self, move: Callable[[], str], seen: Mapping[str, Entry] = {}) -> None:
        """Run `move`, which returns the branch's new commit, and have all else follow."""
        scan = self.scan
        assert scan
        with self.journal.writing(scan.head):
            new = move()
            kept = self.files.follow(scan.head, new, seen)
            self.journal.record(new)
        self._keeper.catch_up(None if kept or scan.dirty else scan._replace(head=new))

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
        with self.journal.writing(scan.head):
            new = self.write_commit(after, message)
            entries = {path: Entry(REGULAR, "", content) for path, content in after.items()}
            kept = self.files.apply(scan.head, before, entries)
            self.journal.record(new)
        if kept or not scan.dirty.keys().isdisjoint(after):
            self.catch_up()
        else:
            with self.catalog.writing():
                self.catalog.replace(before, memories, {})
                self.catalog.set_meta("scan", scan._replace(head=new))

    def write_commit(
        self,
        changes: Mapping[str, FileContent],
        message: Message,
        parents: Sequence[str] | None = None,
    ) -> str:
        """This moves only the branch: call it as the `move` of `move_branch`."""
        caller = self.caller
        trailers = {"Source": caller.source, "Change": new_change()}
        if self.project is None and caller.project:
            trailers["Project"] = caller.project.key
        message = message._replace(trailers={**trailers, **message.trailers})
        text = message.format(skip_ci=not self.settings.ci)
        return write_commit(self.git, parents or [self.head], changes, caller.author, text)

    def announce_commit(self) -> None:
        """Say that the user's own work was just committed."""
        for listener in self.caller.after_commit:
            listener(self)

    def report_problems(self) -> None:
        problems = list(self.catalog.problems().values())
        for problem in problems[:_MAX_REPORTED]:
            self.caller.notify(problem)
        if len(problems) > _MAX_REPORTED:
            self.caller.notify("More files have problems. `gitmemo status` lists them all.")
