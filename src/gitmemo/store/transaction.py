"""Every change that a caller makes to a memory passes `Transaction.put`, so the rules live here.

The rules cover pins, what an agent may do, secrets, limits and loops of supersession. They also
keep one memory for a text, and one holder for a key.
"""

from collections.abc import Iterable, Mapping, Sequence

from gitmemo.errors import GitmemoError, InvalidError, PinnedError, ReviewNeededError, VanishedError
from gitmemo.git.objects import REGULAR, Entry
from gitmemo.model import fields, memory_file, secrets, timestamps
from gitmemo.model.memory import WORDING, Memory, new_id, store_kind
from gitmemo.model.proposals import Change, proposals_for, with_later_edits
from gitmemo.model.text import one_line
from gitmemo.model.twins import SAME_TEXT, Overlay, absorb, chain_end
from gitmemo.store import proposed
from gitmemo.store.message import AUTOMATIC, BACKGROUND_SOURCES, Message
from gitmemo.store.remote import has_team, remote_of
from gitmemo.store.seen import note_own_changes
from gitmemo.store.store import Store

UNDONE = "undone"

# Saving a text again never rewords the memory that has it.
_KEPT_BY_A_TWIN = ("title", "description", "category", "confidence")
# An import or a dream has a report of its own.
_SINGLE_WRITES = ("remember", "pin", "edit", "move", "restore")


class Transaction:
    """A Transaction stages changes to one store's memories, and commits them together.

    What only a person may give the team is committed to `inbox` instead, as proposals. One that is
    made directly, without the lock, only rehearses and must not be committed.
    """

    def __init__(self, store: Store, change: str = "", inbox: "Transaction | None" = None) -> None:
        self.store = store
        self._change = change
        self._inbox = inbox
        self._is_agents = store.caller.is_agents
        self.needs_review = False  # What is staged would go to the inbox.
        self._proposals: dict[str, Memory] = {}
        self._now = timestamps.now()
        self._begin()

    def get(self, memory_id: str) -> Memory:
        memory = self.memories.get(memory_id)
        if memory is None:
            raise VanishedError(f"No memory has the id {memory_id}", "`gitmemo list` shows them.")
        return memory

    def put(self, memory: Memory, writer: str | None = None) -> Memory:
        """Stage a new or changed memory and return it as stored, or raise and stage nothing.

        A changed text is credited to the caller, or to `writer` if it is theirs that comes back.
        """
        old = self.memories.get(memory.id)
        if memory == old and memory.file not in self._mendable:
            return memory
        if old is None:
            if not memory.file:
                memory = memory._replace(file=memory_file.new_path(memory))
        elif memory != old:
            editor = writer or self.store.caller.checkout.author.email
            memory = memory._replace(file=old.file).revising(old, editor, self._now)
            memory = with_later_edits(old, memory) if old.extra else memory
            if self._is_agents and _is_reworded(old, memory) and writer is None:
                memory = memory._replace(source=self.store.caller.source)
        self._check_protection(old, memory)
        memory = self._without_silent_expiry(old, memory)
        self._check_place(memory)
        self._check_not_orgs(old, memory)
        self._check_chain(memory)
        self._stage(old, memory)
        self.needs_review = self.needs_review or self._takes_a_person(old, memory)
        return memory

    def put_copy(self, memory: Memory) -> Memory:
        """Stage a memory exactly as it is. It has met the rules already, as in the other store."""
        old = self.memories.get(memory.id)
        memory = memory._replace(file=old.file if old else memory_file.new_path(memory))
        self._stage(old, memory, checks_secrets=False)
        return memory

    def put_file(self, path: str, content: bytes) -> None:
        """Stage a new file that is no memory, and must be committed together with them."""
        self._after[path] = content

    def add(self, memory: Memory) -> Memory:
        """Put a new memory. If its text is there already, that memory gains what this one adds."""
        if twin := self.active_twin(memory):
            kept = {name: getattr(twin, name) for name in _KEPT_BY_A_TWIN}
            merged = absorb(twin, memory)
            importance = twin.importance if merged.type == twin.type else memory.importance
            memory = merged._replace(**kept, importance=importance)
        elif memory.is_expiring_pin and not self.store.caller.is_stored(memory.id):
            raise _pins_never_expire()
        return self.claim_key(self.put(memory))

    def change(self, memory: Memory, writer: str | None = None) -> Memory:
        """Put a changed memory. It claims its key if it did not hold it before."""
        old = self.get(memory.id)
        is_new_here = (old.namespace, old.is_active) != (memory.namespace, memory.is_active)
        may_repeat = memory.is_active and (is_new_here or old.text != memory.text)
        if may_repeat and (twin := self.active_twin(memory)):
            raise InvalidError(f"{twin.id} already says that.", "Use that one, or forget it first.")
        self.check_pin(old, memory)
        stored = self.put(memory, writer)
        self.warn_if_expired(stored)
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
                self._lost_keys.append(holder)
        return memory

    def supersede(self, replaced: Iterable[Memory], successor: Memory) -> None:
        for old in replaced:
            kind = store_kind(old.scope)
            if kind == store_kind(successor.scope):
                self.put(self.get(old.id).superseded(successor.id))
            elif self.needs_review and kind == "personal":  # The successor's proposal goes there.
                self._own_replaced.setdefault(successor.id, []).append(old)
            elif successor.is_proposal and kind == store_kind(successor.reach):
                # It will supersede the team's memory once it is accepted.
                self.check_pin(old, old.superseded(successor.id))
                self.put(self.get(successor.id).amending([old.id]))
            else:
                raise InvalidError(
                    f"{old.id} is in another store, so this cannot supersede it.",
                    f"Give --scope {old.scope}, or forget it.",
                )

    def warn_if_expired(self, memory: Memory) -> None:
        if memory.is_active and memory.expires and memory.has_expired(self._now):
            self.store.caller.warn(
                f"{memory.id} expired on {memory.expires[:10]}, so it is not recalled. "
                f'`gitmemo edit {memory.id} --expires ""` lifts that.'
            )

    def active_twin(self, memory: Memory) -> Memory | None:
        return next((twin for twin in self.memories.twins(memory) if twin.is_active), None)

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
        if not self._after and not even_if_empty:
            return False
        changes = [(self._originals[id_], memory) for id_, memory in changed.items()]
        if self.needs_review:
            self._propose(changes)
        else:
            marks = {"Change": self._change, **trailers} if self._change else trailers
            message = Message(operation, summary, details, list(changed), marks)
            self.store.commit_memories(self._before, self._after, changed.values(), message)
            if not self._is_agents and operation != "adopt":  # Its user has not read those.
                note_own_changes(self.store, changes)
            if operation in _SINGLE_WRITES:
                _say_what_lost_its_key(self.store, self._lost_keys)
            if operation not in AUTOMATIC and self.store.is_teams:
                _say_if_it_stays(self.store)
            elif operation not in AUTOMATIC:
                proposed.keep_in_step(self.store.caller, changes)
        self._begin()
        return True

    def outcome(self, memory: Memory) -> Memory:
        """Return a memory that was put and committed, or the proposal that waits in its place."""
        return self._proposals.get(memory.id, memory)

    def check_pin(self, old: Memory, new: Memory) -> None:
        """Raise if a pin keeps this caller from turning `old` into `new`."""
        self._check_protection(old, new)
        if new.is_expiring_pin and new.expires != old.expires:
            raise _pins_never_expire()

    def _check_protection(self, old: Memory | None, new: Memory) -> None:
        if old and old.pinned:
            unpin = f"Run `gitmemo unpin {old.id}` first."
            if not new.is_active:
                raise PinnedError(f"{old.id} is pinned, so it cannot be retired.", unpin)
            if self._is_agents and (_is_reworded(old, new) or old.scope != new.scope):
                raise PinnedError(f"{old.id} is pinned, so an agent cannot rewrite it.", unpin)
        elif new.pinned and not new.is_active:
            hint = f"Run `gitmemo restore {new.id}` first."
            raise GitmemoError(f"{new.id} is {new.status}, so it cannot be pinned.", hint)

    def _without_silent_expiry(self, old: Memory | None, new: Memory) -> Memory:
        """Pinning lifts an expiry. An import or an undo brings back a pin as it was, and warns."""
        if not new.is_expiring_pin:
            return new
        date = (new.expires or "")[:10]
        if old and not old.pinned:
            self.store.caller.warn(f"A pin never expires, so {new.id} loses its expiry of {date}.")
            return new._replace(expires=None)
        if old is None or old.expires != new.expires:
            self.store.caller.warn(f"{new.id} is pinned, so its expiry of {date} is ignored.")
        return new

    def _begin(self) -> None:
        catalog = self.store.catalog if self.store.exists else None
        self.memories = Overlay(beneath=catalog if catalog and catalog.last_row else None)
        self.needs_review = False
        self._problems = catalog.problems() if catalog else {}
        self._mendable = self.store.mendable_paths if self._problems else set()
        self._own_replaced: dict[str, list[Memory]] = {}
        self._originals: dict[str, Memory | None] = {}
        self._lost_keys: list[Memory] = []
        self._before: dict[str, Entry] = {}
        self._after: dict[str, bytes] = {}

    def _takes_a_person(self, old: Memory | None, new: Memory) -> bool:
        """Return whether this is an agent's change that has to wait in the inbox."""
        if not self._is_agents or not has_team(self.store):
            return False
        caller = self.store.caller
        if not self.store.settings.agents_share or caller.is_visiting:
            return True
        # A disputed text is in every context too, and another value for a key hides the first.
        touched = [new, *filter(None, [old])]
        if new.key and new.is_active:
            touched += [other for other in self.memories.with_key(new.key) if other.is_active]
            touched += caller.held_by_org(new)
        return any(memory.steers or memory.rivals for memory in touched)

    def _propose(self, changes: list[Change]) -> None:
        inbox, caller, project = self._inbox, self.store.caller, self.store.caller.project
        if inbox is None or project is None:
            raise ReviewNeededError("An agent cannot change the team's memories.")
        origin = Memory("", "", project=project.key, source=caller.source, created=self._now)
        origin = origin._replace(author=caller.checkout.author.email)
        waiting = [m for m in inbox.store.catalog.for_the_team(project.key) if m.is_proposal]
        proposals = proposals_for(changes, waiting, origin)
        if not proposals:
            raise ReviewNeededError("An agent cannot change a memory that the team has retired.")
        for memory_id, proposal in proposals.items():
            self._proposals[memory_id] = stored = _add_proposal(inbox, proposal)
            for old in self._own_replaced.get(memory_id, ()):
                inbox.put(inbox.get(old.id).superseded(stored.id))
                # A proposal that corrects an earlier one replaces what that would have.
                stored = inbox.put_copy(stored.amending(old.amends)) if old.amends else stored
        inbox.commit("propose", next(iter(self._proposals.values())).text)

    def _check_place(self, memory: Memory) -> None:
        fields.check_complete(memory)
        if store_kind(memory.scope) != self.store.kind:
            raise InvalidError(f"The {self.store.kind} store takes no {memory.scope} memory.")
        if memory.file in self._problems and memory.file not in self._mendable:
            raise InvalidError(self._problems[memory.file], "Fix that file first.")

    def _check_not_orgs(self, old: Memory | None, new: Memory) -> None:
        """An agent is told the organisation's memories, and must not copy one to a project's."""
        if self._is_agents and self.store.project and (old is None or old.text != new.text):
            for twin in self.store.caller.held_by_org(new._replace(key=None)):
                raise InvalidError(f"The organisation's {twin.id} already says that.", "Use that.")

    def _check_chain(self, memory: Memory) -> None:
        if memory.superseded_by and chain_end(Overlay([memory], self.memories), memory.id) is None:
            raise InvalidError(
                f"{memory.id} cannot be superseded by {memory.superseded_by}: that makes a loop.",
                f"Run `gitmemo restore {memory.superseded_by}` first.",
            )

    def _stage(self, old: Memory | None, new: Memory, checks_secrets: bool = True) -> None:
        if old is None:
            previous, content = b"", memory_file.render(new)
        else:
            previous = self._after.get(old.file) or self._stored_content(old)
            content = memory_file.rewrite(previous, old, new)
        if len(content) > memory_file.MAX_FILE_BYTES:
            raise memory_file.too_large()
        if checks_secrets:
            # A secret that a teammate committed must not keep us from fixing its memory.
            present = secrets.fingerprints(previous.decode(errors="replace")) if previous else ()
            secrets.refuse(content.decode(), new.allowed_secrets + present, shared=new.is_for_team)
        if previous and new.file not in self._after:
            self._before[new.file] = Entry(REGULAR, "", previous)
        self._after[new.file] = content
        self._originals.setdefault(new.id, old)
        self.memories.set(new)

    def _stored_content(self, memory: Memory) -> bytes:
        entry = self.store.worktree.read(memory.file)
        if entry and entry.content == memory_file.render(memory):
            return memory_file.render(memory)
        # The commit is read, since the file may have been edited after the lock was taken.
        return self.store.served(self.store.head, [memory.file]).content_of(memory)


def _say_what_lost_its_key(store: Store, holders: Sequence[Memory]) -> None:
    for holder in holders if store.caller.source not in BACKGROUND_SOURCES else ():
        quote = one_line(holder.text, 60)
        store.caller.inform(f'That retires {holder.id}, which had the key {holder.key}: "{quote}"')


def _say_if_it_stays(store: Store) -> None:
    remote = remote_of(store)
    is_read = store.caller.source not in (*BACKGROUND_SOURCES, "mcp")  # A tool's reply says it.
    if is_read and has_team(store) and not (remote and remote.may_push):
        command = store.share_command
        store.caller.warn(f"That stays here: this clone only pulls. `{command}` sends it too.")


def _add_proposal(inbox: Transaction, proposal: Memory) -> Memory:
    """Put a proposal, which has met the rules as a change to the team's store."""
    old = inbox.memories.get(proposal.id)
    if old and old.is_active and not old.is_proposal:  # The user's own memory stays as it is.
        proposal, old = proposal._replace(id=new_id()), None
    if old or proposal.proposed_changes:
        return inbox.put_copy(proposal)
    twin = inbox.active_twin(proposal)
    if twin and twin.proposed_changes:
        return inbox.put_copy(proposal)
    stored = inbox.add(proposal)
    return inbox.put(stored.amending(proposal.amends)) if proposal.amends else stored


def _pins_never_expire() -> InvalidError:
    hint = "Leave out the expiry. Or, for a memory that ends, use the type rule and no pin."
    return InvalidError("A pin never expires, so it cannot be given an expiry.", hint)


def _is_reworded(old: Memory, new: Memory) -> bool:
    return any(getattr(old, name) != getattr(new, name) for name in WORDING)
