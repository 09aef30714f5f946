"""Applying a plan carries out its merges, prunes and decisions, in one commit a store."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from gitmemo.dream.duplicates import combined
from gitmemo.dream.plan import Decision, Merge, Plan, Prune, ids_of
from gitmemo.dream.planning import brought_back, is_orphan, live_branches
from gitmemo.dream.reviews import key_slot
from gitmemo.errors import GitmemoError, InvalidError, PinnedError
from gitmemo.model import fields, secrets, timestamps
from gitmemo.model.memory import TEAM_SCOPES, Memory, new_id, union
from gitmemo.model.text import one_line, plural
from gitmemo.recall.recall import Recall
from gitmemo.store.caller import AGENT_SOURCES
from gitmemo.store.message import new_change
from gitmemo.store.remote import remote_of
from gitmemo.store.store import Store
from gitmemo.store.transaction import Transaction, put_changed, transaction
from gitmemo.store.workspace import Workspace

_PRUNED_SHARE = 1 / 5


# A memory as it should become, and why.
Step = tuple[Memory, str]
Line = Merge | Prune | Decision


class Outcome(NamedTuple):
    """What was done, and a sentence for each thing that was not."""

    done: Sequence[Line] = ()
    skipped: Sequence[str] = ()

    @property
    def summary(self) -> str:
        return summarise(self.done)

    def of(self, plan: Plan) -> Plan:
        """The plan with only the merges and prunes made and the reviews still open."""
        decided = {line.review.ids for line in self.done if isinstance(line, Decision)}
        return Plan(
            [line for line in self.done if isinstance(line, Merge)],
            [review for review in plan.reviews if review.ids not in decided],
            [line for line in self.done if isinstance(line, Prune)],
        )


def summarise(lines: Sequence[Line]) -> str:
    kinds = Counter(type(line).__name__.lower() for line in lines)
    return ", ".join(plural(number, kind) for kind, number in kinds.items()) or "no change"


def apply(workspace: Workspace, lines: Sequence[Line]) -> Outcome:
    for line in lines:
        if isinstance(line, Decision):
            check_decision(workspace, line)
    stores = {workspace.store_for(memory.scope) for line in lines for memory in line.memories}
    with ExitStack() as held:
        ordered = sorted(stores, key=lambda store: store.folder)  # One order, no deadlock.
        staging = _Staging(workspace, {s: held.enter_context(transaction(s)) for s in ordered})
        for line in lines:
            staging.add(line)
        staging.commit()
    return Outcome(staging.done, staging.skipped)


class _Staging:
    def __init__(self, workspace: Workspace, writers: dict[Store, Transaction]) -> None:
        self.done: list[Line] = []
        self.skipped: list[str] = []
        self._workspace = workspace
        self._writers = writers
        self._lines: dict[Transaction, list[Line]] = defaultdict(list)
        self._details: dict[Transaction, list[str]] = defaultdict(list)

    def add(self, line: Line) -> None:
        try:
            changes = list(self._changes(line, [self._current(memory) for memory in line.memories]))
            for memory, _ in changes[1:]:  # Rehearsed, so that no line is half staged.
                Transaction(self._writer(memory).store).put(memory)
            for memory, why in changes:
                self._put(memory, why)
        except GitmemoError as error:
            self.skipped.append(f"Skipped {', '.join(ids_of(line.memories))}: {error.message}")
            return
        for writing in {self._writer(memory) for memory, _ in changes}:
            self._lines[writing].append(line)
        self.done.append(line)

    def commit(self) -> None:
        trailers = {"Change": new_change()}
        for writing, lines in self._lines.items():
            writing.commit("dream", summarise(lines), self._details[writing], trailers)

    def _writer(self, memory: Memory) -> Transaction:
        return self._writers[self._workspace.store_for(memory.scope)]

    def _current(self, planned: Memory) -> Memory:
        """The memory with this dream's changes so far, provided that nobody else has changed it."""
        writing = self._writer(planned)
        if writing.store.catalog.get(planned.id) != planned:
            raise GitmemoError(f"{planned.id} changed after the plan was made.")
        if not (current := writing.get(planned.id)).is_active:
            raise GitmemoError(f"{planned.id} is already retired.")
        return current

    def _put(self, memory: Memory, why: str) -> None:
        writing = self._writer(memory)
        old = writing.memories.get(memory.id)
        if memory == old:
            return
        if old and old.namespace != memory.namespace:
            put_changed(writing, memory)  # It meets the texts and keys of its new namespace.
        else:
            writing.put(memory)
        self._details[writing].append(f'{memory.id} {why}: "{one_line(memory.text, 60)}"')

    def _changes(self, line: Line, current: list[Memory]) -> Iterator[Step]:
        first, *others = current
        if isinstance(line, Prune):
            yield first.forgotten(f"pruned: {line.reason}"), f"pruned, {line.reason}"
        elif isinstance(line, Merge):
            yield combined(first, others), "took on the fields of its duplicates"
            for twin in others:
                yield (
                    twin.superseded(first.id, line.reason),
                    f"merged into {first.id}, {line.reason}",
                )
        else:
            yield from carry_out(self._workspace, line, current)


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
        and remote_of(workspace.store_for(memory.scope))
        for memory in decision.retired
    ):
        raise InvalidError(
            "An agent cannot replace a rule or pitfall that the team shares.",
            "Ask the user to run `gitmemo dream`.",
        )


def carry_out(
    workspace: Workspace, decision: Decision, current: Sequence[Memory]
) -> Iterator[Step]:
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


def _kept_apart(memories: Sequence[Memory]) -> Iterator[Step]:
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


def _reaffirmed(workspace: Workspace, memory: Memory) -> Step:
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


def hold_back(workspace: Workspace, plan: Plan, always_allowed: int = 0) -> tuple[Plan, list[str]]:
    """The part of the plan that is safe unasked, and a sentence on what is left out."""
    if not plan.merges and not plan.prunes:
        return plan, []
    stores = workspace.existing_stores
    restored = set().union(*map(brought_back, stores))
    merges = [merge for merge in plan.merges if restored.isdisjoint(ids_of(merge.retired))]
    prunes, held = [], []
    for store in stores:
        due = [
            prune
            for prune in plan.prunes
            if workspace.store_for(prune.memory.scope) is store and prune.memory.id not in restored
        ]
        # All or none: a fifth a day would empty the store all the same.
        if len(due) <= max(
            store.catalog.count("status = 'active'") * _PRUNED_SHARE, always_allowed
        ):
            prunes += due
        else:
            held.append(
                f"Held back {plural(len(due), 'prune')}, over a fifth of the {store.kind} store; "
                "`gitmemo dream` shows them and asks."
            )
    return plan._replace(merges=merges, prunes=prunes), held
