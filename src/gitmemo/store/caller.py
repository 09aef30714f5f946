"""Who is using the stores, and what they should be told."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from gitmemo.git.checkout import Author, Checkout, Project
from gitmemo.settings import Settings
from gitmemo.store.home import home_folder

if TYPE_CHECKING:
    from gitmemo.store.store import Store
    from gitmemo.store.worktree import Scan

AGENT_SOURCES = ("mcp", "capture", "bridge")


class Caller:
    def __init__(self, checkout: Checkout, source: str) -> None:
        self.checkout = checkout
        self.source = source  # The way in: cli, api, mcp, hook, capture, bridge, web.
        self.project: Project | None = None
        self.home = home_folder()
        self.settings = Settings(self.home)
        self.after_commit: list[Callable[[Store], None]] = []
        # Replace it to spare readers a look at every file. None means that they must look.
        self.known_scan: Callable[[Store], Scan | None] = lambda store: None
        self._notices: list[str] = []

    @property
    def author(self) -> Author:
        return self.checkout.author

    def notify(self, notice: str) -> None:
        if notice not in self._notices:
            self._notices.append(notice)

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices
