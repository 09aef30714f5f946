"""News is what has happened since the user last caught up, on the page or with `log --new`.

Hooks tell each change to a standing memory once. The news has it too, until it is marked as read.
"""

from functools import cached_property
from typing import Any

from gitmemo.model import timestamps
from gitmemo.model.filters import LogFilter
from gitmemo.model.memory import derived_id
from gitmemo.notices import NEWS
from gitmemo.store import seen
from gitmemo.store.history import Operation
from gitmemo.store.last_look import note_look
from gitmemo.store.log import LogEntry, last_looks, listed, rows_of
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace
from gitmemo.sync.announcements import (
    Announcement,
    StandingChange,
    changes_since,
    described,
    note_told,
)


class News:
    """News has what is quick to find at once, and reads history when first asked for the rest."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._looks, self.time = workspace, last_looks(workspace), timestamps.now()
        # These are taken first, so that whatever arrives from here on stays new.
        self.heads = {store: store.head for store in self._looks}
        # The user last caught up then. At first, it is a week ago.
        self.since = min((look.time for look in self._looks.values()), default=self.time)
        self.announcements = _unread(workspace, workspace.existing_stores)
        # These say what background syncs and dreams did.
        self.notices = workspace.notices.waiting(*NEWS)

    @cached_property
    def standing(self) -> list[StandingChange]:
        """There is one for each announcement, and pins come first."""
        return self._workspace.repairing(lambda: list(described(self.announcements)))

    @property
    def commits(self) -> list[str]:
        return [operation.commit.oid for operation in self._operations]

    def changes(self, limit: int) -> list[LogEntry]:
        """Return the log's entries for the newest of the commits."""
        return self._workspace.repairing(lambda: rows_of(self._operations[:limit]))

    @property
    def is_empty(self) -> bool:
        return not (self.announcements or self.notices or self._operations)

    @property
    def mark(self) -> str:
        """This changes whenever there is other news."""
        marks = [(each.id, each.before, each.after) for each in self.announcements]
        return derived_id(repr((marks, self.notices, self.commits)))

    def to_json(self) -> dict[str, Any]:
        standing = [
            {"id": each.id, "what": each.what, "people": each.people, "origin": each.origin}
            | {"memory": each.memory and each.memory.to_json()}
            for each in self.standing
        ]
        notices = [notice.text for notice in self.notices]
        return {"since": self.since, "standing": standing, "notices": notices}

    @cached_property
    def _operations(self) -> list[Operation]:
        workspace, new = self._workspace, LogFilter(new=True)
        return workspace.repairing(lambda: list(listed(workspace, new, looks=self._looks)))


def has_news(workspace: Workspace) -> bool:
    if _unread(workspace, workspace.refresh()) or workspace.notices.waiting(*NEWS):
        return True
    return next(listed(workspace, LogFilter(new=True)), None) is not None


def mark_read(workspace: Workspace, news: News) -> None:
    for store, head in news.heads.items():
        note_look(store, head, news.time)
    note_told(news.announcements, is_read=True)
    workspace.notices.dismiss(news.notices)


def _unread(workspace: Workspace, stores: list[Store]) -> list[Announcement]:
    found = [a for s in stores for a in changes_since(workspace, s, seen.as_last_read(s))]
    return sorted(found, key=lambda each: not each.is_of_pin)
