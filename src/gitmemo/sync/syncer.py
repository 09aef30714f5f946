"""Sync fetches, merges and pushes. It locks the store to merge, but never across the network."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from gitmemo.errors import BusyError, GitmemoError, RemoteError
from gitmemo.git import objects
from gitmemo.git.refusals import (
    LostRaceError,
    NoRepositoryError,
    ProtectedError,
    RuleError,
    SecretFoundError,
)
from gitmemo.git.run import Deadline
from gitmemo.model import timestamps
from gitmemo.notices import Notice
from gitmemo.state import (
    CLEANUP_WANTED,
    FETCHED_AT,
    LONG_WAIT,
    PULL_REQUEST,
    SYNC_ERROR,
    SYNC_LOCK,
    SYNCED_AT,
    TURNED_DOWN,
)
from gitmemo.store import tombstones
from gitmemo.store.last_look import last_look
from gitmemo.store.merge import Arrival
from gitmemo.store.message import Message
from gitmemo.store.remote import (
    FETCHED_REF,
    SYNCED_REF,
    TRACKING_REF,
    PullRequest,
    Remote,
    follow_url,
    note_left,
    set_refs,
    unset_remote,
    waiting_in,
)
from gitmemo.store.store import Store
from gitmemo.store.tombstones import Tombstones
from gitmemo.store.workspace import Workspace
from gitmemo.sync import relocation
from gitmemo.sync.claims import check_claim
from gitmemo.sync.deployments import push_opted_out
from gitmemo.sync.incoming import refuse_large_pull
from gitmemo.sync.memory_branch import belongs_to, other_project_in, transport_to
from gitmemo.sync.outgoing import refuse_outgoing_secrets, sign_outgoing
from gitmemo.sync.pull_requests import Requester
from gitmemo.sync.withholding import prepare_push

# After the remote's history was rewritten, the user pushes the old one back or takes the new one.
Recovery = Literal["restore", "accept"]

_AGENTS_SHARE = (
    "The team has set agents_share: what your agents save, unless it is standing, is now sent "
    "without your review."
)
_PUSH_ATTEMPTS = 60
_MAX_UNEXPLAINED_REFUSALS = 5


class SyncResult(NamedTuple):
    store: str
    url: str
    received: list[Arrival]
    sent: int  # This is a number of commits.
    pull_request: PullRequest | None = None  # The branch is protected, so changes wait there.

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "received": [arrival.after.id for arrival in self.received],
            "pull_request": self.pull_request._asdict() if self.pull_request else None,
        }


def usual_deadline(store: Store) -> Deadline:
    return Deadline(store.caller.settings["sync.timeout"])


@contextmanager
def syncing(workspace: Workspace, store: Store, deadline: Deadline) -> Iterator[None]:
    """Hold the lock that lets one process at a time fetch into a store, or prune its objects."""
    with store.state.lock(SYNC_LOCK, deadline.within(LONG_WAIT)):
        # A fetch fails on any broken ref, and a push on a lost object.
        store.repair(thorough=store.state.read(SYNC_ERROR, name="push") is not None)
        yield
        clean_up_if_wanted(workspace, store)


def clean_up_if_wanted(workspace: Workspace, store: Store) -> None:
    if store.state.read(CLEANUP_WANTED):
        from gitmemo.purge.cleanup import clean_up

        clean_up(workspace, store)


class Syncer:
    """A Syncer pulls and pushes one store. Use it only while `syncing` that store."""

    def __init__(
        self,
        workspace: Workspace,
        store: Store,
        remote: Remote,
        deadline: Deadline,
        any_size: bool = False,
    ) -> None:
        self._workspace = workspace
        self._any_size = any_size  # The user has agreed to a pull that is over the limits.
        self._store = store
        self._may_push = remote.may_push
        self._deadline = deadline
        self.transport = transport_to(store, remote, deadline)
        self._request = Requester(workspace, store, self.transport, deadline)
        self.actual_tip: str | None = None  # This is the remote's commit, as last seen.
        self.tip: str | None = None  # This is the same, without any purged memory that is back.
        self._received: dict[str, Arrival] = {}
        self._sent = 0

    @property
    def result(self) -> SyncResult:
        received = list(self._received.values())
        store = self._store
        return SyncResult(store.kind, self.transport.url, received, self._sent, waiting_in(store))

    @property
    def holds_purged(self) -> bool:
        """A stale clone or mirror has brought purged text back to the remote."""
        return self.tip != self.actual_tip

    def pull(self, recovery: Recovery | None = None) -> None:
        store = self._store
        self._request.asks_again |= recovery == "restore"
        with self._recorded("fetch"):
            exists = self._fetch()
            refs = _read_refs(store)
            self.tip = self.actual_tip = refs.get(FETCHED_REF) if exists else None
            synced = refs.get(SYNCED_REF)
            with store.locked(self._deadline.within(LONG_WAIT)), store.writing():
                if self.tip is None:
                    self._meet_no_branch(synced, recovery)
                elif self.tip != synced or self.tip != store.head or Tombstones.of(store):
                    self._take(synced, self.tip, recovery)
        store.state.write(FETCHED_AT, timestamps.now())
        # While commits wait to be sent, only a push that succeeds completes the sync.
        if store.head == self.tip or not self._may_push:
            store.state.write(SYNCED_AT, timestamps.now())

    def fetch(self) -> None:
        """Learn how far behind the store is, and merge nothing."""
        with self._recorded("look"):
            self.transport.fetch(FETCHED_REF)
        self._store.state.write(FETCHED_AT, timestamps.now())

    def push(self) -> None:
        """Push what the remote lacks and may have. Call `pull` first."""
        with self._recorded("push"):
            check_claim(self._workspace, self._store, self._deadline, self.transport.url)
            self.until_accepted(self._push_within_rules)
        self._store.state.write(SYNCED_AT, timestamps.now())

    def warn_of_remote(self) -> None:
        """Say what is wrong with the remote and was not put right, as after a mere pull."""
        store, url = self._store, self.transport.url
        if self.holds_purged:
            store.caller.warn(f"{url} has purged text. `gitmemo sync` with push rights erases it.")
        if destination := relocation.destination(store, url):
            store.caller.warn(str(relocation.has_moved(store, url, destination)))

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
            before = self.actual_tip
            _back_off(attempt)
            self.pull()
            unexplained = unexplained + 1 if self.actual_tip == before else 0
        raise RemoteError("Others kept pushing first.", "Run `gitmemo sync` again.")

    def _fetch(self) -> bool:
        try:
            self._request.look()
            return self.transport.fetch(FETCHED_REF)
        except NoRepositoryError:
            if not relocation.follow_rename(self._store, self.transport, self._deadline):
                raise
        return self._fetch()

    def _push_within_rules(self) -> None:
        """Push. If amending the commits meets a rule of the host's, do that once for each rule."""
        met: set[type[RuleError]] = set()
        while True:
            try:
                self._push_once()
                return
            except RuleError as refusal:
                from gitmemo.sync.amending import amend, fix_for_secret

                if type(refusal) in met or not amend(
                    self._workspace, self._store, self.tip, refusal
                ):
                    if isinstance(refusal, SecretFoundError):
                        refusal.hint = fix_for_secret(self._store, refusal)
                    raise
                met.add(type(refusal))

    def _push_once(self) -> None:
        store, url = self._store, self.transport.url
        if destination := relocation.destination(store, url):
            raise relocation.has_moved(store, url, destination)
        head = store.head
        if head != self.tip:
            head = prepare_push(self._workspace, store, self.tip)
        if head == self.actual_tip:
            self._request.close()
            return
        if store.caller.settings["commit.sign"]:
            head = sign_outgoing(store, self.tip, head, self._deadline)
        sent = refuse_outgoing_secrets(store, self.tip, head)
        if self.holds_purged:
            head = self._purge_again(head)
        else:
            try:
                head = self._push_branch(head)
            except ProtectedError:
                if self.tip is None:  # There is no branch that a pull request could go into.
                    raise
                self._request.submit(self.tip)
                return
        self.tip = self.actual_tip = head
        self._sent = sent
        with store.locked():
            set_refs(store, dict.fromkeys((SYNCED_REF, TRACKING_REF, FETCHED_REF), head))
        self._request.close()
        for file in (PULL_REQUEST, TURNED_DOWN):  # The branch is not protected from this user.
            store.state.delete(file)

    def _push_branch(self, head: str) -> str:
        """Push to the memory branch, and return the commit that it is at now."""
        store = self._store
        pushed, _ = push_opted_out(store, head, self._deadline, self.transport.push)
        if pushed != head:
            with store.writing():
                store.merge(pushed)
        return pushed

    def _purge_again(self, head: str) -> str:
        """Replace the remote's history. A new tombstone makes the teammates follow."""
        from gitmemo.purge.rewrite import with_tombstone

        store = self._store
        with store.writing():
            commit = with_tombstone(store, head, Tombstones.of(store).ids, (), "what came back")
            if store.caller.settings["commit.sign"]:
                commit = store.signed(commit, [head], self._deadline)
        try:
            self.transport.push(commit, replacing=self.actual_tip)
        except RemoteError as error:
            raise type(error)(
                f"{self.transport.url} has purged text. {error.message}",
                "Nothing is sent until someone who may force-push that branch runs `gitmemo sync`.",
            ) from None
        store.caller.inform(f"{self.transport.url} had purged text, which is now erased there too.")
        with store.writing():
            store.merge(commit)
        return commit

    def _meet_no_branch(self, synced: str | None, recovery: Recovery | None) -> None:
        if synced and recovery is None:
            from gitmemo.purge.follow import rewritten

            raise rewritten(self.transport.url, is_deleted=True)
        if synced and recovery == "accept":
            unset_remote(self._store)
            self._store.caller.warn("These memories stay here, and are no longer shared.")
        elif synced:
            note_left(self._store, self.transport.url, synced)
            set_refs(self._store, dict.fromkeys((SYNCED_REF, TRACKING_REF, FETCHED_REF)))

    def _take(self, synced: str | None, fetched: str, recovery: Recovery | None) -> None:
        """Merge the remote's commit. Even a known one is merged: plain git may have reset ours."""
        store, url = self._store, self.transport.url
        if fetched != synced and not self._any_size:
            refuse_large_pull(store, fetched, url)
        ours = Tombstones.of(store)
        has_tombstones = ours or (
            fetched != synced and store.git.ask("ls-tree", fetched, tombstones.FOLDER)
        )
        self.tip = theirs = self._without_purged(fetched) if has_tombstones else fetched
        is_linear = synced is None or any(
            objects.is_ancestor(store.git, synced, commit) for commit in {fetched, theirs}
        )
        is_unknown = synced is None or (recovery and not is_linear)
        if is_unknown and (other := other_project_in(store, theirs, self.transport)):
            raise belongs_to(other, store, self.transport)
        if theirs != synced and (has_tombstones or not is_linear):
            self._follow(synced, theirs, is_linear, recovery)
        agents_shared = store.settings.agents_share
        if store.is_teams and synced:
            last_look(store)  # Whatever comes after the first pull is news, however old it is.
        arrivals = store.merge(theirs, agreed=self._request.landed_in(theirs))
        self._received |= {arrival.after.id: arrival for arrival in arrivals}
        if store.is_teams and store.settings.agents_share and not agents_shared:
            self._workspace.notices.post(Notice("sync", _AGENTS_SHARE))
        if has_tombstones:
            self._let_tombstones_win(ours, fetched)
        if self.tip != synced or self.holds_purged:
            set_refs(store, dict.fromkeys((SYNCED_REF, TRACKING_REF, FETCHED_REF), self.tip))

    def _without_purged(self, fetched: str) -> str:
        from gitmemo.purge.follow import new_tombstones
        from gitmemo.purge.rewrite import without_purged

        store = self._store
        files = Tombstones.of(store).files | new_tombstones(store, store.head, fetched).files
        return without_purged(store, fetched, Tombstones(files))

    def _let_tombstones_win(self, known: Tombstones, fetched: str) -> None:
        """Put back the tombstones that a merge dropped, and erase what it brought back."""
        from gitmemo.purge.rewrite import erase_revived

        store = self._store
        if lost := known.files.keys() - Tombstones.of(store).files.keys():
            files = {path: known.files[path].content for path in lost}
            store.commit_own_files(files, Message("repair", "put back tombstones"))
        if erase_revived(store):
            self.tip = self._without_purged(fetched)
        self._received = {id_: a for id_, a in self._received.items() if store.catalog.get(id_)}

    def _follow(
        self, synced: str | None, theirs: str, is_linear: bool, recovery: Recovery | None
    ) -> None:
        from gitmemo.purge.follow import accept, follow_purge, new_tombstones, rewritten

        store, url = self._store, self.transport.url
        purged = new_tombstones(store, synced or store.head, theirs)
        has_followed = bool(purged) and follow_purge(store, synced, theirs, purged)
        if has_followed or is_linear or synced is None:
            return
        if recovery is None:
            set_refs(store, {FETCHED_REF: theirs})
            raise rewritten(url, is_deleted=False, holds_purged=self.holds_purged)
        if recovery == "accept":
            accept(store, synced, theirs)
        else:
            note_left(store, url, synced)
        if purged:
            follow_purge(store, None, theirs, purged)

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
        for name in {stage, "look"}:
            state.delete(SYNC_ERROR, name)
        follow_url(self._store, self.transport.url)


def _read_refs(store: Store) -> dict[str, str]:
    wanted = (FETCHED_REF, SYNCED_REF, TRACKING_REF)
    listing = store.git.text("for-each-ref", "--format=%(refname) %(objectname)", *wanted)
    return dict(line.split() for line in listing.splitlines())


def _back_off(attempt: int) -> None:
    import random

    time.sleep(random.uniform(0, min(0.05 * 2**attempt, 2.0)))
