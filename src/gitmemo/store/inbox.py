"""A proposal is a personal memory that waits in the inbox until a person gives it to the team.

Capture, the bridge and imports of Claude Code's notes make proposals. So does every write of an
agent to a shared project: see `Transaction`.
"""

from collections.abc import Iterable
from typing import Any, Unpack

from gitmemo.errors import GitmemoError, InvalidError, ReviewNeededError
from gitmemo.model import fields
from gitmemo.model.fields import EditedFields
from gitmemo.model.memory import MARKS, MOVED, Memory
from gitmemo.model.proposals import Proposal
from gitmemo.model.text import one_line, plural, printable
from gitmemo.store import seen
from gitmemo.store.edit import edit, revised
from gitmemo.store.remote import remote_of
from gitmemo.store.withheld import within_reach
from gitmemo.store.workspace import PublicPart, Workspace

_DECIDED: dict[str, Any] = dict.fromkeys(MARKS)
_LISTING = "review"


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
        if store is None or remote_of(store) is None or not (number := self.count()):
            return None
        latest = one_line(self.get(_waiting(self._workspace)[-1].id).description, 100)
        others = f", and {number - 1:,} more" if number > 1 else ""
        waits = f"{plural(number, 'change')} for the team {'waits' if number == 1 else 'wait'}"
        return f'{waits} for you in `gitmemo review`: "{latest}"{others}.'

    def get(self, reference: str) -> Proposal:
        memory = self._workspace.find(reference)
        if not memory.is_proposal:
            hint = "`gitmemo review` lists what is."
            raise GitmemoError(f"{memory.id} is not waiting for review.", hint)
        return self._proposal(memory)

    def note_shown(self, proposals: Iterable[Proposal]) -> None:
        """Record what the user saw. `promote` then refuses a proposal that has changed since."""
        shown = {proposal.memory.id: proposal.description for proposal in proposals}
        seen.note_listed(self._workspace.personal_store, _LISTING, shown)

    def promote(self, reference: str, **changes: Unpack[EditedFields]) -> Memory:
        """Give a proposal to the team, with any `changes` made on the way."""
        workspace, values = self._workspace, fields.flattened(changes)
        proposal = self.get(reference)
        memory = proposal.memory
        if workspace.is_agents:
            raise ReviewNeededError(f"An agent cannot take {memory.id} out of the inbox.")
        seen.check_listed(workspace.personal_store, _LISTING, memory.id, proposal.description)
        if memory.proposed_changes and proposal.target is None:
            raise GitmemoError(
                f"{memory.id} would change {memory.amends[0]}, which is no longer active.",
                "Drop it, or restore that memory first.",
            )
        if proposal.target:
            return self._change_target(proposal, proposal.target, values)
        amended = [old.id for old in proposal.replaces if old.id in memory.amends]
        place = {"scope": proposal.scope, "branch": memory.branch}
        return edit(workspace, memory.id, place | values, supersedes=amended)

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
        return edit(self._workspace, self.get(reference).memory.id, _DECIDED)

    def drop(self, reference: str) -> Memory:
        """Forget a proposal, and bring back what it superseded. It is not captured again."""
        memory = self.get(reference).memory
        with self._workspace.transaction(self._workspace.personal_store) as writing:
            unpinned = writing.put(writing.get(memory.id)._replace(pinned=False))
            dropped = writing.put(unpinned.forgotten("dropped in review"))
            for outdated in writing.store.catalog.with_field("superseded_by", memory.id):
                writing.change(outdated.activated())
            writing.commit("forget", dropped.text)
        return dropped

    def _change_target(self, proposal: Proposal, target: Memory, values: dict[str, Any]) -> Memory:
        """Change the team's memory in place, so that its id, and citations of it, stay good."""
        workspace, personal = self._workspace, self._workspace.personal_store
        amended = [old for old in proposal.replaces if old.id in proposal.memory.amends]
        target, *amended = within_reach(workspace, [target, *amended])
        team = workspace.store_for(target.scope)
        with workspace.transactions([team, personal]) as opened:
            writing, inbox = opened[team], opened[personal]
            new = writing.get(target.id)._replace(**proposal.changes)
            if proposal.changes.keys() & {"text", "title", "description"}:
                new = new._replace(source=proposal.memory.source)
            changed = writing.change(revised(workspace, new, values))
            writing.supersede(amended, changed)
            unpinned = inbox.put(inbox.get(proposal.memory.id)._replace(pinned=False))
            inbox.put(unpinned.forgotten(f"{MOVED} {changed.id}"))
            writing.commit("forget" if proposal.is_forget else "edit", changed.text)
            inbox.commit("move", unpinned.text)
        return changed

    def _proposal(self, memory: Memory) -> Proposal:
        workspace, scope = self._workspace, memory.proposed_scope or "project"
        stores = workspace.existing_stores
        found = [m for store in stores for m in store.catalog.with_ids(memory.amends)]
        if memory.key:
            teams = memory._replace(scope=scope).namespace
            holders = (other for store in stores for other in store.catalog.with_key(memory.key))
            found += [other for other in holders if other.namespace == teams]
        replaces = {m.id: m for m in found if m.is_active and m.is_for_team and not m.is_proposal}
        target = replaces.get(memory.amends[0]) if memory.amends else None
        # An amendment with the same text, as when a fact is proposed as a rule, is a change too.
        if target and (memory.proposed_changes or target.text == memory.text):
            others = [old for old in replaces.values() if old is not target]
            return Proposal(memory, scope, others, target)
        return Proposal(memory, scope, list(replaces.values()))


def _waiting(workspace: Workspace) -> list[Memory]:
    return [memory for memory in workspace.for_the_team() if memory.is_proposal]


def _as_read(text: str) -> list[str]:
    """An agent was given the words indented, and with anything like a fence escaped."""
    return printable(text).replace("&lt;", "<").split()
