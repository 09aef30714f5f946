"""A run of the bridge takes the folder's changes in, commits them, then writes the folder.

In that order, a run that is cut short leaves only work that the next one repeats.
"""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from gitmemo.claude_bridge import mirror
from gitmemo.claude_bridge.contents import Contents
from gitmemo.claude_bridge.own_notes import OwnNotes
from gitmemo.claude_bridge.state import LOCK_WAIT, BridgeState, Link, state_name
from gitmemo.claude_bridge.store_side import StoreSide
from gitmemo.claude_bridge.team_notes import Copy, TeamNotes
from gitmemo.errors import InvalidError
from gitmemo.formats import claude_folder
from gitmemo.formats.claude_folder import INDEX, Index
from gitmemo.formats.files import swap
from gitmemo.model.memory import Memory
from gitmemo.model.twins import comparable
from gitmemo.notices import Notice
from gitmemo.state import BRIDGE_FOLDER, BRIDGE_LINKS, BRIDGE_LOCK, LocalState
from gitmemo.store.repository import Caller
from gitmemo.store.workspace import Workspace


class BridgeReport(NamedTuple):
    folder: str
    saved: list[Memory]  # These personal memories were added, changed or forgotten.
    written: list[str]  # These files were written or removed.
    mirrored: int
    problems: list[str]


def run(workspace: Workspace, mirrors: bool = True) -> BridgeReport:
    workspace.store_for("project")
    state = BridgeState(workspace)
    try:
        state.check_own()
        is_own = True
    except InvalidError as error:
        if mirrors:
            workspace.notices.post(Notice("bridge", str(error)))
            raise
        is_own = False  # Turning it off only takes this project's copies out.
    with state.locked():
        links = state.links()
        contents = Contents(state.folder, links)
        with ExitStack() as held:
            stores = StoreSide(workspace, held)
            own = OwnNotes(stores, contents, links)
            team = TeamNotes(state.folder, stores, contents, links)
            if is_own:
                own.take_in()
            team.take_in()
            stores.commit()
        written = own.write_back() + team.write(_wanted(stores, own.links) if mirrors else [])
        problems = [*contents.unreadable.values(), *own.problems, *team.problems]
        listed = [*_own_listed(stores, contents, own.links), *_team_listed(team.copies)]
        state.save(own.links | team.links, listed, problems)
        if not mirrors:
            state.give_up_folder()
    saved = list(stores.changed.values())
    return BridgeReport(str(state.folder), saved, written, len(team.copies), problems)


def remove_copies(caller: Caller, ids: Collection[str], texts: Collection[str]) -> None:
    """Take purged memories out of each folder that the bridge has ever written to."""
    state = LocalState(caller.home)
    here = claude_folder.locate(Path(caller.checkout.folder))
    for links in map(Path, state.existing(BRIDGE_LINKS)):
        name = links.parent.name
        is_here = name == state_name(caller.project, here)
        if folder := (here if is_here else state.read(BRIDGE_FOLDER, name=name)):
            with state.lock(BRIDGE_LOCK, LOCK_WAIT, name):
                _remove_from(Path(folder), ids, texts)


def _remove_from(folder: Path, ids: Collection[str], texts: Collection[str]) -> None:
    contents, gone = Contents(folder, {}), set(ids)
    for memory_id, (_, note) in contents.mirrors.items():
        if memory_id in ids or comparable(note.fields.get("text", "")) in texts:
            note.path.unlink(missing_ok=True)
            gone.add(memory_id)
    index = Index(contents.index, gone.__contains__).with_pointers([])
    swap(folder / INDEX, contents.index, index)


def _wanted(stores: StoreSide, own: dict[str, Link]) -> list[tuple[Memory, Memory]]:
    """Pair each team memory that no note of the user's stands for with the version to show."""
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
            elif name in pointers and not memory.steers:
                # What steers is left out, since it needs more than a pointer.
                yield memory, pointers[name]


def _team_listed(copies: list[Copy]) -> Iterator[tuple[Memory, str]]:
    return ((c.shown, c.pointer) for c in copies if mirror.is_whole_in(c.pointer, c.shown))
