"""The write path. Every change that a caller makes to a memory passes `Transaction.put`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from gitmemo.errors import GitmemoError, InvalidError, NotFoundError, PinnedError
from gitmemo.git.objects import REGULAR, Entry
from gitmemo.model import fields, memory_file, secrets, timestamps
from gitmemo.model.memory import TEAM_SCOPES, Memory, union
from gitmemo.model.twins import Overlay, chain_end
from gitmemo.store.caller import AGENT_SOURCES
from gitmemo.store.message import Message
from gitmemo.store.store import Store

UNDONE = "undone"


@contextmanager
def transaction(store: Store) -> Iterator["Transaction"]:
    """Lock the store, making it if need be. What is put and not committed is dropped."""
    with store.writing():
        yield Transaction(store)


class Transaction:
    """Made directly, without the lock, it only rehearses: it must not be committed."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._now = timestamps.now()
        self._begin()

    def _begin(self) -> None:
        catalog = self.store.catalog if self.store.exists else None
        self.memories = Overlay(beneath=catalog if catalog and catalog.last_row else None)
        self._problems = catalog.problems() if catalog else {}
        self._before: dict[str, Entry] = {}
        self._after: dict[str, bytes] = {}

    def get(self, memory_id: str) -> Memory:
        memory = self.memories.get(memory_id)
        if memory is None:
            raise NotFoundError(f"No memory has the id {memory_id}", "`gitmemo list` shows them.")
        return memory

    def put(self, memory: Memory, writer: str | None = None) -> Memory:
        """Stage a new or changed memory, or raise and stage nothing. Returns it as stored.

        A changed text is the caller's, unless it is an earlier `writer`'s that comes back.
        """
        old = self.memories.get(memory.id)
        if memory == old:
            return memory
        if old is None:
            memory = memory if memory.file else memory._replace(file=memory_file.new_path(memory))
        else:
            editor = writer or self.store.caller.author.email
            memory = memory._replace(file=old.file).revising(old, editor, self._now)
        self.check_pin(old, memory)
        self._check_place(memory)
        self._check_chain(memory)
        self._stage_file(old, memory)
        self.memories.set(memory)
        return memory

    def commit(
        self,
        operation: str,
        summary: str,
        details: Sequence[str] = (),
        trailers: Mapping[str, str] = {},
        even_if_empty: bool = False,
    ) -> bool:
        """Make one commit of all that was put. False, and no commit, if that is nothing."""
        changed = self.memories.changed
        if not changed and not even_if_empty:
            return False
        message = Message(operation, summary, details, list(changed), trailers)
        self.store.commit_known(self._before, self._after, changed.values(), message)
        self.store.announce_commit()
        self._begin()
        return True

    def check_pin(self, old: Memory | None, new: Memory) -> None:
        if old and old.pinned:
            unpin = f"Run `gitmemo unpin {old.id}` first."
            if not new.is_active:
                raise PinnedError(f"{old.id} is pinned, so it cannot be retired.", unpin)
            told = ("text", "title", "description", "scope")
            is_rewritten = any(getattr(new, name) != getattr(old, name) for name in told)
            if is_rewritten and self.store.caller.source in AGENT_SOURCES:
                raise PinnedError(f"{old.id} is pinned, so an agent cannot rewrite it.", unpin)
        elif new.pinned and not new.is_active:
            hint = f"Run `gitmemo restore {new.id}` first."
            raise GitmemoError(f"{new.id} is {new.status}, so it cannot be pinned.", hint)

    def _check_place(self, memory: Memory) -> None:
        fields.check_complete(memory)
        if (memory.scope in TEAM_SCOPES) != (self.store.kind == "project"):
            raise InvalidError(f"The {self.store.kind} store takes no {memory.scope} memory.")
        if problem := self._problems.get(memory.file):
            raise InvalidError(problem, "Fix that file first.")

    def _check_chain(self, memory: Memory) -> None:
        if memory.superseded_by and chain_end(Overlay([memory], self.memories), memory.id) is None:
            raise InvalidError(
                f"{memory.id} cannot be superseded by {memory.superseded_by}: that makes a loop.",
                f"Run `gitmemo restore {memory.superseded_by}` first.",
            )

    def _stage_file(self, old: Memory | None, new: Memory) -> None:
        if old is None:
            previous, content = b"", memory_file.render(new)
        else:
            previous = self._after.get(old.file) or self._stored_content(old)
            content = memory_file.rewrite(previous, old, new)
        if len(content) > memory_file.MAX_FILE_BYTES:
            raise memory_file.too_large()
        # One that a teammate committed must not keep us from forgetting or fixing its memory.
        present = secrets.fingerprints(previous.decode(errors="replace")) if previous else ()
        secrets.refuse(content.decode(), new.allowed_secrets + present)
        if previous and new.file not in self._after:
            self._before[new.file] = Entry(REGULAR, "", previous)
        self._after[new.file] = content

    def _stored_content(self, memory: Memory) -> bytes:
        entry = self.store.worktree.read(memory.file)
        if entry and entry.content == memory_file.render(memory):
            return memory_file.render(memory)
        # Not the file on disk, which may have been edited since the lock was taken.
        return self.store.snapshot(self.store.head, [memory.file]).content_of(memory)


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


def put_changed(transaction: Transaction, memory: Memory) -> Memory:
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
