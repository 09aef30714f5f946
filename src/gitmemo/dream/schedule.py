"""When the next automatic dream is due. Each project has its own schedule, on each machine."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from zlib import crc32

from gitmemo.store.local_state import LocalState
from gitmemo.store.lock import file_lock
from gitmemo.store.workspace import Workspace


class Schedule:
    def __init__(self, workspace: Workspace) -> None:
        self._settings = workspace.settings
        project = workspace.project.key if workspace.project else ""
        name = f"{crc32(project.encode(errors='replace')):08x}"
        self.state = LocalState(os.path.join(workspace.home, "dreams", name))

    @property
    def hours(self) -> float:
        """Since the last dream, or since the first session."""
        since = self.state.read("since")
        return 0.0 if since is None else abs(time.time() - float(since)) / 3600

    @property
    def sessions(self) -> list[str]:
        return list(self.state.read("sessions", []))

    @property
    def is_due(self) -> bool:
        return bool(
            self._settings["dream.auto"]
            and len(self.sessions) >= self._settings["dream.sessions"]
            and self.hours >= self._settings["dream.hours"]
        )

    def describe(self) -> str:
        hours, sessions = self._settings["dream.hours"], self._settings["dream.sessions"]
        return (
            f"{min(int(self.hours), hours)} of {hours} hours and "
            f"{min(len(self.sessions), sessions)} of {sessions} sessions until the next"
        )

    def count(self, session: str | None) -> None:
        """A session that resumes or compacts counts once."""
        if self.state.read("since") is None:
            self.state.write("since", time.time())
        sessions = self.sessions
        if session not in sessions and len(sessions) < self._settings["dream.sessions"]:
            self.state.write("sessions", [*sessions, session or os.urandom(4).hex()])

    def reset(self) -> None:
        self.state.write("since", time.time())
        self.state.delete("sessions")

    def leave_notice(self, notice: str) -> None:
        self.state.write("notice", notice)

    def take_notice(self) -> str | None:
        notice: str | None = self.state.read("notice")
        self.state.delete("notice")
        return notice

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Raises BusyError at once if another automatic dream is under way."""
        os.makedirs(self.state.folder, exist_ok=True)
        with file_lock(self.state.path("lock"), wait=0):
            yield
