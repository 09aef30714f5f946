"""Where a home may not last, what an agent proposes for the project is also a file in the code.

The file travels in the agent's pull request, and sync/adopting.py takes it in from there.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from gitmemo.disk import replace_file
from gitmemo.errors import InvalidError
from gitmemo.git import objects
from gitmemo.git.objects import EMPTY_TREE
from gitmemo.model import memory_file
from gitmemo.model.memory import PROJECT_SCOPES, PROPOSED_SCOPE, Memory, derived_id
from gitmemo.model.proposals import Change
from gitmemo.store import checked_in
from gitmemo.store.remote import synced_commit
from gitmemo.store.repository import Caller, Repository

FOLDER = f"{checked_in.FOLDER}/proposed"
TAKEN_FOLDER = "adopted"  # In the store, it has a receipt for each proposal that was taken in.


def keep_in_step(caller: Caller, changes: Sequence[Change]) -> None:
    """Write, rewrite or remove the files of the proposals that the personal store has changed."""
    # Capture runs unseen, and often after the agent has made its last commit.
    is_for_review = caller.is_agents and caller.source != "capture"
    for old, memory in changes:
        if not memory.is_proposal:
            remove(caller, [memory.id] if old and old.is_proposal else [])
        elif file_of(caller, memory) or (is_for_review and caller.is_visiting):
            _write(caller, memory)


def remove(caller: Caller, ids: Iterable[str]) -> list[str]:
    """Delete the files of these proposals, and return their names."""
    names = [name for name in map(_name, ids) if _exists(caller, name)]
    for name in names:
        os.unlink(checked_in.own_path(caller.checkout, name))
    return names


def file_of(caller: Caller, proposal: Memory) -> str | None:
    """Return the name of a proposal's file in the checkout, if it has one."""
    return _name(proposal.id) if _exists(caller, _name(proposal.id)) else None


def receipt_of(proposal: Memory) -> str:
    """Return the file by which a store notes that it took in this version of a proposal."""
    return f"{TAKEN_FOLDER}/{proposal.id}/{derived_id(_content(proposal).decode())}"


def _write(caller: Caller, proposal: Memory) -> None:
    name, stays = _name(proposal.id), f"{proposal.id} stays on this machine, which may not last."
    if proposal.proposed_scope not in PROJECT_SCOPES or _quotes_unshared(caller, proposal):
        remove(caller, [proposal.id])
        caller.warn(stays)
        return
    try:
        replace_file(checked_in.own_path(caller.checkout, name), _content(proposal))
    except (InvalidError, OSError) as error:
        caller.warn(f"{stays} {error}")
    else:
        caller.inform(f"It is also in {name}. Commit that, and the team gets it once it is merged.")


def _quotes_unshared(caller: Caller, proposal: Memory) -> bool:
    """A change carries the text of its memory, which its user may never have shared."""
    if not proposal.amends:
        return False
    store = Repository(caller, caller.project)
    unshared = objects.changed_paths(store.git, synced_commit(store) or EMPTY_TREE, store.head)
    return not unshared.isdisjoint(store.catalog.files_of(proposal.amends))


def _exists(caller: Caller, name: str) -> bool:
    root = caller.checkout.root
    with suppress(InvalidError):
        if root and os.path.isfile(os.path.join(root, name)):
            return bool(checked_in.own_path(caller.checkout, name))
    return False


def _name(memory_id: str) -> str:
    return f"{FOLDER}/{memory_id}.md"


def _content(proposal: Memory) -> bytes:
    """The file is taken in once its branch is merged, and by then it is the whole project's."""
    extra = {name: value for name, value in proposal.extra.items() if name != PROPOSED_SCOPE}
    placed = proposal._replace(scope="project", project=None, session=None, branch=None)
    return memory_file.render(placed._replace(extra=extra))
