"""The write path. Every change that a caller makes to a memory passes `Transaction.put`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from gitmemo.errors import GitmemoError, InvalidError, NotFoundError, PinnedError
from gitmemo.git.trees import REGULAR, Entry
from gitmemo.model import fields, memory_file, secrets, timestamps
from gitmemo.model.lookup import Overlay, chain_end
from gitmemo.model.memory import TEAM_SCOPES, Memory
from gitmemo.store.caller import AGENT_SOURCES
from gitmemo.store.message import Message
from gitmemo.store.store import Store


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
