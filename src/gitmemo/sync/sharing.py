"""Starting to share a store: what it would mean, then doing it."""

from typing import Any, NamedTuple

from gitmemo.errors import GitmemoError, RemoteError
from gitmemo.git import trees
from gitmemo.git.commits import BRANCH, BRANCH_REF
from gitmemo.git.identity import absolute_url, remote_url, without_credentials
from gitmemo.git.revisions import blobs_by_path
from gitmemo.git.transport import Transport
from gitmemo.model.lookup import comparable
from gitmemo.model.memory import Memory
from gitmemo.store import team_settings
from gitmemo.store.binding import Binding, bind, binding_of
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace
from gitmemo.sync.remote import Remote, SyncResult

_PREVIEW_REF = "refs/gitmemo/preview"


class SharePlan(NamedTuple):
    store: Store
    url: str  # May hold a token. Show `safe_url`.
    memories: int
    remote_commit: str | None  # Set if there is a branch to join.
    other_project: str | None  # Set if that branch belongs to another project.
    leftovers: list[Memory]  # Texts that were forgotten or edited away, and would be sent too.

    @property
    def safe_url(self) -> str:
        return without_credentials(self.url)

    def to_json(self) -> dict[str, Any]:
        return {"url": self.safe_url, "branch": BRANCH, "memories": self.memories}


def plan_share(
    workspace: Workspace, url: str | None, personal: bool, timeout: float | None = None
) -> SharePlan:
    """Look at the remote. Nothing is sent."""
    store = workspace.personal_store if personal else workspace.store_for("project")
    url = absolute_url(url, workspace.checkout.folder) if url else _default_url(workspace, store)
    if personal and without_credentials(url) == without_credentials(
        remote_url(workspace.checkout) or ""
    ):
        raise GitmemoError("That is the code's remote, which the team reads.", "Use a private one.")
    with store.writing():
        pass
    timeout = timeout or workspace.settings["sync.timeout"]
    theirs = Transport(store.git, url, workspace.checkout, timeout).fetch(into=_PREVIEW_REF)
    store.git.run("update-ref", "-d", _PREVIEW_REF)
    project = _project_of_branch(store, theirs, url) if theirs else None
    is_other = store.project is not None and project not in (None, store.project.id)
    return SharePlan(
        store,
        url,
        store.catalog.count("status = 'active'"),
        theirs,
        project if is_other else None,
        [] if (binding := binding_of(store)) and binding.may_push else _leftovers(store, theirs),
    )


def share(plan: SharePlan, may_push: bool = True) -> SyncResult:
    store = plan.store
    bind(store, Binding(plan.safe_url, may_push))
    if plan.remote_commit:
        _drop_unused_first_commit(store, plan.remote_commit)
    return Remote(store, plan.url).sync(push=may_push)


def _default_url(workspace: Workspace, store: Store) -> str:
    if binding := binding_of(store):
        return binding.url
    url = remote_url(workspace.checkout) if store.project else None
    if url is None:
        whose = (
            "This checkout has no remote" if store.project else "Personal memories have no remote"
        )
        raise GitmemoError(f"{whose} to share through.", "Give the URL of a repository.")
    return url


def _project_of_branch(store: Store, commit: str, url: str) -> str | None:
    settings = store.snapshot(commit, [team_settings.FILE]).settings
    if settings:
        settings.check_format()
    if settings is None or settings.kind != store.kind:
        holds = (
            f"holds {settings.kind} memories" if settings else f"has no valid {team_settings.FILE}"
        )
        raise RemoteError(
            f"The branch {BRANCH} at {without_credentials(url)} {holds}.",
            "Share through another repository.",
        )
    return settings.project


def _drop_unused_first_commit(store: Store, theirs: str) -> None:
    """A new store starts from the team's first commit, and so has nothing to push."""

    def move() -> str:
        root = store.git.text("rev-list", "--max-parents=0", "--first-parent", theirs)
        store.git.run("update-ref", BRANCH_REF, root)
        return root

    with store.writing():
        if store.git.text("rev-list", "--count", BRANCH_REF) == "1" and not store.catalog.last_row:
            store.move_branch(move)


def _leftovers(store: Store, theirs: str | None) -> list[Memory]:
    versions = blobs_by_path(store.git, store.head, theirs or trees.EMPTY_TREE)
    retired = {memory.file for memory in store.catalog.select("status = 'forgotten'")}
    revised = {path: oids for path, oids in versions.items() if len(oids) > 1 or path in retired}
    contents = trees.read_blobs(store.git, {oid for oids in revised.values() for oid in oids})
    found: dict[str, Memory] = {}
    for path, oids in revised.items():
        for oid in oids:
            entry = trees.Entry("100644", oid, contents.get(oid))
            for memory in Snapshot(store.kind, {path: entry}).memories.values():
                if all(m.status == "forgotten" for m in store.catalog.with_text(memory.text)):
                    found[comparable(memory.text)] = memory
    return list(found.values())
