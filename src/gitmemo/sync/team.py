"""`Memories.team`: sharing, syncing and disputes."""

from typing import TYPE_CHECKING

from gitmemo.checks import Check
from gitmemo.errors import GitmemoError
from gitmemo.model.memory import Memory
from gitmemo.model.text import count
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
        return [store for store in self._workspace.existing_stores if store.state.read("sharing")]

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
        from gitmemo.sync.remote import Remote

        stores = self.shared_stores
        if not stores:
            raise GitmemoError("These memories are not shared.", "Run `gitmemo share` first.")
        results, failures = [], []
        for store in stores:
            may_push = store.state.read("sharing") == "push"
            try:
                results.append(Remote(store, timeout=timeout).sync(push and may_push))
            except GitmemoError as error:
                failures.append(error)
            if push and not may_push:
                self._workspace.notify("This clone only pulls. `gitmemo share` lets it push too.")
        if failures:
            raise failures[0]
        return results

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

    def checks(self, deep: bool) -> list[Check]:
        from gitmemo.sync.remote import unpushed_commits, url_of

        checks = [Check("sync", "warn", warning) for warning in self.warnings()]
        for store in self.shared_stores:
            unpushed = count(unpushed_commits(store), "commit")
            checks.append(Check("remote", "pass", f"{url_of(store)}, {unpushed} to push"))
        if disputes := self.conflicts():
            detail = f"{count(len(disputes), 'dispute')} open."
            checks.append(Check("disputes", "warn", detail, "See `gitmemo conflicts`."))
        return checks

    def warnings(self) -> list[str]:
        """What the user and the agent should know about the state of sharing."""
        found = [self.follow_id_change()]
        for store in self.shared_stores:
            if error := store.state.read("sync-error"):
                from gitmemo.sync.remote import unpushed_commits

                found.append(f"{count(unpushed_commits(store), 'commit')} unsynced. {error}")
        return list(filter(None, found))
