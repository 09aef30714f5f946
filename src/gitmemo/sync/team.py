"""`Memories.team`: sharing, syncing, disputes and purging."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from gitmemo.checks import Check
from gitmemo.errors import GitmemoError
from gitmemo.model.memory import Memory
from gitmemo.model.text import plural
from gitmemo.store.disputes import Dispute, find_disputes
from gitmemo.store.remote import Remote, remote_of, unset_remote
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

# Hooks and single writes pass through here, so the merge is imported only where it is used.
if TYPE_CHECKING:
    from gitmemo.git.checkout import Project
    from gitmemo.git.run import Deadline
    from gitmemo.sync.projects import ProjectSummary
    from gitmemo.sync.purge import PurgePlan
    from gitmemo.sync.share import SharePlan
    from gitmemo.sync.state import SyncState
    from gitmemo.sync.syncer import Recovery, SyncResult

_PROMOTION_SECONDS = 0.3


class Team:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._is_pushing = False

    @property
    def shared_stores(self) -> list[Store]:
        return list(self._remotes)

    @property
    def _remotes(self) -> dict[Store, Remote]:
        stores = self._workspace.existing_stores
        return {store: remote for store in stores if (remote := remote_of(store))}

    def plan_share(
        self, url: str | None = None, personal: bool = False, timeout: float | None = None
    ) -> SharePlan:
        """What `share` would send, and where. With no URL, through the code's own remote."""
        from gitmemo.sync.share import plan_share

        return plan_share(self._workspace, url, personal, timeout)

    def share(
        self, plan: SharePlan, may_push: bool = True, purge_leftovers: bool = False
    ) -> SyncResult:
        from gitmemo.sync.share import share

        return share(plan, may_push, purge_leftovers)

    def stop_sharing(self, personal: bool = False) -> None:
        """The memories stay, here and on the remote."""
        store = self._workspace.store_for("global" if personal else "project")
        if not remote_of(store) and store.state.read("was-shared-at") is None:
            raise GitmemoError("These memories are not shared.")
        unset_remote(store)

    def sync(
        self,
        push: bool = True,
        timeout: float | None = None,
        recovery: Recovery | None = None,
        idle_timeout: float | None = None,
    ) -> list[SyncResult]:
        """Fetch, merge and push each shared store. One that fails does not stop the other.

        `timeout` bounds all waiting, for the network and for locks, over both stores.
        `idle_timeout` bounds only the time without progress, in place of the setting `sync.timeout`.
        """
        from gitmemo.git.run import Deadline

        deadline = (
            Deadline.after(timeout) if timeout else Deadline(idle_timeout) if idle_timeout else None
        )
        self._workspace.follow_checkout()
        remotes = self._remotes
        if self._workspace.project_store not in remotes:
            self._promote(deadline)
        if not remotes:
            raise GitmemoError(
                "These memories are not shared.",
                "Run `gitmemo share` first, or `gitmemo init` to pull the team's and send none.",
            )
        results, failures = [], []
        for store, remote in remotes.items():
            if push and not remote.may_push:
                self._workspace.notify("This clone only pulls. `gitmemo share` lets it push too.")
            try:
                if deadline is None or deadline.within(1):
                    results.append(self._sync_store(store, push, deadline, recovery))
            except GitmemoError as error:
                failures.append(error)
        for failure in failures[1:]:
            self._workspace.notify(str(failure))
        if self._workspace.source == "hook":  # No one may be there to read them.
            from gitmemo.sync.announcements import note_notices

            note_notices(next(iter(remotes)))
        if failures:
            raise failures[0]
        return results

    def sync_in_background(self, push: bool = True) -> None:
        """Returns at once. Does nothing until a store is shared, or with `sync.auto` off."""
        self._request_sync(self.shared_stores, push)

    def serve_background(self) -> None:
        """The work of the process that `sync_in_background` starts."""
        from gitmemo.sync.automatic import serve

        for store in self.shared_stores:
            serve(store, self._sync_store)

    def session_started(self) -> None:
        """Promote the memories of merged branches, and sync. It never waits for the network."""
        from gitmemo.git.run import Deadline

        self._promote(Deadline.after(_PROMOTION_SECONDS))
        self.sync_in_background()

    def announcements(self, keep: bool = False) -> list[str]:
        """For the user: teammates' new and changed pins and rules, and what a background sync did.

        Each is returned once, unless `keep` is set.
        """
        from gitmemo.sync.announcements import take

        return [line for store in self._workspace.existing_stores for line in take(store, keep)]

    def conflicts(self) -> list[Dispute]:
        self._workspace.refresh()
        return find_disputes(self._workspace)

    def resolve(
        self, reference: str, keep: int | None = None, both: bool = False, text: str | None = None
    ) -> list[Memory]:
        from gitmemo.store.disputes import resolve

        return resolve(self._workspace, reference, keep, both, text)

    def plan_purge(self, reference: str) -> PurgePlan:
        """What `purge` would erase. Show its `warning` first."""
        from gitmemo.sync.purge import plan_purge

        return plan_purge(self._workspace, reference)

    def purge(self, target: str | PurgePlan) -> PurgePlan:
        """Erase a memory from all history, the remote's included. It cannot be undone."""
        from gitmemo.sync.purge import purge

        plan = self.plan_purge(target) if isinstance(target, str) else target
        purge(plan)
        self.sync_in_background()
        return plan

    def purge_secrets(self) -> int:
        """Redact the secrets in unpushed commits. Returns how many there were."""
        from gitmemo.sync.purge import redact_unpushed

        redacted = sum(map(redact_unpushed, self._workspace.existing_stores))
        self.sync_in_background()
        return redacted

    def projects(self) -> list[ProjectSummary]:
        from gitmemo.sync.projects import list_projects

        return list_projects(self._workspace)

    def project_to_move(self, source: str | None = None) -> Project:
        """Whose memories `move_project` would bring here."""
        from gitmemo.sync.projects import project_to_move

        return project_to_move(self._workspace, source)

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

    def after_commit(self, store: Store) -> None:
        """Called, with the store still locked, after each commit of the user's own work."""
        if self._workspace.settings["commit.sign"]:
            from gitmemo.sync.outgoing import sign_last_commit

            sign_last_commit(store)
        if not self._is_pushing and (remote := remote_of(store)) and remote.may_push:
            self._request_sync([store], push=True)

    def states(self) -> list[SyncState]:
        """One for each shared store. It needs no network."""
        from gitmemo.sync.state import state_of

        return [state_of(store, remote) for store, remote in self._remotes.items()]

    def checks(self, deep: bool) -> list[Check]:
        from gitmemo.sync.state import check_remote, check_state

        checks = [Check("project", "warn", warning) for warning in self._id_warnings()]
        checks += map(check_state, self.states())
        if not checks:
            checks.append(Check("sync", "pass", "Not shared.", "`gitmemo share` starts that."))
        if deep:
            checks += [check_remote(store, remote) for store, remote in self._remotes.items()]
        if disputes := self.conflicts():
            detail = f"{plural(len(disputes), 'dispute')} open."
            checks.append(Check("disputes", "warn", detail, "See `gitmemo conflicts`."))
        return checks

    def warnings(self) -> list[str]:
        """What the user and the agent should know about the state of sharing."""
        from gitmemo.sync.state import failure_of, last_error, state_of

        failing = [state_of(*pair) for pair in self._remotes.items() if last_error(pair[0])]
        return self._id_warnings() + [f"{failure_of(state)} {state.fix}" for state in failing]

    def _id_warnings(self) -> list[str]:
        found = [self.follow_id_change()]
        store = self._workspace.project_store
        if store and store.state.read("was-shared-at") is not None:
            found.append("These memories have not synced since they moved. Run `gitmemo share`.")
        return list(filter(None, found))

    def _request_sync(self, stores: list[Store], push: bool) -> None:
        if stores and self._workspace.settings["sync.auto"]:
            from gitmemo.sync.automatic import request

            request(stores, push)

    def _sync_store(
        self,
        store: Store,
        push: bool,
        deadline: Deadline | None = None,
        recovery: Recovery | None = None,
    ) -> SyncResult:
        from gitmemo.sync.syncer import Syncer, syncing, usual_deadline

        deadline = deadline or usual_deadline(store)
        with syncing(store, deadline):
            remote = remote_of(store)
            if remote is None:
                raise GitmemoError("These memories are no longer shared.")
            syncer = Syncer(store, remote.url, deadline)
            self._is_pushing = push and remote.may_push
            try:
                try:
                    syncer.pull(recovery)
                finally:
                    if store.project:
                        self._promote(deadline)
                if self._is_pushing and remote_of(store):
                    syncer.push()
            finally:
                self._is_pushing = False
        return syncer.result

    def _promote(self, deadline: Deadline | None) -> None:
        store = self._workspace.project_store
        if store is None or not store.exists or self._workspace.is_inside_store:
            return
        waiting = store.catalog.select("namespace != 'project' AND status = 'active'")
        if waiting and self._workspace.checkout.root:
            from gitmemo.sync.branches import promote

            with suppress(GitmemoError):  # They are promoted the next time.
                promote(store, waiting, deadline)
