"""Disputes: two texts for one memory, or two memories for one key. They block nothing."""

from itertools import groupby
from typing import Any, NamedTuple

from gitmemo.errors import GitmemoError
from gitmemo.model.memory import Memory, Rival
from gitmemo.store.workspace import Workspace

_CONTESTED_KEY = """key IN (
    SELECT key FROM memories WHERE key IS NOT NULL AND status = 'active'
    GROUP BY key, namespace HAVING count(*) > 1
)"""


class Dispute(NamedTuple):
    kind: str  # "text" or "key".
    memories: list[Memory]

    @property
    def ids(self) -> list[str]:
        return [memory.id for memory in self.memories]

    @property
    def versions(self) -> list[Rival]:
        """In the order that `resolve` numbers them, from 1."""
        bodies = [Rival(memory.text, memory.writer) for memory in self.memories]
        return [*bodies, *self.memories[0].rivals] if self.kind == "text" else bodies

    def to_json(self) -> dict[str, Any]:
        versions = [version._asdict() for version in self.versions]
        return {"kind": self.kind, "ids": self.ids, "versions": versions}


def find_disputes(workspace: Workspace) -> list[Dispute]:
    """In the stores as last refreshed, on any branch."""
    disputes = []
    for store in workspace.existing_stores:
        with_rivals = store.catalog.select("has_rivals AND status = 'active'")
        disputes += [
            Dispute("text", [memory]) for memory in sorted(with_rivals, key=lambda m: m.id)
        ]
        holders = store.catalog.select(f"status = 'active' AND {_CONTESTED_KEY}")
        holders.sort(key=lambda memory: (_slot(memory), memory.created or "", memory.id))
        groups = (list(group) for _, group in groupby(holders, _slot))
        disputes += [Dispute("key", group) for group in groups if len(group) > 1]
    return [dispute for dispute in disputes if workspace.belongs_here(dispute.memories[0])]


def dispute_of(workspace: Workspace, memory: Memory) -> Dispute:
    for dispute in find_disputes(workspace):
        if memory.id in dispute.ids:
            return dispute
    raise GitmemoError(f"{memory.id} is not in dispute.", "`gitmemo conflicts` lists what is.")


def _slot(memory: Memory) -> tuple[str, str]:
    return memory.namespace, (memory.key or "").casefold()
