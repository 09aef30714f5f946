"""This module works out what sharing a store would mean, and then starts to share it."""

import os
from functools import cached_property
from typing import Any

from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.git import objects
from gitmemo.git.checkout import (
    Checkout,
    absolute_url,
    project_of_url,
    remote_url,
    without_credentials,
)
from gitmemo.git.objects import BRANCH, BRANCH_REF
from gitmemo.git.run import Deadline
from gitmemo.git.transport import Transport
from gitmemo.model.memory import Memory
from gitmemo.state import WAS_SHARED_AT
from gitmemo.store.remote import SYNCED_REF, Remote, remote_of, set_refs, set_remote, synced_commit
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace
from gitmemo.sync.syncer import Syncer, SyncResult, check_branch, syncing, usual_deadline

_PREVIEW_REF = "refs/gitmemo/preview"
_UNCHANGED = "Nothing was changed."


class SharePlan:
    """A SharePlan says what sharing would send. Making one only looks at the remote."""

    def __init__(self, store: Store, url: str, deadline: Deadline) -> None:
        self.store = store
        self.url = url  # It may hold a token, so show `safe_url` instead.
        self.safe_url = without_credentials(url)
        with store.writing():
            self.memories = store.catalog.count_with_status("active")
        self.remote_commit: str | None = None  # It is set if there is a branch to join.
        with syncing(store, deadline):
            transport = Transport(store.git, url, store.caller.checkout, deadline, _UNCHANGED)
            if transport.fetch(_PREVIEW_REF):
                self.remote_commit = objects.resolve(store.git, _PREVIEW_REF)
        self.other_project = self._other_project()
        self.earlier = _working_remote(store)

    @cached_property
    def leftovers(self) -> list[Memory]:
        """Leftovers are the texts that were forgotten or edited away, but would be sent too."""
        from gitmemo.purge.rewrite import find_leftovers

        is_shared = self.earlier == Remote(self.safe_url, may_push=True)
        return [] if is_shared else find_leftovers(self.store, self.remote_commit)

    @property
    def loses_token(self) -> bool:
        """A token in the URL is lost if later syncs will not find it in the checkout."""
        remotes = self.store.caller.checkout.remotes.values()
        return self.url != self.safe_url and self.url not in remotes

    def to_json(self) -> dict[str, Any]:
        return {"url": self.safe_url, "branch": BRANCH, "memories": self.memories}

    def _other_project(self) -> str | None:
        """Return the project that the branch is for, unless it is this one under any id."""
        store, theirs = self.store, self.remote_commit
        project = check_branch(store, theirs, self.safe_url) if theirs else None
        if theirs is None or store.project is None or project in (None, store.project.id):
            return None
        is_related = objects.merge_base(store.git, store.head, theirs) != objects.EMPTY_TREE
        return None if is_related else project


def plan_share(
    workspace: Workspace, url: str | None, personal: bool, timeout: float | None = None
) -> SharePlan:
    store = workspace.personal_store if personal else workspace.store_for("project")
    url = _default_url(workspace, store) if url is None else _given_url(workspace.checkout, url)
    if personal and project_of_url(url) in map(project_of_url, _team_urls(workspace)):
        raise GitmemoError("That is a remote which the team reads.", "Use a private repository.")
    return SharePlan(store, url, Deadline(timeout) if timeout else usual_deadline(store))


def share(plan: SharePlan, may_push: bool, purge_leftovers: bool) -> SyncResult:
    """Start sharing. If that fails, a remote that worked stays, or else `sync` retries this one."""
    store, deadline = plan.store, usual_deadline(plan.store)
    with syncing(store, deadline):
        if purge_leftovers and plan.leftovers:
            from gitmemo.purge.rewrite import erase_leftovers

            erase_leftovers(store, plan.remote_commit, plan.leftovers)
        synced = synced_commit(store)
        set_remote(store, Remote(plan.safe_url, may_push))
        if plan.remote_commit:
            _drop_unused_first_commit(store, plan.remote_commit)
        syncer = Syncer(store, plan.url, deadline)
        try:
            syncer.pull()
            if may_push:
                syncer.push()
        except GitmemoError as error:
            if plan.earlier and plan.earlier.url != plan.safe_url:
                with store.locked():
                    set_remote(store, plan.earlier)
                    set_refs(store, {SYNCED_REF: synced})
                error.hint = f"They are still shared through {plan.earlier.url}"
            raise
    return syncer.result


def _working_remote(store: Store) -> Remote | None:
    return remote_of(store) if synced_commit(store) else None


def _given_url(checkout: Checkout, given: str) -> str:
    """Return the URL that the user means. As in git, the name of a remote stands for its URL."""
    if not given.strip():  # A script's unset variable must not choose the code's remote.
        raise InvalidError("The URL is empty.", "Give the URL of a repository.")
    if given in checkout.remotes:
        return absolute_url(checkout.remotes[given], checkout.main_root)
    url = absolute_url(given, checkout.folder)
    own = (checkout.root, checkout.main_root, checkout.common_dir) if checkout.root else ()
    if os.path.realpath(url.removeprefix("file://")) in map(os.path.realpath, own):
        raise InvalidError("That is this checkout itself.", "Give the URL of another repository.")
    return url


def _default_url(workspace: Workspace, store: Store) -> str:
    remote = remote_of(store)
    known = remote.url if remote and remote.url else store.state.read(WAS_SHARED_AT)
    if url := known or (remote_url(workspace.checkout) if store.project else None):
        return str(url)
    whose = "This checkout has no remote" if store.project else "Personal memories have no remote"
    raise GitmemoError(f"{whose} to share through.", "Give the URL of a repository.")


def _team_urls(workspace: Workspace) -> list[str]:
    checkout = workspace.checkout
    if workspace.is_inside_store:
        return []
    urls = [absolute_url(url, checkout.main_root) for url in checkout.remotes.values()]
    remote = remote_of(workspace.project_store) if workspace.project_store else None
    return [*urls, remote.url] if remote else urls


def _drop_unused_first_commit(store: Store, theirs: str) -> None:
    """Let a new store start from the team's first commit, so that it has nothing to push."""
    with store.writing():
        if store.git.text("rev-list", "--count", BRANCH_REF) == "1" and not store.catalog.last_row:
            root = store.git.text("rev-list", "--max-parents=0", "--first-parent", theirs)
            if not store.snapshot(root).memories:  # Any that it has must arrive, to be announced.
                store.reset_branch(root)
