"""Sync fetches, merges and pushes. It locks the store to merge, but never across the network."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from gitmemo.errors import BusyError, GitmemoError, RemoteError
from gitmemo.git import objects
from gitmemo.git.objects import BRANCH
from gitmemo.git.run import Deadline
from gitmemo.git.transport import LostRaceError, Transport
from gitmemo.model import timestamps
from gitmemo.purge.cleanup import clean_up
from gitmemo.state import LONG_WAIT, SYNC_ERROR, SYNC_LOCK, SYNCED_AT
from gitmemo.store import team_settings, tombstones
from gitmemo.store.merge import Arrival
from gitmemo.store.remote import FETCHED_REF, SYNCED_REF, TRACKING_REF, set_refs, unset_remote
from gitmemo.store.store import Store
from gitmemo.store.tombstones import Tombstones
from gitmemo.sync.announcements import note_arrivals
from gitmemo.sync.outgoing import refuse_outgoing_secrets, sign_outgoing

# After the remote's history was rewritten, the user pushes the old one back or takes the new one.
Recovery = Literal["restore", "accept"]

_PUSH_ATTEMPTS = 60
_MAX_UNEXPLAINED_REFUSALS = 5


class SyncResult(NamedTuple):
    store: str
    url: str
    received: list[Arrival]
    sent: int  # This is a number of commits.

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"received": [arrival.after.id for arrival in self.received]}


def usual_deadline(store: Store) -> Deadline:
    return Deadline(store.caller.settings["sync.timeout"])


@contextmanager
def syncing(store: Store, deadline: Deadline) -> Iterator[None]:
    """Hold the lock that lets one process at a time fetch into a store, or prune its objects."""
    with store.state.lock(SYNC_LOCK, deadline.within(LONG_WAIT)):
        yield
        clean_up(store)


class Syncer:
    """A Syncer pulls and pushes one store. Use it only while `syncing` that store."""

    def __init__(self, store: Store, url: str, deadline: Deadline) -> None:
        self._store = store
        self._deadline = deadline
        self.transport = Transport(store.git, url, store.caller.checkout, deadline)
        self.tip: str | None = None  # This is the remote's commit, as of the last pull or push.
        self._received: dict[str, Arrival] = {}
        self._sent = 0

    @property
    def result(self) -> SyncResult:
        received = list(self._received.values())
        return SyncResult(self._store.kind, self.transport.url, received, self._sent)

    def pull(self, recovery: Recovery | None = None) -> None:
        store = self._store
        with self._recorded("fetch"):
            exists = self.transport.fetch(FETCHED_REF)
            refs = _read_refs(store)
            self.tip = theirs = refs.get(FETCHED_REF) if exists else None
            synced = refs.get(SYNCED_REF)
            with store.locked(self._deadline.within(LONG_WAIT)), store.writing():
                if theirs is None:
                    self._meet_no_branch(synced, recovery)
                elif theirs != synced:
                    self._take(synced, theirs, recovery, refs.get(TRACKING_REF))
                elif theirs != store.head:
                    self._merge(theirs)  # Plain git may have reset the branch.

    def push(self) -> None:
        """Push what the remote lacks. Call `pull` first."""
        with self._recorded("push"):
            self.until_accepted(self._push_once)

    def until_accepted(self, push: Callable[[], None]) -> None:
        """Each time that someone else pushes first, pull and run `push` again."""
        unexplained = 0
        for attempt in range(_PUSH_ATTEMPTS):
            try:
                push()
                return
            except LostRaceError:
                if unexplained == _MAX_UNEXPLAINED_REFUSALS:
                    raise  # The branch does not move, so the server has a fault of its own.
            before = self.tip
            _back_off(attempt)
            self.pull()
            unexplained = unexplained + 1 if self.tip == before else 0
        raise RemoteError("Others kept pushing first.", "Run `gitmemo sync` again.")

    def _push_once(self) -> None:
        store = self._store
        head = store.head
        if head == self.tip:
            return
        if store.caller.settings["commit.sign"]:
            head = sign_outgoing(store, self.tip, self._deadline)
        sent = refuse_outgoing_secrets(store, self.tip, head)
        self.transport.push(head)
        self.tip, self._sent = head, sent
        with store.locked():
            set_refs(store, dict.fromkeys((SYNCED_REF, TRACKING_REF, FETCHED_REF), head))

    def _meet_no_branch(self, synced: str | None, recovery: Recovery | None) -> None:
        if synced and recovery is None:
            from gitmemo.purge.follow import rewritten

            raise rewritten(self.transport.url, is_deleted=True)
        if synced and recovery == "accept":
            unset_remote(self._store)
            self._store.caller.warn("These memories stay here, and are no longer shared.")
        elif synced:
            set_refs(self._store, dict.fromkeys((SYNCED_REF, TRACKING_REF, FETCHED_REF)))

    def _take(
        self, synced: str | None, theirs: str, recovery: Recovery | None, tracked: str | None
    ) -> None:
        store = self._store
        is_linear = synced is None or objects.is_ancestor(store.git, synced, theirs)
        if synced is None or (recovery and not is_linear):
            check_branch(store, theirs, self.transport.url)
        if not is_linear or store.git.ask("ls-tree", theirs, tombstones.FOLDER):
            self._follow(synced, theirs, is_linear, recovery)
        if synced and is_linear and tracked != synced:  # Plain git pulled, and announced nothing.
            note_arrivals(store, _changes(store, synced, theirs), theirs)
        self._merge(theirs)
        set_refs(store, {SYNCED_REF: theirs, TRACKING_REF: theirs})

    def _follow(
        self, synced: str | None, theirs: str, is_linear: bool, recovery: Recovery | None
    ) -> None:
        from gitmemo.purge.follow import accept, follow_purge, new_tombstones, rewritten

        store = self._store
        purged = new_tombstones(store, synced or store.head, theirs)
        has_followed = bool(purged) and follow_purge(store, synced, theirs, purged)
        if has_followed or is_linear:
            return
        if recovery is None:
            raise rewritten(self.transport.url, is_deleted=False)
        if recovery == "accept" and synced:
            accept(store, synced, theirs)
            note_arrivals(store, _changes(store, synced, theirs), theirs)
        if purged:
            follow_purge(store, None, theirs, purged)

    def _merge(self, theirs: str) -> None:
        store = self._store
        arrivals = store.merge(theirs)
        note_arrivals(store, arrivals, theirs)
        self._received |= {arrival.after.id: arrival for arrival in arrivals}
        for memory_id in sorted(self._received.keys() & Tombstones.of(store).ids):
            store.caller.warn(
                f"{memory_id} was purged, but has been pushed back. "
                f"Run `gitmemo purge {memory_id}` again."
            )

    @contextmanager
    def _recorded(self, stage: str) -> Iterator[None]:
        """Record the outcome for `status` and the context. A good pull hides no failed push."""
        state = self._store.state
        try:
            yield
        except GitmemoError as error:
            if not isinstance(error, BusyError):
                state.write(SYNC_ERROR, [error.message, error.hint], stage)
            raise
        state.delete(SYNC_ERROR, stage)
        state.write(SYNCED_AT, timestamps.now())


def check_branch(store: Store, commit: str, url: str) -> str | None:
    """Refuse a branch that is not this kind of store. Return the project that it is for."""
    settings = store.snapshot(commit, [team_settings.FILE]).settings
    if settings:
        settings.check_format()
    if settings is None or settings.kind != store.kind:
        kind = "personal" if store.project else "a project's"
        holds = f"holds {kind} memories" if settings else f"has no valid {team_settings.FILE}"
        raise RemoteError(
            f"The branch {BRANCH} at {url} {holds}.",
            "Delete or rename that branch, or share through another repository.",
        )
    return settings.project


def _read_refs(store: Store) -> dict[str, str]:
    wanted = (FETCHED_REF, SYNCED_REF, TRACKING_REF)
    listing = store.git.text("for-each-ref", "--format=%(refname) %(objectname)", *wanted)
    return dict(line.split() for line in listing.splitlines())


def _changes(store: Store, old: str, new: str) -> list[Arrival]:
    """Return what others changed between two of the remote's commits."""
    paths = objects.changed_paths(store.git, old, new)
    before, after = (store.snapshot(commit, paths).memories for commit in (old, new))
    return [Arrival(before.get(memory.id), memory) for memory in after.values()]


def _back_off(attempt: int) -> None:
    import random

    time.sleep(random.uniform(0, min(0.05 * 2**attempt, 2.0)))
