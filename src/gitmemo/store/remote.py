"""A shared store has a remote, which its git config names so that plain git reads it too.

A write asks for a background sync by leaving an empty file. The worker removes it before it syncs,
so a later write makes a new one.
"""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from gitmemo import process
from gitmemo.errors import BusyError
from gitmemo.git import objects
from gitmemo.git.checkout import file_stamp
from gitmemo.git.objects import BRANCH
from gitmemo.git.urls import is_same_repository
from gitmemo.model.memory import derived_id
from gitmemo.model.text import plural
from gitmemo.state import (
    FETCHED_AT,
    FORMER_REMOTES,
    PULL_REQUEST,
    REMOTE,
    SYNC_ERROR,
    SYNC_WANTED,
    SYNCED_AT,
    WAS_SHARED_AT,
    WORKER_LOCK,
)
from gitmemo.store.repository import Repository

TRACKING_REF = f"refs/remotes/origin/{BRANCH}"
SYNCED_REF = "refs/gitmemo/synced"  # It marks the remote's commit that was last merged or pushed.
FETCHED_REF = "refs/gitmemo/fetched"
KEPT_REF = "refs/gitmemo/kept"  # It has the commits that a push replaced, and is never sent.
LEFT_REFS = "refs/gitmemo/left/"  # Each marks what some remote has had, apart from SYNCED_REF.
# These mark what this clone put up for review, and that branch as its reviewers have left it.
REQUESTED_REF, REVIEWED_REF = REQUEST_REFS = ("refs/gitmemo/requested", "refs/gitmemo/reviewed")
_LONGEST_GIT_LOCK = 5.0  # git holds one for milliseconds, and itself gives up after one second.
_URL = "remote.origin.url"
_MODE = "gitmemo.sharing"
_UPSTREAM = f"branch.{BRANCH}.merge"
_START_SECONDS = 10.0  # If an older request has no worker, the one started for it has died.


class Remote(NamedTuple):
    url: str
    may_push: bool
    branch: str = BRANCH
    is_unasked: bool = False  # The checked-in file led to it, and no person.

    def is_at(self, url: str, branch: str) -> bool:
        return self.branch == branch and is_same_repository(self.url, url)


class PullRequest(NamedTuple):
    """A PullRequest is where a clone's changes wait, since the memory branch is protected."""

    branch: str
    into: str
    link: str | None = None  # The host's page for opening it.
    changes: int = 0  # This is a number of files, as is `turned_down`.
    turned_down: int = 0  # An earlier request had these, and ended without them.

    @property
    def description(self) -> str:
        said = []
        if self.turned_down:
            said.append(
                f"Not merged: {plural(self.turned_down, 'change')} of yours. `gitmemo withdraw` "
                "takes that back, and `gitmemo sync --restore` asks again."
            )
        elif self.changes:
            said.append("If it is turned down, run `gitmemo withdraw`.")
        if self.changes:
            said.insert(0, f"Waiting for review: {plural(self.changes, 'change')}.")
            said.append(f"Open the pull request from {self.branch} into {self.into}")
            said[-1] += f", unless you have: {self.link}" if self.link else ", unless you have."
        return " ".join(said)


def remote_of(store: Repository) -> Remote | None:
    """Return the store's remote. Every hook asks, so it is cached until git's config changes."""
    stamp = file_stamp(f"{store.folder}/.git/config")
    if stamp is None:
        return None
    known = store.state.read(REMOTE)
    names = (_URL, _MODE, _UPSTREAM)
    if not known or known[0] != list(stamp):
        known = [stamp, *(store.git.ask("config", "--local", name) for name in names)]
        with suppress(OSError):
            store.state.write(REMOTE, known)
    _, url, mode, upstream = known
    branch = (upstream or BRANCH).removeprefix("refs/heads/")
    return Remote(url, mode == "push", branch, mode == "unasked") if url and mode else None


def has_team(store: Repository) -> bool:
    """Return whether other people read this store, or will."""
    if not store.is_teams:
        return False
    return remote_of(store) is not None or (store.project is not None and store.caller.is_visiting)


def set_remote(store: Repository, remote: Remote) -> None:
    pulling = "unasked" if remote.is_unasked else "pull"
    settings = {
        _URL: remote.url,
        "remote.origin.fetch": f"+refs/heads/{remote.branch}:{TRACKING_REF}",
        "remote.origin.tagOpt": "--no-tags",
        f"branch.{BRANCH}.remote": "origin",
        _UPSTREAM: f"refs/heads/{remote.branch}",
        _MODE: "push" if remote.may_push else pulling,
    }
    with store.locked():
        earlier = remote_of(store)
        if earlier and not earlier.is_at(remote.url, remote.branch):
            unset_remote(store)
        _outwait(f"{store.folder}/.git/config.lock")
        for name, value in settings.items():
            store.git.run("config", "--", name, value)
        store.state.delete(REMOTE)
        store.state.delete(WAS_SHARED_AT)
        if not remote.may_push:
            store.state.delete(SYNC_ERROR, "push")


def follow_url(store: Repository, url: str) -> None:
    """Use another URL from now on, which leads to the same branch with the same history."""
    if (remote := remote_of(store)) and remote.url != url:
        with store.locked():
            _outwait(f"{store.folder}/.git/config.lock")
            store.git.run("config", "--", _URL, url)


def unset_remote(store: Repository) -> None:
    with store.locked():
        if (remote := remote_of(store)) and (synced := synced_commit(store)):
            note_left(store, remote.url, synced)
        for name in (_MODE, _URL):
            store.git.ask("config", "--unset-all", name)
        set_refs(store, dict.fromkeys((SYNCED_REF, TRACKING_REF, FETCHED_REF)))
        for file in (REMOTE, FETCHED_AT, SYNCED_AT, WAS_SHARED_AT):
            store.state.delete(file)
        for stage in ("look", "fetch", "push"):
            store.state.delete(SYNC_ERROR, stage)


def pull_request_of(store: Repository) -> PullRequest | None:
    """Return the store's pull request. It has one, even if empty, once a push has been refused."""
    saved = store.state.read(PULL_REQUEST)
    return PullRequest(**saved) if saved else None


def waiting_in(store: Repository) -> PullRequest | None:
    request = pull_request_of(store)
    return request if request and (request.changes or request.turned_down) else None


def synced_commit(store: Repository) -> str | None:
    return objects.resolve(store.git, SYNCED_REF)


def note_left(store: Repository, url: str, commit: str) -> None:
    """Record that `url` has had this commit. The caller holds the store's lock."""
    ref = LEFT_REFS + derived_id(url)
    store.state.write(FORMER_REMOTES, store.state.read(FORMER_REMOTES, {}) | {ref: url})
    set_refs(store, {ref: commit})


def former_remotes(store: Repository) -> dict[str, str]:
    """Return the URL for each ref that `note_left` has set."""
    urls = store.state.read(FORMER_REMOTES, {})
    refs = store.git.text("for-each-ref", "--format=%(refname)", LEFT_REFS).split() if urls else []
    return {ref: urls[ref] for ref in refs if ref in urls}


def request_push(store: Repository) -> None:
    if (remote := remote_of(store)) and remote.may_push:
        request_sync([store], "push")


def request_sync(stores: Sequence[Repository], direction: Literal["pull", "push"]) -> None:
    """Start a background sync, unless `sync.auto` is off.

    This never fails or waits. The work is committed, and the next request would take it along.
    """
    if not stores or not stores[0].caller.settings["sync.auto"]:
        return
    with suppress(OSError):
        asked = [store for store in stores if _leave_request(store, direction)]
        if not all(map(_has_worker, asked)):
            process.start_job(stores[0].caller.checkout.folder, "sync", "--background")


def set_refs(store: Repository, targets: Mapping[str, str | None]) -> None:
    """Set each ref, or delete it if its target is None. The caller holds the store's lock."""
    locked = list(targets)
    if None in targets.values():
        locked.append("packed-refs")
    for name in locked:
        # Only we write our own refs, and our git holds the store's lock: their holder is dead.
        _outwait(f"{store.folder}/.git/{name}.lock", is_ours=name.startswith("refs/gitmemo/"))
    lines = (f"update {ref} {oid}\n" if oid else f"delete {ref}\n" for ref, oid in targets.items())
    store.git.run("update-ref", "--stdin", stdin="".join(lines).encode())


def _outwait(lock: str, is_ours: bool = False) -> None:
    """Wait for a git lock file to go, and remove one that a killed git left."""
    with suppress(FileNotFoundError):
        end = time.monotonic() + _LONGEST_GIT_LOCK
        while not is_ours and time.monotonic() < end:
            if time.time() - os.path.getmtime(lock) > _LONGEST_GIT_LOCK:
                break
            time.sleep(0.02)
        os.unlink(lock)


def _leave_request(store: Repository, name: str) -> bool:
    """Leave a request for the worker. Return False if one was just started for the same."""
    path = store.state.path(SYNC_WANTED, name)
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        if abs(time.time() - os.path.getmtime(path)) < _START_SECONDS:
            return False
        os.utime(path)
    return True


def _has_worker(store: Repository) -> bool:
    try:
        with store.state.lock(WORKER_LOCK, wait=0):
            return False
    except BusyError:
        return True
