"""This module records how the stores stood when the user last caught up with them.

It notes commits and not only a time, since a teammate's old change may arrive late.
"""

from typing import NamedTuple

from gitmemo.git import objects
from gitmemo.model import timestamps
from gitmemo.model.memory import derived_id
from gitmemo.state import LAST_LOOK
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

_AT_FIRST = "7d"


class Look(NamedTuple):
    time: str
    heads: dict[str, str]

    @classmethod
    def at(cls, stores: list[Store]) -> "Look":
        return cls(timestamps.now(), {_name_of(store): store.head for store in stores})

    def head_of(self, store: Store) -> str | None:
        """Return None for a store that is new here, or whose history a purge has rewritten."""
        head = self.heads.get(_name_of(store))
        return objects.resolve(store.git, head) if head else None

    def span_in(self, store: Store) -> list[str]:
        """Return git's words for the commits that have come since."""
        head = self.head_of(store)
        return [f"^{head}" if head else f"--since={self.time}"]


def last_look(workspace: Workspace) -> Look:
    """Return the last look. For someone who has never caught up, the last week is new."""
    saved = workspace.state.read(LAST_LOOK)
    return Look(*saved) if saved else Look(timestamps.moment_of(_AT_FIRST), {})


def note_look(workspace: Workspace, look: Look) -> None:
    workspace.state.write(LAST_LOOK, look)


def _name_of(store: Store) -> str:
    return derived_id(store.folder)
