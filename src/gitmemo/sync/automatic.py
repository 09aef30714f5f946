"""Sync in the background: bursts coalesce, one runs at a time, and it exits when done.

A request is an empty file. The worker removes it before it syncs, so a later write makes a new one.
"""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from gitmemo import background
from gitmemo.errors import BusyError, GitmemoError
from gitmemo.store.lock import file_lock
from gitmemo.store.store import Store
from gitmemo.sync.announcements import note_notices

_PULL, _PUSH = "pull-wanted", "push-wanted"
_WORKER_LOCK = "background.lock"
_BURST_SECONDS = 0.3
_START_SECONDS = 10.0  # A request older than this, with no worker, lost the one started for it.


def request(stores: Sequence[Store], push: bool) -> None:
    """Returns at once. It never fails: the work is committed, and the next request takes it."""
    with suppress(OSError):
        is_new = [_leave_request(store, _PUSH if push else _PULL) for store in stores]
        if any(new and not _has_worker(store) for store, new in zip(stores, is_new, strict=True)):
            background.start(stores[0].caller.checkout.folder, "sync", "--background")


def serve(store: Store, sync: Callable[[Store, bool], object]) -> None:
    """Sync until no request is left, unless another worker is at it."""
    # The last look comes after the lock is released: until then, requests start no new worker.
    while any(os.path.exists(store.state.path(name)) for name in (_PULL, _PUSH)):
        try:
            with file_lock(store.state.path(_WORKER_LOCK), wait=_BURST_SECONDS):
                time.sleep(_BURST_SECONDS)
                pull, push = _take(store, _PULL), _take(store, _PUSH)
                with suppress(GitmemoError):  # Sync has noted it for `status` and the context.
                    if pull or push:
                        sync(store, push)
                note_notices(store)
        except BusyError:
            return


def _leave_request(store: Store, name: str) -> bool:
    """False if a worker was just started for the same request."""
    path = store.state.path(name)
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        if abs(time.time() - os.path.getmtime(path)) < _START_SECONDS:
            return False
        os.utime(path)
    return True


def _take(store: Store, name: str) -> bool:
    try:
        os.unlink(store.state.path(name))
    except FileNotFoundError:
        return False
    return True


def _has_worker(store: Store) -> bool:
    try:
        with file_lock(store.state.path(_WORKER_LOCK), wait=0):
            return False
    except BusyError:
        return True
