"""An agent's change to the team's memories is turned into proposals, and back once it is accepted.

A proposal is a personal memory, so that it serves its own user while it waits. It is one of three:
a new memory, a copy of a team's memory with some fields changed, or a request to forget one.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from gitmemo.model.markup import opening, visible
from gitmemo.model.memory import AMENDS, PROPOSED_CHANGES, Memory, new_id, union
from gitmemo.model.paths import is_sweeping
from gitmemo.model.secrets import redact
from gitmemo.model.text import one_line
from gitmemo.model.wording import details_of, kind_of, spelled

# These fields say nothing of what a memory means, or are the proposal's own.
_NOT_PROPOSED = (
    *("id", "file", "project", "session", "author", "edited_by", "source", "created", "updated"),
    *("superseded_by", "extra"),
)
# A proposal that amends a memory and has the same text proposes these fields, unless it names some.
BESIDE_TEXT = (
    *("type", "key", "title", "description", "category", "tags", "paths", "commands"),
    "expires",
)

Change = tuple[Memory | None, Memory]


class Proposal(NamedTuple):
    memory: Memory
    scope: str  # Promoting the proposal moves it to this scope.
    replaces: list[Memory]  # Promoting it would supersede or dispute these memories of the team.
    target: Memory | None = None  # Promoting it would change this memory, and add none.
    twin: Memory | None = (
        None  # The team has this memory with the same text, which would absorb it.
    )

    @property
    def changes(self) -> dict[str, Any]:
        """These are the new values of the target's fields."""
        if self.target is None:
            return {}
        proposed = _as_teams(self.memory)
        if self.memory.proposes_forget:
            proposed = proposed.forgotten(self.memory.description)
        names = self.memory.proposed_changes or BESIDE_TEXT
        values = {n: getattr(proposed, n) for n in names if n in Memory._fields}
        target = _as_teams(self.target)
        return {
            name: value
            for name, value in values.items()
            if name not in _NOT_PROPOSED and value != getattr(target, name)
        }

    @property
    def concerned(self) -> list[Memory]:
        return [self.memory, *filter(None, [self.target, self.twin]), *self.replaces]

    @property
    def headline(self) -> str:
        if self.target is None or self.memory.proposes_forget or self.memory.proposes_confirmation:
            return one_line(self.description, 100)
        return one_line(f"Change {self.target.citation}: {self.memory.text}", 100)

    @property
    def description(self) -> str:
        """This says, whole, all that promoting it would do. A person agrees to these words."""
        memory, target = self.memory, self.target
        if target is None and memory.proposed_changes:
            return f"Change {memory.amends[0]}, which is no longer there: {memory.text}"
        if target is None:
            where = f" for the branch {memory.branch}" if self.scope == "branch" else ""
            where = " for the whole organisation" if self.scope == "org" else where
            lines = [f"New {kind_of(memory)}{where}: {memory.text}", *details_of(memory)]
        else:
            verb = "Confirm as still true" if memory.proposes_confirmation else "Change"
            verb = "Forget" if memory.proposes_forget else verb
            whose = "the organisation's" if target.scope == "org" else "the"
            lines = [f"{verb} {whose} {kind_of(target)} {target.citation}: {visible(target.text)}"]
            lines += [
                f"{name} becomes: {spelled(value)}"
                for name, value in self.changes.items()
                if name not in ("status", "resolved", "rivals", "anchors", "commit")
            ]
            for rival in target.rivals if "rivals" in self.changes else ():
                lines.append(f"discards the version by {rival.author}: {visible(rival.text)}")
        if self.twin:
            lines.append(
                f"joins the {kind_of(self.twin)} {self.twin.citation}, which has that text"
            )
        for old in self.replaces:
            lines.append(f"{self.effect_on(old)} {old.citation}: {visible(old.text)}")
        return "\n".join(lines)

    @property
    def pins_in_the_way(self) -> list[Memory]:
        """Promoting it would retire these, so it is refused until they are unpinned."""
        forgotten = [self.target] if self.target and self.memory.proposes_forget else []
        replaced = [old for old in self.replaces if old.id in self.memory.amends]
        return [old for old in forgotten + replaced if old.pinned]

    def effect_on(self, old: Memory) -> str:
        """Say what becomes of one of `replaces`."""
        if old in self.pins_in_the_way:
            return f"refused, as it cannot replace the {kind_of(old)}"
        return f"{'in dispute with' if old.pinned else 'in place of'} the {kind_of(old)}"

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
            proposals[new.id] = new.waiting(origin.project, marks)
        elif new.is_active and (replaced or _changed_fields(old, new)):
            proposals[new.id] = _change(old, new, replaced, earlier.get(new.id), origin)
        elif not new.is_active and new.superseded_by not in stays_active:
            proposals[new.id] = _forget(old, new, earlier.get(new.id), origin)
    return proposals


def with_later_edits(old: Memory, new: Memory) -> Memory:
    """Return an edited proposal. What was edited in it is proposed too."""
    if not (old.is_proposal and new.is_proposal and old.proposed_changes) or old.proposes_forget:
        return new
    edited = _changed_fields(_as_teams(old), _as_teams(new))
    names = union(tuple(new.proposed_changes), edited)
    return new._replace(extra={**new.extra, PROPOSED_CHANGES: list(names)})


def without_changes(proposal: Memory, target: Memory, names: Collection[str]) -> Memory:
    """Return a proposal that leaves these fields as they are, or is withdrawn with no others."""
    names = [*names, "anchors", "commit"] if "text" in names else names  # They came with the text.
    undone = [name for name in proposal.proposed_changes if name in names and name != "scope"]
    left = [name for name in proposal.proposed_changes if name not in undone]
    if not left:
        return proposal._replace(pinned=False).forgotten("withdrawn")
    values = {name: getattr(target, name) for name in undone}
    return proposal._replace(**values, extra={**proposal.extra, PROPOSED_CHANGES: left})


def _as_teams(memory: Memory) -> Memory:
    return memory._replace(scope=memory.reach)


def _change(
    old: Memory, new: Memory, replaced: list[str], earlier: Memory | None, origin: Memory
) -> Memory:
    names = _changed_fields(old, new)
    if earlier and not earlier.proposes_forget:
        kept = [n for n in earlier.proposed_changes if n in Memory._fields and n not in names]
        new = new._replace(**{name: getattr(_as_teams(earlier), name) for name in kept})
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
    return memory.waiting(origin.project, marks)._replace(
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
