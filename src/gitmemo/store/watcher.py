"""A server keeps what git said about checkouts and stores for as long as no file has changed.

Looking at 10,000 files is half of a hook's work. Linux queues a change before the call that makes
it returns, so an empty queue proves a scan current. No other system does, so there git looks again.
"""

import os
import sys
import threading
import time
from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from gitmemo.environment import environ
from gitmemo.errors import GitmemoError
from gitmemo.git.checkout import Checkout
from gitmemo.git.objects import BRANCH_REF
from gitmemo.git.run import Git
from gitmemo.store.worktree import Scan, Worktree

# Another machine's change to a network folder raises no event, so an old scan is checked again.
_CHECK_SECONDS = 30.0
_MAX_CHECKOUTS = 100
# A commit moves the branch and replaces git's index.
_BRANCH_FILE = f".git/{BRANCH_REF}"
_GITS_FILES = (
    _BRANCH_FILE,
    f"{_BRANCH_FILE}.lock",
    ".git/HEAD.lock",
    ".git/index",
    ".git/index.lock",
)


class Watcher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # This maps each watch to its store's folder, and to the folder that it watches.
        self._watches: dict[int, tuple[str, str]] = {}
        # Each scan is kept with its folder's inode, since the folder may be moved.
        self._scans: dict[str, tuple[int, Scan]] = {}
        self._checked: dict[str, float] = {}
        self._checkouts: dict[Hashable, Checkout] = {}

    def checkout(self, folder: str) -> Checkout:
        steering = [pair for pair in environ().items() if pair[0].startswith(("GIT_", "XDG_"))]
        key = os.path.realpath(folder), frozenset(steering)
        known = self._checkouts.get(key)
        if known is None or known.has_moved_on():
            if len(self._checkouts) > _MAX_CHECKOUTS:
                self._checkouts.clear()
            known = self._checkouts[key] = Checkout(folder)
        return known

    def scan(self, folder: str) -> Scan | None:
        """Return a current scan, or None if the caller must look, as when no watch is free."""
        if sys.platform != "linux":
            return None
        with self._lock, suppress(OSError, GitmemoError):
            self._drop_changed()
            inode = os.stat(folder).st_ino
            if folder not in self._scans or self._scans[folder][0] != inode:
                self._watch(folder)
                self._scans[folder] = inode, Worktree(Git(folder)).scan()
                self._checked[folder] = time.monotonic()
            elif time.monotonic() - self._checked[folder] > _CHECK_SECONDS:
                self._checked[folder] = time.monotonic()
                threading.Thread(target=self._check, args=[folder], daemon=True).start()
            return self._scans[folder][1]
        return None

    def follow_write(
        self, folder: str, before: Scan, head: str, written: Mapping[str, bytes]
    ) -> None:
        """Keep a scan across this process's own commit, if nothing else has happened meanwhile."""
        with self._lock, suppress(OSError):
            if folder not in self._scans:
                return
            self._drop_changed(expected={f"{folder}/{path}" for path in (*written, *_GITS_FILES)})
            if (known := self._scans.pop(folder, None)) is None or known[1] != before:
                return
            # An event does not say who caused it, so the files must show that it was this write.
            worktree = Worktree(Git(folder))
            found = worktree.read_all([*written, _BRANCH_FILE])
            wanted = {**written, _BRANCH_FILE: f"{head}\n".encode()}
            if {path: entry.content for path, entry in found.items()} == wanted:
                self._scans[folder] = known[0], before._replace(head=head)

    @cached_property
    def _events(self) -> Any:
        from inotify_simple import INotify

        return INotify()

    def _drop_changed(self, expected: Collection[str] = ()) -> None:
        for event in self._events.read(timeout=0):
            if event.wd in self._watches:
                store, folder = self._watches[event.wd]
                if f"{folder}/{event.name}" not in expected:
                    self._scans.pop(store, None)
            else:  # The queue overflowed.
                self._scans.clear()

    def _watch(self, store: str) -> None:
        from inotify_simple import flags

        changes = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE
        changes |= flags.MOVED_FROM | flags.MOVED_TO
        for folder in (f"{store}/.git", f"{store}/.git/refs/heads"):
            self._watches[self._events.add_watch(folder, changes)] = store, folder
        unwatched = [store]
        while unwatched:  # Each is watched before it is listed, so that no new folder slips by.
            folder = unwatched.pop()
            self._watches[self._events.add_watch(folder, changes)] = store, folder
            inside = (entry for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False))
            unwatched += [entry.path for entry in inside if entry.name != ".git"]

    def _check(self, folder: str) -> None:
        with suppress(OSError, GitmemoError):
            scan = Worktree(Git(folder)).scan()
            with self._lock:
                if folder in self._scans and self._scans[folder][1] != scan:
                    del self._scans[folder]
