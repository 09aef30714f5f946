"""On a machine that has not seen the project, the checked-in file leads to a first pull.

That is all that it can cause. Such a store only pulls, and follows the file, until a person shares.
"""

import time
from typing import TYPE_CHECKING, NamedTuple

from gitmemo import process
from gitmemo.errors import GitmemoError
from gitmemo.git.run import Deadline
from gitmemo.git.urls import is_same_repository, without_credentials
from gitmemo.notices import Notice
from gitmemo.state import DECLINED, FIRST_PULL, WAS_SHARED_AT
from gitmemo.store.checked_in import (
    FILE,
    WHOSE,
    CheckedIn,
    out_of_reach,
    within_reach,
)
from gitmemo.store.remote import remote_of
from gitmemo.store.workspace import Workspace

if TYPE_CHECKING:
    from gitmemo.sync.syncer import SyncResult

_WAIT_SECONDS = 2.5  # A hook's client gives up on a server that is silent for three.
# A try that did not fail ended in one of these ways.
_UNDER_WAY, _PULLED, _NONE_YET = "under way", "pulled", "none yet"
_IN_A_FORK = "If this is a fork, add the project's own remote as `upstream`."


class _Source(NamedTuple):
    kind: str
    named: str | None  # The file has this URL.
    url: str | None  # It is None if the file alone may not lead there.
    is_open: bool  # No person has chosen where this store is.


def due(workspace: Workspace) -> dict[str, str]:
    """Return the URL to pull from, for each kind of store that the file names and we lack."""
    return {each.kind: each.url for each in _unused(workspace) if each.url and each.is_open}


def leave_dropped_org(workspace: Workspace) -> None:
    """Stop using an organisation store that only the file chose, once the team's no longer does."""
    file = workspace.teams_file if workspace.is_org_unasked else None
    if file and not (file.org or file.problem):
        workspace.use_org(None)


def pull_unasked(workspace: Workspace, is_session_start: bool) -> None:
    """Start the pulls that are due, and wait a moment for a first one. A late one goes on alone.

    One that has failed is tried again as a session starts, and is not waited for.
    """
    waiting = due(workspace)
    if not waiting or not workspace.settings["sync.auto"]:
        return
    for kind, url in waiting.items():
        is_first = _last_try(workspace, kind, url) in (None, _PULLED)
        try:
            if is_first:
                _note_try(workspace, kind, url, _UNDER_WAY)
        except OSError as error:
            hint = "Set GITMEMO_HOME to a folder that can be written."
            workspace.warn(f"{WHOSE[kind]} cannot be pulled: {error.strerror}. {hint}")
            return
        if is_first or is_session_start:
            process.start_job(workspace.checkout.folder, "hook", f"join-{kind}")
    # Sessions that start together all wait for the first one's pull.
    for kind, url in waiting.items():
        while _last_try(workspace, kind, url) == _UNDER_WAY:
            if abs(time.time() - workspace.state.changed_at(FIRST_PULL, kind)) > _WAIT_SECONDS:
                workspace.warn(f"{WHOSE[kind]} are still on their way. `gitmemo pull` waits.")
                break
            time.sleep(0.02)


def join(
    workspace: Workspace, kind: str, deadline: Deadline | None, any_size: bool = False
) -> "SyncResult | None":
    """Pull a store for the first time, if that is due."""
    from gitmemo.sync.destinations import org_store_at
    from gitmemo.sync.share import SharePlan, share

    if (url := due(workspace).get(kind)) is None:
        return None
    outcome, result = _PULLED, None
    try:
        store = org_store_at(workspace, url) if kind == "org" else workspace.store_for(kind)
        if store.org and remote_of(store):  # Another project has brought it to this machine.
            workspace.use_org(store, is_unasked=True)
        elif (plan := SharePlan(workspace, store, url, deadline, is_named=False)).remote_commit:
            result = share(plan, may_push=False, any_size=any_size, is_unasked=True)
        elif plan.remark:
            raise GitmemoError(plan.remark)
        else:
            outcome = _NONE_YET
    except GitmemoError as error:
        error.message = f"{WHOSE[kind]} were not pulled. {error.message}"
        if workspace.is_unattended and _last_try(workspace, kind, url) != error.message:
            workspace.notices.post(Notice("sync", f"{error.message} `gitmemo pull` tries again."))
        _note_try(workspace, kind, url, error.message)
        raise
    _note_try(workspace, kind, url, outcome)
    return result


def warnings(workspace: Workspace, kinds: tuple[str, ...] = tuple(WHOSE)) -> list[str]:
    """Say why the memories that the file names are not here."""
    file = workspace.checked_in
    if file and file.problem:
        return [f"{file.problem} Nothing is pulled by it."]
    found = (_warning(workspace, source) for source in _unused(workspace) if source.kind in kinds)
    return list(filter(None, found))


def _warning(workspace: Workspace, source: _Source) -> str | None:
    kind, named, url, is_open = source
    if not is_open:
        return f"{WHOSE[kind]} are at {named}, by {FILE}, but this clone has chosen another place."
    if url is None:
        return out_of_reach(kind, named) if named else None
    outcome = _last_try(workspace, kind, url)
    if outcome == _NONE_YET:
        return f"The remote has no memories. {_IN_A_FORK}" if workspace.has_kept_id else None
    if outcome in (None, _UNDER_WAY, _PULLED):
        outcome = f"{WHOSE[kind]} are not here yet."
    return f"{outcome} Run `gitmemo pull`."


def _unused(workspace: Workspace) -> list[_Source]:
    """Return what the file names and this machine does not use. Mostly, git need not be asked."""
    file = workspace.checked_in
    if file is None or not _unused_of(workspace, file):
        return []
    return _unused_of(workspace, workspace.teams_file or file)


def _unused_of(workspace: Workspace, file: CheckedIn) -> list[_Source]:
    store, org = workspace.project_store, workspace.org_store
    if store is None:
        return []
    found = []
    own, of_org = remote_of(store), remote_of(org) if org else None
    is_open = (own is None or own.is_unasked) and store.state.read(WAS_SHARED_AT) is None
    if is_open and file.is_for(workspace.project):
        url = within_reach(workspace.checkout, file, file.memories)
        if own is None or (url and not is_same_repository(own.url, url)):
            found.append(_Source("project", file.memories, url, True))
    elif own and own.branch != file.branch and file.is_for(workspace.project):
        found.append(_Source("project", f"the branch {file.branch}", None, False))
    if file.org and not (of_org and is_same_repository(of_org.url, file.org)):
        url = within_reach(workspace.checkout, file, file.org)
        if not (of_org and url and is_same_repository(of_org.url, url)):
            found.append(_Source("org", file.org, url, of_org is None or workspace.is_org_unasked))
    return [each for each in found if not workspace.state.read(DECLINED, name=each.kind)]


def _last_try(workspace: Workspace, kind: str, url: str) -> str | None:
    """Return how the last pull from this URL ended, or None if there was none."""
    tried, outcome = workspace.state.read(FIRST_PULL, (None, None), kind)
    return str(outcome) if tried == without_credentials(url) else None


def _note_try(workspace: Workspace, kind: str, url: str, outcome: str) -> None:
    workspace.state.write(FIRST_PULL, (without_credentials(url), outcome), kind)
