"""A Repository is one store's folder: where it is, how it is made, and all that reading it takes.

Store, in store.py, adds what keeps its branch, files and catalog in step.
"""

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Protocol, cast

from gitmemo.disk import delete, replace_file
from gitmemo.environment import shipped_text
from gitmemo.errors import BusyError, GitError
from gitmemo.git import objects
from gitmemo.git.checkout import Checkout
from gitmemo.git.commits import write_commit
from gitmemo.git.objects import BRANCH, BRANCH_REF, EMPTY_TREE, FileContent
from gitmemo.git.run import Git
from gitmemo.git.urls import Project, public_host
from gitmemo.model.memory import Memory, derived_id
from gitmemo.model.memory_file import to_yaml
from gitmemo.process import OWN_COMMAND
from gitmemo.settings import Settings
from gitmemo.state import (
    CATALOG,
    GIT_ATTRIBUTES,
    GIT_CONFIG,
    LONG_WAIT,
    MOVED_TO,
    WRITE_LOCK,
    LocalState,
    portable_path,
)
from gitmemo.store import team_settings
from gitmemo.store.catalog import Catalog
from gitmemo.store.message import Message, new_change
from gitmemo.store.snapshot import Parsed, Snapshot
from gitmemo.store.team_settings import TeamSettings
from gitmemo.store.worktree import Journal, Scan, WritableWorktree

# These override the user's global settings, for plain git in the store as well as for us.
_SETTINGS = """\
# gitmemo rewrites this file.
[core]
\thooksPath = .git/hooks
\tautocrlf = false
\tsymlinks = false
\tfileMode = false
\tfsmonitor = false
\tignoreStat = false
\tsparseCheckout = false
\tsplitIndex = false
[commit]
\tgpgSign = false
[push]
\tdefault = upstream
[pull]
\trebase = false
[gc]
\tauto = 0
[maintenance]
\tauto = false
[merge]
\trenames = false
[merge "gitmemo"]
\tname = gitmemo's merge of memories
\tdriver = {driver}
"""
# This outranks any .gitattributes that arrives from a remote.
_ATTRIBUTES = b"""\
* -text -eol -filter -ident -working-tree-encoding !diff !merge
memories/**/*.md merge=gitmemo
gitmemo.yaml merge=gitmemo
"""
_MAX_REPORTED = 5
_MANY_FILES = 100  # Reading fewer again costs less than one more run of git.
PROJECTS, ORGS = "projects", "orgs"  # These folders of the home have the teams' stores.


class Caller(Protocol):
    """A store needs this much of the Workspace that uses it."""

    checkout: Checkout
    source: str
    is_agents: bool
    project: Project | None
    home: str
    settings: Settings

    def warn(self, warning: str) -> None: ...

    def inform(self, text: str) -> None: ...

    def is_stored(self, memory_id: str) -> bool: ...

    def held_by_org(self, memory: Memory) -> list[Memory]: ...

    @property
    def is_visiting(self) -> bool: ...


class Repository:
    """A Repository holds a project's store, an organisation's, or else the personal one."""

    def __init__(self, caller: Caller, project: Project | None, org: Project | None = None) -> None:
        self.caller = caller
        self.project = project
        self.org = org  # It names the repository that the organisation's memories are in.
        self.is_teams = bool(project or org)
        home = caller.home
        if project:
            self.kind, self.folder = "project", project_folder(home, project)
        elif org:
            self.kind, self.folder = "org", project_folder(home, org, ORGS)
        else:
            self.kind, self.folder = "personal", personal_folder(home)
        self.git = Git(self.folder)
        self.git_folder = os.path.join(self.folder, ".git")
        self.state = LocalState(home, project.key if project else "", self.git_folder)
        self.journal = Journal(self.git_folder, self.state)
        self.worktree = WritableWorktree(self.git, self.journal, caller.warn)
        self._catalog: Catalog | None = None
        self._is_locked = False
        self._parsed: Parsed = {}  # A merge and the catalog after it read the same files.

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None:
            self._catalog = Catalog(self.state.path(CATALOG))
        return self._catalog

    def close_catalog(self) -> None:
        if self._catalog:
            self._catalog.database.close()
        self._catalog = None

    @property
    def share_command(self) -> str:
        return share_command(self.kind)

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.git_folder)

    @property
    def scan(self) -> Scan | None:
        """The scan records the state of the files that the catalog reflects."""
        saved = self.catalog.meta("scan")
        return Scan(*saved) if saved else None

    @property
    def head(self) -> str:
        scan = self.scan
        return scan.head if scan else EMPTY_TREE

    @property
    def dirty_paths(self) -> set[str]:
        scan = self.scan
        return set(scan.dirty) if scan else set()

    @property
    def settings(self) -> TeamSettings:
        return TeamSettings(*self.catalog.meta("settings", ())) if self.exists else TeamSettings()

    def snapshot(self, commit: str, paths: Collection[str] | None = None) -> Snapshot:
        entries = objects.read_files(self.git, commit, paths)
        return Snapshot(self.kind, entries, parsed=self._parsed if self._is_locked else None)

    def memories_at(self, commit: str, paths: Collection[str] | None) -> Snapshot:
        """Return a `snapshot` that lacks the contents of the files which were just parsed."""
        if len(self._parsed) < _MANY_FILES:
            return self.snapshot(commit, paths)
        entries = objects.list_files(self.git, commit, paths)
        unread = [path for path, entry in entries.items() if (path, entry.oid) not in self._parsed]
        entries |= objects.read_files(self.git, commit, unread)
        return Snapshot(self.kind, entries, parsed=self._parsed)

    @contextmanager
    def locked(self, wait: float = LONG_WAIT) -> Iterator[None]:
        if self._is_locked:
            yield
            return
        with self.state.lock(WRITE_LOCK, wait) as descriptor:
            self._is_locked = True
            self.git.held_locks.append(descriptor)
            try:
                yield
            finally:
                self.git.held_locks.remove(descriptor)
                self._is_locked, self._parsed = False, {}

    def write_commit(
        self,
        changes: Mapping[str, FileContent],
        message: Message,
        parents: Sequence[str] | None = None,
    ) -> str:
        """Commit the changes, and move only the branch. Store makes the files follow."""
        caller = self.caller
        change = message.trailers.get("Change") or new_change(self.state)
        trailers = {"Source": caller.source, "Change": change}
        if self.project is None and caller.project:
            trailers["Project"] = self.mark_of(caller.project)
        message = message._replace(trailers={**trailers, **message.trailers})
        text = message.format(skip_ci=not self.settings.ci)
        parents = parents or [self.head]
        try:
            return write_commit(self.git, parents, changes, caller.checkout.author, text)
        except GitError:
            if objects.resolve(self.git, BRANCH_REF) in (None, parents[0]):
                raise
            raise BusyError("Plain git changed the store just now.", "Try again.") from None

    def mark_of(self, project: Project) -> str:
        """Return how a commit names the project that it was made in. Few may know of a project."""
        return derived_id(project.key) if self.org else project.key

    def report_problems(self) -> None:
        problems = list(self.catalog.problems().values())
        for problem in problems[:_MAX_REPORTED]:
            self.caller.warn(problem)
        if len(problems) > _MAX_REPORTED:
            self.caller.warn("More files have problems. `gitmemo status` lists them all.")

    def configure_git(self) -> None:
        """Set git up for this installation if need be, as in a store made by `git clone`."""
        _configure(self.git_folder)


def create_repository(folder: str, object_format: str = "sha1") -> None:
    """Give `folder` an empty repository, whole or not at all."""
    import tempfile

    os.makedirs(folder, mode=0o700, exist_ok=True)
    # It is made bare, so that what a crash leaves of it is never taken for a store.
    staging = tempfile.mkdtemp(prefix=".new-", dir=os.path.dirname(folder))
    try:
        git = Git(staging)
        formats = {"GIT_DEFAULT_HASH": object_format, "GIT_DEFAULT_REF_FORMAT": "files"}
        git.run("init", "--bare", "--template=", f"--initial-branch={BRANCH}", env=formats)
        git.run("config", "--file=config", "core.bare", "false")
        os.mkdir(f"{staging}/gitmemo")
        _configure(staging)
        try:
            os.rename(staging, f"{folder}/.git")
        except OSError:
            if not os.path.isdir(f"{folder}/.git"):  # Otherwise another process was quicker.
                raise
    finally:
        delete(staging)


def merge_driver() -> str:
    """Return the shell command that git runs to merge a file.

    If this installation is gone by then, the one on the PATH stands in.
    """
    words = (word.replace("'", "'\\''").replace("%", "%%") for word in OWN_COMMAND)
    own = " ".join(f"'{word}'" for word in words)
    arguments = "merge-driver -- %O %A %B %P"
    return (
        f"if {own} --version >/dev/null 2>&1; then {own} {arguments}; else gitmemo {arguments}; fi"
    )


def share_command(kind: str) -> str:
    return "gitmemo share" if kind == "project" else f"gitmemo share --{kind}"


def first_files(kind: str, project: Project | None) -> dict[str, FileContent]:
    settings: dict[str, object] = {"format": team_settings.FORMAT, "kind": kind}
    if project:
        settings |= {"project": project.id, "host": public_host(project)}
    lines = (f"{name}: {to_yaml(value)}\n" for name, value in settings.items() if value)
    return {
        team_settings.FILE: "".join(lines).encode(),
        "README.md": shipped_text("templates/store/README.md").encode(),
        ".gitattributes": shipped_text("templates/store/gitattributes").encode(),
    }


def personal_folder(home: str) -> str:
    return os.path.join(home, "personal")


def project_folder(home: str, project: Project, among: str = PROJECTS) -> str:
    return os.path.join(home, among, portable_path(project.key))


def project_of_folder(home: str, folder: str, among: str = PROJECTS) -> Project | None:
    """Return the project whose store is `folder`, or None if there is no such project."""
    projects = os.path.join(home, among, "")
    folder = os.path.normpath(folder)
    if not folder.startswith(projects):
        return None
    from urllib.parse import unquote

    return Project.from_key(unquote(folder.removeprefix(projects).replace(os.sep, "/")))


def known_projects(home: str) -> list[Project]:
    projects = []
    for folder, subfolders, _ in os.walk(os.path.join(home, PROJECTS)):
        if ".git" in subfolders:
            projects.append(project_of_folder(home, folder))
            subfolders[:] = [name for name in subfolders if name not in (".git", "memories")]
    return sorted(filter(None, projects))


def projects_moved_to(home: str, target: Project | None) -> list[Project]:
    """Return the projects whose memories `projects move` has brought to `target`."""

    def destination(project: Project) -> str | None:
        state = LocalState(home, git_folder=os.path.join(project_folder(home, project), ".git"))
        return cast(str | None, state.read(MOVED_TO))

    return [p for p in known_projects(home) if target and destination(p) == target.key]


def _configure(git_folder: str) -> None:
    settings = os.fsencode(_SETTINGS.format(driver=json.dumps(merge_driver(), ensure_ascii=False)))
    own_config = GIT_CONFIG.path(git_folder=git_folder)
    try:
        with open(own_config, "rb") as file:
            if file.read() == settings:
                return
    except FileNotFoundError:
        name = os.path.basename(own_config)
        Git(git_folder).run("config", "--file=config", "--fixed-value", "include.path", name, name)
    replace_file(GIT_ATTRIBUTES.path(git_folder=git_folder), _ATTRIBUTES)
    replace_file(own_config, settings)
