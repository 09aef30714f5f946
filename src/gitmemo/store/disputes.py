"""A dispute is two texts for one memory, or two memories for one key. It blocks nothing."""

from itertools import groupby
from typing import Any, NamedTuple

from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.model import fields, timestamps
from gitmemo.model.memory import Memory, Rival, new_id
from gitmemo.store.transaction import Transaction, add, transaction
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


def resolve(
    workspace: Workspace, reference: str, keep: int | None, both: bool, text: str | None
) -> list[Memory]:
    """Keep version number `keep`, or all of them, or new `text`. Returns the memories kept."""
    if (keep is not None) + both + (text is not None) != 1:
        raise InvalidError("Choose one of: a version to keep, both, or new text.")
    memory = workspace.find(reference)
    with transaction(workspace.store_for(memory.scope)) as writing:
        dispute = dispute_of(workspace, memory)
        if keep is not None and not 1 <= keep <= len(dispute.versions):
            raise InvalidError(f"There is no version {keep}.", "`gitmemo conflicts` numbers them.")
        if text is not None:
            text = fields.build({"text": text}, memory).text
        settle = _settle_text if dispute.kind == "text" else _settle_key
        # A fresh token on what is kept shows a merge that two people chose differently.
        kept = settle(writing, dispute, keep, text, (new_id(),))
        writing.commit("resolve", kept[0].text)
    return kept


def _settle_text(
    writing: Transaction, dispute: Dispute, keep: int | None, text: str | None, token: tuple[str]
) -> list[Memory]:
    memory, versions = dispute.memories[0], dispute.versions
    if text is not None:
        versions = [Rival(text, writing.store.caller.author.email)]
    elif keep is not None:
        versions = [versions[keep - 1]]
    body, *others = versions
    settled = memory._replace(text=body.text, rivals=(), resolved=token)
    kept = [writing.put(settled, writer=body.author)]
    for other in others:
        kept.append(add(writing, _sibling(settled, other)._replace(key=None)))
    return kept


def _settle_key(
    writing: Transaction, dispute: Dispute, keep: int | None, text: str | None, token: tuple[str]
) -> list[Memory]:
    holders = dispute.memories
    if keep is None and text is None:  # All stay, and all but one give up the key.
        holder = max(holders, key=lambda memory: memory.pinned)
        return [
            writing.put(
                memory._replace(key=memory.key if memory is holder else None, resolved=token)
            )
            for memory in holders
        ]
    winner = holders[keep - 1] if keep else next((m for m in holders if m.text == text), None)
    if winner is None:
        version = Rival(text or "", writing.store.caller.author.email)
        winner = _sibling(holders[-1], version)._replace(pinned=False)
    winner = writing.put(winner._replace(resolved=token))
    for memory in holders:
        if memory.id != winner.id:
            writing.put(memory.superseded(winner.id, f"a dispute over {memory.key} was resolved"))
    return [winner]


def _sibling(memory: Memory, version: Rival) -> Memory:
    """A new memory like `memory`, with another text."""
    now = timestamps.now()
    return memory._replace(
        id=new_id(),
        file="",
        text=version.text,
        author=version.author,
        edited_by=None,
        rivals=(),
        created=now,
        updated=now,
    )
