"""Packing a store's repository in the background.

`git gc` would lock refs against our writes, and `git fetch` would make the user wait for it.
"""

import os
import time
from contextlib import suppress

from gitmemo import background
from gitmemo.errors import BusyError
from gitmemo.git.process import Git
from gitmemo.store.local_state import LocalState
from gitmemo.store.lock import file_lock

_MAX_LOOSE_OBJECTS = 2500  # About 500 commits.
_MAX_PACKS = 20
_PAUSE_SECONDS = 60


def is_due(folder: str) -> bool:
    # Objects are spread evenly over 256 folders, so one is a fair sample.
    loose = 256 * len(_names_in(f"{folder}/.git/objects/17"))
    packs = sum(name.endswith(".pack") for name in _names_in(f"{folder}/.git/objects/pack"))
    return loose > _MAX_LOOSE_OBJECTS or packs > _MAX_PACKS


def start_if_due(folder: str, state: LocalState) -> None:
    if is_due(folder) and abs(time.time() - state.read("packing", 0)) > _PAUSE_SECONDS:
        with suppress(OSError):  # The write that brought us here has succeeded.
            state.write("packing", time.time())
            background.start(folder, "repack", folder)


def pack(folder: str) -> None:
    """It takes no lock that a write needs, and its cost follows what is new."""
    git = Git(folder)
    with suppress(BusyError), file_lock(f"{folder}/.git/gitmemo/packing.lock", wait=0) as lock:
        git.held_locks.append(lock)
        git.run("repack", "--quiet", "-d", "-n", "--geometric=2")
        git.run("prune", "--expire=2.weeks.ago")  # The temporary files of writes that were killed.


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []
