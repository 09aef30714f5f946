"""Branch memories become the project's once their branch has reached the default branch."""

import re
from collections import defaultdict
from contextlib import suppress

from gitmemo.errors import GitError, InvalidError
from gitmemo.git.merged_branches import Branches
from gitmemo.git.run import Deadline
from gitmemo.model.memory import Memory
from gitmemo.model.text import plural
from gitmemo.state import LONG_WAIT, UNMERGED
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace


def promote(workspace: Workspace, waiting: list[Memory], deadline: Deadline | None) -> None:
    """What is not looked at before the deadline is left for the next time."""
    store = workspace.store_for("project")
    deadline = deadline or Deadline(LONG_WAIT)
    landed = _landed(store, waiting, deadline)
    if not landed:
        return
    with store.locked(deadline.within(LONG_WAIT)), workspace.transaction(store) as writing:
        for memory in filter(None, map(writing.memories.get, sorted(landed))):
            if memory.scope == "branch" and memory.is_active:
                with suppress(InvalidError), writing.as_upkeep():  # Its file may be broken.
                    writing.put_or_merge(memory._replace(scope="project"))
        promoted = [m for m in writing.memories.changed.values() if m.id in landed]
        branches = ", ".join(sorted({memory.branch or "" for memory in promoted}))
        writing.commit("promote", f"{plural(len(promoted))} of {branches}")


def _landed(store: Store, waiting: list[Memory], deadline: Deadline) -> set[str]:
    branches = Branches(store.caller.checkout)
    if branches.default is None:
        return set()
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for memory in waiting:
        commit = memory.commit if re.fullmatch("[0-9a-f]{4,64}", memory.commit or "") else None
        groups[memory.branch or "", commit or ""].append(memory.id)
    # By id: where the refs were when it had not landed, and its branch's tip if that was ahead.
    saved = store.state.read(UNMERGED, {})
    seen = {memory.id: saved[memory.id] for memory in waiting if memory.id in saved}
    landed: set[str] = set()
    for (branch, commit), ids in groups.items():
        refs = [branches.default, *branches.tips(branch)]
        last_refs, ahead = seen.get(ids[0], (None, None))
        if refs == last_refs or not deadline.within(1):
            continue
        with suppress(GitError):  # A shallow or partial clone may lack what it takes to tell.
            tip = branches.tip_for(branch, commit) or ahead
            if tip and branches.has_landed(branch, tip, was_ahead=bool(ahead)):
                landed.update(ids)
                continue
            ahead = tip if tip and branches.is_ahead(tip) else None
        seen |= dict.fromkeys(ids, (refs, ahead))
    if seen != saved:
        store.state.write(UNMERGED, seen)
    return landed
