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
from gitmemo.store.withheld import within_reach
from gitmemo.store.workspace import Workspace


def promote(workspace: Workspace, waiting: list[Memory], deadline: Deadline | None) -> None:
    """Promote the memories of merged branches. What the deadline cuts off waits for next time."""
    store = workspace.store_for("project")
    deadline = deadline or Deadline(LONG_WAIT)
    merged = _of_merged_branches(store, waiting, deadline)
    if not merged:
        return
    within_reach(workspace, [memory for memory in waiting if memory.id in merged])
    with (
        store.locked(deadline.within(LONG_WAIT)),
        workspace.with_users_consent(),  # Merging the branch was the user's doing.
        workspace.transaction(store) as writing,
    ):
        for memory in filter(None, map(writing.memories.get, sorted(merged))):
            if memory.scope == "branch" and memory.is_active:
                with suppress(InvalidError):  # Its file may be broken.
                    writing.put_or_merge(memory._replace(scope="project"))
        promoted = [m for m in writing.memories.changed.values() if m.id in merged]
        branches = ", ".join(sorted({memory.branch or "" for memory in promoted}))
        writing.commit("promote", f"{plural(len(promoted))} of {branches}")


def _of_merged_branches(store: Store, waiting: list[Memory], deadline: Deadline) -> set[str]:
    branches = Branches(store.caller.checkout)
    if branches.default is None:
        return set()
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for memory in waiting:
        commit = memory.commit if re.fullmatch("[0-9a-f]{4,64}", memory.commit or "") else None
        groups[memory.branch or "", commit or ""].append(memory.id)
    # For each unmerged memory, this keeps where the refs were, and its branch's tip if ahead.
    saved = store.state.read(UNMERGED, {})
    seen = {memory.id: saved[memory.id] for memory in waiting if memory.id in saved}
    merged: set[str] = set()
    for (branch, commit), ids in groups.items():
        refs = [branches.default, *branches.tips(branch)]
        last_refs, ahead = seen.get(ids[0], (None, None))
        if refs == last_refs or not deadline.within(1):
            continue
        with suppress(GitError):  # A shallow or partial clone may lack what it takes to tell.
            tip = branches.tip_for(branch, commit) or ahead
            if tip and branches.is_merged(branch, tip, was_ahead=bool(ahead)):
                merged.update(ids)
                continue
            ahead = tip if tip and branches.is_ahead(tip) else None
        seen |= dict.fromkeys(ids, (refs, ahead))
    if seen != saved:
        store.state.write(UNMERGED, seen)
    return merged
