"""What lasts between requests: open projects, slow answers, and messages not yet shown."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from gitmemo.memories import Memories
from gitmemo.model.memory import derived_id
from gitmemo.web.answers import Answers

if TYPE_CHECKING:
    from gitmemo.sync.projects import ProjectSummary

HERE = "here"  # The checkout in which the page was started.


class Message(NamedTuple):
    kind: str  # "done", "warning", "error", or "notice" for what every page would repeat.
    text: str
    way_back: tuple[str, str] | None = None  # A button's label, and where it posts.
    typed: str = ""  # Text that could not be saved, for the user to copy.


class Site:
    def __init__(self, folder: str) -> None:
        self._folders = {HERE: folder}
        self._idle: dict[str, list[Memories]] = defaultdict(list)
        self.answers = Answers()
        self._lock = threading.Lock()
        self._messages: dict[str, Message] = {}

    def has(self, place: str) -> bool:
        return place in self._folders

    @contextmanager
    def borrow(self, place: str) -> Iterator[Memories]:
        """A Memories serves one thread at a time, so a slow sync holds up no other request."""
        with self._lock:
            idle = self._idle[place].pop() if self._idle[place] else None
        memories = idle or Memories.open(self._folders[place], source="web")
        yield memories
        self._idle[place].append(memories)  # Not after a bug, which may have left it unsound.

    def projects(self) -> "dict[str, ProjectSummary]":
        """By their place in an address. Another one than the checkout's is opened in its store."""
        with self.borrow(HERE) as memories:
            found = {HERE if p.current else derived_id(p.path): p for p in memories.team.projects()}
        self._folders = {place: project.path for place, project in found.items()} | self._folders
        return found

    def say(self, message: Message) -> None:
        with self._lock:
            self._messages[message.text] = message

    def take_messages(self) -> list[Message]:
        with self._lock:
            messages, self._messages = self._messages, {}
        return list(messages.values())
