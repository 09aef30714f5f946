"""A withheld memory would be the team's, but waits in the personal store so that no push sends it.

It was retired before it ever left, or its branch is not pushed. Whoever changes one gets it back
in the project's store first, and the next push withholds it again if it must.
"""

from collections.abc import Collection, Iterable, Sequence

from gitmemo.model.memory import AMENDS, MOVED, WITHHELD, Memory
from gitmemo.model.text import plural
from gitmemo.store.transaction import Transaction
from gitmemo.store.workspace import Workspace


def withhold(personal: Transaction, memories: Iterable[Memory], project: str) -> None:
    """Commit copies of the project's memories to the personal store."""
    for memory in memories:
        own = personal.memories.get(memory.id)
        # A memory that its user moved or took back to the personal store is there already.
        if memory.has_moved or (own and own.is_active and not own.is_withheld):
            continue
        marks = {WITHHELD: True} | ({AMENDS: memory.amends} if memory.amends else {})
        copy = personal.put_copy(memory.waiting(project, marks))
        personal.claim_key(copy)
    personal.commit("withhold", plural(len(personal.memories.changed)))


def release(workspace: Workspace, ids: Collection[str]) -> None:
    """Move those of these memories that are withheld back to the project's store."""
    personal, project = workspace.personal_store, workspace.store_for("project")
    # They were the team's before, so no agent decides anything here.
    with workspace.with_users_consent(), workspace.transactions([personal, project]) as opened:
        withheld = [m for m in personal.catalog.with_ids(ids) if m.is_withheld]
        for memory in withheld:
            teams = memory.unmarked()._replace(scope=memory.proposed_scope or "", project=None)
            if not opened[project].memories.get(memory.id):
                opened[project].put_copy(teams._replace(file=""))
            for old in project.catalog.with_ids(memory.amends if memory.is_active else ()):
                if old.is_active and not old.pinned:
                    opened[project].put(old.superseded(memory.id))
            left = memory._replace(pinned=False).forgotten(f"{MOVED} the project store")
            opened[personal].put_copy(left.unmarked())
        # The destination commits first, so that a crash loses nothing.
        for store in (project, personal):
            opened[store].commit("release", plural(len(withheld)))


def within_reach(workspace: Workspace, memories: Sequence[Memory]) -> list[Memory]:
    """Return the memories as they are once the withheld ones among them are released."""
    personal, project = workspace.personal_store, workspace.project_store
    if project is None or not personal.exists or not memories:
        return list(memories)
    own = personal.catalog.with_ids(memory.id for memory in memories)
    ids = {m.id for m in own if m.is_withheld and workspace.belongs_here(m)}
    if ids:
        release(workspace, ids)
    released = {memory.id: memory for memory in project.catalog.with_ids(ids)} if ids else {}
    return [released.get(memory.id, memory) for memory in memories]
