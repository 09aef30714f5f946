"""The gitmemo side of the bridge. It reads both stores, and writes only the personal one."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Any

from gitmemo.errors import InvalidError, NotFoundError
from gitmemo.exchange.readers.claude import OWN_FIELDS
from gitmemo.model import timestamps
from gitmemo.model.fields import build
from gitmemo.model.lookup import comparable
from gitmemo.model.memory import TEAM_SCOPES, Memory, new_id
from gitmemo.model.merge import merge_memory
from gitmemo.store import intake, rules
from gitmemo.store.transaction import Transaction, transaction
from gitmemo.store.workspace import Workspace

AMENDS = "amends"
_LATEST = "9999"  # In a dispute the later text stays the body, and a note must keep its own.


class Ledger:
    def __init__(self, workspace: Workspace, held: ExitStack) -> None:
        self._workspace = workspace
        self._held = held
        self._intake = intake.Intake(workspace)
        self._team = workspace.store_for("project")
        self.changed: dict[str, Memory] = {}
        personal = workspace.personal_store
        query = "status = 'active' AND namespace = ? AND instr(fields, ?)"
        parameters = (workspace.namespaces[1], f'"{AMENDS}"')
        drafts = personal.catalog.select(query, parameters) if personal.exists else []
        self._drafts = {amended: draft for draft in drafts if (amended := _amended(draft))}

    @cached_property
    def _writing(self) -> Transaction:
        return self._held.enter_context(transaction(self._workspace.personal_store))

    def commit(self) -> None:
        if "_writing" in self.__dict__:
            intake.commit(self._writing, "bridge", {"Source": "bridge"})

    def get(self, memory_id: str) -> Memory | None:
        if memory_id in self.changed:
            return self.changed[memory_id]
        stores = self._workspace.existing_stores
        versions = filter(None, (store.catalog.get(memory_id) for store in stores))
        return max(versions, key=lambda memory: memory.is_active, default=None)

    def team_memories(self, limit: int) -> list[Memory]:
        """Pins first. No branch's, because all worktrees share one folder."""
        condition, parameters = self._workspace.recalled_condition()
        order = "pinned DESC, standing DESC, importance DESC, updated DESC, id"
        query = f"{condition} AND namespace = 'project' ORDER BY {order} LIMIT ?"
        found = self._team.catalog.select(query, [*parameters, limit]) if self._team.exists else []
        return [m for m in found if m.id in self._drafts or not self._workspace.is_shadowed(m)]

    def was_purged(self, memory_id: str) -> bool:
        return memory_id in self._intake.purged.ids

    def draft_of(self, memory: Memory) -> Memory | None:
        """The user's own edit of a memory that the bridge may not change."""
        return self._drafts.get(memory.id)

    def adopt(self, fields: Mapping[str, Any], afresh: bool = False) -> Memory:
        """The memory that says what a note says, made if need be."""
        _, memory, reason = self._intake.draft(fields)
        if memory is None:
            raise InvalidError(reason)
        for twin in self._team.catalog.with_text(memory.text) if self._team.exists else ():
            if twin.is_active and twin.scope == "project":
                return twin
        outcome = self._intake.stage(
            self._writing, memory._replace(id=new_id()) if afresh else memory
        )
        if outcome.memory is None:
            raise InvalidError(outcome.reason)
        if outcome.result == "added":
            self.changed[outcome.memory.id] = outcome.memory
        return self.get(outcome.memory.id) or outcome.memory

    def edit(self, memory: Memory, before: Mapping[str, Any], after: Mapping[str, Any]) -> Memory:
        """Merge a note's change into its memory or, for the team's or a pin, into a draft."""
        if memory.scope in TEAM_SCOPES or memory.pinned:
            draft = self.draft_of(memory)
            ours = self._writing.get(draft.id) if draft else self._new_draft(memory)
        else:
            ours = self._writing.get(memory.id)
        base = build(before, ours.activated())
        theirs = build(dict.fromkeys(before) | dict(after), base)
        extra = {
            name: value
            for name, value in theirs.extra.items()
            if name in after or name not in before
        }
        theirs = theirs._replace(
            extra=extra, updated=_LATEST, edited_by=self._workspace.author.email
        )
        return self._put(
            merge_memory(base, ours, theirs)._replace(
                updated=ours.updated, edited_by=ours.edited_by
            )
        )

    def follow(self, team: Memory, earlier_text: str) -> None:
        """Merge the team's change into the user's draft."""
        if (draft := self.draft_of(team)) and team.text != earlier_text:
            draft = self._writing.get(draft.id)
            base = draft._replace(text=earlier_text)
            theirs = draft._replace(text=team.text, edited_by=team.writer, updated=None)
            self._put(merge_memory(base, draft, theirs)._replace(edited_by=draft.edited_by))

    def drop_needless_draft(self, team: Memory) -> None:
        draft = self.draft_of(team)
        if draft and (draft.text, draft.description) == (team.text, team.description):
            self.forget(draft, f"{team.id} says the same")

    def forget(self, memory: Memory, reason: str) -> None:
        with suppress(NotFoundError):
            current = self._writing.get(memory.id)
            if not current.pinned and comparable(current.text) == comparable(memory.text):
                self._put(current.forgotten(reason))

    def _new_draft(self, memory: Memory) -> Memory:
        kept = ("text", "type", "title", "description", "category", "key", "tags", "paths")
        fields = {name: getattr(memory, name) for name in kept}
        draft = self._intake.draft(fields | OWN_FIELDS).memory
        assert draft
        key = None if memory.scope == "personal" else draft.key
        return draft._replace(
            id=new_id(), key=key, extra={**draft.extra, AMENDS: memory.id}, updated=timestamps.now()
        )

    def _put(self, memory: Memory) -> Memory:
        if memory.is_active and self._intake.purged.has_text(memory.text):
            raise InvalidError("It was purged.")
        if memory.is_active and (twin := rules.active_twin(self._writing, memory)):
            if self._writing.memories.get(memory.id):
                self._put(memory.superseded(twin.id, "same text"))
            return twin
        if memory != self._writing.memories.get(memory.id):
            memory = self.changed[memory.id] = self._writing.put(memory)
        if amended := _amended(memory):
            self._drafts.pop(amended, None)
            self._drafts |= {amended: memory} if memory.is_active else {}
        return memory


def _amended(draft: Memory) -> str | None:
    """Captured memories amend others too, but no note stands for them."""
    amended = draft.extra.get(AMENDS)
    return amended if isinstance(amended, str) and draft.source == OWN_FIELDS["source"] else None
