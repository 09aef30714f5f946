"""What an answer to a review may be, and what it does. People, agents and models all pass here."""

from collections.abc import Iterator, Sequence

from gitmemo.dream.merges import combined
from gitmemo.dream.proposals import Decision
from gitmemo.dream.reviews import key_slot
from gitmemo.dream.surroundings import is_orphan, live_branches
from gitmemo.errors import InvalidError, PinnedError
from gitmemo.model import fields, secrets, timestamps
from gitmemo.model.memory import TEAM_SCOPES, Memory, new_id, union
from gitmemo.recall.recall import Recall
from gitmemo.store.binding import binding_of
from gitmemo.store.caller import AGENT_SOURCES
from gitmemo.store.workspace import Workspace

# A memory as it should become, and why.
Change = tuple[Memory, str]


def check_decision(workspace: Workspace, decision: Decision) -> None:
    review, keep, text = decision
    is_single = len(review.memories) == 1
    allowed = (0,) if text is not None else (0, 1) if is_single else (1, len(review.memories))
    if len(keep) not in allowed or len(set(keep) & set(review.ids)) != len(keep):
        raise InvalidError(f"Keep one of {', '.join(review.ids)}, or all, or give a new text.")
    for memory in decision.retired:
        if memory.pinned:
            hint = f"Keep it, or run `gitmemo unpin {memory.id}` first."
            raise PinnedError(f"{memory.id} is pinned, so it cannot lose a review.", hint)
    if text is not None:
        secrets.refuse(fields.build({"text": text}, review.memories[0]).text)
    if workspace.source in AGENT_SOURCES and any(
        memory.is_standing
        and memory.scope in TEAM_SCOPES
        and binding_of(workspace.store_for(memory.scope))
        for memory in decision.retired
    ):
        raise InvalidError(
            "An agent cannot replace a rule or pitfall that the team shares.",
            "Ask the user to run `gitmemo dream`.",
        )


def carry_out(
    workspace: Workspace, decision: Decision, current: Sequence[Memory]
) -> Iterator[Change]:
    review = decision.review
    kept = [memory for memory in current if memory.id in decision.keep]
    losers = [memory for memory in current if memory.id not in decision.keep]
    if not losers:
        yield from [_reaffirmed(workspace, kept[0])] if len(kept) == 1 else _kept_apart(kept)
        return
    winner = next(iter(kept), None)
    if decision.text is not None:
        winner = _rewritten(workspace, decision.text, losers)
    elif winner and review.kind == "similar":
        winner = combined(winner, losers)
    if winner and not winner.pinned:
        # As in `resolve`: the token shows a merge that two people chose differently.
        yield winner._replace(resolved=(new_id(),)), "kept in a review"
    # Not the review's reason, which quotes memories that may be personal, or purged later.
    why = f"reviewed as {review.kind}"
    for loser in losers:
        if winner and workspace.store_for(winner.scope) is workspace.store_for(loser.scope):
            yield loser.superseded(winner.id, why), f"replaced by {winner.id}, {why}"
        else:
            yield loser.forgotten(why), f"forgotten, {why}"


def _kept_apart(memories: Sequence[Memory]) -> Iterator[Change]:
    """The first stays as it is, and each later one notes those before it."""
    # A personal memory notes a project's, and never the reverse.
    ordered = sorted(memories, key=lambda memory: memory.scope not in TEAM_SCOPES)
    for at, memory in enumerate(ordered[1:], 1):
        earlier = tuple(other.id for other in ordered[:at])
        shares_key = any(key_slot(memory) == key_slot(other) for other in ordered[:at])
        noted = memory._replace(
            distinct_from=union(memory.distinct_from, earlier),
            key=None if shares_key else memory.key,
        )
        yield noted, f"kept beside {', '.join(earlier)}"


def _reaffirmed(workspace: Workspace, memory: Memory) -> Change:
    if is_orphan(memory, live_branches(workspace)):
        return memory._replace(scope="project"), "kept for the whole project, as its branch is gone"
    return Recall(workspace).confirmed(memory), "confirmed as still true"


def _rewritten(workspace: Workspace, text: str, replaced: Sequence[Memory]) -> Memory:
    """A new memory, so that a teammate's edit to one of the old ones is never overwritten."""
    first, *others = replaced
    now, commit = timestamps.now(), workspace.checkout.commit
    return fields.build({"text": text}, combined(first, others))._replace(
        id=new_id(),
        file="",
        title=None,
        description=None,
        author=workspace.author.email,
        edited_by=None,
        source=workspace.source,
        commit=commit and commit[:12],
        created=now,
        updated=now,
    )
