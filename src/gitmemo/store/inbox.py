"""A proposal is a personal memory that waits in the inbox until a person gives it to the team.

Capture, the bridge and imports of Claude Code's notes make proposals. So does an agent's write that
the write path refuses with ReviewNeededError.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Unpack

from gitmemo.errors import GitmemoError, PinnedError
from gitmemo.model import fields
from gitmemo.model.fields import EditedFields
from gitmemo.model.memory import AMENDS, PROPOSED_SCOPE, TEAM_SCOPES, Memory
from gitmemo.store.edit import change_each, draft, edit, remember
from gitmemo.store.workspace import PublicPart, Workspace

# A proposed change carries these fields beside its text.
_PROPOSABLE = ("type", "key", "title", "description", "category", "tags", "paths", "expires")
_DECIDED: dict[str, Any] = {PROPOSED_SCOPE: None, AMENDS: None}


class Proposal(NamedTuple):
    memory: Memory
    scope: str  # Promoting the proposal moves it to this scope.
    replaces: list[Memory]  # Promoting it would supersede or dispute these memories of the team.

    def to_json(self) -> dict[str, Any]:
        return self.memory.to_json()


class Inbox(PublicPart):
    """The Inbox lists the proposals and decides on them. Callers reach it as `Memories.inbox`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def proposals(self) -> list[Proposal]:
        """Return every proposal, the oldest first."""
        return list(map(self._proposal, self._waiting()))

    def count(self) -> int:
        return len(self._waiting())

    def get(self, reference: str) -> Proposal:
        memory = self._workspace.find(reference)
        if not memory.is_proposal:
            hint = "`gitmemo review` lists what is."
            raise GitmemoError(f"{memory.id} is not waiting for review.", hint)
        return self._proposal(memory)

    def promote(self, reference: str, **changes: Unpack[EditedFields]) -> Memory:
        """Give a proposal to the team, with any `changes` made on the way."""
        workspace, values = self._workspace, fields.flattened(changes)
        memory, scope, replaces = self.get(reference)
        amended = [old for old in replaces if old.id in memory.amends]
        # The text may be unchanged, as when a fact is proposed as a rule.
        same = [old for old in amended if old.text == memory.text]
        if same and "text" not in values:
            proposed = {name: getattr(memory, name) for name in _PROPOSABLE}
            changed = edit(workspace, same[0].id, proposed | values)
            reason = f"accepted as a change to {changed.id}"
            change_each(workspace, "forget", [memory], lambda each: each.forgotten(reason))
            return changed
        values = {"scope": scope, **values, **_DECIDED}
        return edit(workspace, memory.id, values, supersedes=[old.id for old in amended])

    def keep(self, reference: str) -> Memory:
        """Keep a proposal personal, and take it out of the inbox."""
        return edit(self._workspace, self.get(reference).memory.id, _DECIDED)

    def drop(self, reference: str) -> Memory:
        """Forget a proposal, and bring back what it superseded. It is not captured again."""
        memory = self.get(reference).memory
        outdated = self._workspace.personal_store.catalog.with_field("superseded_by", memory.id)

        def undone(each: Memory) -> Memory:
            return each.forgotten("dropped in review") if each.id == memory.id else each.activated()

        return change_each(self._workspace, "forget", [memory, *outdated], undone)[0]

    def _waiting(self) -> list[Memory]:
        personal = self._workspace.personal_store
        if personal not in self._workspace.refresh():
            return []
        return self._workspace.recalled_in(personal).with_extra(PROPOSED_SCOPE)

    def _proposal(self, memory: Memory) -> Proposal:
        scope = "branch" if memory.extra.get(PROPOSED_SCOPE) == "branch" else "project"
        store = self._workspace.project_store
        if store is None or not store.exists:
            return Proposal(memory, scope, [])
        found = list(filter(None, map(store.catalog.get, memory.amends)))
        if memory.key:
            found += [other for other in store.catalog.with_key(memory.key) if other.scope == scope]
        return Proposal(memory, scope, list({m.id: m for m in found if m.is_active}.values()))


def propose_new(
    workspace: Workspace, values: Mapping[str, Any], supersedes: Sequence[str]
) -> Memory:
    """Put a memory that an agent may not save for the team into the inbox."""
    new = draft(workspace, values)
    for twin in workspace.store_for(new.scope).catalog.with_text(new.text):
        is_told = twin.is_active and (twin.is_standing or twin.rivals)
        if is_told and twin.namespace == new.namespace:
            return twin
    return _propose(workspace, values, new.scope, list(map(workspace.find, supersedes)))


def propose_change(workspace: Workspace, old: Memory, new: Memory) -> Memory:
    """Put a change that an agent may not make for the team into the inbox."""
    values = {name: getattr(new, name) for name in ("text", "confidence", *_PROPOSABLE)}
    if old.scope in TEAM_SCOPES:
        return _propose(workspace, values, new.scope, [old])
    values |= {"importance": new.importance, PROPOSED_SCOPE: new.scope}
    return edit(workspace, old.id, values)


def _propose(
    workspace: Workspace, values: Mapping[str, Any], scope: str, replaced: list[Memory]
) -> Memory:
    for old in replaced:
        if old.pinned:
            hint = f"Ask the user to run `gitmemo unpin {old.id}` first."
            raise PinnedError(f"{old.id} is pinned, so an agent cannot change it.", hint)
    marks: dict[str, Any] = {PROPOSED_SCOPE: scope}
    if amended := [old.id for old in replaced if old.scope in TEAM_SCOPES]:
        marks[AMENDS] = amended
    own = [old.id for old in replaced if old.scope not in TEAM_SCOPES]
    saved = remember(workspace, {**values, **marks, "scope": "personal"}, own)
    # The same text may be there already, as the user's own.
    return saved if saved.is_proposal else edit(workspace, saved.id, marks)
