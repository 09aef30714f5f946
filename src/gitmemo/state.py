"""Every file that gitmemo keeps on this machine, beside the stores' own, is declared here.

A purge walks this list, and docs/state.md is made from it. Each value has a file of its own, so
that writers of two values never get in each other's way.
"""

import json
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, NamedTuple

from gitmemo.disk import WINDOWS_DEVICES, delete, replace_file
from gitmemo.environment import SOCKET_FOLDER, make_home
from gitmemo.errors import BusyError

LONG_WAIT = 120.0
_LEAST_FREE_BYTES = 128 * 1024


class StateFile(NamedTuple):
    """A StateFile is a file that is never committed. With * in its pattern, it is a family."""

    pattern: str  # {git} is a store's .git folder, and {project} is host/owner/repo.
    purpose: str
    holds_text: bool  # It may quote a memory or a conversation.
    rebuildable: bool  # Deleting it costs only time.

    def path(
        self, name: str = "", *, home: str = "", git_folder: str = "", project: str = ""
    ) -> str:
        folders = {"home": home, "git": git_folder, "project": project}
        before, _, after = (part.format(**folders) for part in self.pattern.partition("*"))
        return os.path.normpath(before + name + after)


REGISTRY: list[StateFile] = []


def _declare(
    pattern: str, purpose: str, holds_text: bool = False, rebuildable: bool = True
) -> StateFile:
    REGISTRY.append(StateFile(pattern, purpose, holds_text, rebuildable))
    return REGISTRY[-1]


# These belong to one store.
CATALOG = _declare("{git}/gitmemo/index.db", "The catalog and its keyword index", holds_text=True)
PAST_CATALOG = _declare("{git}/gitmemo/tmp*", "Scratch, as for `--as-of`", holds_text=True)
VECTORS = _declare("{git}/gitmemo/vectors", "Vectors for search by meaning", holds_text=True)
# Only version 0.1.0 wrote this, but a purge must still clear it.
_declare("{git}/gitmemo/staleness.json", "How the code had moved on", holds_text=True)
JOURNAL = _declare("{git}/gitmemo/journal.json", "The write under way", rebuildable=False)
EDIT_BASES = _declare("{git}/gitmemo/bases.json", "What hand edits began from", rebuildable=False)
GIT_CONFIG = _declare("{git}/gitmemo.config", "git's settings for a store")
GIT_ATTRIBUTES = _declare("{git}/info/attributes", "git's attributes for a store")
SIGNING_MESSAGE = _declare("{git}/SIGNING_MSG", "A message being signed", holds_text=True)
PACKED_AT = _declare("{git}/gitmemo/packing.json", "When packing last started")
REMOTE = _declare("{git}/gitmemo/remote.json", "The remote, as git's config names it")
SYNC_ERROR = _declare("{git}/gitmemo/*-error.json", "Why the last fetch or push failed")
SYNCED_AT = _declare("{git}/gitmemo/synced-at.json", "When it last synced")
FETCHED_AT = _declare("{git}/gitmemo/fetched-at.json", "When it last fetched")
SYNC_WANTED = _declare("{git}/gitmemo/*-wanted", "A request for a background pull or push")
ANNOUNCED = _declare("{git}/gitmemo/announced.json", "The standing memories that you have seen")
UNREAD = _declare("{git}/gitmemo/unread.json", "Those of them that are still in the news")
LAST_LOOK = _declare("{git}/gitmemo/last-look.json", "Where you last caught up", rebuildable=False)
SHOWN = _declare("{git}/gitmemo/shown-*.json", "The disputes and proposals as last listed")
WITHHELD_NAMES = _declare(
    "{git}/gitmemo/branches.json", "Memories made on branches not yet pushed", rebuildable=False
)
FORMER_REMOTES = _declare(
    "{git}/gitmemo/former-remotes.json", "Where it was once shared", rebuildable=False
)
UNMERGED = _declare("{git}/gitmemo/unlanded.json", "Code branches last seen unmerged")
MOVED_TO = _declare("{git}/gitmemo/moved-to.json", "Where the memories went", rebuildable=False)
WAS_SHARED_AT = _declare(
    "{git}/gitmemo/was-shared-at.json", "The remote before a move", rebuildable=False
)
WAS_ON_BRANCH = _declare(
    "{git}/gitmemo/was-on-branch.json", "Its branch before that move", rebuildable=False
)
OTHER_NAMES = _declare("{git}/gitmemo/other-names.json", "Remotes known to be this project")
PULL_REQUEST = _declare("{git}/gitmemo/pull-request.json", "Where its changes wait for review")
REQUESTED = _declare("{git}/gitmemo/requested.json", "The versions sent there", holds_text=True)
TURNED_DOWN = _declare(
    "{git}/gitmemo/turned-down.json", "Versions that a review left out", holds_text=True
)
PROPOSALS_READ = _declare("{git}/gitmemo/proposals-read.json", "The proposed files already read")
OWN_PURGE = _declare("{git}/gitmemo/own-purge.json", "This clone's last purge")
CLEANUP_WANTED = _declare(
    "{git}/gitmemo/scrub-wanted.json", "A purge that is not finished", rebuildable=False
)
CLEANUP_QUOTES = _declare(
    "{git}/gitmemo/scrub-quotes.json", "What that purge erases", holds_text=True
)
WRITE_LOCK = _declare("{git}/gitmemo-write", "A lock: one write at a time")
SYNC_LOCK = _declare("{git}/gitmemo-sync", "A lock: one fetch or purge at a time")
EMBEDDING_LOCK = _declare("{git}/gitmemo-index", "A lock: one embedding job at a time")
WORKER_LOCK = _declare("{git}/gitmemo/background.lock", "A lock: one background sync at a time")
PACKING_LOCK = _declare("{git}/gitmemo/packing.lock", "A lock: one packing job at a time")

# These belong to one project.
SESSION = _declare("{home}/sessions/{project}/*.json", "What each agent was shown")
SESSION_LOCK = _declare("{home}/sessions/{project}/*.lock", "Locks on that, and on capture")
CONVERSATION = _declare(
    "{home}/conversations/{project}/*.json", "Talk not yet noted or captured", holds_text=True
)
NOTICE = _declare(
    "{home}/notices/{project}/*.json",
    "What you have yet to be told",
    holds_text=True,
    rebuildable=False,
)
PRINTED_NEWS = _declare("{home}/servers/{project}/printed.json", "News given to scripts and agents")
SERVER_PORTS = _declare(
    "{home}/servers/{project}/ports.json", "Which server of its host it is on", rebuildable=False
)
SET_UP = _declare(
    "{home}/servers/{project}/set-up.json", "That you ran `init` or `share`", rebuildable=False
)
ORGANISATION = _declare(
    "{home}/servers/{project}/org.json", "Which organisation store it uses", rebuildable=False
)
DECLINED = _declare(
    "{home}/servers/{project}/declined-*.json", "Stores not to pull unasked", rebuildable=False
)
FIRST_PULL = _declare("{home}/servers/{project}/first-pull-*.json", "How a first pull went")
UNFINISHED_PURGE = _declare(
    "{home}/purges/{project}/unfinished.json", "The ids of a purge under way", rebuildable=False
)
PURGE_LOCK = _declare("{home}/purges/{project}/lock", "A lock: one purge at a time")
STALENESS = _declare("{home}/code/{project}/checks.db", "How the code moved on", holds_text=True)
STALENESS_LOCK = _declare("{home}/code/{project}/lock", "A lock: one background check at a time")
LAST_CHECKOUT = _declare("{home}/code/{project}/checkout.json", "Where it last synced from")
MOVES = _declare("{home}/code/{project}/moved-*.json", "Where files went", holds_text=True)
IMPORTED_FILES = _declare("{home}/code/{project}/imported.json", "Private files that were imported")
DREAM_SCHEDULE = _declare("{home}/dreams/{project}/*.json", "When the next dream is due")
DREAM_PAIRS = _declare("{home}/dreams/{project}/pairs.npz", "What the last dream compared")
DREAM_SKIPS = _declare(
    "{home}/dreams/{project}/skipped/reviews.json", "The reviews you skipped", rebuildable=False
)
DREAM_LOCK = _declare("{home}/dreams/{project}/lock", "A lock: one automatic dream at a time")

# These belong to the machine.
USER_SETTINGS = _declare("{home}/config.json", "Your settings", rebuildable=False)
USER_SETTINGS_LOCK = _declare("{home}/config.json.lock", "A lock on your settings")
CHECKED_IN = _declare("{home}/checked-in/*.json", "Each `.gitmemo/config.yaml`, as it was read")
LAST_CHANGE = _declare("{home}/last-change.json", "The id of this machine's last operation")
USAGE = _declare("{home}/usage.db", "How often agents used each memory", rebuildable=False)
MODELS = _declare("{home}/models/*", "Embedding models")
UNSAVED = _declare(
    "{home}/unsaved/*.md", "Text that could not be saved", holds_text=True, rebuildable=False
)
BRIDGE_LINKS = _declare(
    "{home}/bridge/*/links.json",
    "Claude Code's notes as the bridge last saw them",
    holds_text=True,
    rebuildable=False,
)
BRIDGE_LOADED = _declare(
    "{home}/bridge/*/loaded.json", "What MEMORY.md tells Claude Code", holds_text=True
)
BRIDGE_FOLDER = _declare("{home}/bridge/*/folder.json", "Where those notes are")
BRIDGE_LOCK = _declare("{home}/bridge/*/lock", "A lock: one run of the bridge at a time")
INSTALLS = _declare("{home}/installs/*.json", "What `uninstall` puts back", rebuildable=False)
CAPTURE_CALLED = _declare("{home}/capture-called.json", "When capture last called a model")
CAPTURE_LOCK = _declare("{home}/capture-called.lock", "A lock on that")
CRASH_LOG = _declare("{home}/crash.log", "Where the last unexpected error arose")
SOCKET = _declare(f"{{home}}/{SOCKET_FOLDER}/*", "The socket of each running server")


class LocalState:
    """LocalState reads and writes the declared files of one project or store.

    In each method, `name` stands for the * in a file's pattern.
    """

    def __init__(self, home: str, project_key: str = "", git_folder: str = "") -> None:
        self.home = home
        self._project = portable_path(project_key)
        self._git_folder = git_folder

    def path(self, file: StateFile, name: str = "") -> str:
        return file.path(name, home=self.home, git_folder=self._git_folder, project=self._project)

    def read(self, file: StateFile, default: Any = None, name: str = "") -> Any:
        try:
            with open(self.path(file, name), "rb") as opened:
                return json.load(opened)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return default

    def write(self, file: StateFile, value: Any, name: str = "") -> None:
        self.write_bytes(file, json.dumps(value).encode(), name)

    def write_bytes(self, file: StateFile, content: bytes, name: str = "") -> None:
        make_home(self.home)
        replace_file(self.path(file, name), content)

    def delete(self, file: StateFile, name: str = "") -> None:
        delete(self.path(file, name))

    def names(self, file: StateFile) -> list[str]:
        """Return the names of a family whose files share a folder, the oldest first."""
        folder, pattern = os.path.split(self.path(file, "*"))
        start, _, end = pattern.partition("*")
        names = []
        with suppress(FileNotFoundError):
            for found in os.listdir(folder):
                if found.startswith(start) and found.endswith(end):
                    names.append(found.removeprefix(start).removesuffix(end))
        return sorted(names, key=lambda name: self.changed_at(file, name))

    def changed_at(self, file: StateFile, name: str = "") -> float:
        try:
            return os.path.getmtime(self.path(file, name))
        except FileNotFoundError:
            return 0.0

    def lock(self, file: StateFile, wait: float, name: str = "") -> AbstractContextManager[int]:
        path = self.path(file, name)
        if not file.pattern.startswith("{git}"):
            make_home(self.home)
            os.makedirs(os.path.dirname(path), exist_ok=True)
        return file_lock(path, wait)

    def existing(self, file: StateFile) -> list[str]:
        """Return the paths of all such files, with their journals and half-written copies.

        With no project, they are those of every project.
        """
        from glob import escape, glob

        project = escape(self._project) or "**"
        folders = {"home": escape(self.home), "git": escape(self._git_folder), "project": project}
        return glob(file.pattern.format(**folders).removesuffix("*") + "*", recursive=True)


def can_write(path: str) -> bool:
    """Return False if the folder of this file is read-only, or its disk is all but full."""
    folder = os.path.dirname(path)
    while not os.path.exists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    if not os.access(folder, os.W_OK):
        return False
    if sys.platform == "win32":
        return True
    disk = os.statvfs(folder)
    # Some virtual file systems report no size at all.
    return disk.f_blocks == 0 or disk.f_bavail * disk.f_frsize >= _LEAST_FREE_BYTES


def portable_path(project_key: str) -> str:
    """Return a project's key as a relative path that every file system takes."""
    return os.sep.join(map(_portable, project_key.split("/"))) if project_key else ""


@contextmanager
def file_lock(path: str, wait: float) -> Iterator[int]:
    """Hold the lock and yield its file descriptor, or raise BusyError after `wait` seconds."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _acquire_within(descriptor, wait)
        try:
            yield descriptor
        finally:
            _release(descriptor)
    finally:
        os.close(descriptor)


def _portable(part: str) -> str:
    """Percent-encode what some file system would refuse."""
    if part.replace("-", "").isalnum() and part not in WINDOWS_DEVICES:
        return part
    refused = r'[<>:"\\|?*%\x00-\x1f]|[. ]$'
    if part == ".git" or part.partition(".")[0] in WINDOWS_DEVICES:
        refused += "|^."
    return re.sub(refused, lambda match: f"%{ord(match[0]):02x}", part)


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


def _acquire_within(descriptor: int, wait: float) -> None:
    deadline, pause = time.monotonic() + wait, 0.002
    while True:
        try:
            _acquire(descriptor)
            return
        except (BlockingIOError, PermissionError):
            if time.monotonic() >= deadline:
                raise BusyError("Another gitmemo process is still at work.", "Try again.") from None
        time.sleep(pause)
        pause = min(pause * 1.5, 0.03)
