"""Before memories go to a remote or come from one, the user is shown what that means."""

from collections.abc import Sequence
from typing import NamedTuple

from gitmemo.git import objects
from gitmemo.git.run import split_records
from gitmemo.model.memory import AGENT_CALLERS, Memory
from gitmemo.model.steering import steering_mark
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace
from gitmemo.sync.withholding import sendable

# No file can steer without one of these. A backslash starts an escape, which could spell any word.
_SIGNS_OF_STEERING = r"rule|pitfall|pinned|paths|commands|\\"


class Preview(NamedTuple):
    going: list[Memory]  # These active memories would go.
    on_unpushed_branches: list[Memory]  # These stay until their branch is pushed.
    taken_back: list[Memory]  # These versions were taken back before they ever left, and stay.
    leftovers: list[Memory]  # These versions were taken back too, but would go with the history.
    retiring: list[Memory]  # Some remote has these as active, and they would be retired.
    by_agents: set[str]  # An agent wrote or changed the memories with these ids.


def preview(
    workspace: Workspace, store: Store, theirs: str | None, left: Sequence[str | None]
) -> Preview:
    """Return what a remote at `theirs` would get. Other remotes have had the commits `left`."""
    with store.writing():
        new = sendable(workspace, store, [theirs])
        unsent = sendable(workspace, store, [theirs, *left]) if any(left) else new
    going = [memory for memory in new.memories.values() if memory.is_active]
    waiting = [memory for memory in unsent.withheld if memory.is_active]
    going += [memory for memory in new.withheld if memory.is_active and memory not in waiting]
    staying = _by_text(unsent.taken_back) if store.is_teams else {}
    leftovers = [m for key, m in _by_text(new.taken_back).items() if key not in staying]
    by_agents = _changed_by_agents(store, [theirs, *left])
    by_agents.update(memory.id for memory in (*going, *waiting) if memory.is_agents)
    return Preview(going, waiting, list(staying.values()), leftovers, unsent.retiring, by_agents)


def steering_in(store: Store, commit: str) -> list[Memory]:
    """Return the commit's steering memories, pins first, unless the store has them as they are."""
    options = ("-l", "-z", "-i", "-E", "--no-color", "-e", _SIGNS_OF_STEERING)
    found = store.git.start("grep", *options, commit, "--", "memories").communicate()[0]
    paths = {record.partition(":")[2] for record in split_records(found)}
    paths &= objects.changed_paths(
        store.git, objects.merge_base(store.git, store.head, commit), commit
    )
    known = store.catalog.steering()
    memories = store.served(commit, paths).memories.values()
    new = [
        memory for memory in memories if steering_mark(memory) not in (None, known.get(memory.id))
    ]
    return sorted(new, key=lambda memory: (not memory.pinned, -memory.importance, memory.id))


def _changed_by_agents(store: Store, left: Sequence[str | None]) -> set[str]:
    search = ("--extended-regexp", f"--grep=^Source: ({'|'.join(AGENT_CALLERS)})$")
    layout = ("--no-commit-header", "--format=%(trailers:key=Memory,valueonly)")
    unsent = (store.head, "--not", *filter(None, left))
    return set(store.git.text("rev-list", *search, *layout, *unsent).split())


def _by_text(versions: list[Memory]) -> dict[tuple[str, str], Memory]:
    return {(version.id, version.text): version for version in versions}
