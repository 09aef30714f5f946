"""A store's binding to its remote, and the fetch, merge, push loop."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from gitmemo.errors import GitmemoError, RemoteError
from gitmemo.git import trees
from gitmemo.git.transport import Transport
from gitmemo.store.binding import SYNCED_REF, TRACKING_REF
from gitmemo.store.lock import file_lock
from gitmemo.store.store import Store
from gitmemo.sync.announcements import note_arrivals
from gitmemo.sync.merging import Arrival, merge_commit
from gitmemo.sync.outgoing import refuse_outgoing_secrets

_PUSH_ATTEMPTS = 60


class SyncResult(NamedTuple):
    store: str
    url: str
    received: list[Arrival]
    sent: int  # Commits.

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"received": [arrival.after.id for arrival in self.received]}


class Remote:
    def __init__(self, store: Store, url: str, timeout: float | None = None) -> None:
        self._store = store
        self._timeout = timeout or store.caller.settings["sync.timeout"]
        self._transport = Transport(store.git, url, store.caller.checkout, self._timeout)

    def sync(self, push: bool) -> SyncResult:
        """The store is locked only while merging, never across the network."""
        received: list[Arrival] = []
        with self._attempt():
            for attempt in range(_PUSH_ATTEMPTS):
                received += self._pull()
                sent = self._push() if push else 0
                if sent is not None:
                    return SyncResult(self._store.kind, self._transport.url, received, sent)
                _back_off(attempt)
            raise RemoteError("Others kept pushing first.", "Run `gitmemo sync` again.")

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        state = self._store.state
        with file_lock(state.path("sync.lock"), wait=self._timeout):
            try:
                yield
            except GitmemoError as error:
                state.write("sync-error", str(error))
                raise
            state.delete("sync-error")

    def _pull(self) -> list[Arrival]:
        store = self._store
        theirs = self._transport.fetch()
        synced = trees.resolve(store.git, SYNCED_REF)
        if synced and not (theirs and trees.is_ancestor(store.git, synced, theirs)):
            raise RemoteError(
                f"The history of the memories at {self._transport.url} was rewritten or deleted.",
                "Nothing here was changed.",
            )
        with store.writing():
            if theirs is None or theirs == synced == store.head:
                return []
            received = merge_commit(store, theirs)
            note_arrivals(store, received, theirs)
            store.git.run("update-ref", SYNCED_REF, theirs)
            return received

    def _push(self) -> int | None:
        """How many commits were sent, or None if someone else pushed first."""
        store = self._store
        head, synced = store.head, trees.resolve(store.git, SYNCED_REF)
        if head == synced:
            return 0
        sent = refuse_outgoing_secrets(store, synced, head)
        if not self._transport.push(head):
            return None
        updates = f"update {SYNCED_REF} {head}\nupdate {TRACKING_REF} {head}\n"
        store.git.run("update-ref", "--stdin", stdin=updates.encode())
        return sent


def _back_off(attempt: int) -> None:
    import random

    time.sleep(random.uniform(0, min(0.05 * 2**attempt, 2.0)))
