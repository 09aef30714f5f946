"""The state of sharing, for `status`, the context and the web page."""

from typing import NamedTuple

from gitmemo.checks import Check
from gitmemo.errors import GitmemoError
from gitmemo.model.text import plural
from gitmemo.store.remote import FETCHED_REF, SYNCED_REF, TRACKING_REF, Remote
from gitmemo.store.store import Store

_DEEP_SECONDS = 10.0


class SyncState(NamedTuple):
    """What is known without the network."""

    store: str
    url: str
    may_push: bool
    ahead: int  # Commits to push.
    behind: int  # Commits fetched and not merged.
    synced: str | None
    error: str | None
    fix: str


def state_of(store: Store, remote: Remote) -> SyncState:
    def commits(tip: str, *known: str) -> int:
        options = ("--count", "--no-merges", "--ignore-missing")
        return int(store.git.text("rev-list", *options, tip, "--not", *known))

    error, fix = last_error(store) or (None, "")
    ahead, behind = commits("HEAD", SYNCED_REF, TRACKING_REF), commits(FETCHED_REF, "HEAD")
    return SyncState(store.kind, *remote, ahead, behind, store.state.read("synced-at"), error, fix)


def last_error(store: Store) -> list[str] | None:
    """Its message and its hint."""
    error: list[str] | None = store.state.read("fetch-error") or store.state.read("push-error")
    return error


def failure_of(state: SyncState) -> str:
    unsynced = f"{plural(state.ahead, 'commit')} of {state.store} memories unsynced. "
    return f"{unsynced if state.ahead else ''}{state.error}"


def check_state(state: SyncState) -> Check:
    if state.error:
        return Check("sync", "warn", failure_of(state), state.fix)
    detail = f"{state.url}, {plural(state.ahead, 'commit')} to push, last synced {state.synced}."
    if state.may_push:
        return Check("sync", "pass", detail if state.synced else detail.partition(", last")[0])
    unshared = f"{plural(state.ahead, 'commit')} of yours not shared"
    detail = f"This clone only pulls from {state.url}, with {unshared}."
    return Check("sync", "warn" if state.ahead else "pass", detail, "`gitmemo share` sends yours.")


def check_remote(store: Store, remote: Remote) -> Check:
    """Fetch, and rehearse a push. Nothing is merged or sent."""
    from gitmemo.git.transport import Transport
    from gitmemo.sync import outgoing
    from gitmemo.sync.syncer import syncing, usual_deadline

    deadline = usual_deadline(store)
    deadline = deadline._replace(idle_timeout=min(deadline.idle_timeout, _DEEP_SECONDS))
    transport = Transport(store.git, remote.url, store.caller.checkout, deadline)
    try:
        with syncing(store, deadline):
            _check_history(store, remote, transport.fetch(FETCHED_REF))
            if remote.may_push:
                outgoing.rehearse(store, deadline)
                transport.check_push(store.head)
    except GitmemoError as error:
        return Check("remote", "fail", error.message, error.hint)
    # Many servers refuse only a real push, so the last one counts for more than the rehearsal.
    if refusal := store.state.read("push-error"):
        return Check("remote", "fail", f"The last push failed. {refusal[0]}", refusal[1])
    return Check("remote", "pass", f"{remote.url} answers, and its history is as expected.")


def _check_history(store: Store, remote: Remote, has_branch: bool) -> None:
    from gitmemo.git import objects
    from gitmemo.purge.follow import new_tombstones, rewritten

    synced = objects.resolve(store.git, SYNCED_REF)
    if synced is None or (has_branch and objects.is_ancestor(store.git, synced, FETCHED_REF)):
        return
    if not (has_branch and new_tombstones(store, synced, FETCHED_REF)):
        raise rewritten(remote.url, is_deleted=not has_branch)
