"""News is what has happened since the user last caught up, on the page or with `log --new`.

Hooks tell each change to a standing memory once. The news has it too, until it is marked as read.
"""

from typing import Any, NamedTuple

from gitmemo.model import timestamps
from gitmemo.model.filters import LogFilter
from gitmemo.model.memory import derived_id
from gitmemo.notices import NEWS, Notice
from gitmemo.store import seen
from gitmemo.store.last_look import last_look, note_look
from gitmemo.store.log import listed
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace
from gitmemo.sync.announcements import (
    Announcement,
    StandingChange,
    changes_since,
    described,
    note_told,
)


class News(NamedTuple):
    since: str  # The user last caught up then. At first, it is a week ago.
    standing: list[StandingChange]  # Pins come first.
    notices: list[Notice]  # These say what background syncs and dreams did.
    commits: list[str]  # `log` has these with LogFilter(new=True).
    time: str  # It was read then, when the team's stores had these `heads`.
    heads: dict[Store, str]
    announcements: list[Announcement]

    @property
    def is_empty(self) -> bool:
        return not (self.standing or self.notices or self.commits)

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


def read_news(workspace: Workspace) -> News:
    stores, now = workspace.refresh(), timestamps.now()
    # These are taken first, so that whatever arrives from here on stays new.
    heads = {store: store.head for store in stores if store.is_teams}
    since = min((last_look(store).time for store in heads), default=now)
    announcements = _unread(workspace, stores)
    standing, notices = list(described(announcements)), workspace.notices.waiting(*NEWS)
    commits = [operation.commit.oid for operation in listed(workspace, LogFilter(new=True))]
    return News(since, standing, notices, commits, now, heads, announcements)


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
