"""This module works out what sharing a store would mean, and then starts to share it."""

import os
from functools import cached_property
from typing import Any

from gitmemo.errors import GitmemoError, InvalidError, RemoteError
from gitmemo.git import objects
from gitmemo.git.checkout import (
    Checkout,
    absolute_url,
    is_same_repository,
    project_of_url,
    push_url,
    remote_url,
    without_credentials,
)
from gitmemo.git.objects import BRANCH, BRANCH_REF
from gitmemo.git.run import Deadline
from gitmemo.git.transport import AGREED_URL, Transport
from gitmemo.model.memory import Memory
from gitmemo.state import WAS_SHARED_AT
from gitmemo.store.remote import (
    SYNCED_REF,
    Remote,
    former_remotes,
    remote_of,
    set_refs,
    set_remote,
    synced_commit,
)
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace
from gitmemo.sync import relocation
from gitmemo.sync.incoming import refuse_large_pull
from gitmemo.sync.preview import Preview, preview, steering_in
from gitmemo.sync.syncer import (
    Syncer,
    SyncResult,
    check_branch,
    clean_up_if_wanted,
    syncing,
    usual_deadline,
)
from gitmemo.sync.withholding import erase_taken_back, withheld_for_good

_PREVIEW_REF = "refs/gitmemo/preview"
_UNCHANGED = "Nothing was changed."


class SharePlan:
    """A SharePlan says what sharing would send and bring. Making one only looks at the remote."""

    def __init__(
        self, workspace: Workspace, store: Store, url: str, deadline: Deadline, is_named: bool
    ) -> None:
        self.workspace = workspace
        self.store = store
        self.url = url  # It may hold a token, so show `safe_url` instead.
        self.safe_url = without_credentials(url)
        self.is_named = is_named  # The user gave this URL.
        with store.writing():
            self.memories = store.catalog.count_with_status("active")
        self.remote_commit: str | None = None  # It is set if there is a branch to join.
        with syncing(workspace, store, deadline):
            clean_up_if_wanted(workspace, store)  # Later, it would drop what is fetched here.
            transport = Transport(store.git, url, store.caller.checkout, deadline, _UNCHANGED)
            if transport.fetch(_PREVIEW_REF):
                self.remote_commit = objects.resolve(store.git, _PREVIEW_REF)
        self.other_project = self._other_project()
        self.earlier = _working_remote(store)

    @cached_property
    def sending(self) -> Preview:
        left = list(former_remotes(self.store))
        synced = synced_commit(self.store)
        return preview(self.workspace, self.store, self.remote_commit, [*left, synced])

    @property
    def leftovers(self) -> list[Memory]:
        """These are the versions that were taken back, which `purge_leftovers` erases."""
        earlier = withheld_for_good(self.workspace) if self.store.project else []
        return [*self.sending.leftovers, *self.sending.taken_back, *earlier]

    @cached_property
    def arriving(self) -> list[Memory]:
        """These memories of the remote's would steer every agent here, and are new to the store."""
        return steering_in(self.store, self.remote_commit) if self.remote_commit else []

    @property
    def leaves(self) -> str | None:
        """The old branch at this URL would tell the teammates that the memories have moved."""
        if self.earlier:
            pushed = push_url(self.workspace.checkout, self.earlier.url)
            is_same = any(is_same_repository(url, self.url) for url in (self.earlier.url, pushed))
            is_left = self.earlier.may_push and not is_same
            return self.earlier.url if is_left else None
        # After `projects move`, a branch that is there already shows that it was only a rename.
        has_moved = self.store.state.read(WAS_SHARED_AT) is not None and not self.remote_commit
        urls = list(former_remotes(self.store).values()) if has_moved else []
        return next((url for url in urls if not is_same_repository(url, self.url)), None)

    @cached_property
    def moved_to(self) -> str | None:
        """The branch says that its memories have moved to this URL."""
        commit = self.remote_commit or objects.EMPTY_TREE
        notice = objects.read_files(self.store.git, commit, [relocation.FILE])
        return relocation.destination_in(notice.get(relocation.FILE), self.safe_url)

    def check_size(self) -> None:
        """Raise LargePullError if joining would bring so much that the user has to agree."""
        if self.remote_commit:
            refuse_large_pull(self.store, self.remote_commit, self.safe_url)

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
    workspace: Workspace, url: str | None, personal: bool, timeout: float | None, pull_only: bool
) -> SharePlan:
    workspace.leave_superproject()
    store, checkout = workspace.store_for("global" if personal else "project"), workspace.checkout
    is_named = url is not None and url not in checkout.remotes
    url = _default_url(workspace, store) if url is None else _given_url(checkout, url)
    if personal and project_of_url(url) in map(project_of_url, _team_urls(workspace)):
        raise GitmemoError("That is a remote which the team reads.", "Use a private repository.")
    chosen = url if is_named or pull_only else _where_pushes_go(store, url)
    deadline = Deadline(timeout) if timeout else usual_deadline(store)
    try:
        plan = SharePlan(workspace, store, chosen, deadline, is_named)
    except RemoteError as error:
        if chosen != url:
            error.hint = "That is this checkout's push URL. Give another URL, or add --pull-only."
        raise
    if plan.moved_to and not is_named and not pull_only:
        raise relocation.has_moved(plan.safe_url, plan.moved_to)
    return plan


def share(plan: SharePlan, may_push: bool, purge_leftovers: bool, any_size: bool) -> SyncResult:
    """Start sharing. If that fails, a remote that worked stays, or else `sync` retries this one."""
    workspace, store, deadline = plan.workspace, plan.store, usual_deadline(plan.store)
    if not any_size:
        plan.check_size()
    leaves = plan.leaves if may_push else None
    with syncing(workspace, store, deadline):
        synced = synced_commit(store)
        pushed = push_url(workspace.checkout, plan.url)
        if plan.is_named and may_push and not is_same_repository(pushed, plan.url):
            workspace.checkout.note(AGREED_URL, plan.safe_url)
        set_remote(store, Remote(plan.safe_url, may_push))
        if plan.remote_commit:
            _drop_unused_first_commit(store, plan.remote_commit)
        syncer = Syncer(workspace, store, plan.url, deadline, any_size)
        try:
            syncer.pull()
            if purge_leftovers:
                erase_taken_back(workspace, store, syncer.tip)
            if may_push:
                relocation.remove_notice(store)
                syncer.push()
        except GitmemoError as error:
            if plan.earlier and plan.earlier.url != plan.safe_url:
                with store.locked():
                    set_remote(store, plan.earlier)
                    set_refs(store, {SYNCED_REF: synced})
                error.hint = f"They are still shared through {plan.earlier.url}"
            raise
        if leaves:
            relocation.leave_notice(store, leaves, plan.safe_url, deadline)
    syncer.warn_of_remote()
    return syncer.result


def _where_pushes_go(store: Store, url: str) -> str:
    """Return the checkout's push URL for `url` if that is another repository, or else `url`."""
    checkout = store.caller.checkout
    pushed = push_url(checkout, url)
    is_agreed = checkout.config.get(AGREED_URL) == url
    return url if is_agreed or is_same_repository(pushed, url) else pushed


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
            if not store.git.ask("ls-tree", root, "memories"):  # Those must arrive by a merge.
                store.reset_branch(root)
