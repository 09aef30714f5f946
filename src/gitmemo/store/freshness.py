"""Knowing whether a store's catalog still reflects its files, at the cost of one scan."""

import os
import sqlite3
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmemo.errors import BusyError, GitError
from gitmemo.store.catalog import Catalog, discard
from gitmemo.store.lock import LONG_WAIT
from gitmemo.store.worktree import Scan

if TYPE_CHECKING:
    from gitmemo.store.store import Store

_READER_WAIT = 1.0
# Looking at every file costs more than a search does, so a large store does it once a second.
_LARGE_STORE = 500
_RESCAN_SECONDS = 0.9
_JUST_NOW_SECONDS = 0.03
_MAX_NEEDLESS_READS = 100


class CatalogKeeper:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._path = store.state.path("index.db")
        self._catalog: Catalog | None = None
        # Other gitmemo processes keep the catalog current, so only hand edits wait for this.
        self._fresh_until = 0.0
        self._just_scanned_until = 0.0

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None:
            os.makedirs(self._store.state.folder, exist_ok=True)
            self._catalog = Catalog(self._path)
        return self._catalog

    def discard(self) -> None:
        """With the vectors, which are tied to its rows."""
        import shutil

        self._close()
        shutil.rmtree(self._store.state.path("vectors"), ignore_errors=True)
        discard(self._path)

    def update_for_reading(self) -> None:
        """If the catalog cannot be changed just now, it has the store as it was before."""
        store = self._store
        self._close_if_deleted()
        if time.monotonic() < self._fresh_until:
            return
        try:
            scan = store.caller.known_scan(store) or store.worktree.scan()
            if not self._is_current(scan):
                with store.locked(_READER_WAIT if store.scan else LONG_WAIT):
                    scan = self.catch_up()
            self._speed_up_scans(scan)
            if self._is_large:
                self._just_scanned_until = time.monotonic() + _JUST_NOW_SECONDS
        except BusyError:
            self._fresh_until = 0.0
        except (OSError, GitError, sqlite3.OperationalError) as error:
            if store.scan is None:
                raise
            self._fresh_until = 0.0
            store.caller.notify(f"The newest changes may be missing: {error}")

    def update_for_writing(self) -> Scan:
        """The caller holds the store's lock."""
        self._close_if_deleted()
        # A command that finds a memory and then changes it need not look at every file twice.
        recent = self._store.scan if time.monotonic() < self._just_scanned_until else None
        self._just_scanned_until = 0.0
        scan = recent or self._store.worktree.scan()
        if not self._is_current(scan):
            scan = self.catch_up()
        self._speed_up_scans(scan)
        return scan

    def catch_up(self, known: Scan | None = None) -> Scan:
        """`known` is what a scan would find, if the caller can tell."""
        from gitmemo.store.cataloguing import update_catalog

        self._store.files.recover()
        scan = known or self._store.worktree.scan()
        if scan != self._store.scan:
            update_catalog(self._store, scan)
        return scan

    @property
    def _is_large(self) -> bool:
        return self.catalog.last_row > _LARGE_STORE

    def _is_current(self, scan: Scan) -> bool:
        if self._is_large:
            self._fresh_until = time.monotonic() + _RESCAN_SECONDS
        return not self._store.journal.is_unfinished and scan == self._store.scan

    def _speed_up_scans(self, scan: Scan) -> None:
        store = self._store
        if store.worktree.needless_reads > _MAX_NEEDLESS_READS and not store.journal.git_locks():
            with suppress(BusyError, OSError), store.locked(wait=0):
                if store.journal.is_at(scan.head):
                    store.files.refresh_index(scan.head)

    def _close_if_deleted(self) -> None:
        if self._catalog and self._catalog.was_deleted:
            self._close()

    def _close(self) -> None:
        if self._catalog:
            self._catalog.database.close()
        self._catalog, self._fresh_until = None, 0.0
