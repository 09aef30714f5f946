"""Some state lasts between requests: open projects, slow answers, and messages not yet shown."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from gitmemo import Cache, Memories
from gitmemo.errors import GitmemoError
from gitmemo.model.memory import derived_id

if TYPE_CHECKING:
    from gitmemo import ProjectSummary

_MOST_KEPT = 200

# A place is the part of an address that names a project. This one names the checkout in which the
# page was started.
HERE = "here"

Answer = TypeVar("Answer")


class _Kept(NamedTuple):
    answer: Any = None
    version: Hashable = None
    good_until: float = 0  # Time alone changes an answer too: memories expire.


class SlowCache:
    def __init__(self) -> None:
        self._kept: dict[Hashable, _Kept] = {}
        self._asking: dict[Hashable, threading.Lock] = {}

    def get(
        self,
        name: Hashable,
        version: Callable[[], Hashable],
        ask: Callable[[], Answer],
        seconds: float,
    ) -> Answer:
        """Requests for one answer take turns, so that those who waited can all use the latest."""
        with self._asking.setdefault(name, threading.Lock()):
            current = version()
            answer, is_current = self.last(name, current)
            if not is_current:
                answer = ask()
                if len(self._kept) > _MOST_KEPT:
                    self.clear()
                self._kept[name] = _Kept(answer, current, time.monotonic() + seconds)
        return cast(Answer, answer)

    def last(self, name: Hashable, version: Hashable) -> tuple[Any, bool]:
        """Return the last answer or None, and whether it still holds."""
        kept = self._kept.get(name, _Kept())
        return kept.answer, kept.version == version and time.monotonic() < kept.good_until

    def drop(self, name: Hashable) -> None:
        self._kept.pop(name, None)

    def clear(self) -> None:
        self._kept.clear()
        self._asking.clear()


class Flash(NamedTuple):
    kind: str  # It is "done", "warning", "error", or "notice" for what every page would repeat.
    text: str
    way_back: tuple[str, str] | None = None  # It holds a button's label, and where that posts.
    typed: str = ""  # This text could not be saved, and is shown for the user to copy.
    is_from_script: bool = False


class AppState:
    def __init__(self, folder: str) -> None:
        self._folders = {HERE: folder}
        self._idle: dict[str, list[Memories]] = defaultdict(list)
        self._warm = Cache()  # It spares each of a page's many reads a look at every file.
        self.cache = SlowCache()
        self.fetched_at: dict[str, str] = {}  # This is when each place last tried to fetch.
        self._lock = threading.Lock()
        self._messages: dict[str, Flash] = {}

    def has(self, place: str) -> bool:
        return place in self._folders

    @contextmanager
    def borrow(self, place: str) -> Iterator[Memories]:
        """A Memories serves one thread at a time, so a slow sync holds up no other request."""
        with self._lock:
            idle = self._idle[place].pop() if self._idle[place] else None
        memories = idle or Memories.open(self._folders[place], source="web", cache=self._warm)
        yield memories
        # An exception skips this line, since a bug may have left the object unsound.
        self._idle[place].append(memories)

    def projects(self) -> "dict[str, ProjectSummary]":
        """Return the projects by place."""
        with self.borrow(HERE) as memories:
            found = {HERE if p.current else derived_id(p.path): p for p in memories.team.projects()}
        for place, project in found.items():
            if place not in self._folders:
                self._folders[place] = _folder_of(project)
        return found

    def say(self, message: Flash) -> None:
        with self._lock:
            self._messages[message.text] = message

    def take_messages(self, is_for_script: bool) -> list[Flash]:
        """A script's page may be about to go, so it leaves a button's answer for the next page."""
        with self._lock:
            taken = [m for m in self._messages.values() if m.is_from_script or not is_for_script]
            for message in taken:
                del self._messages[message.text]
        return taken


def _folder_of(project: "ProjectSummary") -> str:
    """Return the project's checkout, which has its user's address and credentials, or its store."""
    with suppress(GitmemoError, OSError):
        if project.checkout and Memories.open(project.checkout).store_folder() == project.path:
            return project.checkout
    return project.path
