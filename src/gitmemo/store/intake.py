"""The way in for memories that no person typed: import, capture and the bridge.

They are redacted where an explicit write is refused, and never bring back a forgotten text.
"""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple

from gitmemo.errors import GitmemoError
from gitmemo.model import memory_file, secrets
from gitmemo.model.fields import string_list
from gitmemo.model.memory import Memory
from gitmemo.model.text import count
from gitmemo.store import editing, rules
from gitmemo.store.message import new_change
from gitmemo.store.store import Store
from gitmemo.store.transaction import Transaction, transaction
from gitmemo.store.workspace import MOVED, Workspace


class Outcome(NamedTuple):
    """What became of one record: "added", "present" or "skipped"."""

    result: str
    memory: Memory | None = None
    reason: str = ""


def take_in(
    workspace: Workspace,
    operation: str,
    records: Iterable[Mapping[str, Any]],
    dry_run: bool = False,
) -> list[Outcome]:
    """One outcome a record, in order, and one commit a store. A bad record costs no good one."""
    existing = workspace.refresh()
    records = list(records)
    outcomes = [_drafted(workspace, record) for record in records]
    stores = [o.memory and workspace.store_for(o.memory.scope) for o in outcomes]
    trailers = {"Change": new_change()}
    with ExitStack() as held:
        open_stores: dict[Store, Transaction] = {
            store: Transaction(store) if dry_run else held.enter_context(transaction(store))
            for store in sorted(filter(None, set(stores)), key=lambda store: store.folder)
        }
        forgetful = [store for store in existing if store.catalog.count("status = 'forgotten'")]
        for position, (store, (_, memory, _)) in enumerate(zip(stores, outcomes, strict=True)):
            if store and memory:
                has_id = bool(records[position].get("id"))
                outcomes[position] = _staged(
                    workspace, open_stores[store], forgetful, memory, has_id
                )
        for writing in () if dry_run else open_stores.values():
            staged = list(writing.memories.changed.values())
            summary = staged[0].text if len(staged) == 1 else count(len(staged))
            writing.commit(operation, summary, trailers=trailers)
    return outcomes


def _drafted(workspace: Workspace, record: Mapping[str, Any]) -> Outcome:
    try:
        allowed = string_list(record["allowed_secrets"]) if "allowed_secrets" in record else ()
        memory = editing.draft(workspace, secrets.redact(dict(record), allowed))
    except GitmemoError as error:
        return Outcome("skipped", reason=str(error))
    if memory.file and not memory_file.is_standard_path(memory.file, memory.id):
        memory = memory._replace(file="")
    return Outcome("added", memory.activated() if memory.pinned else memory)


def _staged(
    workspace: Workspace, writing: Transaction, forgetful: list[Store], memory: Memory, has_id: bool
) -> Outcome:
    try:
        known = writing.memories.get(memory.id) if has_id else None
        if known and known.reason != rules.UNDONE:
            return Outcome("present", known)
        twins = [twin for twin in writing.memories.twins(memory) if twin.reason != rules.UNDONE]
        if any(twin.is_active for twin in twins) and memory.is_active:
            return Outcome("present", rules.add(writing, memory))
        if memory.is_active and _was_forgotten(workspace, forgetful, memory):
            return Outcome("skipped", reason="It was forgotten. `gitmemo restore` brings it back.")
        if has_id:  # It was exported, so its key is held, or disputed, as it was there.
            return Outcome("added", writing.put(memory))
        return (
            Outcome("present", twins[0]) if twins else Outcome("added", rules.add(writing, memory))
        )
    except GitmemoError as error:
        return Outcome("skipped", reason=str(error))


def _was_forgotten(workspace: Workspace, stores: list[Store], memory: Memory) -> bool:
    return any(
        twin.status == "forgotten"
        and not (twin.reason or "").startswith((rules.UNDONE, MOVED))
        and twin.namespace in (memory.namespace, *workspace.namespaces)
        for store in stores
        for twin in store.catalog.with_text(memory.text)
    )
