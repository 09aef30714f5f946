"""`Memories.team`: sharing, syncing and disputes."""

from typing import TYPE_CHECKING

from gitmemo.checks import Check
from gitmemo.errors import GitmemoError
from gitmemo.model.memory import Memory
from gitmemo.model.text import count
from gitmemo.store.binding import binding_of, unpushed_commits
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace
from gitmemo.sync.disputes import Dispute, find_disputes

# Hooks and single writes pass through here, so the merge is imported only where it is used.
if TYPE_CHECKING:
    from gitmemo.sync.projects import ProjectSummary
    from gitmemo.sync.remote import SyncResult
    from gitmemo.sync.sharing import SharePlan


class Team:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @property
    def shared_stores(self) -> list[Store]:
        return [store for store in self._workspace.existing_stores if binding_of(store)]

    def plan_share(
        self, url: str | None = None, personal: bool = False, timeout: float | None = None
    ) -> "SharePlan":
        """What `share` would send, and where. With no URL, through the code's own remote."""
        from gitmemo.sync.sharing import plan_share

        return plan_share(self._workspace, url, personal, timeout)

    def share(self, plan: "SharePlan", may_push: bool = True) -> "SyncResult":
        from gitmemo.sync.sharing import share

        return share(plan, may_push)

    def sync(self, push: bool = True, timeout: float | None = None) -> "list[SyncResult]":
        """Fetch, merge and push each shared store. One that fails does not stop the other."""
        stores = self.shared_stores
        if not stores:
            raise GitmemoError("These memories are not shared.", "Run `gitmemo share` first.")
        results, failures = [], []
        for store in stores:
            try:
                results.append(self._sync_store(store, push, timeout))
            except GitmemoError as error:
                failures.append(error)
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
        self.sync_in_background()

    def announcements(self, keep: bool = False) -> list[str]:
        """Teammates' new and changed pins and rules, for the user. Each is returned once."""
        from gitmemo.sync.announcements import take

        store = self._workspace.project_store
        return take(store, keep) if store else []

    def conflicts(self) -> list[Dispute]:
        self._workspace.refresh()
        return find_disputes(self._workspace)

    def resolve(
        self, reference: str, keep: int | None = None, both: bool = False, text: str | None = None
    ) -> list[Memory]:
        from gitmemo.sync.resolving import resolve

        return resolve(self._workspace, reference, keep, both, text)

    def projects(self) -> "list[ProjectSummary]":
        from gitmemo.sync.projects import list_projects

        return list_projects(self._workspace)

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
        if (binding := binding_of(store)) and binding.may_push:
            self._request_sync([store], push=True)

    def checks(self, deep: bool) -> list[Check]:
        checks = [Check("sync", "warn", warning) for warning in self.warnings()]
        for store in self.shared_stores:
            unpushed = count(unpushed_commits(store), "commit")
            checks.append(Check("remote", "pass", f"{binding_of(store)}, {unpushed} to push"))
        if disputes := self.conflicts():
            detail = f"{count(len(disputes), 'dispute')} open."
            checks.append(Check("disputes", "warn", detail, "See `gitmemo conflicts`."))
        return checks

    def warnings(self) -> list[str]:
        """What the user and the agent should know about the state of sharing."""
        found = [self.follow_id_change()]
        for store in self.shared_stores:
            if error := store.state.read("sync-error"):
                found.append(f"{count(unpushed_commits(store), 'commit')} unsynced. {error}")
        return list(filter(None, found))

    def _request_sync(self, stores: list[Store], push: bool) -> None:
        if stores and self._workspace.settings["sync.auto"]:
            from gitmemo.sync.automatic import request

            request(stores, push)

    def _sync_store(self, store: Store, push: bool, timeout: float | None = None) -> "SyncResult":
        from gitmemo.sync.remote import Remote

        binding = binding_of(store)
        assert binding
        if push and not binding.may_push:
            self._workspace.notify("This clone only pulls. `gitmemo share` lets it push too.")
        return Remote(store, binding.url, timeout).sync(push and binding.may_push)
