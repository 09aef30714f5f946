"""This module adds the memories that no person typed: those of import, capture and the bridge.

A secret in one is redacted, where an explicit write is refused. No forgotten text is brought back.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

from gitmemo.errors import GitmemoError
from gitmemo.model import fields, memory_file, paths, secrets
from gitmemo.model.anchors import subjects_of
from gitmemo.model.memory import MOVED, Memory, derived_id, is_generated_id, namespace, store_kind
from gitmemo.model.progress import Progress, no_progress, tracked
from gitmemo.model.twins import are_twins, comparable
from gitmemo.store.anchoring import anchored
from gitmemo.store.edit import draft, summary_of
from gitmemo.store.store import Store
from gitmemo.store.tombstones import Tombstones
from gitmemo.store.transaction import UNDONE, Transaction
from gitmemo.store.workspace import Workspace

_FIELDS = frozenset(Memory._fields)
_OWN_ORIGIN = {"id", "commit", "anchors"}
_MOST_ANCHORED = 2000  # Looking for more memories in the code would take minutes.
_PLACING = ("type", "scope", "project", "branch", "session")


class AddResult(NamedTuple):
    """An AddResult says whether one record was "added", already "present" or "skipped"."""

    result: str
    memory: Memory | None = None
    reason: str = ""


def add_many(
    workspace: Workspace,
    operation: str,
    records: Iterable[Mapping[str, Any]],
    dry_run: bool = False,
    progress: Progress = no_progress,
    finish: Callable[[Transaction, list[tuple[Memory, AddResult]]], None] | None = None,
) -> list[AddResult]:
    """Add the records in one commit for each store, and return their outcomes in order.

    A bad record does not stop the others. Another tool's supersessions come as `original_id` and
    `original_superseded_by`. `finish` may add to each commit, given its drafts and their outcomes.
    """
    adder, records = BulkAdder(workspace), list(records)
    outcomes = [adder.draft(record) for record in tracked(records, "Checking", progress)]
    drafts = [(n, outcome.memory) for n, outcome in enumerate(outcomes) if outcome.memory]
    drafts = _with_anchors(workspace, drafts, records)
    # Another tool's retired copy of a text must not stand in the way of its active one.
    drafts.sort(key=lambda pair: not pair[1].is_active and not records[pair[0]].get("id"))
    ids = {_original(memory, "original_id"): memory.id for _, memory in drafts}
    stores = {workspace.store_for(scope) for scope in {memory.scope for _, memory in drafts}}
    rehearsal = nullcontext({store: Transaction(store) for store in stores})
    with rehearsal if dry_run else workspace.transactions(stores) as open_stores:
        for position, memory in tracked(drafts, "Trying" if dry_run else "Saving", progress):
            if "original_superseded_by" in memory.extra and memory.status == "superseded":
                successor = ids.get(_original(memory, "original_superseded_by"))
                memory = memory._replace(superseded_by=successor)
            writing = open_stores[workspace.store_for(memory.scope)]
            outcome = adder.stage(writing, memory, bool(records[position].get("id")))
            if outcome.memory and "original_id" in memory.extra:
                ids[_original(memory, "original_id")] = outcome.memory.id
            if outcome.result == "added" and outcomes[position].reason:
                outcome = outcome._replace(reason=outcomes[position].reason)
            outcomes[position] = outcome
        for store, writing in open_stores.items():
            if finish:
                own = [(m, outcomes[n]) for n, m in drafts if store_kind(m.scope) == store.kind]
                finish(writing, own)
            if not dry_run:
                commit(writing, operation)
    return outcomes


def _with_anchors(
    workspace: Workspace, drafts: list[tuple[int, Memory]], records: list[Mapping[str, Any]]
) -> list[tuple[int, Memory]]:
    """Anchor the new memories that name code. An exported one says for itself when it was true."""
    if len(drafts) > _MOST_ANCHORED:
        return drafts
    new = {n: m for n, m in drafts if m.is_active and not records[n].keys() & _OWN_ORIGIN}
    found = dict(zip(new, anchored(workspace, list(new.values())), strict=True))
    about_code = {n: memory for n, memory in found.items() if memory.paths or subjects_of(memory)}
    return [(n, about_code.get(n, memory)) for n, memory in drafts]


def commit(writing: Transaction, operation: str, trailers: Mapping[str, str] = {}) -> None:
    writing.commit(
        operation, summary_of(list(writing.memories.changed.values())), trailers=trailers
    )


def put_undated(writing: Transaction, memory: Memory) -> Memory:
    """Put a memory and keep its date, which is that of its text and not of this change."""
    checked = writing.put(memory)
    return writing.put_copy(checked._replace(updated=memory.updated))


class BulkAdder:
    """A BulkAdder offers the two steps of `add_many` to a caller with its own transaction."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._filled = [store for store in workspace.refresh() if store.catalog.last_row]
        self._forgetful = [s for s in self._filled if s.catalog.count_with_status("forgotten")]
        self.purged = Tombstones.of(*workspace.existing_stores)
        self._blanks: dict[str, Memory] = {}
        project_key = workspace.project.key if workspace.project else None
        self._caller = f"{workspace.author.email} {project_key}"

    def draft(self, record: Mapping[str, Any]) -> AddResult:
        try:
            given = {name: value for name, value in record.items() if value not in (None, [])}
            if isinstance(text := given.get("text"), str) and len(text) > fields.MAX_TEXT_BYTES:
                fields.build({"text": text}, Memory("", ""))  # Refuse it before the slow scan.
            allowed = (
                fields.string_list(given["allowed_secrets"]) if "allowed_secrets" in given else ()
            )
            redacted = secrets.redact(given, allowed)
            memory = self._built(redacted)
            if redacted != given and not memory.is_for_team:  # The user's own numbers may stay.
                redacted = secrets.redact(given, allowed, shared=False)
                memory = self._built(redacted)
        except GitmemoError as error:
            return AddResult("skipped", reason=str(error))
        if redacted != given and self.purged.has_text(str(given.get("text"))):
            return AddResult("skipped", reason="It was purged.")
        if blanks := [name for name in record.keys() - given - _FIELDS if _is_unknown(name)]:
            unknown = {name: record[name] for name in sorted(blanks)}
            memory = memory._replace(extra={**memory.extra, **unknown})
        memory_id = memory.id or self._lasting_id(memory)
        is_placed = memory.file and memory_file.is_standard_path(memory.file, memory_id)
        file = memory.file if is_placed else ""
        memory = memory._replace(id=memory_id, file=file, updated=memory.updated or memory.created)
        if memory.pinned and not memory.is_active:
            memory = memory.activated()
        was_redacted = redacted != given and secrets.REDACTED in repr(redacted)
        remark = "A secret in it was redacted." if was_redacted else _idle_path(memory)
        return AddResult("added", memory, remark)

    def knows(self, record: Mapping[str, Any]) -> bool:
        """Return whether the record has come in before, whatever has become of it since."""
        if self.purged.has_text(str(record.get("text"))):
            return True
        memory = self.draft(record).memory if self._filled else None
        if memory is None:
            return False
        for store in self._filled:
            twins = [m for m in store.catalog.with_text(memory.text) if are_twins(m, memory)]
            for known in filter(None, [store.catalog.get(memory.id), *twins]):
                if known.reason != UNDONE:
                    return True
        return False

    def stage(self, writing: Transaction, memory: Memory, is_exported: bool = False) -> AddResult:
        try:
            known = writing.memories.get(memory.id) or self._moved_away(writing.store, memory)
            if known is None or known.reason == UNDONE:
                return self._stage_unknown(writing, memory, is_exported)
            if not is_exported or comparable(known.text) == comparable(memory.text):
                return AddResult("present", known)
            if is_generated_id(memory.id):
                return AddResult(
                    "present", known, f"{known.id} has another text here, and keeps it."
                )
            # Two files may both number their records from 1.
            extra = {**memory.extra, "original_id": memory.id}
            return self.stage(
                writing, memory._replace(id=self._lasting_id(memory), file="", extra=extra)
            )
        except GitmemoError as error:
            return AddResult("skipped", reason=str(error))

    def _built(self, values: dict[str, Any]) -> Memory:
        """Build a record's memory on a cached blank, since placing one is the costliest step."""
        # Most records are placed alike, so few blanks are needed.
        place = {name: values[name] for name in values if name.strip().lower() in _PLACING}
        if (key := repr(place)) not in self._blanks:
            blank = draft(self._workspace, place | {"text": "-"})
            self._blanks[key] = blank._replace(id="", text="", updated=None)
        memory = fields.build(
            {n: v for n, v in values.items() if n not in place}, self._blanks[key]
        )
        fields.check_complete(memory)
        return memory

    def _stage_unknown(self, writing: Transaction, memory: Memory, is_exported: bool) -> AddResult:
        if self.purged.cover(memory):
            return AddResult("skipped", reason="It was purged.")
        if memory.rivals:
            rivals = (rival for rival in memory.rivals if not self.purged.has_text(rival.text))
            memory = memory._replace(rivals=tuple(rivals))
        twins = [twin for twin in writing.memories.twins(memory) if twin.reason != UNDONE]
        if memory.is_active and any(twin.is_active for twin in twins):
            return AddResult("present", writing.add(memory))
        if memory.is_active and (forgotten := self._forgotten_twin(memory)):
            reason = f"It was forgotten. `gitmemo restore {forgotten.id}` brings it back."
            return AddResult("skipped", forgotten, reason)
        if is_exported:  # Its key is held, or disputed, as it was where it came from.
            return AddResult("added", writing.put(memory))
        if twins:
            return AddResult("present", twins[0])
        for holder in writing.memories.key_holders(memory):
            is_older = (memory.updated or "") < (holder.updated or "")
            if is_older and memory.is_active and not memory.pinned:
                memory = memory.superseded(holder.id, f"an older value for {memory.key}")
                return AddResult("added", writing.put(memory))
        return AddResult("added", writing.claim_key(writing.put(memory)))

    def _lasting_id(self, memory: Memory) -> str:
        """Derive an id from the record, so that it is known again even after an edit or a move."""
        place = namespace(memory.scope, memory.project, memory.branch, memory.session)
        seed = (self._caller, place, memory.key or "", comparable(memory.text))
        return derived_id("\0".join(seed))

    def _moved_away(self, store: Store, memory: Memory) -> Memory | None:
        others = (other.catalog.get(memory.id) for other in self._filled if other is not store)
        found = filter(None, others)
        return next((m for m in found if m.is_withheld or (m.is_active and memory.is_active)), None)

    def _forgotten_twin(self, memory: Memory) -> Memory | None:
        twins = (twin for store in self._forgetful for twin in store.catalog.with_text(memory.text))
        for twin in twins:
            is_here = twin.namespace in (memory.namespace, *self._workspace.namespaces)
            was_chosen = not (twin.reason or "").startswith((UNDONE, MOVED))
            if twin.status == "forgotten" and was_chosen and is_here:
                return twin
        return None


def _idle_path(memory: Memory) -> str:
    """Tell of a path that can never match. Its memory is still worth having."""
    for path in memory.paths:
        try:
            paths.check_limits(path)
        except GitmemoError as error:
            return f"One of its paths never matches. {error.message}"
    return ""


def _original(memory: Memory, field: str) -> tuple[str | None, str]:
    return memory.source, str(memory.extra.get(field))


def _is_unknown(name: str) -> bool:
    return name.strip().lower() not in _FIELDS and name.isprintable() and len(name) <= 200
