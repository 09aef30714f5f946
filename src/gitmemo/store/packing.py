"""This module packs a store's repository in the background.

`git gc` would lock refs against our writes, and `git fetch` would make the user wait for it.
"""

import os
import time
from contextlib import suppress

from gitmemo import process
from gitmemo.errors import BusyError
from gitmemo.git.run import Git
from gitmemo.state import PACKED_AT, PACKING_LOCK, LocalState, file_lock

_MAX_LOOSE_OBJECTS = 2500  # That is about 500 commits.
_MAX_PACKS = 20
_LARGE_INDEX_BYTES = 1 << 20
_PAUSE_SECONDS = 60


def is_due(folder: str) -> bool:
    objects = f"{folder}/.git/objects"
    # Objects are spread evenly over 256 folders, so one is a fair sample.
    if 256 * len(_names_in(f"{objects}/17")) > _MAX_LOOSE_OBJECTS:
        return True
    indexes = [f"{objects}/pack/{n}" for n in _names_in(f"{objects}/pack") if n.endswith(".idx")]
    if len(indexes) > _MAX_PACKS:
        return True
    # A long history arrives in one pack, and `log` and `undo` read all of it until it has a graph.
    has_graph = os.path.exists(f"{objects}/info/commit-graph")
    return not has_graph and sum(map(os.path.getsize, indexes)) > _LARGE_INDEX_BYTES


def start_if_due(folder: str, state: LocalState) -> None:
    with suppress(OSError):  # The write that brought us here has succeeded.
        if is_due(folder) and abs(time.time() - state.read(PACKED_AT, 0)) > _PAUSE_SECONDS:
            state.write(PACKED_AT, time.time())
            process.start_job(folder, "repack", folder)


def pack(folder: str) -> None:
    """Pack the repository, without taking any lock that a write needs."""
    git, lock_file = Git(folder), PACKING_LOCK.path(git_folder=f"{folder}/.git")
    with suppress(BusyError), file_lock(lock_file, wait=0) as lock:
        git.held_locks.append(lock)
        git.run("repack", "--quiet", "-d", "-n", "--geometric=2")
        with suppress(FileNotFoundError):
            os.unlink(f"{folder}/.git/objects/info/commit-graph.lock")  # Its holder was killed.
        git.run("commit-graph", "write", "--reachable")
        git.run("prune", "--expire=2.weeks.ago")  # Killed writes leave temporary files.


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []
