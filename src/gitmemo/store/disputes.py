"""This module settles a dispute in one commit, by the rules in model/disputes.py."""

from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.model import fields, timestamps
from gitmemo.model.disputes import Dispute, keep_all, keep_one, marked_resolved, successor
from gitmemo.model.memory import Memory, Rival
from gitmemo.store.transaction import Transaction
from gitmemo.store.workspace import Workspace


def dispute_of(workspace: Workspace, memory: Memory) -> Dispute:
    for dispute in workspace.disputes():
        if memory.id in dispute.ids:
            return dispute
    raise GitmemoError(f"{memory.id} is not in dispute.", "`gitmemo conflicts` lists what is.")


def resolve(
    workspace: Workspace, reference: str, keep: int | None, both: bool, text: str | None
) -> list[Memory]:
    """Keep version number `keep`, or all of them, or new `text`. Return the memories kept."""
    if [keep is not None, both, text is not None].count(True) != 1:
        raise InvalidError("Choose one of: a version to keep, both, or new text.")
    memory = workspace.find(reference)
    with workspace.transaction(workspace.store_for(memory.scope)) as writing:
        dispute = dispute_of(workspace, memory)
        chosen = dispute.versions
        if keep is not None:
            if not 1 <= keep <= len(chosen):
                hint = "`gitmemo conflicts` numbers them."
                raise InvalidError(f"There is no version {keep}.", hint)
            chosen = [chosen[keep - 1]]
        elif text is not None:
            chosen = [Rival(fields.build({"text": text}, memory).text, workspace.author.email)]
        settle = _settle_text if dispute.kind == "text" else _settle_key
        kept = settle(writing, dispute.memories, chosen)
        writing.commit("resolve", kept[0].text)
    return kept


def _settle_text(writing: Transaction, memories: list[Memory], chosen: list[Rival]) -> list[Memory]:
    body, *others = chosen
    settled = marked_resolved(memories[0]._replace(text=body.text, rivals=()))
    kept = [writing.put(settled, writer=body.author)]
    for other in others:
        sibling = successor(settled, other, timestamps.now())
        kept.append(writing.add(sibling._replace(key=None, pinned=settled.pinned)))
    return kept


def _settle_key(writing: Transaction, holders: list[Memory], chosen: list[Rival]) -> list[Memory]:
    if len(chosen) > 1:
        return list(map(writing.put, keep_all(holders)))
    winner = next((memory for memory in holders if memory.text == chosen[0].text), None)
    winner = winner or successor(holders[-1], chosen[0], timestamps.now())
    losers = [memory for memory in holders if memory.id != winner.id]
    reason = f"a dispute over {winner.key} was resolved"
    stored = list(map(writing.put, keep_one(winner, losers, reason)))
    return stored[:1]
