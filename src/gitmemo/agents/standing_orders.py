"""An agent cannot give the team a standing order unnoticed.

In a shared project, a write that would add, change or displace what every agent is always told
becomes a personal proposal, which `gitmemo review` can promote.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gitmemo.agents.review import AMENDS, PROPOSABLE, PROPOSED_SCOPE, is_pending
from gitmemo.errors import GitmemoError, PinnedError
from gitmemo.memories import Memories
from gitmemo.model import fields
from gitmemo.model.memory import TEAM_SCOPES, Memory
from gitmemo.store.drafts import draft
from gitmemo.store.remote import remote_of
from gitmemo.store.store import Store

_NEVER_IN_CONTEXT = {"tags", "category"}


def save(memories: Memories, values: Mapping[str, Any], supersedes: Sequence[str] = ()) -> Memory:
    store = _shared_store(memories)
    new = draft(memories.workspace, values)
    if store is None or new.scope not in TEAM_SCOPES:
        return memories.remember(**values, supersedes=supersedes)
    for twin in _beside(new, store.catalog.with_text(new.text)):
        if _is_order(twin):
            return twin
    replaced = [memories.get(reference) for reference in supersedes]
    if not any(map(_is_order, [new, *replaced, *_key_holders(store, new)])):
        return memories.remember(**values, supersedes=supersedes)
    return _propose(memories, values, new.scope, replaced)


def update(memories: Memories, reference: str, changes: Mapping[str, Any]) -> Memory:
    store = _shared_store(memories)
    old = memories.get(reference)
    new = fields.build(changes, old)
    is_leaving_inbox = is_pending(old) and new.scope in TEAM_SCOPES
    if new == old or changes.keys() <= _NEVER_IN_CONTEXT or not (store or is_leaving_inbox):
        return memories.edit(old.id, **changes)
    displaced = _key_holders(store, new._replace(branch=memories.workspace.branch)) if store else []
    is_order = any(_is_order(m) and m.scope in TEAM_SCOPES for m in (old, new, *displaced))
    if not (is_order or is_leaving_inbox):
        return memories.edit(old.id, **changes)
    if old.scope not in TEAM_SCOPES:
        held: dict[str, Any] = {"scope": old.scope, PROPOSED_SCOPE: new.scope}
        return memories.edit(old.id, **{**changes, **held})
    if new.scope not in TEAM_SCOPES:
        raise _for_the_user(old, f"gitmemo edit {old.id} --scope {new.scope}")
    values = {name: getattr(new, name) for name in ("text", "confidence", *PROPOSABLE)}
    return _propose(memories, values, new.scope, [old])


def refuse_rewording(memories: Memories, involved: Iterable[Memory], command: str) -> None:
    """For tools that settle several memories with a new text, which cannot wait in the inbox."""
    for memory in involved if _shared_store(memories) else ():
        if memory.is_standing and memory.scope in TEAM_SCOPES:
            raise _for_the_user(memory, command)


def _propose(
    memories: Memories, values: Mapping[str, Any], scope: str, replaced: list[Memory]
) -> Memory:
    for old in replaced:
        if old.pinned:
            hint = f"Ask the user to run `gitmemo unpin {old.id}` first."
            raise PinnedError(f"{old.id} is pinned, so an agent cannot change it.", hint)
    marks = {PROPOSED_SCOPE: scope, AMENDS: [m.id for m in replaced if m.scope in TEAM_SCOPES]}
    held: dict[str, Any] = {name: value for name, value in marks.items() if value}
    own = [old.id for old in replaced if old.scope not in TEAM_SCOPES]
    saved = memories.remember(**{**values, **held, "scope": "personal"}, supersedes=own)
    # The same text may be there already, as the user's own.
    return saved if is_pending(saved) else memories.edit(saved.id, **held)


def _for_the_user(memory: Memory, command: str) -> GitmemoError:
    return GitmemoError(
        f"{memory.id} is a standing order for the whole team, so a person must decide this.",
        f"Ask the user to run `{command}`.",
    )


def _shared_store(memories: Memories) -> Store | None:
    existing, store = memories.workspace.refresh(), memories.workspace.project_store
    return store if store and store in existing and remote_of(store) else None


def _is_order(memory: Memory) -> bool:
    """Every context also shows each version of a disputed text."""
    return memory.is_standing or bool(memory.rivals)


def _key_holders(store: Store, memory: Memory) -> list[Memory]:
    """On any branch: a branch's key shadows the project's, and joins it after a merge."""
    if memory.key is None or memory.scope not in TEAM_SCOPES:
        return []
    return [m for m in store.catalog.with_key(memory.key) if m.is_active and m.id != memory.id]


def _beside(memory: Memory, others: Iterable[Memory]) -> list[Memory]:
    return [other for other in others if other.is_active and other.namespace == memory.namespace]
