"""Carries out merges, prunes and decisions, in one commit a store."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from gitmemo.dream.decisions import Change, carry_out, check_decision
from gitmemo.dream.merges import combined
from gitmemo.dream.proposals import Decision, Merge, Plan, Prune, ids_of
from gitmemo.errors import GitmemoError
from gitmemo.model.memory import Memory
from gitmemo.model.text import count, one_line
from gitmemo.store import rules
from gitmemo.store.message import new_change
from gitmemo.store.store import Store
from gitmemo.store.transaction import Transaction, transaction
from gitmemo.store.workspace import Workspace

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
    return ", ".join(count(number, kind) for kind, number in kinds.items()) or "no change"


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
            rules.change(writing, memory)  # It meets the texts and keys of its new namespace.
        else:
            writing.put(memory)
        self._details[writing].append(f'{memory.id} {why}: "{one_line(memory.text, 60)}"')

    def _changes(self, line: Line, current: list[Memory]) -> Iterator[Change]:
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
