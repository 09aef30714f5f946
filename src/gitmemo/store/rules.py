"""The rules of a namespace: one memory a text, and one holder a key."""

from gitmemo.errors import InvalidError
from gitmemo.model import timestamps
from gitmemo.model.memory import TEAM_SCOPES, Memory, union
from gitmemo.store.transaction import Transaction

UNDONE = "undone"


def add(transaction: Transaction, memory: Memory) -> Memory:
    """Put a new memory. If its text is there already, that memory gains what this one adds."""
    if twin := active_twin(transaction, memory):
        merged = twin.absorbing(memory)
        if twin.type == "fact" != memory.type:
            merged = merged._replace(type=memory.type, importance=memory.importance)
        if twin.expires and (memory.expires is None or memory.expires > twin.expires):
            merged = merged._replace(expires=memory.expires)
        memory = merged._replace(
            allowed_secrets=union(twin.allowed_secrets, memory.allowed_secrets)
        )
    return claim_key(transaction, transaction.put(memory))


def change(transaction: Transaction, memory: Memory) -> Memory:
    """Put a changed memory. It claims its key if it did not hold it before."""
    old = transaction.get(memory.id)
    is_new_here = (old.namespace, old.is_active) != (memory.namespace, memory.is_active)
    may_repeat = memory.is_active and (is_new_here or old.text != memory.text)
    if may_repeat and (twin := active_twin(transaction, memory)):
        raise InvalidError(f"{twin.id} already says that.", "Use that one, or forget it first.")
    stored = transaction.put(memory)
    if stored.is_active and stored.expires and stored.has_expired(timestamps.now()):
        transaction.store.caller.notify(
            f"{stored.id} expired on {stored.expires[:10]}, so it is not recalled. "
            f'`gitmemo edit {stored.id} --expires ""` lifts that.'
        )
    return claim_key(transaction, stored) if is_new_here or old.key != memory.key else stored


def claim_key(transaction: Transaction, memory: Memory) -> Memory:
    """Supersede the key's other holders. A pinned one stays, in dispute."""
    for holder in transaction.memories.key_holders(memory) if memory.is_active else ():
        if holder.pinned:
            transaction.store.caller.notify(
                f"{holder.id} is pinned and also holds the key {holder.key}, so the two are in "
                "dispute. See `gitmemo conflicts`."
            )
        else:
            transaction.put(holder.superseded(memory.id, f"a new value for {memory.key}"))
    return memory


def supersede(transaction: Transaction, replaced: list[Memory], successor: Memory) -> None:
    for old in replaced:
        if (old.scope in TEAM_SCOPES) != (successor.scope in TEAM_SCOPES):
            raise InvalidError(
                f"{old.id} is in the other store, so this cannot supersede it.",
                f"Give --scope {old.scope}, or forget it.",
            )
        transaction.put(transaction.get(old.id).superseded(successor.id))


def active_twin(transaction: Transaction, memory: Memory) -> Memory | None:
    return next((twin for twin in transaction.memories.twins(memory) if twin.is_active), None)
