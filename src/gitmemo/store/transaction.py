"""Every change that a caller makes to a memory passes `Transaction.put`, so the rules live here.

The rules cover pins, what an agent may do, secrets, limits and loops of supersession. They also
keep one memory for a text, and one holder for a key.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from gitmemo.errors import GitmemoError, InvalidError, NotFoundError, PinnedError, ReviewNeededError
from gitmemo.git.objects import REGULAR, Entry
from gitmemo.model import fields, memory_file, secrets, timestamps
from gitmemo.model.memory import PROPOSED_SCOPE, Memory, store_kind
from gitmemo.model.twins import SAME_TEXT, Overlay, absorb, chain_end
from gitmemo.store.message import Message, new_change
from gitmemo.store.remote import remote_of
from gitmemo.store.store import Store

UNDONE = "undone"
_AGENT_SOURCES = ("mcp", "capture")

# No context shows these fields, so an agent may change them on a standing memory.
_NEVER_SHOWN = (
    *("tags", "category", "file", "commit", "updated", "edited_by"),
    *("resolved", "distinct_from", "allowed_secrets"),
)
# Saving a text again never rewords the memory that has it.
_KEPT_BY_A_TWIN = ("title", "description", "category", "confidence")


class Transaction:
    """A Transaction stages changes to one store's memories, and commits them together.

    One that is made directly, without the lock, only rehearses and must not be committed.
    """

    def __init__(self, store: Store, change: str = "") -> None:
        self.store = store
        self._change = change or new_change()
        self._is_agents = store.caller.source in _AGENT_SOURCES
        self._now = timestamps.now()
        self._begin()

    def get(self, memory_id: str) -> Memory:
        memory = self.memories.get(memory_id)
        if memory is None:
            raise NotFoundError(f"No memory has the id {memory_id}", "`gitmemo list` shows them.")
        return memory

    def put(self, memory: Memory, writer: str | None = None) -> Memory:
        """Stage a new or changed memory and return it as stored, or raise and stage nothing.

        A changed text is credited to the caller, or to `writer` if it is theirs that comes back.
        """
        old = self.memories.get(memory.id)
        if memory == old:
            return memory
        if old is None:
            if not memory.file:
                memory = memory._replace(file=memory_file.new_path(memory))
        else:
            editor = writer or self.store.caller.checkout.author.email
            memory = memory._replace(file=old.file).revising(old, editor, self._now)
        self.check_allowed(old, memory)
        self._check_place(memory)
        self._check_chain(memory)
        self._stage_file(old, memory)
        self.memories.set(memory)
        return memory

    def add(self, memory: Memory) -> Memory:
        """Put a new memory. If its text is there already, that memory gains what this one adds."""
        if twin := self.active_twin(memory):
            kept = {name: getattr(twin, name) for name in _KEPT_BY_A_TWIN}
            merged = absorb(twin, memory)
            importance = twin.importance if merged.type == twin.type else memory.importance
            memory = merged._replace(**kept, importance=importance)
        return self.claim_key(self.put(memory))

    def change(self, memory: Memory) -> Memory:
        """Put a changed memory. It claims its key if it did not hold it before."""
        old = self.get(memory.id)
        is_new_here = (old.namespace, old.is_active) != (memory.namespace, memory.is_active)
        may_repeat = memory.is_active and (is_new_here or old.text != memory.text)
        if may_repeat and (twin := self.active_twin(memory)):
            raise InvalidError(f"{twin.id} already says that.", "Use that one, or forget it first.")
        stored = self.put(memory)
        if stored.is_active and stored.expires and stored.has_expired(self._now):
            self.store.caller.warn(
                f"{stored.id} expired on {stored.expires[:10]}, so it is not recalled. "
                f'`gitmemo edit {stored.id} --expires ""` lifts that.'
            )
        return self.claim_key(stored) if is_new_here or old.key != memory.key else stored

    def put_or_merge(self, memory: Memory) -> Memory:
        """Put a memory that nobody can be asked about. If it has a twin, the twin absorbs it.

        Its key is not claimed, so another value for that is a dispute.
        """
        twin = self.active_twin(memory) if memory.is_active else None
        if twin is None:
            return self.put(memory)
        if self.memories.get(memory.id):
            unpinned = self.put(memory._replace(pinned=False))
            self.put(unpinned.superseded(twin.id, SAME_TEXT))
        return self.put(absorb(twin, memory))

    def claim_key(self, memory: Memory) -> Memory:
        """Supersede the key's other holders. A pinned one stays, in dispute."""
        if not memory.is_active:
            return memory
        for holder in self.memories.key_holders(memory):
            if holder.pinned:
                self.store.caller.warn(
                    f"{holder.id} is pinned and also holds the key {holder.key}, so the two are in "
                    "dispute. See `gitmemo conflicts`."
                )
            else:
                self.put(holder.superseded(memory.id, f"a new value for {memory.key}"))
        return memory

    def supersede(self, replaced: Iterable[Memory], successor: Memory) -> None:
        for old in replaced:
            if store_kind(old.scope) != store_kind(successor.scope):
                raise InvalidError(
                    f"{old.id} is in the other store, so this cannot supersede it.",
                    f"Give --scope {old.scope}, or forget it.",
                )
            self.put(self.get(old.id).superseded(successor.id))

    def active_twin(self, memory: Memory) -> Memory | None:
        return next((twin for twin in self.memories.twins(memory) if twin.is_active), None)

    @contextmanager
    def as_upkeep(self) -> Iterator[None]:
        """Count what is put inside as gitmemo's own decision, even in an agent's process."""
        was_agents, self._is_agents = self._is_agents, False
        try:
            yield
        finally:
            self._is_agents = was_agents

    def commit(
        self,
        operation: str,
        summary: str,
        details: Sequence[str] = (),
        trailers: Mapping[str, str] = {},
        even_if_empty: bool = False,
    ) -> bool:
        """Make one commit of all that was put. If that is nothing, make none and return False."""
        changed = self.memories.changed
        if not changed and not even_if_empty:
            return False
        message = Message(
            operation, summary, details, list(changed), {"Change": self._change, **trailers}
        )
        self.store.commit_memories(self._before, self._after, changed.values(), message)
        self._begin()
        return True

    def check_allowed(self, old: Memory | None, new: Memory) -> None:
        """Raise if this caller may not turn `old` into `new`."""
        if self._is_agents and self.store.project:
            self._check_agent(old, new)
        self._check_pin(old, new)

    def _begin(self) -> None:
        catalog = self.store.catalog if self.store.exists else None
        self.memories = Overlay(beneath=catalog if catalog and catalog.last_row else None)
        self._problems = catalog.problems() if catalog else {}
        self._before: dict[str, Entry] = {}
        self._after: dict[str, bytes] = {}

    def _check_agent(self, old: Memory | None, new: Memory) -> None:
        """Raise if an agent would change what the team's agents are told, or empty the inbox."""
        if new.extra.get(PROPOSED_SCOPE) and new.is_active and not (old and old.is_active):
            raise ReviewNeededError(f"An agent cannot take {new.id} out of the inbox.")
        # The host asks its user before it runs the tool that pins and unpins.
        was_pinned = old is not None and old.pinned
        changes_pin = (new.pinned and not was_pinned) or (was_pinned and not new.pinned)
        if remote_of(self.store) is None or changes_pin:
            return
        if old and _looks_the_same(old, new):
            return
        touched = [new] if _is_in_every_context(new) or (old and old.is_standing) else []
        # Another value for a standing memory's key disputes or hides it, on whichever branch.
        if new.key and new.is_active:
            touched += [m for m in self.memories.with_key(new.key) if m.is_active and m.is_standing]
        if touched:
            raise ReviewNeededError(
                f"An agent cannot change {touched[0].id}: every agent on the team is told it."
            )

    def _check_pin(self, old: Memory | None, new: Memory) -> None:
        if old and old.pinned:
            unpin = f"Run `gitmemo unpin {old.id}` first."
            if not new.is_active:
                raise PinnedError(f"{old.id} is pinned, so it cannot be retired.", unpin)
            told = ("text", "title", "description", "scope")
            is_rewritten = any(getattr(new, name) != getattr(old, name) for name in told)
            if is_rewritten and self._is_agents:
                raise PinnedError(f"{old.id} is pinned, so an agent cannot rewrite it.", unpin)
        elif new.pinned and not new.is_active:
            hint = f"Run `gitmemo restore {new.id}` first."
            raise GitmemoError(f"{new.id} is {new.status}, so it cannot be pinned.", hint)

    def _check_place(self, memory: Memory) -> None:
        fields.check_complete(memory)
        if store_kind(memory.scope) != self.store.kind:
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
        # A secret that a teammate committed must not keep us from forgetting or fixing its memory.
        present = secrets.fingerprints(previous.decode(errors="replace")) if previous else ()
        secrets.refuse(content.decode(), new.allowed_secrets + present)
        if previous and new.file not in self._after:
            self._before[new.file] = Entry(REGULAR, "", previous)
        self._after[new.file] = content

    def _stored_content(self, memory: Memory) -> bytes:
        entry = self.store.worktree.read(memory.file)
        if entry and entry.content == memory_file.render(memory):
            return memory_file.render(memory)
        # The commit is read, since the file may have been edited after the lock was taken.
        return self.store.snapshot(self.store.head, [memory.file]).content_of(memory)


def _is_in_every_context(memory: Memory) -> bool:
    """A context has each version of a disputed text too. A retired memory can be restored."""
    return memory.is_standing or (memory.is_active and bool(memory.rivals))


def _looks_the_same(old: Memory, new: Memory) -> bool:
    """Return whether a context would show no new words for it."""
    expected = old._replace(**{name: getattr(new, name) for name in _NEVER_SHOWN})
    versions = [old.text, *(rival.text for rival in old.rivals)]
    if new.text in versions and not new.rivals:  # One of the disputed versions was chosen.
        expected = expected._replace(text=new.text, rivals=())
    return new == expected
