"""Which commit a store's files reflect, and whether a write is under way.

A write moves the branch first and the files after. With this record, a half-written store is
finished and never taken for a hand edit.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gitmemo.errors import BusyError, GitError
from gitmemo.git.objects import BRANCH_REF
from gitmemo.store.local_state import LocalState

_WRITE_LOCKS = ("index.lock", "HEAD.lock", f"{BRANCH_REF}.lock")
_GIT_LOCK_WAIT = 3.0
_LONGEST_WRITE = 60.0


class Position(NamedTuple):
    commit: str
    is_writing: bool = False
    ends_merge: bool = False  # Then `commit` is the tree that plain git left half merged.
    may_hold_locks: bool = False


class Journal:
    """Only the holder of the store's lock may change it."""

    def __init__(self, git_folder: str, state: LocalState) -> None:
        self._git_folder = git_folder
        self._state = state

    @property
    def position(self) -> Position | None:
        saved = self._state.read("journal")
        return Position(*saved) if saved else None

    @property
    def is_unfinished(self) -> bool:
        position = self.position
        return position is not None and position.is_writing

    def is_at(self, commit: str) -> bool:
        """Whether our last write ended there, and plain git has added nothing."""
        return self.position == Position(commit)

    def record(self, commit: str) -> None:
        """Note that the files reflect `commit`."""
        self._state.write("journal", Position(commit))

    @contextmanager
    def writing(self, start: str, ends_merge: bool = False) -> Iterator[None]:
        """Encloses a move of the files away from `start`. Call `record` as its last step."""
        position = Position(start, True, ends_merge)
        self._wait_for_git()
        self._state.write("journal", position._replace(may_hold_locks=True))
        try:
            yield
        except GitError as error:
            if "File exists" in error.message:  # Someone else's git took a lock in between.
                self._state.write("journal", position)
            raise

    def remove_dead_locks(self) -> None:
        """Our git children hold the store's lock too, so the one that made these is dead."""
        position = self.position
        if position and position.may_hold_locks:
            began = os.path.getmtime(self._state.path("journal.json"))
            for lock in self.git_locks():
                with suppress(FileNotFoundError):
                    if began <= os.path.getmtime(lock) <= began + _LONGEST_WRITE:
                        os.unlink(lock)

    def git_locks(self) -> list[str]:
        """Those of git's own lock files that would stop a write."""
        return list(filter(os.path.exists, (f"{self._git_folder}/{n}" for n in _WRITE_LOCKS)))

    @property
    def bases(self) -> dict[str, str]:
        """For a hand edit that the branch has moved past, the commit that it was made on."""
        return dict(self._state.read("bases", {}))

    def add_bases(self, paths: Iterable[str], commit: str) -> None:
        self._state.write("bases", dict.fromkeys(paths, commit) | self.bases)

    def keep_bases(self, paths: Iterable[str]) -> None:
        if bases := self.bases:
            self._state.write("bases", {path: bases[path] for path in paths if path in bases})

    def _wait_for_git(self) -> None:
        deadline = time.monotonic() + _GIT_LOCK_WAIT
        while locks := self.git_locks():
            if time.monotonic() > deadline:
                raise BusyError(
                    f"Another git process holds {locks[0]}",
                    "Wait for it. If no git is running, delete that file and try again.",
                )
            time.sleep(0.02)
