"""Which remote a store is shared through. Its git config says so, and plain git reads that too."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from gitmemo.git.checkout import file_stamp
from gitmemo.git.objects import BRANCH, BRANCH_REF
from gitmemo.store.store import Store

TRACKING_REF = f"refs/remotes/origin/{BRANCH}"
SYNCED_REF = "refs/gitmemo/synced"  # The remote's commit that was last merged or pushed.
FETCHED_REF = "refs/gitmemo/fetched"
_LONGEST_GIT_LOCK = 5.0  # git holds one for milliseconds, and itself gives up after one second.
_URL = "remote.origin.url"
_MODE = "gitmemo.sharing"


class Remote(NamedTuple):
    url: str
    may_push: bool


def remote_of(store: Store) -> Remote | None:
    """Every hook and write asks, so git's answer is kept until the config changes."""
    stamp = file_stamp(f"{store.folder}/.git/config")
    if stamp is None:
        return None
    known = store.state.read("binding")
    if not known or known[0] != list(stamp):
        known = [stamp, *(store.git.ask("config", "--local", name) for name in (_URL, _MODE))]
        with suppress(OSError):
            store.state.write("binding", known)
    _, url, mode = known
    return Remote(url, mode == "push") if url and mode else None


def set_remote(store: Store, remote: Remote) -> None:
    settings = {
        _URL: remote.url,
        "remote.origin.fetch": f"+{BRANCH_REF}:{TRACKING_REF}",
        "remote.origin.tagOpt": "--no-tags",
        f"branch.{BRANCH}.remote": "origin",
        f"branch.{BRANCH}.merge": BRANCH_REF,
        _MODE: "push" if remote.may_push else "pull",
    }
    with store.locked():
        earlier = remote_of(store)
        if earlier and earlier.url != remote.url:
            unset_remote(store)
        _outwait(f"{store.folder}/.git/config.lock")
        for name, value in settings.items():
            store.git.run("config", "--", name, value)
        for name in ("binding", "was-shared-at", *([] if remote.may_push else ["push-error"])):
            store.state.delete(name)


def unset_remote(store: Store) -> None:
    with store.locked():
        for name in (_MODE, _URL):
            store.git.ask("config", "--unset-all", name)
        set_refs(store, dict.fromkeys((SYNCED_REF, TRACKING_REF, FETCHED_REF)))
        for name in ("binding", "fetch-error", "push-error", "synced-at", "was-shared-at"):
            store.state.delete(name)


def set_refs(store: Store, targets: Mapping[str, str | None]) -> None:
    """None deletes a ref. The caller holds the store's lock."""
    for name in (*targets, *(["packed-refs"] if None in targets.values() else [])):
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
