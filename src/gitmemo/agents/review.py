"""The inbox: what capture found and what agents proposed stays personal until a person decides."""

from typing import Any

from gitmemo.errors import GitmemoError
from gitmemo.memories import Memories
from gitmemo.model.fields import string_list
from gitmemo.model.memory import TEAM_SCOPES, Memory

# Fields of a personal memory that waits for review.
PROPOSED_SCOPE = "proposed_scope"
AMENDS = "amends"  # The team's memories that it would supersede.
_DECIDED: dict[str, Any] = {PROPOSED_SCOPE: None, AMENDS: None}
# What a proposed change carries beside its text.
PROPOSABLE = ("type", "key", "title", "description", "category", "tags", "paths", "expires")


def pending(memories: Memories) -> list[Memory]:
    """Oldest first."""
    workspace = memories.workspace
    if workspace.personal_store not in workspace.refresh():
        return []
    recalled, parameters = workspace.recalled_condition()
    is_proposed = f"json_extract(fields, '$.extra.{PROPOSED_SCOPE}') IS NOT NULL"
    return workspace.personal_store.catalog.select(
        f"{recalled} AND {is_proposed} ORDER BY created, row", parameters
    )


def is_pending(memory: Memory) -> bool:
    return memory.scope not in TEAM_SCOPES and bool(memory.extra.get(PROPOSED_SCOPE))


def replaced_by(memories: Memories, memory: Memory) -> list[Memory]:
    """The team's memories that promoting this one would supersede, or dispute."""
    store = memories.workspace.project_store
    if store is None or store not in memories.workspace.refresh():
        return []
    holders = store.catalog.with_key(memory.key) if memory.key else []
    rivals = [other for other in holders if other.scope == _destination(memory)]
    found = {other.id: other for other in _named_by(memories, memory) + rivals}
    return [other for other in found.values() if other.is_active]


def promote(memories: Memories, reference: str, **fields: Any) -> Memory:
    """Give it to the team, with any `fields` changed on the way."""
    memory = _waiting(memories, reference)
    # The text may be unchanged, as when a fact is proposed as a rule.
    same = [old for old in _named_by(memories, memory) if old.text == memory.text]
    if same and "text" not in fields:
        changes = {name: getattr(memory, name) for name in PROPOSABLE} | fields
        changed = memories.edit(same[0].id, **changes)
        memories.forget(memory, reason=f"accepted as a change to {changed.id}")
        return changed
    replaced = [old.id for old in _named_by(memories, memory)]
    fields = {"scope": _destination(memory), **fields, **_DECIDED}
    return memories.edit(memory.id, supersedes=replaced, **fields)


def keep(memories: Memories, reference: str) -> Memory:
    """Keep it personal, and out of the inbox."""
    return memories.edit(_waiting(memories, reference).id, **_DECIDED)


def drop(memories: Memories, reference: str) -> Memory:
    """Forget it, and bring back what it superseded. Capture will not save the same text again."""
    from gitmemo.store.edit import change_each

    memory = _waiting(memories, reference)
    outdated = memories.workspace.personal_store.catalog.select(
        "status = 'superseded' AND json_extract(fields, '$.superseded_by') = ?", [memory.id]
    )

    def undone(each: Memory) -> Memory:
        return each.forgotten("dropped in review") if each.id == memory.id else each.activated()

    return change_each(memories.workspace, "forget", [memory, *outdated], undone)[0]


def _waiting(memories: Memories, reference: str) -> Memory:
    memory = memories.get(reference)
    if not (memory.is_active and is_pending(memory)):
        raise GitmemoError(
            f"{memory.id} is not waiting for review.", "`gitmemo review` lists what is."
        )
    return memory


def _destination(memory: Memory) -> str:
    return "branch" if memory.extra.get(PROPOSED_SCOPE) == "branch" else "project"


def _named_by(memories: Memories, memory: Memory) -> list[Memory]:
    store = memories.workspace.project_store
    ids = string_list(memory.extra.get(AMENDS)) if store and store.exists else ()
    named = (store.catalog.get(memory_id) for memory_id in ids if store)
    return [old for old in named if old and old.is_active]
