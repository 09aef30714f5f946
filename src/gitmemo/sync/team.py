"""Team is the part of the API for sharing, syncing, disputes and moving projects."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, NamedTuple

from gitmemo import process
from gitmemo.errors import BusyError, GitmemoError, LargePullError
from gitmemo.git.objects import BRANCH
from gitmemo.git.run import Deadline
from gitmemo.git.urls import project_of_url, without_credentials
from gitmemo.model.disputes import Dispute
from gitmemo.model.memory import Memory
from gitmemo.model.text import plural
from gitmemo.state import (
    DECLINED,
    FETCHED_AT,
    LAST_CHECKOUT,
    SET_UP,
    SYNC_ERROR,
    SYNC_WANTED,
    SYNCED_AT,
    WAS_SHARED_AT,
    WITHHELD_NAMES,
    WORKER_LOCK,
)
from gitmemo.store import checked_in
from gitmemo.store.remote import (
    FETCHED_REF,
    SYNCED_REF,
    TRACKING_REF,
    PullRequest,
    Remote,
    pull_request_of,
    remote_of,
    request_sync,
    unset_remote,
)
from gitmemo.store.store import Store
from gitmemo.store.workspace import PublicPart, Workspace
from gitmemo.sync import joining
from gitmemo.sync.announcements import postpone_warnings

# Hooks and single writes pass through here, so the merge is imported only where it is used.
if TYPE_CHECKING:
    from gitmemo.git.urls import Project
    from gitmemo.store.log import MemoryChange
    from gitmemo.sync.preview import Preview
    from gitmemo.sync.projects import ProjectSummary
    from gitmemo.sync.share import SharePlan
    from gitmemo.sync.syncer import Recovery, SyncResult
    from gitmemo.sync.withdrawing import Unmerged

_PROMOTION_SECONDS = 0.3
_BURST_SECONDS = 0.3
_CODE_PUSH_SECONDS = 60
_CATCH_UP_SECONDS = 10  # Someone is waiting, so a remote may be silent for only this long.


class SyncState(NamedTuple):
    """A SyncState is what is known about a shared store without the network."""

    store: str
    url: str
    may_push: bool
    ahead: int  # This many commits wait to be pushed.
    behind: int  # This many commits are fetched but not merged.
    synced: str | None
    error: str | None
    fix: str
    branch: str = BRANCH
    pull_request: PullRequest | None = None  # It is set if the branch is protected.
    fetched: str | None = None  # `behind` is as of this time.


class Team(PublicPart):
    """A Team shares the stores and keeps them in step. Get one as `Memories.team`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def remote(self, personal: bool = False, org: bool = False) -> Remote | None:
        """Return where the project's memories are shared, or the personal or organisation's."""
        workspace = self._workspace
        store = workspace.org_store if org else workspace.project_store
        store = workspace.personal_store if personal else store
        return remote_of(store) if store else None

    @property
    def is_shared(self) -> bool:
        """They count as shared if any store has a remote, or the checked-in file names one."""
        return bool(self._remotes or joining.due(self._workspace))

    @property
    def has_code_remote(self) -> bool:
        return self._workspace.checkout.remote is not None

    def upstream(self) -> str | None:
        """Return the URL of the project that this is a fork of, unless the user has chosen."""
        checkout = self._workspace.checkout
        url = checkout.remotes.get("upstream")
        if not url or "gitmemo.remote" in checkout.config or checkout.remote == "upstream":
            return None
        return None if project_of_url(url) == self._workspace.project else without_credentials(url)

    def use_upstream(self) -> None:
        """Go by the memories of the project that this checkout is a fork of."""
        self._workspace.checkout.note("gitmemo.remote", "upstream")
        self._workspace.follow_checkout()
        if warning := self.follow_id_change():
            self._workspace.warn(warning)

    def plan_share(
        self,
        url: str | None = None,
        personal: bool = False,
        timeout: float | None = None,
        pull_only: bool = False,
        org: bool = False,
    ) -> SharePlan:
        """Return what `share` would send, and where.

        The default is what the checked-in file names, or else the checkout's own remote.
        """
        from gitmemo.sync.share import plan_share

        return plan_share(self._workspace, url, personal, org, timeout, pull_only)

    def share(
        self,
        plan: SharePlan,
        may_push: bool = True,
        purge_leftovers: bool = False,
        any_size: bool = False,
    ) -> SyncResult:
        from gitmemo.sync.share import share

        return share(plan, may_push, purge_leftovers, any_size)

    def stop_sharing(self, personal: bool = False, org: bool = False) -> None:
        """Stop syncing a store, and pulling it unasked. Its memories stay, here and on the remote.

        The organisation's is only left: other projects on this machine go on using it.
        """
        workspace = self._workspace
        if ("org" if org else "project") in joining.due(workspace) and not personal:
            self.decline(org)
            return
        store = workspace.chosen_store(personal, org)
        if not remote_of(store) and store.state.read(WAS_SHARED_AT) is None:
            raise GitmemoError("These memories are not shared.")
        if not org:
            unset_remote(store)
        if not personal:
            self.decline(org)

    def decline(self, org: bool = False) -> None:
        """Keep the checked-in file from pulling the project's or the organisation's memories."""
        workspace = self._workspace
        workspace.state.write(DECLINED, True, "org" if org else "project")
        workspace.state.write(SET_UP, True)
        if org:
            workspace.use_org(None)

    def pull_if_new(self, is_session_start: bool = False) -> None:
        """Pull what the checked-in file names and this machine lacks. It waits 2.5 s at most."""
        joining.pull_unasked(self._workspace, is_session_start)

    def join(self, org: bool = False, timeout: float | None = None) -> None:
        """Pull the project's or the organisation's memories as the checked-in file says, if due."""
        deadline = Deadline(timeout) if timeout else None
        joining.join(self._workspace, "org" if org else "project", deadline)

    def sync(
        self,
        push: bool = True,
        timeout: float | None = None,
        recovery: Recovery | None = None,
        idle_timeout: float | None = None,
        any_size: bool = False,
    ) -> list[SyncResult]:
        """Fetch, merge and push each shared store. One that fails does not stop the others.

        `timeout` bounds all waiting, for the network and for locks, over all stores.
        `idle_timeout` bounds only the time without progress, in place of `sync.timeout`.
        Without `any_size`, a pull that is over the limits raises LargePullError.
        """
        deadline = None
        if timeout:
            deadline = Deadline.after(timeout)
        elif idle_timeout:
            deadline = Deadline(idle_timeout)
        workspace = self._workspace
        workspace.follow_checkout()
        joining.leave_dropped_org(workspace)
        failures: list[GitmemoError] = []
        first_pulls = {}
        for kind in joining.due(workspace):
            with self._going_on(failures, is_only_a_warning=kind == "org"):
                if pulled := joining.join(workspace, kind, deadline, any_size):
                    first_pulls[kind] = pulled.received
        remotes = self._remotes
        if workspace.project_store not in remotes:
            self._promote(deadline)
        if not remotes and not failures:
            raise GitmemoError(
                " ".join(joining.warnings(workspace)) or "These memories are not shared.",
                "Run `gitmemo share` first, or `gitmemo init` to pull the team's and send none.",
            )
        results = []
        for store, remote in remotes.items():
            has_own = store.org is None or _state_of(store, remote).ahead > 0
            if push and has_own and not remote.may_push:
                workspace.warn(f"This clone only pulls. `{store.share_command}` lets it push too.")
            with self._going_on(failures, is_only_a_warning=not has_own):
                if deadline is None or deadline.within(1):
                    results.append(self._sync_store(store, push, deadline, recovery, any_size))
        for failure in failures[1:]:
            workspace.warn(str(failure))
        if workspace.is_unattended:
            postpone_warnings(workspace)
        if failures:
            raise failures[0]
        return [r._replace(received=first_pulls.get(r.store, []) + r.received) for r in results]

    def catch_up(self) -> None:
        """Pull for someone who wants the news. With `sync.auto` off, only see how much there is.

        Nothing is sent. A failure is not raised: `states` has it.
        """
        from gitmemo.sync.syncer import Syncer, syncing

        self.pull_if_new()
        for store, remote in self._remotes.items():
            deadline = Deadline(_CATCH_UP_SECONDS)
            with suppress(GitmemoError):
                if self._workspace.settings["sync.auto"]:
                    self._sync_store(store, False, deadline)
                    continue
                with syncing(self._workspace, store, deadline):
                    Syncer(self._workspace, store, remote, deadline).fetch()

    def unmerged(self) -> list[Unmerged]:
        """Return each of your changes that the team lacks because its branch is protected."""
        from gitmemo.sync.withdrawing import unmerged

        return unmerged(self._workspace)

    def in_review(self, *references: str) -> list[MemoryChange]:
        """Return your changes that wait in a pull request: all, or those to these memories."""
        from gitmemo.sync.withdrawing import in_review

        return in_review(self._workspace, references)

    def withdraw(self, *references: str) -> list[MemoryChange]:
        """Take back what `in_review` returns. The next sync takes it out of the pull request."""
        from gitmemo.sync.withdrawing import withdraw

        return withdraw(self._workspace, references)

    def sync_in_background(self, push: bool = True) -> None:
        """Ask for a sync, and return at once. It takes a shared store, and `sync.auto` on."""
        request_sync(list(self._remotes), "push" if push else "pull")

    def code_is_being_pushed(self) -> None:
        """Sync in the background, and again once the branch is pushed if memories wait for that."""
        self.sync_in_background()
        store, workspace = self._workspace.project_store, self._workspace
        if store is None or not remote_of(store) or not workspace.settings["sync.auto"]:
            return
        is_named = workspace.branch in store.state.read(WITHHELD_NAMES, {})
        if is_named or any(memory.branch == workspace.branch for memory in self.withheld()):
            process.start_job(workspace.checkout.folder, "hook", "branch-pushed")

    def await_code_push(self) -> None:
        """Sync as soon as the checkout's branch is pushed. git has no hook for that moment."""
        from gitmemo.sync.withholding import pushed_code_branches

        end = time.monotonic() + _CODE_PUSH_SECONDS
        while time.monotonic() < end:
            self._workspace.follow_checkout()
            if self._workspace.branch in pushed_code_branches(self._workspace):
                self.sync_in_background()
                return
            time.sleep(1)

    def withheld(self) -> list[Memory]:
        """Return the branch memories that stay here until their branch is pushed."""
        return [memory for memory in self._workspace.for_the_team() if memory.is_withheld]

    def whereabouts(self, memory: Memory) -> str:
        """Return a sentence on who gets a memory that has just been written."""
        if not memory.is_for_team:
            return "It is this user's alone."
        store = self._workspace.store_for(memory.reach)
        remote = remote_of(store)
        if remote is None or not remote.may_push:
            return f"It stays on this machine until the user runs `{store.share_command}`."
        if memory.scope == "branch":
            return "The team gets it once its branch is pushed."
        if pull_request_of(store):
            return "The team gets it once the user's pull request for memories is merged."
        return "The team has it like that, or will after the next sync."

    def serve_background(self) -> None:
        """Sync until no request is left. This is the job that `sync_in_background` starts."""
        self._workspace.is_unattended = True
        joining.leave_dropped_org(self._workspace)
        for store in self._remotes:
            with suppress(BusyError):  # Another worker is at it.
                # The last look comes after the lock is released: until then, no new worker starts.
                while store.state.names(SYNC_WANTED):
                    self._serve_requests(store)

    def session_started(self) -> None:
        """Promote the memories of merged branches, and sync. It never waits for the network."""
        self._promote(Deadline.after(_PROMOTION_SECONDS))
        self.sync_in_background()

    def conflicts(self) -> list[Dispute]:
        self._workspace.refresh()
        return self._workspace.disputes()

    def note_shown(self, disputes: Sequence[Dispute], is_read: bool = True) -> None:
        """Record how these were numbered. `resolve` then refuses one that has changed since.

        Output that may not be read takes the place of no earlier listing.
        """
        from gitmemo.store.disputes import note_shown

        note_shown(self._workspace, disputes, is_read)

    def dispute(self, reference: str) -> Dispute:
        """Return the dispute that a memory is in."""
        from gitmemo.store.disputes import dispute_of

        return dispute_of(self._workspace, self._workspace.find(reference))

    def resolve(
        self,
        reference: str | Dispute,
        keep: int | None = None,
        both: bool = False,
        text: str | None = None,
    ) -> list[Memory]:
        """Keep version number `keep`, or `both`, or new `text`. With `keep`, `text` rewords it.

        Given a Dispute, this settles nothing if any of its memories has changed since.
        """
        from gitmemo.store.disputes import resolve

        return resolve(self._workspace, reference, keep, both, text)

    def projects(self) -> list[ProjectSummary]:
        from gitmemo.sync.projects import list_projects

        return list_projects(self._workspace)

    @property
    def has_kept_id(self) -> bool:
        """The remote has another name, but the checked-in file gives the project its id."""
        return self._workspace.has_kept_id

    def project_to_move(self, source: str | None = None, url: str | None = None) -> Project:
        """Return the project whose memories `move_project` would bring here.

        If this machine lacks them, they are pulled from `url`, or else from the code's remote.
        """
        from gitmemo.sync.projects import project_to_move

        return project_to_move(self._workspace, source, url)

    def preview_move(self, source: str | None = None) -> Preview:
        from gitmemo.sync.projects import preview_move

        return preview_move(self._workspace, source)

    def move_project(self, source: str | None = None) -> int:
        from gitmemo.sync.projects import move_project

        return move_project(self._workspace, source)

    def follow_id_change(self) -> str | None:
        """If the checkout's id changed, bring its memories along or return a warning."""
        earlier = self._workspace.earlier_project()
        if earlier is None:
            return None
        from gitmemo.sync.projects import follow_id_change

        return follow_id_change(self._workspace, earlier)

    def states(self) -> list[SyncState]:
        """Return the state of each shared store. This needs no network."""
        return [_state_of(store, remote) for store, remote in self._remotes.items()]

    def warnings(self) -> list[str]:
        """Return what the user and the agent should know about the state of sharing."""
        remotes = self._remotes
        # Someone who only reads the organisation's memories may have no access, and lose nothing.
        failing = [
            _state_of(store, remote)
            for store, remote in remotes.items()
            if _last_error(store) and (remote.may_push or not store.org)
        ]
        found = self.id_warnings() + joining.warnings(self._workspace, ("project",))
        return found + [f"{failure_of(state)} {state.fix}" for state in failing]

    def id_warnings(self) -> list[str]:
        found = [self.follow_id_change()]
        store = self._workspace.project_store
        if store and store.state.read(WAS_SHARED_AT) is not None:
            found.append("These memories have not synced since they moved. Run `gitmemo share`.")
        return list(filter(None, found))

    @property
    def _remotes(self) -> dict[Store, Remote]:
        stores = self._workspace.existing_stores
        return {store: remote for store in stores if (remote := remote_of(store))}

    @contextmanager
    def _going_on(self, failures: list[GitmemoError], is_only_a_warning: bool) -> Iterator[None]:
        """Collect a failure. Having no access to the organisation's memories fails no sync."""
        try:
            yield
        except GitmemoError as error:
            if is_only_a_warning and not isinstance(error, LargePullError):
                self._workspace.warn(str(error))
            else:
                failures.append(error)

    def _serve_requests(self, store: Store) -> None:
        with store.state.lock(WORKER_LOCK, wait=_BURST_SECONDS):
            time.sleep(_BURST_SECONDS)  # A burst of writes then takes one sync.
            requests = store.state.names(SYNC_WANTED)
            for direction in requests:
                store.state.delete(SYNC_WANTED, direction)
            if requests:
                with suppress(GitmemoError):  # Sync has noted it for `status` and the context.
                    self._sync_store(store, "push" in requests)
            postpone_warnings(self._workspace)

    def _sync_store(
        self,
        store: Store,
        push: bool,
        deadline: Deadline | None = None,
        recovery: Recovery | None = None,
        any_size: bool = False,
    ) -> SyncResult:
        from gitmemo.sync.syncer import Syncer, syncing, usual_deadline
        from gitmemo.sync.withholding import release_pushed

        deadline = deadline or usual_deadline(store)
        state, root = self._workspace.state, self._workspace.code_root
        if store.project and root and state.read(LAST_CHECKOUT) != root:
            state.write(LAST_CHECKOUT, root)
        with syncing(self._workspace, store, deadline):
            remote = remote_of(store)
            if remote is None:
                raise GitmemoError("These memories are no longer shared.")
            syncer = Syncer(self._workspace, store, remote, deadline, any_size)
            pushes = push and remote.may_push
            with store.pushing() if pushes else nullcontext():
                try:
                    syncer.pull(recovery)
                finally:
                    waiting = self._withheld_after_pull(deadline) if store.is_teams else []
                    if store.project:
                        self._promote(deadline, waiting)
                if store.project:
                    self._adopt(store)
                if pushes and remote_of(store):
                    release_pushed(self._workspace, store, waiting)
                    syncer.push()
            syncer.warn_of_remote()
        return syncer.result

    def _adopt(self, store: Store) -> None:
        workspace, remote = self._workspace, remote_of(store)
        if remote and workspace.code_root and checked_in.is_present(workspace.checkout):
            from gitmemo.sync.adopting import adopt_proposed, clear_inbox

            if remote.may_push:  # In a clone that only pulls, they would wait for nobody.
                adopt_proposed(workspace, store)
            clear_inbox(workspace, store)

    def _withheld_after_pull(self, deadline: Deadline) -> list[Memory]:
        """Return the withheld memories, unless another machine may have taken one back unseen."""
        personal = self._workspace.personal_store
        if self.withheld() and remote_of(personal):
            try:
                self._sync_store(personal, False, deadline)
            except GitmemoError:
                return []  # They wait for the next sync.
        return self.withheld()

    def _promote(self, deadline: Deadline | None, withheld: list[Memory] | None = None) -> None:
        store = self._workspace.project_store
        if store is None or not store.exists or self._workspace.is_inside_store:
            return
        if withheld is None:
            withheld = [] if remote_of(self._workspace.personal_store) else self.withheld()
        waiting = store.catalog.of_branches() + [m for m in withheld if m.reach != "org"]
        if waiting and self._workspace.checkout.root:
            from gitmemo.sync.branches import promote

            with suppress(GitmemoError):  # They are promoted the next time.
                promote(self._workspace, waiting, deadline)


def failure_of(state: SyncState) -> str:
    unsynced = f"{plural(state.ahead, 'commit')} of {state.store} memories unsynced. "
    return f"{unsynced if state.ahead else ''}{state.error}"


def _state_of(store: Store, remote: Remote) -> SyncState:
    def commits(tip: str, *known: str) -> int:
        options = ("--count", "--no-merges", "--ignore-missing")
        return int(store.git.text("rev-list", *options, tip, "--not", *known))

    # A mere look that failed held nothing up, so only people are told of it.
    error, fix = _last_error(store) or store.state.read(SYNC_ERROR, (None, ""), "look")
    ahead, behind = commits("HEAD", SYNCED_REF, TRACKING_REF), commits(FETCHED_REF, "HEAD")
    place, synced = (store.kind, remote.url, remote.may_push), store.state.read(SYNCED_AT)
    request, fetched = pull_request_of(store), store.state.read(FETCHED_AT, synced)
    return SyncState(*place, ahead, behind, synced, error, fix, remote.branch, request, fetched)


def _last_error(store: Store) -> list[str] | None:
    """Return the message and the hint of the last fetch or push, if that failed."""
    error: list[str] | None = store.state.read(SYNC_ERROR, name="fetch")
    return error or store.state.read(SYNC_ERROR, name="push")
