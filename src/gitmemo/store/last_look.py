"""This module records how a team's store stood when the user last caught up with it.

It notes a commit and not only a time, since a teammate's old change may arrive late.
"""

from contextlib import suppress
from typing import NamedTuple

from gitmemo.git import objects
from gitmemo.model import timestamps
from gitmemo.state import LAST_LOOK
from gitmemo.store.history import operations_in
from gitmemo.store.store import Store

_NEW_AT_FIRST = "7d"
_RECENT_SECONDS = 30 * 24 * 60 * 60


class Look(NamedTuple):
    time: str
    head: str | None
    # A purge gives every commit a new id, so the recent ones are also known by their `order`.
    recent: list[str]

    def span_in(self, store: Store) -> list[str]:
        """Return git's words for the commits that may have come since."""
        if self.head is None:
            return []
        return [f"^{self.head}" if objects.resolve(store.git, self.head) else _recently(self.time)]


def last_look(store: Store) -> Look:
    """Return the last look. The first call counts all but the last week as read."""
    if saved := store.state.read(LAST_LOOK):
        return Look(*saved)
    time = timestamps.moment_of(_NEW_AT_FIRST)
    if store.head == objects.EMPTY_TREE:
        return Look(time, None, [])
    older = store.git.text("rev-list", "-1", f"--before={time}", store.head)
    return note_look(store, older or None, time)


def note_look(store: Store, head: str | None, time: str) -> Look:
    is_there = head and objects.resolve(store.git, head)
    recent = operations_in(store, _recently(time), head) if head and is_there else []
    look = Look(time, head, [operation.order for operation in recent])
    with suppress(OSError):  # A home that cannot be written can still be read.
        store.state.write(LAST_LOOK, look)
    return look


def _recently(time: str) -> str:
    return f"--since={timestamps.from_seconds(timestamps.to_seconds(time) - _RECENT_SECONDS)}"
