"""A lock between processes that ends with its holder, so that none is ever left behind.

The locking libraries import asyncio, which takes as long as a whole write.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gitmemo.errors import BusyError

LONG_WAIT = 120.0

if sys.platform == "win32":
    import msvcrt

    def _acquire(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _release(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _acquire(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _release(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def file_lock(path: str, wait: float) -> Iterator[int]:
    """Hold the lock, or raise BusyError after `wait` seconds. Yields its file descriptor."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _acquire_within(descriptor, wait)
        try:
            yield descriptor
        finally:
            _release(descriptor)
    finally:
        os.close(descriptor)


def _acquire_within(descriptor: int, wait: float) -> None:
    deadline, pause = time.monotonic() + wait, 0.002
    while True:
        try:
            return _acquire(descriptor)
        except (BlockingIOError, PermissionError):
            if time.monotonic() >= deadline:
                raise BusyError("Another gitmemo process is still at work.", "Try again.") from None
        time.sleep(pause)
        pause = min(pause * 1.5, 0.03)
