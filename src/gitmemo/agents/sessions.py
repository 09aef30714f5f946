"""This module keeps local state for each agent session in a project. It is safe to delete."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any, Literal
from zlib import crc32

from gitmemo.errors import BusyError
from gitmemo.state import CONVERSATION, SESSION, SESSION_LOCK, can_write
from gitmemo.store.workspace import Workspace

State = dict[str, Any]
Part = Literal["shown", "offset", "summary", "unread", "backlog"]

_KEPT_SECONDS = 30 * 86400
_LOCK_SECONDS = 2.0
# The parts that quote the conversation are kept where a purge deletes them.
_FILES = {
    "shown": SESSION,  # The agent has these memories in its context.
    "offset": SESSION,  # Capture has read the transcript this far.
    "summary": CONVERSATION,  # The session's note is made from this.
    "unread": CONVERSATION,  # Capture has yet to read this.
    "backlog": CONVERSATION,  # Capture has read this, and the model has yet to see it.
}
_ENDINGS = {"summary": "work", "unread": "heard"}  # Other parts' files end in their own names.


class Sessions:
    """Each session has several parts, in a file each, so that a hook reads only what it needs."""

    def __init__(self, workspace: Workspace) -> None:
        self._state = workspace.state

    @property
    def can_be_kept(self) -> bool:
        return can_write(self._state.path(SESSION))

    def read(self, session: str, part: Part) -> State:
        state: State = self._state.read(_FILES[part], {}, _file_name(session, part))
        return state

    @contextmanager
    def editing(self, session: str, part: Part) -> Iterator[State]:
        """Yield a part to change. It is saved unless that fails, and deleted if it is empty."""
        name = _file_name(session, part)
        with ExitStack() as held:
            # Hosts run hooks side by side. If one hangs, saying a thing twice beats saying nothing.
            with suppress(BusyError):
                held.enter_context(self.locked(name, _LOCK_SECONDS))
            state = self.read(session, part)
            before = repr(state)
            yield state
            if not state:
                self._state.delete(_FILES[part], name)
            elif repr(state) != before:
                self._state.write(_FILES[part], state | {"session": session}, name)

    def locked(self, name: str, wait: float) -> AbstractContextManager[int]:
        return self._state.lock(SESSION_LOCK, wait, name)

    def having(self, part: Part) -> list[str]:
        """Return the sessions that have this part, the most recently changed first."""
        file, ending = _FILES[part], f".{_ENDINGS.get(part, part)}"
        names = [name for name in self._state.names(file) if name.endswith(ending)]
        sessions = (self._state.read(file, {}, name).get("session") for name in reversed(names))
        return list(filter(None, sessions))

    def latest(self) -> str | None:
        """Return the session that last started or was prompted."""
        session: str | None = self._state.read(SESSION, name="latest")
        return session

    def note_latest(self, session: str) -> None:
        if session != self.latest():
            self._state.write(SESSION, session, "latest")

    def drop_old(self) -> None:
        for file in (SESSION, SESSION_LOCK, CONVERSATION):
            for name in self._state.names(file):
                if time.time() - self._state.changed_at(file, name) > _KEPT_SECONDS:
                    self._state.delete(file, name)


def _file_name(name: str, part: Part) -> str:
    """A host's id may hold anything, and must not name a path."""
    plain = "".join(letter for letter in name[-40:] if letter.isascii() and letter.isalnum())
    return f"{plain}-{crc32(name.encode(errors='replace')):08x}.{_ENDINGS.get(part, part)}"
