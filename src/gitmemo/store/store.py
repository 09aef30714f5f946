"""A Store keeps one repository's branch, files and catalog in step.

A write moves the branch first, and the files and the catalog follow. Whatever changed behind our
back, by hand or by plain git, is committed before a write builds on it.
"""

import sqlite3
import subprocess
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from gitmemo.disk import delete
from gitmemo.environment import make_home
from gitmemo.errors import BusyError, GitError, GitmemoError
from gitmemo.git import objects
from gitmemo.git.objects import BRANCH, BRANCH_REF, EMPTY_TREE, REGULAR, Entry, FileContent
from gitmemo.git.run import Deadline
from gitmemo.git.urls import Project
from gitmemo.model.memory import Memory
from gitmemo.model.text import plural
from gitmemo.state import CATALOG, LONG_WAIT, VECTORS
from gitmemo.store import last_valid, packing
from gitmemo.store.catalog import discard, is_damage
from gitmemo.store.message import Message
from gitmemo.store.refresh import update_catalog
from gitmemo.store.remote import request_push
from gitmemo.store.repository import Caller, Repository, create_repository, first_files
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.watcher import Watcher
from gitmemo.store.worktree import Scan

if TYPE_CHECKING:
    from gitmemo.store.merge import Arrival

_READER_WAIT = 1.0
# Looking at every file costs more than a search does, so a large store does it once a second.
_LARGE_STORE = 500
_RESCAN_SECONDS = 0.9
_JUST_NOW_SECONDS = 0.03
_MAX_NEEDLESS_READS = 100
_SIGNING_SECONDS = 10.0


class Store(Repository):
    def __init__(
        self,
        caller: Caller,
        project: Project | None,
        watcher: Watcher | None = None,
        org: Project | None = None,
    ) -> None:
        super().__init__(caller, project, org)
        self.commits_made = 0
        self._watcher = watcher
        self._started_scan: subprocess.Popen[bytes] | None = None
        self._started_at = 0.0
        # Other gitmemo processes keep the catalog current, so only hand edits wait for a scan.
        self._scanned_at = -_RESCAN_SECONDS
        self._is_pushing = False

    def served(self, commit: str, paths: Collection[str] | None = None) -> Snapshot:
        """Return a `snapshot` in which each broken memory has its last valid version."""
        return last_valid.served(self, commit, paths)

    @property
    def mendable_paths(self) -> set[str]:
        """These files are broken, and a write replaces them, from their last valid versions."""
        paths = last_valid.paths_in_use(self)
        return paths - self.dirty_paths if paths else paths

    def start_refresh(self) -> None:
        """Let git look for hand edits now, for a `refresh` or a write that follows at once."""
        if self._watcher is None:
            self._started_scan, self._started_at = self.worktree.start_scan(), time.monotonic()

    def refresh(self) -> None:
        """Make the catalog reflect the files, hand edits included. This commits nothing.

        If the catalog cannot be changed just now, it has the store as it was before.
        """
        try:
            if not self._was_scanned_within(_RESCAN_SECONDS):
                self._catch_up_for_reading()
        except BusyError:
            pass
        except (OSError, GitError, sqlite3.OperationalError) as error:
            if is_damage(error) or self.scan is None:
                raise
            self.caller.warn(f"The newest changes may be missing: {error}")
        self.settings.check_format()
        self.report_problems()

    def catch_up(self, known: Scan | None = None) -> Scan:
        """Update the catalog while holding the lock. Pass `known` if the scan's result is known."""
        try:
            return self._catch_up(known)
        except GitError:
            if not self.repair(thorough=True):
                raise
        return self._catch_up(None)

    def repair(self, thorough: bool = False) -> bool:
        """Repair git's index and refs, and return whether they needed it.

        Set `thorough` after a failure of git's, to have the objects checked as well.
        """
        from gitmemo.store.repair import Repair

        was_damaged = self.exists and Repair(self).run(thorough)
        if was_damaged:
            self._scanned_at = -_RESCAN_SECONDS
        return was_damaged

    def rebuild_catalog(self) -> None:
        """Make the catalog anew from the files, and drop the vectors that are tied to its rows."""
        with self.locked():
            self.close_catalog()
            delete(self.state.path(VECTORS))
            discard(self.state.path(CATALOG))
            self.catch_up()

    def reopen_catalog(self) -> None:
        """Wait for whoever is replacing the catalog, and then use the new one."""
        with self.locked():
            self.close_catalog()
            self.catch_up()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock on a store that exists, is up to date, and has its hand edits committed."""
        if not self.exists:
            make_home(self.caller.home)
            create_repository(self.folder)
        with self.locked():
            self.configure_git()
            scan = self._catch_up_for_writing()
            self.settings.check_format()
            is_on_course = scan.branch == BRANCH and self.journal.is_at(scan.head)
            if scan.dirty or self.worktree.is_merging or not is_on_course:
                self._commit_outside_changes(scan)
            self.report_problems()
            yield
        packing.start_if_due(self.folder, self.state)

    def commit_memories(
        self,
        before: Mapping[str, Entry],
        after: Mapping[str, bytes],
        memories: Collection[Memory],
        message: Message,
    ) -> None:
        """Commit a Transaction's files. Their `memories` are known, and need not be read back."""
        if not self.mendable_paths.isdisjoint(after):  # What is on disk is not what was `before`.
            self.commit_own_files(after, message)
            return
        scan = self.scan
        assert scan
        with self.journal.writing(scan.head):
            new = self.write_commit(after, message)
            self.commits_made += 1
            entries = {path: Entry(REGULAR, "", content) for path, content in after.items()}
            kept = self.worktree.apply(scan.head, before, entries)
            self.journal.record(new)
        with self._rebuilding_if_damaged():
            if kept or not scan.dirty.keys().isdisjoint(after):
                self.catch_up()
            else:
                with self.catalog.writing():
                    self.catalog.replace(before, memories, {})
                    self.catalog.set_meta("scan", scan._replace(head=new))
                if self._watcher:
                    self._watcher.follow_write(self.folder, scan, new, after)
        self._sign_and_send()

    def commit_own_files(
        self, changes: Mapping[str, FileContent], message: Message, seen: Mapping[str, Entry] = {}
    ) -> None:
        """Commit the user's own work as files. For memories, use a Transaction."""
        self._commit_files(changes, message, seen=seen)
        self._sign_and_send()

    def merge(
        self, theirs: str, known: Sequence[str] = (), agreed: str | None = None
    ) -> "list[Arrival]":
        """Merge a fetched commit, while `writing`. Return the memories that it added or changed.

        The `known` commits count as ours in the search for the base, though the branch lacks them.
        A commit that is `agreed` stands in for the base, where history does not show the real one.
        """
        from gitmemo.store.merge import TreeMerge

        ours = self.head
        base = objects.merge_base(self.git, theirs, ours, *known)
        if base == theirs:
            return []
        merge = TreeMerge(self, agreed or base, ours, theirs)
        is_fast_forward = base == ours and not merge.changes_to_theirs
        changes = {} if is_fast_forward else merge.changes_to_ours
        merge.release_files()

        def commit() -> str:
            new = self.write_commit(changes, merge.message("sync", "merge"), [ours, theirs])
            changes.clear()  # The files and the catalog follow from the commit.
            return new

        if is_fast_forward:
            self.reset_branch(theirs)
        else:
            self._move_branch(commit, {})
        merge.report()
        return merge.arrivals

    def reset_branch(self, commit: str, erased: Collection[str] = ()) -> None:
        """Point the branch at `commit`. The `erased` paths go even if they were edited by hand."""
        old = self.head

        def move() -> str:
            self.git.run("update-ref", BRANCH_REF, commit, old)
            return commit

        if commit != old:
            self._move_branch(move, self.worktree.read_all(erased))

    def restore_files(self, seen: Mapping[str, Entry]) -> None:
        """Put back the committed version of each file, if it is still as it was `seen`."""
        head = self.head
        self._move_branch(lambda: head, seen)

    def signed(self, tip: str, excluded: Sequence[str], deadline: Deadline) -> str:
        from gitmemo.git.signing import signed

        return signed(self.git, self.caller.checkout, tip, excluded, deadline)

    @contextmanager
    def pushing(self) -> Iterator[None]:
        """Start no background sync for commits made inside, since the caller is about to push."""
        self._is_pushing = True
        try:
            yield
        finally:
            self._is_pushing = False

    def _catch_up(self, known: Scan | None) -> Scan:
        # A power cut leaves a write unfinished, or the catalog unreadable, and git's files with it.
        if self.journal.is_unfinished or (self.scan is None and self.journal.position):
            self.repair(thorough=True)
        self.worktree.recover()
        scan = known or self.worktree.scan()
        if scan != self.scan and known is None and self._may_be_damage(scan) and self.repair():
            scan = self.worktree.scan()
        if scan != self.scan:
            update_catalog(self, scan)
        return scan

    def _may_be_damage(self, scan: Scan) -> bool:
        """git takes a lost ref for another commit or none, and a lost index for changed files."""
        if not self.journal.is_at(scan.head):
            return True
        if not scan.dirty:
            return False
        from gitmemo.git.damage import GitFiles

        return not GitFiles(self.git_folder).is_index_intact()

    def _catch_up_for_reading(self) -> None:
        scan = self._scan_files()
        if scan and self.catalog.is_in_memory:  # It needs no lock, and none could be taken.
            if scan != self.scan:
                update_catalog(self, scan)
        elif scan is None or not self._is_current(scan):
            with self.locked(_READER_WAIT if self.scan else LONG_WAIT):
                scan = self.catch_up()
        self._speed_up_scans(scan)
        self._scanned_at = time.monotonic()

    def _scan_files(self) -> Scan | None:
        """Return None if git fails. `catch_up` then repairs the store, or raises."""
        started, self._started_scan = self._started_scan, None
        if started and time.monotonic() - self._started_at > _RESCAN_SECONDS:
            started.communicate()  # The caller has since waited for its input, or for the lock.
            started = None
        watched = self._watcher.scan(self.folder) if self._watcher else None
        try:
            return watched or self.worktree.scan(started)
        except GitError:
            return None

    def _was_scanned_within(self, seconds: float) -> bool:
        if self._catalog and self._catalog.was_deleted:
            self.close_catalog()
            return False
        is_recent = time.monotonic() - self._scanned_at < seconds
        return is_recent and self.catalog.last_row > _LARGE_STORE

    def _is_current(self, scan: Scan) -> bool:
        return not self.journal.is_unfinished and scan == self.scan

    def _speed_up_scans(self, scan: Scan) -> None:
        if self.worktree.needless_reads > _MAX_NEEDLESS_READS and not self.journal.git_locks():
            with suppress(BusyError, OSError), self.locked(wait=0):
                if self.journal.is_at(scan.head):
                    self.worktree.refresh_index(scan.head)

    def _catch_up_for_writing(self) -> Scan:
        # A command that finds a memory and then changes it need not look at every file twice.
        recent = self.scan if self._was_scanned_within(_JUST_NOW_SECONDS) else None
        scan = recent or self._scan_files()
        if scan is None or not self._is_current(scan):
            scan = self.catch_up()
        self._speed_up_scans(scan)
        if recent is None:
            self._scanned_at = time.monotonic()
        return scan

    def _commit_files(
        self,
        changes: Mapping[str, FileContent],
        message: Message,
        seen: Mapping[str, Entry] = {},
    ) -> None:
        self._move_branch(lambda: self.write_commit(changes, message), seen)

    def _move_branch(self, move: Callable[[], str], seen: Mapping[str, Entry]) -> None:
        """Run `move`, which returns the branch's new commit, and update the files and catalog."""
        scan = self.scan
        assert scan
        with self.journal.writing(scan.head):
            new = move()
            self.commits_made += 1
            kept = self.worktree.follow(scan.head, new, seen)
            self.journal.record(new)
        with self._rebuilding_if_damaged():
            self.catch_up(None if kept or scan.dirty else scan._replace(head=new))

    @contextmanager
    def _rebuilding_if_damaged(self) -> Iterator[None]:
        """Rebuild a damaged catalog without raising, since the commit is already made."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self.rebuild_catalog()

    def _sign_and_send(self) -> None:
        if self.caller.settings["commit.sign"]:
            head = self.head
            try:
                self.reset_branch(self.signed(head, [f"{head}^@"], Deadline(_SIGNING_SECONDS)))
            except GitError as error:  # A key that does not work stops only the push.
                self.caller.warn(f"Saved, but not yet signed. {error}")
        if not self._is_pushing:
            request_push(self)

    def _commit_outside_changes(self, scan: Scan) -> None:
        from gitmemo.store.merge import TreeMerge
        from gitmemo.store.plain_commits import last_settled

        if scan.branch != BRANCH:
            raise GitmemoError(
                f"The store at {self.folder} is not on its branch.",
                f"Finish what git began there, then run `gitmemo git switch {BRANCH}`.",
            )
        settled = last_settled(self, scan.head)
        half_merged = objects.resolve(self.git, "MERGE_HEAD") if self.worktree.is_merging else None
        if half_merged:
            self.worktree.take_back_merge()
            self.catch_up()
        if scan.head == EMPTY_TREE:
            self._commit_first_files()
        if settled:  # Commits made with plain git obey the same rules as those that arrive by sync.
            merge = TreeMerge(self, settled, settled, self.head)
            if changes := merge.changes_to_theirs:
                summary = f"{plural(len(changes), 'file')} after git"
                self._commit_files(changes, merge.message("repair", summary))
            merge.report()
        self.journal.record(self.head)
        if half_merged:
            self.merge(half_merged)
            self.caller.inform("Finished the merge that git had left half done.")
        self._commit_hand_edits()

    def _commit_first_files(self) -> None:
        project_id = self.project.id if self.project else None
        summary = f"memories of {project_id}" if project_id else f"{self.kind} memories"
        self._commit_files(first_files(self.kind, self.project), Message("init", summary))

    def _commit_hand_edits(self) -> None:
        from gitmemo.store.hand_edits import HandEdits

        if dirty := self.dirty_paths:
            edits = HandEdits(self, self.head, dirty)
            changes, memories = edits.changes()
            handled = edits.handled_files()
            if changes:
                summary = memories[0].text if len(memories) == 1 else plural(len(changes), "file")
                ids = [memory.id for memory in memories]
                message = Message("edit", summary, ids=ids, trailers={"Source": "hand"})
                self.commit_own_files(changes, message, handled)
            elif handled:
                self.restore_files(handled)
        self.journal.keep_bases(self.dirty_paths)
