"""One run of the bridge: take the folder's changes in, commit them, then write the folder.

In that order, a run that is cut short leaves only work that the next one repeats.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from gitmemo.claude_bridge import mirror
from gitmemo.claude_bridge.contents import Contents
from gitmemo.claude_bridge.own_notes import OwnNotes
from gitmemo.claude_bridge.state import BridgeState, Link
from gitmemo.claude_bridge.store_side import StoreSide
from gitmemo.claude_bridge.team_notes import Copy, TeamNotes
from gitmemo.formats.claude_folder import Index
from gitmemo.model.memory import Memory
from gitmemo.store.home import make_home
from gitmemo.store.lock import file_lock
from gitmemo.store.workspace import Workspace

_LOCK_WAIT = 30.0


class BridgeReport(NamedTuple):
    folder: str
    saved: list[Memory]  # Personal memories that were added, changed or forgotten.
    written: list[str]  # Files that were written or removed.
    mirrored: int
    problems: list[str]


def run(workspace: Workspace, mirrors: bool = True) -> BridgeReport:
    workspace.store_for("project")
    state = BridgeState(workspace)
    make_home(workspace.home)
    os.makedirs(state.local.folder, exist_ok=True)
    with file_lock(state.local.path("lock"), _LOCK_WAIT):
        links = state.links()
        contents = Contents(state.folder, links)
        with ExitStack() as held:
            stores = StoreSide(workspace, held)
            own = OwnNotes(stores, contents, links)
            team = TeamNotes(state.folder, stores, contents, links)
            own.take_in()
            team.take_in()
            stores.commit()
        written = own.write_back() + team.write(_wanted(stores, own.links) if mirrors else [])
        problems = [*contents.unreadable.values(), *own.problems, *team.problems]
        listed = [*_own_listed(stores, contents, own.links), *_team_listed(team.copies)]
        state.save(own.links | team.links, listed, problems)
    saved = list(stores.changed.values())
    return BridgeReport(str(state.folder), saved, written, len(team.copies), problems)


def _wanted(stores: StoreSide, own: dict[str, Link]) -> list[tuple[Memory, Memory]]:
    """The team's memories, less those that one of the user's notes already stands for."""
    ids, texts = {link.id for link in own.values()}, {link.note["text"] for link in own.values()}
    wanted = []
    for team in stores.team_memories(limit=2 * mirror.MAX_FILES):
        if team.id not in ids and team.text not in texts:
            amendment = stores.amendment_of(team)
            # A pin is shown as the team wrote it, whatever was made of it here.
            shown = amendment if amendment and amendment.id not in ids and not team.pinned else team
            wanted.append((team, shown))
    return wanted


def _own_listed(
    stores: StoreSide, contents: Contents, own: dict[str, Link]
) -> Iterator[tuple[Memory, str]]:
    pointers = Index(contents.index).targets()
    for name, link in own.items():
        memory, note = stores.get(link.id), contents.notes.get(name)
        if memory and note and memory.text == link.note["text"]:
            if note.is_section:
                yield memory, note.fields["text"]
            elif name in pointers and not memory.is_standing:  # A pointer is too little for those.
                yield memory, pointers[name]


def _team_listed(copies: list[Copy]) -> Iterator[tuple[Memory, str]]:
    return ((c.shown, c.pointer) for c in copies if mirror.is_whole_in(c.pointer, c.shown))
