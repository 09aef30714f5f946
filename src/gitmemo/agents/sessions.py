"""What this machine knows of each agent session in a project. It is safe to delete."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from zlib import crc32

from gitmemo.store.home import conversations_folder, make_home
from gitmemo.store.local_state import LocalState
from gitmemo.store.lock import file_lock
from gitmemo.store.workspace import Workspace

State = dict[str, Any]

_KEPT_SECONDS = 30 * 86400
_LOCK_SECONDS = 3.0
# These parts quote the conversation, so they are kept where a purge deletes them.
_SPOKEN = ("work", "heard", "backlog")


class Sessions:
    """Each session has several parts, in a file each, so that a hook reads only what it needs."""

    def __init__(self, workspace: Workspace) -> None:
        self._home = workspace.home
        project = workspace.project.key if workspace.project else "none"
        self._state = LocalState(os.path.join(self._home, "sessions", _file_name(project)))
        self._spoken = LocalState(conversations_folder(self._home, workspace.project))

    def read(self, session: str, part: str) -> State:
        state: State = self._holder(part).read(f"{_file_name(session)}.{part}", {})
        return state

    @contextmanager
    def editing(self, session: str, part: str) -> Iterator[State]:
        """Hosts run hooks side by side, so a part is changed under a lock. Empty, it is deleted."""
        name = f"{_file_name(session)}.{part}"
        with self.locked(name, _LOCK_SECONDS):
            state = self.read(session, part)
            before = repr(state)
            yield state
            if not state:
                self._holder(part).delete(name)
            elif repr(state) != before:
                self._holder(part).write(name, state | {"session": session})

    @contextmanager
    def locked(self, name: str, wait: float) -> Iterator[None]:
        make_home(self._home)
        os.makedirs(self._state.folder, mode=0o700, exist_ok=True)
        with file_lock(self._state.path(f"{name}.lock"), wait):
            yield

    def having(self, part: str) -> list[str]:
        """The sessions that have this part, most recently changed first."""
        holder = self._holder(part)
        return [
            session
            for entry in sorted(_files(holder, f".{part}.json"), key=_changed, reverse=True)
            if (session := holder.read(entry.name.removesuffix(".json"), {}).get("session"))
        ]

    def latest(self) -> str | None:
        """The session that last started or was prompted."""
        session: str | None = self._state.read("latest")
        return session

    def note_latest(self, session: str) -> None:
        if session != self.latest():
            self._state.write("latest", session)

    def drop_old(self) -> None:
        for entry in _files(self._state) + _files(self._spoken):
            if time.time() - _changed(entry) > _KEPT_SECONDS:
                with suppress(FileNotFoundError):
                    os.unlink(entry)

    def _holder(self, part: str) -> LocalState:
        return self._spoken if part in _SPOKEN else self._state


def _files(holder: LocalState, ending: str = "") -> "list[os.DirEntry[str]]":
    try:
        return [e for e in os.scandir(holder.folder) if e.name.endswith(ending) and e.is_file()]
    except FileNotFoundError:
        return []


def _changed(entry: "os.DirEntry[str]") -> float:
    try:
        return entry.stat().st_mtime
    except FileNotFoundError:
        return 0.0


def _file_name(name: str) -> str:
    """A host's id may hold anything, and must not name a path."""
    plain = "".join(letter for letter in name[-40:] if letter.isascii() and letter.isalnum())
    return f"{plain}-{crc32(name.encode(errors='replace')):08x}"
