"""Moving a memory between the project's store and the personal one."""

from gitmemo.model.memory import Memory
from gitmemo.store import rules
from gitmemo.store.binding import binding_of
from gitmemo.store.message import new_change
from gitmemo.store.store import Store
from gitmemo.store.transaction import transaction
from gitmemo.store.workspace import MOVED, Workspace


def move(workspace: Workspace, old: Memory, new: Memory, replaced: list[Memory]) -> Memory:
    """The destination commits first and under the same id, so that a retry is safe."""
    source, destination = workspace.store_for(old.scope), workspace.store_for(new.scope)
    trailers = {"Change": new_change()}
    with transaction(destination) as arriving:
        if not arriving.memories.get(new.id):
            new = new._replace(file="")  # Its old name may spell out text that was edited away.
        moved = rules.add(arriving, new)
        rules.supersede(arriving, replaced, moved)
        arriving.commit("move", moved.text, trailers=trailers)
    with transaction(source) as leaving:
        unpinned = leaving.put(leaving.get(old.id)._replace(pinned=False))
        leaving.put(unpinned.forgotten(f"{MOVED} the {destination.kind} store"))
        leaving.commit("move", old.text, trailers=trailers)
    note_departure(source)
    return moved


def note_departure(store: Store) -> None:
    if store.project and binding_of(store):
        store.caller.notify(
            "What was already shared stays in the team's history. See `gitmemo purge`."
        )
