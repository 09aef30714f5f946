"""The schedule says when the next automatic dream is due. Each project has one on each machine."""

import os
import time
from contextlib import AbstractContextManager

from gitmemo.state import DREAM_LOCK, DREAM_SCHEDULE
from gitmemo.store.workspace import Workspace


class Schedule:
    def __init__(self, workspace: Workspace) -> None:
        self._settings = workspace.settings
        self.state = workspace.state

    @property
    def hours(self) -> float:
        """This many hours have passed since the last dream, or since the first session."""
        since = self.state.read(DREAM_SCHEDULE, name="since")
        return 0.0 if since is None else abs(time.time() - float(since)) / 3600

    @property
    def sessions(self) -> list[str]:
        return list(self.state.read(DREAM_SCHEDULE, [], "sessions"))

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
        if self.state.read(DREAM_SCHEDULE, name="since") is None:
            self.state.write(DREAM_SCHEDULE, time.time(), "since")
        sessions = self.sessions
        if session not in sessions and len(sessions) < self._settings["dream.sessions"]:
            self.state.write(
                DREAM_SCHEDULE, [*sessions, session or os.urandom(4).hex()], "sessions"
            )

    def reset(self) -> None:
        self.state.write(DREAM_SCHEDULE, time.time(), "since")
        self.state.delete(DREAM_SCHEDULE, "sessions")

    def locked(self) -> AbstractContextManager[int]:
        """Raise BusyError at once if another automatic dream is under way."""
        return self.state.lock(DREAM_LOCK, wait=0)
