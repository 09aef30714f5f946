"""A proposal is a personal memory that waits in the inbox until a person gives it to the team.

Capture, the bridge and imports of Claude Code's notes make proposals. So does every write of an
agent to a shared project: see `Transaction`.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from gitmemo.errors import GitmemoError, InvalidError, ReviewNeededError
from gitmemo.model import fields
from gitmemo.model.fields import EditedFields
from gitmemo.model.memory import MOVED, WORDING, Memory
from gitmemo.model.proposals import Proposal
from gitmemo.model.text import printable
from gitmemo.store import seen
from gitmemo.store.edit import edit, revised, summary_of
from gitmemo.store.remote import remote_of
from gitmemo.store.transaction import Transaction
from gitmemo.store.withheld import within_reach
from gitmemo.store.workspace import PublicPart, Workspace


class Inbox(PublicPart):
    """The Inbox lists the proposals and decides on them. Callers reach it as `Memories.inbox`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def proposals(self) -> list[Proposal]:
        """Return every proposal, the oldest first."""
        self._workspace.refresh()
        return list(map(self._proposal, _waiting(self._workspace)))

    def count(self) -> int:
        if self._workspace.personal_store.exists:  # A hook need not read the larger store.
            self._workspace.personal_store.refresh()
        return len(_waiting(self._workspace))

    def reminder(self) -> str | None:
        """Return one line on what waits, if anything does and there is a team to give it to."""
        store = self._workspace.project_store
        if store is None or remote_of(store) is None or not self.count():
            return None
        *others, latest = _waiting(self._workspace)
        waits = (
            f"{len(others) + 1:,} changes for the team wait"
            if others
            else "A change for the team waits"
        )
        more = f", and {len(others):,} more" if others else ""
        return f'{waits} for you in `gitmemo review`: "{self.get(latest.id).headline}"{more}.'

    def get(self, reference: str) -> Proposal:
        memory = self._workspace.find(reference)
        if not memory.is_proposal:
            hint = "`gitmemo review` lists what is."
            raise GitmemoError(f"{memory.id} is not waiting for review.", hint)
        return self._proposal(memory)

    def note_shown(self, proposals: Iterable[Proposal]) -> None:
        """Record what the user saw. `promote` then refuses a proposal that has changed since."""
        shown = {proposal.memory.id: proposal.description for proposal in proposals}
        seen.note_listed(self._workspace.personal_store, seen.REVIEW, shown)

    def promote(self, reference: str, **changes: Unpack[EditedFields]) -> Memory:
        """Give a proposal to the team, with any `changes` made on the way."""
        (outcome,) = self.promote_all([self.get(reference)], **changes)
        if isinstance(outcome, GitmemoError):
            raise outcome
        return outcome

    def promote_all(
        self, proposals: Sequence[Proposal], **changes: Unpack[EditedFields]
    ) -> list[Memory | GitmemoError]:
        """Promote proposals as one operation. Return each one's memory, or why it still waits."""
        workspace, values = self._workspace, fields.flattened(changes)
        if workspace.is_agents:
            raise ReviewNeededError("An agent cannot take a proposal out of the inbox.")
        personal, team = workspace.personal_store, workspace.store_for("project")
        within_reach(workspace, [memory for each in proposals for memory in each.concerned[1:]])
        with workspace.transactions([team, personal]) as opened:
            writing, inbox = opened[team], opened[personal]
            outcomes: list[Memory | GitmemoError] = []
            for proposal in proposals:
                try:
                    self._check_unchanged(proposal)
                    _accept(workspace, Transaction(team), proposal, values)  # It only rehearses.
                    outcomes.append(_accept(workspace, writing, proposal, values))
                except GitmemoError as error:
                    outcomes.append(error)
                    continue
                left = inbox.get(proposal.memory.id)._replace(pinned=False)
                inbox.put_copy(left.forgotten(f"{MOVED} the project store"))
            if accepted := [outcome for outcome in outcomes if isinstance(outcome, Memory)]:
                writing.commit("accept", summary_of(accepted))
                inbox.commit("accept", summary_of(accepted))
        return outcomes

    def confirm(self, reference: str, description: str) -> Memory:
        """Promote a proposal whose `description` a host has shown to the user, who agreed."""
        proposal = self.get(reference)
        if _as_read(description) != _as_read(proposal.description):
            raise InvalidError(
                "Nothing was shared: the user has to see exactly what would be.",
                f"Call again with this as the text:\n{proposal.description}",
            )
        with self._workspace.with_users_consent():
            return self.promote(proposal.memory.id)

    def keep(self, reference: str) -> Memory:
        """Keep a proposal personal, and take it out of the inbox."""
        memory = self.get(reference).memory
        if memory.proposes_forget:  # It says nothing of its own to keep.
            return self.drop(memory.id)
        return edit(self._workspace, memory.id, {"scope": memory.scope})

    def drop(self, reference: str) -> Memory:
        """Forget a proposal, and bring back what it superseded. It is not captured again."""
        memory = self.get(reference).memory
        with self._workspace.transaction(self._workspace.personal_store) as writing:
            unpinned = writing.get(memory.id)._replace(pinned=False)
            dropped = writing.put_copy(unpinned.forgotten("dropped in review"))
            for outdated in writing.store.catalog.with_field("superseded_by", memory.id):
                writing.change(outdated.activated())
            writing.commit("forget", dropped.text)
        return dropped

    def _check_unchanged(self, proposal: Proposal) -> None:
        """Raise unless promoting it would still do what the caller and the last listing showed."""
        memory, personal = proposal.memory, self._workspace.personal_store
        present = personal.catalog.get(memory.id)
        if (
            not (present and present.is_proposal)
            or self._proposal(present).description != proposal.description
        ):
            raise seen.has_changed(seen.REVIEW, memory.id)
        seen.check_listed(personal, seen.REVIEW, memory.id, proposal.description)
        if memory.proposed_changes and proposal.target is None:
            raise GitmemoError(
                f"{memory.id} would change {memory.amends[0]}, which is no longer active.",
                "Drop it, or restore that memory first.",
            )

    def _proposal(self, memory: Memory) -> Proposal:
        workspace, scope = self._workspace, memory.proposed_scope or "project"
        stores = workspace.existing_stores
        found = [m for store in stores for m in store.catalog.with_ids(memory.amends)]
        teams = memory._replace(scope=scope).namespace
        if memory.key:
            holders = (other for store in stores for other in store.catalog.with_key(memory.key))
            found += [other for other in holders if other.namespace == teams]
        replaces = {m.id: m for m in found if m.is_active and m.is_for_team and not m.is_proposal}
        target = replaces.get(memory.amends[0]) if memory.amends else None
        # An amendment with the same text, as when a fact is proposed as a rule, is a change too.
        if target and (memory.proposed_changes or target.text == memory.text):
            others = [old for old in replaces.values() if old is not target]
            return Proposal(memory, scope, others, target)
        same = (other for store in stores for other in store.catalog.with_text(memory.text))
        twin = next((other for other in same if other.is_active and other.namespace == teams), None)
        return Proposal(memory, scope, [m for m in replaces.values() if m != twin], twin=twin)


def _accept(
    workspace: Workspace, writing: Transaction, proposal: Proposal, values: dict[str, Any]
) -> Memory:
    """Stage what a proposal stands for. A change is made in place, so that citations stay good."""
    memory = proposal.memory
    if proposal.target:
        new = writing.get(proposal.target.id)._replace(**proposal.changes)
        if not proposal.changes.keys().isdisjoint(WORDING):
            new = new._replace(source=memory.source)
        stored = writing.change(revised(workspace, new, values))
    else:
        place = {"scope": proposal.scope, "branch": memory.branch}
        # Its old name may spell out text that was edited away.
        stored = writing.add(
            revised(workspace, memory, place | values).unmarked()._replace(file="")
        )
    amended = [old for old in proposal.replaces if old.id in memory.amends and old.id != stored.id]
    writing.supersede([writing.get(old.id) for old in amended], stored)
    return stored


def _waiting(workspace: Workspace) -> list[Memory]:
    return [memory for memory in workspace.for_the_team() if memory.is_proposal]


def _as_read(text: str) -> list[str]:
    """An agent was given the words indented, and with anything like a fence escaped."""
    return printable(text).replace("&lt;", "<").split()
