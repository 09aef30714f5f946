"""Applying a plan carries out its merges, prunes and decisions, in one commit for each store."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitmemo.dream.plan import Decision, Line, Merge, Plan, Prune, ids_of, summarise
from gitmemo.dream.planning import brought_back, is_orphan, live_branches
from gitmemo.errors import GitmemoError, InvalidError, PinnedError
from gitmemo.model import fields, secrets
from gitmemo.model.disputes import keep_all, keep_one
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural
from gitmemo.model.twins import combined
from gitmemo.recall.recall import Recall
from gitmemo.store.disputes import new_wording
from gitmemo.store.store import Store
from gitmemo.store.transaction import Transaction
from gitmemo.store.workspace import Workspace

_PRUNED_SHARE = 1 / 5


# A step is a memory as it should become, and the reason why.
_Step = tuple[Memory, str]


class Outcome(NamedTuple):
    """An Outcome holds what was done, and a sentence for each thing that was skipped."""

    done: Sequence[Line] = ()
    skipped: Sequence[str] = ()

    @property
    def summary(self) -> str:
        return summarise(self.done)

    def of(self, plan: Plan) -> Plan:
        """Return the plan with only the merges and prunes made, and the reviews still open."""
        decided = {line.review.ids for line in self.done if isinstance(line, Decision)}
        return Plan(
            [line for line in self.done if isinstance(line, Merge)],
            [review for review in plan.reviews if review.ids not in decided],
            [line for line in self.done if isinstance(line, Prune)],
            plan.skipped,
        )


def apply(workspace: Workspace, lines: Sequence[Line]) -> Outcome:
    for line in lines:
        if isinstance(line, Decision):
            check_decision(workspace, line)
    stores = {workspace.store_for(memory.scope) for line in lines for memory in line.memories}
    with workspace.transactions(stores) as writers:
        staging = _Staging(workspace, writers)
        for line in lines:
            staging.add(line)
        staging.commit()
    return Outcome(staging.done, staging.skipped)


def check_decision(workspace: Workspace, decision: Decision) -> None:
    review, keep, text = decision
    if text is not None:
        allowed_counts = [0]
    elif len(review.memories) == 1:
        allowed_counts = [0, 1]
    else:
        allowed_counts = [1, len(review.memories)]
    if len(keep) not in allowed_counts or len(set(keep) & set(review.ids)) != len(keep):
        raise InvalidError(f"Keep one of {', '.join(review.ids)}, or all, or give a new text.")
    for memory in decision.retired:
        if memory.pinned:
            hint = f"Keep it, or run `gitmemo unpin {memory.id}` first."
            raise PinnedError(f"{memory.id} is pinned, so it cannot lose a review.", hint)
    if text is not None:
        secrets.refuse(fields.build({"text": text}, review.memories[0]).text)
    for memory in decision.retired:
        Transaction(workspace.store_for(memory.scope)).check_pin(memory, memory.forgotten())


def hold_back(workspace: Workspace, plan: Plan, always_allowed: int = 0) -> tuple[Plan, list[str]]:
    """Return the part of the plan that is safe unasked, and sentences on what is left out."""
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
        # All are held or none, since a fifth a day would empty the store all the same.
        share = store.catalog.count_with_status("active") * _PRUNED_SHARE
        if len(due) <= max(share, always_allowed):
            prunes += due
        else:
            held.append(
                f"Held back {plural(len(due), 'prune')}, over a fifth of the {store.kind} store; "
                "`gitmemo dream` shows them and asks."
            )
    return plan._replace(merges=merges, prunes=prunes), held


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
            for memory, _ in changes[1:]:  # A rehearsal ensures that no line is half staged.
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
        for writing, lines in self._lines.items():
            if writing.needs_review:
                self.done = [line for line in self.done if line not in lines]
                self.skipped.append("That waits for the user in `gitmemo review`.")
            writing.commit("dream", summarise(lines), self._details[writing])

    def _writer(self, memory: Memory) -> Transaction:
        return self._writers[self._workspace.store_for(memory.scope)]

    def _current(self, planned: Memory) -> Memory:
        """Return the memory with this dream's changes so far. Raise if someone else changed it."""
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
            writing.change(memory)  # It meets the texts and keys of its new namespace.
        else:
            writing.put(memory)
        self._details[writing].append(f'{memory.id} {why}: "{one_line(memory.text, 60)}"')

    def _changes(self, line: Line, current: list[Memory]) -> Iterator[_Step]:
        first, *others = current
        if isinstance(line, Prune):
            yield first.forgotten(f"pruned: {line.reason}"), f"pruned, {line.reason}"
        elif isinstance(line, Merge):
            yield combined(first, others), "took on the fields of its duplicates"
            why = f"merged into {first.id}, {line.reason}"
            for duplicate in others:
                yield duplicate.superseded(first.id, line.reason), why
        else:
            yield from _carry_out(self._workspace, line, current)


def _carry_out(
    workspace: Workspace, decision: Decision, current: Sequence[Memory]
) -> Iterator[_Step]:
    kept = [memory for memory in current if memory.id in decision.keep]
    losers = [memory for memory in current if memory.id not in decision.keep]
    # The review's own reason is not used: it quotes memories that may be personal, or purged later.
    why = f"reviewed as {decision.review.kind}"
    if not losers and len(kept) == 1:
        yield _reaffirmed(workspace, kept[0])
    elif not losers:
        for memory in keep_all(kept):
            yield memory, f"kept beside {', '.join(m.id for m in kept if m.id != memory.id)}"
    elif not kept and decision.text is None:
        yield from ((loser.forgotten(why), f"forgotten, {why}") for loser in losers)
    else:
        winner, *retired = keep_one(_winner(workspace, decision, kept, losers), losers, why)
        if not winner.pinned:
            yield winner, "kept in a review"
        for loser in retired:
            fate = f"replaced by {winner.id}" if loser.superseded_by else "forgotten"
            yield loser, f"{fate}, {why}"


def _winner(
    workspace: Workspace, decision: Decision, kept: list[Memory], losers: list[Memory]
) -> Memory:
    if decision.text is not None:
        return new_wording(workspace, losers, decision.text)
    winner = kept[0]
    if decision.review.kind == "contradiction":
        return winner
    # The losers may be out of date, so the winner takes none of their words or dates.
    own = {name: getattr(winner, name) for name in ("title", "description", "expires")}
    # A stale one gives nothing, since its paths may lead to code that is gone.
    sound = [loser for loser in losers if loser.id not in decision.review.stale]
    return combined(winner, sound)._replace(**own)


def _reaffirmed(workspace: Workspace, memory: Memory) -> _Step:
    if memory.is_expiring_pin:
        return memory._replace(expires=None), "kept as a pin, without its expiry"
    if is_orphan(memory, live_branches(workspace)):
        return memory._replace(scope="project"), "kept for the whole project, as its branch is gone"
    return Recall(workspace).confirmed(memory), "confirmed as still true"
