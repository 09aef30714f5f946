"""Every line of `gitmemo status` is worked out here."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from gitmemo.agents import git_hooks
from gitmemo.agents.installer import Installer
from gitmemo.claude_bridge.state import BridgeState
from gitmemo.code.syntax import parser_problem
from gitmemo.dream.schedule import Schedule
from gitmemo.errors import GitError, GitmemoError, InvalidError
from gitmemo.exchange import Exchange
from gitmemo.failures import hook_failures
from gitmemo.git import objects
from gitmemo.git.objects import BRANCH
from gitmemo.hosts.config.files import Target
from gitmemo.hosts.host import Host
from gitmemo.llm import LanguageModel
from gitmemo.model import timestamps
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural
from gitmemo.process import find_program
from gitmemo.purge.follow import new_tombstones, rewritten
from gitmemo.recall.context import overflow
from gitmemo.recall.embeddings import Embeddings, library_error
from gitmemo.recall.recall import Recall
from gitmemo.state import SYNC_ERROR
from gitmemo.store.inbox import Inbox
from gitmemo.store.remote import FETCHED_REF, Remote, remote_of, synced_commit
from gitmemo.store.repository import merge_driver, share_command
from gitmemo.store.store import Store
from gitmemo.store.verify import verify_store
from gitmemo.store.workspace import Workspace
from gitmemo.sync import joining, outgoing
from gitmemo.sync.announcements import unseen, worded
from gitmemo.sync.incoming import refuse_large_pull
from gitmemo.sync.memory_branch import transport_to
from gitmemo.sync.syncer import syncing, usual_deadline
from gitmemo.sync.team import SyncState, Team, failure_of

_DEEP_SECONDS = 10.0
_RECENT_SECONDS = 86400
_BY_KEYWORDS = "by keywords only"


class Check(NamedTuple):
    name: str
    result: Literal["pass", "warn", "fail"]
    detail: str
    fix: str = ""


class Status(NamedTuple):
    project: str | None
    host: str | None
    branch: str | None
    memories: int  # These are the ones that are recalled here.
    pinned: int
    checks: list[Check]


def read_status(workspace: Workspace, deep: bool) -> Status:
    """Run every check. `deep` also tests each part, which may use the network."""
    parts = (_stores, _sharing, _recall, _dream, _bridge, _git_hooks, _hosts, _agents, _standing)
    checks = [check for part in parts for check in part(workspace, deep)]
    project = workspace.project
    return Status(
        project.id if project else None,
        project.host if project else None,
        workspace.branch,
        workspace.count(Filter()),
        workspace.count(Filter(pinned=True)),
        checks,
    )


def _stores(workspace: Workspace, deep: bool) -> Iterator[Check]:
    for store in workspace.existing_stores:
        store.repair(thorough=deep)
    for store in workspace.refresh():
        active = workspace.recalled_in(store).size()
        yield Check(f"{store.kind} store", "pass", f"{plural(active)} in {store.folder}")
        for problem in store.catalog.problems().values():
            yield Check("file", "warn", problem)
        yield from _unfinished_git(store)
        if deep:
            history = _objects(store)
            yield history
            if history.result == "pass":
                yield from (_catalog(store), _files(workspace, store), _merge_driver(store))


def _unfinished_git(store: Store) -> Iterator[Check]:
    scan = store.scan
    if store.worktree.is_merging:
        yield Check("git", "warn", "A merge is half done.", "Run `gitmemo sync`.")
    if scan and scan.branch != BRANCH:
        fix = f"Finish what git began there, then run `gitmemo git switch {BRANCH}`."
        yield Check("git", "fail", "The store is not on its branch.", fix)
    if store.journal.is_unfinished:
        return
    for lock in store.journal.git_locks():
        yield Check("git", "warn", f"{lock} stops writes.", "If no git is running, delete it.")


def _objects(store: Store) -> Check:
    try:
        store.git.run("fsck", "--no-dangling", "--no-progress", "--connectivity-only")
    except GitError as error:
        fix = "Keep the store: only old versions are lost."
        if remote_of(store):
            git = "gitmemo git" if store.project else f"git -C {store.folder}"
            fix += f" `{git} fetch --refetch origin` brings back those that were pushed."
        return Check("history", "fail", error.message, fix)
    commits = int(store.git.text("rev-list", "--count", "--ignore-missing", BRANCH))
    return Check("history", "pass", f"{plural(commits, 'commit')}, with no object missing")


def _catalog(store: Store) -> Check:
    """Check the catalog. It is disposable, so a wrong one is rebuilt at once."""
    with store.locked():
        store.catch_up()
        with suppress(sqlite3.DatabaseError):
            if _catalog_matches_files(store):
                return Check("index", "pass", "It matches the files.")
        store.rebuild_catalog()
    return Check("index", "warn", "It did not match the files, and is rebuilt.")


def _catalog_matches_files(store: Store) -> bool:
    catalog = store.catalog
    if not catalog.is_intact():
        return False
    catalogued = {memory.id: memory for memory in catalog.select()}
    committed = store.served(store.head).memories
    uncommitted = {*store.dirty_paths, *catalog.meta("repaired", ())}

    def may_differ(memory: Memory | None) -> bool:
        """The next write commits a hand edit, and puts a retired pin back."""
        if memory is None:
            return False
        return memory.file in uncommitted or (memory.pinned and not memory.is_active)

    versions = ((catalogued.get(id_), committed.get(id_)) for id_ in {*catalogued, *committed})
    return all(copy == real or may_differ(copy) or may_differ(real) for copy, real in versions)


def _files(workspace: Workspace, store: Store) -> Check:
    findings = verify_store(workspace, store).findings
    if not findings:
        return Check("files", "pass", "No bad format, secret or dangling link.")
    has_secret = any(finding.kind == "secret" for finding in findings)
    detail = f"{plural(len(findings), 'problem')}{', with a secret' if has_secret else ''}."
    return Check("files", "fail" if has_secret else "warn", detail, "See `gitmemo verify`.")


def _merge_driver(store: Store) -> Check:
    store.configure_git()
    if store.git.ask("config", "merge.gitmemo.driver") == merge_driver():
        return Check("plain git", "pass", "`git pull` in the store merges with gitmemo.")
    fix = "Remove merge.gitmemo.driver from the store's .git/config."
    return Check("plain git", "warn", "Another merge driver is set.", fix)


def _sharing(workspace: Workspace, deep: bool) -> Iterator[Check]:
    team = Team(workspace)
    warnings, states = team.id_warnings() + joining.warnings(workspace), team.states()
    yield from (Check("project", "warn", warning) for warning in warnings)
    yield from map(_sync_state, states)
    if not warnings and not states:
        yield Check("sync", "pass", "Not shared.", "`gitmemo share` starts that.")
    for store in workspace.existing_stores:
        if deep and (remote := remote_of(store)):
            yield _remote(workspace, store, remote)
    if withheld := team.withheld():
        names = one_line(", ".join(sorted({memory.branch or "" for memory in withheld})))
        detail = f"{plural(len(withheld))} kept here until you push {names}."
        yield Check("branches", "pass", detail, "`gitmemo edit ID --scope project` sends one now.")
    if disputes := team.conflicts():
        detail = f"{plural(len(disputes), 'dispute')} open."
        yield Check("disputes", "warn", detail, "See `gitmemo conflicts`.")


def _standing(workspace: Workspace, deep: bool) -> Iterator[Check]:
    """Yield each change that the user has yet to see. Only showing it to a person clears it."""
    return (Check("standing", "warn", text) for text in worded(unseen(workspace)))


def _sync_state(state: SyncState) -> Check:
    if state.error:
        return Check("sync", "warn", failure_of(state), state.fix)
    request, command = state.pull_request, share_command(state.store)
    if request and request.description:
        result: Literal["pass", "warn"] = "warn" if request.turned_down else "pass"
        return Check("sync", result, f"{state.url}.", request.description)
    if request and state.may_push:
        return Check("sync", "pass", f"{state.url}, by pull request, last synced {state.synced}.")
    detail = f"{state.url}, {plural(state.ahead, 'commit')} to push, last synced {state.synced}."
    if state.may_push:
        return Check("sync", "pass", detail if state.synced else detail.partition(", last")[0])
    unshared = f"{plural(state.ahead, 'commit')} of yours not shared"
    detail = f"This clone only pulls from {state.url}, with {unshared}."
    return Check("sync", "warn" if state.ahead else "pass", detail, f"`{command}` sends yours.")


def _remote(workspace: Workspace, store: Store, remote: Remote) -> Check:
    """Fetch, and rehearse a push. Nothing is merged or sent."""
    deadline = usual_deadline(store)
    deadline = deadline._replace(idle_timeout=min(deadline.idle_timeout, _DEEP_SECONDS))
    transport = transport_to(store, remote, deadline)
    try:
        with syncing(workspace, store, deadline):
            _check_history(store, remote, transport.fetch(FETCHED_REF))
            if remote.may_push:
                outgoing.rehearse(store, deadline)
                transport.check_push(store.head)
    except GitmemoError as error:
        return Check("remote", "fail", error.message, error.hint)
    # Many servers refuse only a real push, so the last one counts for more than the rehearsal.
    if refusal := store.state.read(SYNC_ERROR, name="push"):
        return Check("remote", "fail", f"The last push failed. {refusal[0]}", refusal[1])
    return Check("remote", "pass", f"{remote.url} answers, and its history is as expected.")


def _check_history(store: Store, remote: Remote, has_branch: bool) -> None:
    synced = synced_commit(store)
    if synced is None or (has_branch and objects.is_ancestor(store.git, synced, FETCHED_REF)):
        return
    if has_branch:
        with store.writing():
            refuse_large_pull(store, FETCHED_REF, remote.url)
    if not (has_branch and new_tombstones(store, synced, FETCHED_REF)):
        raise rewritten(remote.url, is_deleted=not has_branch)


def _recall(workspace: Workspace, deep: bool) -> Iterator[Check]:
    recall = Recall(workspace)
    yield _search(recall.embeddings)
    if suggestion := recall.embeddings.suggestion():
        yield Check("language", "pass", suggestion.reason, suggestion.hint)
    if problem := parser_problem():
        detail = f"memories are not checked against source code: {problem}."
        yield Check("parser", "warn", detail, "Install gitmemo with its extra `parsing`.")
    cut, standing = overflow(workspace)
    if cut:
        detail = f"overflow: {cut:,} of {plural(standing, 'standing memory')} do not fit whole."
        yield Check("context", "warn", detail, "Unpin or shorten some.")
    if deep:
        stale = len(recall.stale())
        fix = "Run `gitmemo verify`." if stale else ""
        yield Check("code", "warn" if stale else "pass", f"{plural(stale)} possibly stale.", fix)


def _search(embeddings: Embeddings) -> Check:
    if not embeddings.is_on:
        return Check("search", "pass", f"{_BY_KEYWORDS}: search.meaning is off.")
    if problem := library_error():
        return Check("search", "warn", f"{_BY_KEYWORDS}: {problem.message}", problem.hint)
    if (folder := embeddings.folder) is None:
        detail = f"{_BY_KEYWORDS}: the model {embeddings.model} is not here."
        return Check("search", "warn", detail, "Run `gitmemo index`.")
    try:
        waiting = embeddings.backlog(folder)
    except GitmemoError as error:
        return Check("search", "fail", f"{_BY_KEYWORDS}. {error.message}", error.hint)
    detail = f"by keywords and meaning, with {embeddings.model}."
    if waiting:
        detail += f" {plural(waiting)} not yet embedded."
    return Check("search", "pass", detail, "Run `gitmemo index`." if waiting else "")


def _dream(workspace: Workspace, deep: bool) -> Iterator[Check]:
    if workspace.settings["dream.auto"]:
        yield Check("dream", "pass", Schedule(workspace).describe())
    else:
        yield Check("dream", "pass", "only when you run `gitmemo dream`")


def _bridge(workspace: Workspace, deep: bool) -> Iterator[Check]:
    if not Exchange(workspace).is_bridged:
        return
    problems = workspace.notices.waiting("bridge")
    for problem in problems:
        yield Check("bridge", "warn", problem.text, "Fix that, then run `gitmemo bridge claude`.")
    if not problems:
        yield Check("bridge", "pass", str(BridgeState(workspace).folder))


def _git_hooks(workspace: Workspace, deep: bool) -> Iterator[Check]:
    if workspace.code_root is None:
        return
    try:
        folder = git_hooks.hooks_folder(workspace)
    except GitmemoError as error:
        yield Check("git hooks", "warn", error.message, error.hint)
        return
    if missing := git_hooks.missing_in(folder):
        detail = f"{', '.join(missing)} not installed."
        yield Check("git hooks", "warn", detail, "Run `gitmemo install git`.")
    elif git_hooks.install(workspace, dry_run=True):
        yield Check("git hooks", "warn", "They are out of date.", "Run `gitmemo install git`.")
    else:
        yield Check("git hooks", "pass", f"in {folder}")


def _hosts(workspace: Workspace, deep: bool) -> Iterator[Check]:
    installer = Installer(workspace)
    if wired := installer.wired():
        yield from (_host(installer, host, target) for host, target in wired)
    elif found := installer.found_hosts():
        yield Check("agents", "warn", "None is wired.", f"Run `gitmemo install {found[0].name}`.")
    else:
        yield Check("agents", "pass", "None is wired.")


def _host(installer: Installer, host: Host, target: Target) -> Check:
    again = f"`gitmemo install {host.name}{' --project' if target.project else ''}`"
    try:
        changes = installer.plan_install(host, target)
    except InvalidError as error:
        return Check(host.title, "fail", error.message, f"Fix it, then run {again}.")
    if not find_program(target.program):
        return Check(host.title, "fail", "gitmemo is not on PATH.", "Add its folder to PATH.")
    stale = [change.path for change in changes]
    if target.project:  # A file outside the project is each teammate's own, and optional.
        stale = [path for path in stale if path.is_relative_to(target.project)]
    if stale:
        return Check(host.title, "warn", f"{stale[0]} is out of date.", f"Run {again}.")
    return Check(host.title, "pass", f"wired for this {target.level}")


def _agents(workspace: Workspace, deep: bool) -> Iterator[Check]:
    since = timestamps.from_seconds(time.time() - _RECENT_SECONDS)
    if recent := [error for error in hook_failures().waiting("hook") if error.time >= since]:
        detail = f"{plural(len(recent), 'error')} in the last day. Latest, {recent[-1].text}"
        yield Check("hook errors", "warn", detail)
    yield _capture(workspace, deep)
    if waiting := Inbox(workspace).count():
        yield Check("review", "pass", f"{plural(waiting)} waiting.", "Run `gitmemo review`.")


def _capture(workspace: Workspace, deep: bool) -> Check:
    settings = workspace.settings
    model = LanguageModel.configured(settings)
    if not settings["capture.auto"]:
        return Check("capture", "pass", "off")
    if model is None:
        return Check("capture", "pass", "only what you ask an agent to remember: no model is set.")
    try:
        if deep:
            model.ask("Answer with the one word: ready", "Are you ready?", timeout=30)
    except GitmemoError as error:
        return Check("capture", "fail", error.message, error.hint or "See `gitmemo config`.")
    pace = plural(settings["capture.minutes"], "minute")
    return Check("capture", "pass", f"by {model.provider}, at most one call in {pace}.")
