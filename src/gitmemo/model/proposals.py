"""An agent's change to the team's memories is turned into proposals, and back once it is accepted.

A proposal is a personal memory, so that it serves its own user while it waits. It is one of three:
a new memory, a copy of a team's memory with some fields changed, or a request to forget one.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gitmemo.model.markup import opening, visible
from gitmemo.model.memory import AMENDS, PROPOSED_CHANGES, Memory, new_id, union
from gitmemo.model.paths import is_sweeping
from gitmemo.model.secrets import redact
from gitmemo.model.wording import details_of, kind_of, spelled

# These fields say nothing of what a memory means, or are the proposal's own.
_NOT_PROPOSED = (
    *("id", "file", "project", "session", "author", "edited_by", "source", "created", "updated"),
    *("superseded_by", "extra"),
)
# A proposal that amends a memory and has the same text proposes these fields, unless it names some.
_BESIDE_TEXT = ("type", "key", "title", "description", "category", "tags", "paths", "expires")

Change = tuple[Memory | None, Memory]


class Proposal(NamedTuple):
    memory: Memory
    scope: str  # Promoting the proposal moves it to this scope.
    replaces: list[Memory]  # Promoting it would supersede or dispute these memories of the team.
    target: Memory | None = None  # Promoting it would change this memory, and add none.

    @property
    def changes(self) -> dict[str, Any]:
        """These are the new values of the target's fields."""
        if self.target is None:
            return {}
        proposed = self.memory._replace(scope=self.scope)
        if self.is_forget:
            proposed = proposed.forgotten(self.memory.description)
        names = self.memory.proposed_changes or _BESIDE_TEXT
        values = {n: getattr(proposed, n) for n in names if n in Memory._fields}
        target = self.target._replace(scope=self.target.proposed_scope or self.target.scope)
        return {
            name: value
            for name, value in values.items()
            if name not in _NOT_PROPOSED and value != getattr(target, name)
        }

    @property
    def concerned(self) -> list[Memory]:
        return [self.memory, *filter(None, [self.target]), *self.replaces]

    @property
    def is_forget(self) -> bool:
        return "status" in self.memory.proposed_changes

    @property
    def description(self) -> str:
        """This says, whole, all that promoting it would do. A person agrees to these words."""
        memory, target = self.memory, self.target
        if target is None and memory.proposed_changes:
            return f"Change {memory.amends[0]}, which is no longer there: {memory.text}"
        if target is None:
            where = f" for the branch {memory.branch}" if self.scope == "branch" else ""
            lines = [f"New {kind_of(memory)}{where}: {memory.text}", *details_of(memory)]
        else:
            verb = "Forget" if self.is_forget else "Change"
            lines = [f"{verb} the {kind_of(target)} {target.citation}: {visible(target.text)}"]
            lines += [
                f"{name} becomes: {spelled(value)}"
                for name, value in self.changes.items()
                if name not in ("status", "resolved")
            ]
        for old in self.replaces:
            lines.append(f"in place of the {kind_of(old)} {old.citation}: {visible(old.text)}")
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        return self.memory.to_json()


def proposals_for(
    changes: Sequence[Change], waiting: Sequence[Memory], origin: Memory
) -> dict[str, Memory]:
    """Return the proposal that stands for each changed memory, by that memory's id.

    `waiting` has the earlier proposals. `origin` has the fields that tell who proposes, and where.
    """
    earlier = {memory.amends[0]: memory for memory in waiting if memory.proposed_changes}
    stays_active = {new.id for _, new in changes if new.is_active}
    proposals = {}
    for old, new in changes:
        replaced = [other.id for _, other in changes if other.superseded_by == new.id]
        if not new.is_active and (old is None or not old.is_active):
            continue  # No agent would be told of it, so there is nothing to propose.
        if old is None or not old.is_active:
            marks = {AMENDS: replaced} if replaced else {}
            proposals[new.id] = new.waiting(origin.project or "", marks)
        elif new.is_active:
            proposals[new.id] = _change(old, new, replaced, earlier.get(new.id), origin)
        elif new.superseded_by not in stays_active:
            proposals[new.id] = _forget(old, new, earlier.get(new.id), origin)
    return proposals


def with_later_edits(old: Memory, new: Memory) -> Memory:
    """Return an edited proposal. What was edited in it is proposed too."""
    if not (new.is_proposal and old.proposed_changes) or "status" in new.proposed_changes:
        return new
    names = union(tuple(new.proposed_changes), _changed_fields(old, new))
    return new._replace(extra={**new.extra, PROPOSED_CHANGES: list(names)})


def _change(
    old: Memory, new: Memory, replaced: list[str], earlier: Memory | None, origin: Memory
) -> Memory:
    names = _changed_fields(old, new)
    if earlier and "status" not in earlier.proposed_changes:
        kept = [n for n in earlier.proposed_changes if n in Memory._fields and n not in names]
        earlier_as_teams = earlier._replace(scope=earlier.proposed_scope or old.scope)
        new = new._replace(**{name: getattr(earlier_as_teams, name) for name in kept})
        names, replaced = (*kept, *names), [*earlier.amends[1:], *replaced]
    marks = {AMENDS: [old.id, *replaced], PROPOSED_CHANGES: list(names)}
    return _as_own(new._replace(rivals=()), marks, earlier, origin)


def _forget(old: Memory, new: Memory, earlier: Memory | None, origin: Memory) -> Memory:
    """Return a request that quotes the memory, so that the two are recalled together."""
    text = f'An agent proposed to forget {old.citation}: "{opening(old.text, 200)}"'
    paths = tuple(path for path in old.paths if not is_sweeping(path))
    request = Memory("", redact(text), scope=old.scope, description=new.reason, paths=paths)
    marks = {AMENDS: [old.id], PROPOSED_CHANGES: ["status", "reason"]}
    return _as_own(request._replace(branch=old.branch), marks, earlier, origin)


def _as_own(
    memory: Memory, marks: Mapping[str, Any], earlier: Memory | None, origin: Memory
) -> Memory:
    """Return a proposal about a team's memory. It takes the place of an earlier one about that."""
    return memory.waiting(origin.project or "", marks)._replace(
        id=earlier.id if earlier else new_id(),
        author=origin.author,
        edited_by=None,
        source=origin.source,
        created=origin.created,
        updated=origin.created,
    )


def _changed_fields(old: Memory, new: Memory) -> tuple[str, ...]:
    names = (name for name in Memory._fields if name not in _NOT_PROPOSED)
    return tuple(name for name in names if getattr(old, name) != getattr(new, name))
