"""What `status` says about the stores."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from gitmemo.checks import Check
from gitmemo.errors import GitError
from gitmemo.git.objects import BRANCH
from gitmemo.model.text import plural
from gitmemo.store import scaffold
from gitmemo.store.store import Store
from gitmemo.store.verify import verify_store
from gitmemo.store.workspace import Workspace


def store_checks(workspace: Workspace, deep: bool) -> list[Check]:
    checks = []
    for store in workspace.refresh():
        active = store.catalog.count(*workspace.recalled_condition())
        checks.append(Check(f"{store.kind} store", "pass", f"{plural(active)} in {store.folder}"))
        checks += [Check("file", "warn", problem) for problem in store.catalog.problems().values()]
        checks += _unfinished_git(store)
        if deep:
            checks.append(objects := _objects(store))
            if objects.result == "pass":
                checks += [_index(store), _files(workspace, store), _merge_driver(store)]
    return checks


def _unfinished_git(store: Store) -> Iterator[Check]:
    scan = store.scan
    if store.worktree.is_merging:
        yield Check("git", "warn", "A merge is half done.", "Run `gitmemo sync`.")
    if scan and scan.branch != BRANCH:
        fix = f"Finish what git began there, then run `gitmemo git switch {BRANCH}`."
        yield Check("git", "fail", "The store is not on its branch.", fix)
    for lock in () if store.journal.is_unfinished else store.journal.git_locks():
        yield Check("git", "warn", f"{lock} stops writes.", "If no git is running, delete it.")


def _objects(store: Store) -> Check:
    try:
        store.git.run("fsck", "--no-dangling", "--no-progress", "--connectivity-only")
    except GitError as error:
        fix = "Move the store's folder away, run `gitmemo init`, and import its memories/ folder."
        return Check("history", "fail", error.message, fix)
    commits = int(store.git.text("rev-list", "--count", "--ignore-missing", BRANCH))
    return Check("history", "pass", f"{plural(commits, 'commit')}, with no object missing")


def _index(store: Store) -> Check:
    """The index is disposable, so a wrong one is put right here and now."""
    with store.locked():
        store.catch_up()
        with suppress(sqlite3.DatabaseError):
            if _is_index_true(store):
                return Check("index", "pass", "It matches the files.")
        store.discard_catalog()
        store.catch_up()
    return Check("index", "warn", "It did not match the files, and is rebuilt.")


def _is_index_true(store: Store) -> bool:
    catalog = store.catalog
    if catalog.database.execute("PRAGMA quick_check").fetchone()[0] != "ok":
        return False
    indexed = {memory.id: memory for memory in catalog.select()}
    committed = store.snapshot(store.head).memories
    pending = {*store.dirty_paths, *catalog.meta("repaired", ())}
    differing = (i for i in {*indexed, *committed} if indexed.get(i) != committed.get(i))
    return all(
        any(m and (m.file in pending or m.pinned > m.is_active) for m in versions)
        for versions in ((indexed.get(id_), committed.get(id_)) for id_ in differing)
    )


def _files(workspace: Workspace, store: Store) -> Check:
    findings = verify_store(workspace, store).findings
    if not findings:
        return Check("files", "pass", "No bad format, secret or dangling link.")
    has_secret = any(finding.kind == "secret" for finding in findings)
    detail = f"{plural(len(findings), 'problem')}{', with a secret' if has_secret else ''}."
    return Check("files", "fail" if has_secret else "warn", detail, "See `gitmemo verify`.")


def _merge_driver(store: Store) -> Check:
    scaffold.configure(store.git_folder)
    if store.git.ask("config", "merge.gitmemo.driver") == scaffold.merge_driver():
        return Check("plain git", "pass", "`git pull` in the store merges with gitmemo.")
    fix = "Remove merge.gitmemo.driver from the store's .git/config."
    return Check("plain git", "warn", "Another merge driver is set.", fix)
