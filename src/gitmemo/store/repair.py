"""This module repairs git's index and refs in place, as after a power cut.

It changes no memory's file. If the last commits are lost, the branch goes back to the newest whole
one, and what the files hold beyond that counts as hand edits.
"""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from gitmemo.disk import delete
from gitmemo.git import objects
from gitmemo.git.damage import GitFiles, set_object_format
from gitmemo.git.objects import BRANCH_REF, EMPTY_TREE, Entry
from gitmemo.git.run import encode, split_records
from gitmemo.model.text import one_line
from gitmemo.notices import Notice, Notices
from gitmemo.state import EDIT_BASES, FETCHED_AT, JOURNAL, OWN_PURGE, REMOTE, SYNCED_AT, LocalState
from gitmemo.store import team_settings
from gitmemo.store.remote import FETCHED_REF, SYNCED_REF, TRACKING_REF
from gitmemo.store.repository import Repository

_MAX_CANDIDATES = 100
_INDEX = "index"
_OBJECTS = "objects"
# This folder in .git has the store in its new object format. A purge clears what is left of it.
CONVERTED = "gitmemo/tmp-converted"
_REPLACED_BY_CONVERSION = (_OBJECTS, "refs", "HEAD", "config")
_DROPPED_BY_CONVERSION = (
    *("packed-refs", "reftable", "logs", "shallow"),
    *("ORIG_HEAD", "FETCH_HEAD", "AUTO_MERGE", _INDEX),
)


class Repair:
    def __init__(self, store: Repository) -> None:
        self._store = store
        self._git = store.git
        self._files = GitFiles(store.git_folder)
        self._mended: list[str] = []
        self._has_lost_commits = False

    def run(self, thorough: bool) -> bool:
        """Repair what is damaged, and return whether anything was.

        Unless `thorough` is set, the objects are looked at only if a ref or the index is damaged.
        """
        was_converting = self._finish_conversion()
        return self._mend(thorough) or was_converting

    def _finish_conversion(self) -> bool:
        """Move a converted repository into place, if there is one. Each step may be repeated."""
        store = self._store
        folder, converted = store.git_folder, f"{store.git_folder}/{CONVERTED}"
        journal = JOURNAL.path(git_folder=converted)  # It moves last.
        if not os.path.exists(journal):
            return False
        with store.locked():
            if not os.path.exists(journal):  # The lock's last holder has finished.
                return True
            replaced = [n for n in _REPLACED_BY_CONVERSION if os.path.exists(f"{converted}/{n}")]
            for name in _DROPPED_BY_CONVERSION:
                self._discard(name)
            for name in replaced:
                self._discard(name)
                os.rename(f"{converted}/{name}", f"{folder}/{name}")
            self._rebuild_index()
            for file in (EDIT_BASES, OWN_PURGE, JOURNAL):
                with suppress(FileNotFoundError):
                    os.replace(file.path(git_folder=converted), file.path(git_folder=folder))
            delete(converted)
        return True

    def _discard(self, name: str) -> None:
        """Move a file or folder of git's away in one step, to be deleted after the conversion."""
        folder = self._store.git_folder
        with suppress(FileNotFoundError):
            os.replace(f"{folder}/{name}", f"{folder}/{CONVERTED}/old-{os.urandom(4).hex()}")

    def _mend(self, thorough: bool) -> bool:
        store = self._store
        if os.path.isdir(f"{store.git_folder}/reftable"):  # Only `git clone` makes such a store.
            return False
        if not thorough and self._looks_sound():
            return False
        with store.locked():
            # A conversion may have held the lock, and changed the length of every id.
            self._finish_conversion()
            self._files = GitFiles(store.git_folder)
            store.journal.remove_dead_locks()
            self._let_git_run()
            if self._files.remove_unreadable_objects():
                self._mended.append(_OBJECTS)
            tip = self._mend_branch()
            self._mend_other_refs(tip)
            self._mend_index()
            if self._mended:
                self._drop_stale_records()
                self._tell()
        return bool(self._mended)

    def _looks_sound(self) -> bool:
        files, refs = self._files, self._files.refs()
        if not (files.head() and files.are_packed_refs_intact() and all(refs.values())):
            return False
        if not refs and not self._has_begun():
            return True
        if not self._branch_in(refs) or self._has_lost_synced(refs) or self._has_lost_index():
            return False
        return self._git.ask("rev-list", "--quiet", "--no-walk", "--all") is not None

    def _has_begun(self) -> bool:
        """Return whether anything shows that the store has had a commit."""
        settings = self._store.worktree.read(team_settings.FILE)
        return settings is not None or bool(self._noted_tips())

    def _branch_in(self, refs: Mapping[str, str | None]) -> str | None:
        """Return the branch's commit. If its own file is gone, packed-refs may have an old one."""
        commit = refs.get(BRANCH_REF)
        if commit is None or self._files.is_loose(BRANCH_REF):
            return commit
        return commit if self._has_latest(commit) else None

    def _has_latest(self, tip: str | None) -> bool:
        """Return whether `tip` leads to the last commit that the branch is known to have had."""
        noted = self._noted_tips()
        return not noted or (tip is not None and objects.is_ancestor(self._git, noted[0], tip))

    def _has_lost_synced(self, refs: Mapping[str, str | None]) -> bool:
        has_synced = any(map(self._store.state.read, (FETCHED_AT, SYNCED_AT)))
        return has_synced and TRACKING_REF in refs and SYNCED_REF not in refs

    def _has_lost_index(self) -> bool:
        if os.path.exists(f"{self._store.git_folder}/{_INDEX}"):
            return not self._files.is_index_intact()
        position = self._store.journal.position
        is_first_write = position is not None and position.commit == EMPTY_TREE
        return not is_first_write and self._has_begun()

    def _let_git_run(self) -> None:
        """Mend what git needs for any command. Without it, git would take an outer repository."""
        for name in (_OBJECTS, "refs/heads", "gitmemo"):
            os.makedirs(f"{self._store.git_folder}/{name}", exist_ok=True)
        if self._files.has_lost_format():  # Otherwise every ref would be taken for broken.
            set_object_format(self._git, f"{self._store.git_folder}/config", "sha256")
            self._files = GitFiles(self._store.git_folder)
            self._mended.append("config")
        if self._files.head() is None:
            self._reset_head()
        if not self._files.are_packed_refs_intact():
            self._files.rewrite_packed_refs()
            self._mended.append("packed-refs")
        # If git fails for another reason, this raises before anything is taken for lost.
        self._git.run("cat-file", "-e", objects.for_git(self._git, EMPTY_TREE))

    def _reset_head(self) -> None:
        self._files.write("HEAD", f"ref: {BRANCH_REF}")
        self._mended.append("HEAD")

    def _mend_branch(self) -> str | None:
        """Point the branch at the last commit that is whole, and return that."""
        refs = self._files.refs()
        if BRANCH_REF not in refs and not self._has_begun():
            return None
        present, synced = self._branch_in(refs), self._whole(refs.get(SYNCED_REF))
        if present and self._is_usable(present, synced):
            return present
        self._write_objects_again()
        noted = [*([present] if present else []), *self._noted_tips()]
        noted = list(dict.fromkeys(noted))[:_MAX_CANDIDATES]
        tip = self._first_usable([*noted, *([synced] if noted and synced else [])], synced)
        tip = tip or self._first_usable(self._commits_most_like_the_files(), synced)
        if tip != refs.get(BRANCH_REF) or (tip is None and BRANCH_REF in refs):
            self._set(BRANCH_REF, tip)
        if not self._has_latest(tip):
            self._has_lost_commits = True
            self._mended.append(BRANCH_REF)
            # To finish an interrupted write now would take the files back too.
            self._store.journal.record(tip or EMPTY_TREE)
        return tip

    def _noted_tips(self) -> list[str]:
        """Return the commits that the reflog, journal and catalog name, the latest first."""
        logged = self._files.logged(BRANCH_REF) or self._files.logged("HEAD")
        noted = []
        if (position := self._store.journal.position) and not position.ends_merge:
            noted.append(position.commit)
        with suppress(sqlite3.DatabaseError):
            noted.append(self._store.head)
        # What the reflog lacks came after it, since only its end can have been lost.
        unlogged = [
            commit for commit in dict.fromkeys(noted) if commit not in (EMPTY_TREE, *logged)
        ]
        if len(unlogged) == 2 and objects.is_ancestor(self._git, *unlogged):
            unlogged.reverse()
        return unlogged + logged

    def _first_usable(self, commits: list[str], synced: str | None) -> str | None:
        """Settle for one that git can list if none is whole, as when an old file is lost."""
        for commit in commits:
            if self._is_usable(commit, synced):
                return commit
        return next((c for c in commits if self._git.ask("ls-tree", "-r", c) is not None), None)

    def _is_usable(self, commit: str, synced: str | None) -> bool:
        """Return whether a commit has all its files, and all the history that a push would send."""
        history = ("--objects", commit, f"^{synced}") if synced else (commit,)
        return bool(self._whole(commit)) and self._has_all(*history)

    def _whole(self, commit: str | None) -> str | None:
        """Return the commit if all its own files are there."""
        is_whole = commit and self._has_all("--objects", "--no-walk", f"{commit}^{{commit}}")
        return commit if is_whole else None

    def _has_all(self, *revisions: str) -> bool:
        # The commit graph would answer for commits that are gone.
        options = ("-c", "core.commitGraph=false", "rev-list", "--quiet")
        return self._git.ask(*options, *revisions, "--") is not None

    def _write_objects_again(self) -> None:
        """Write lost blobs from the files that still hold them, and lost trees from the index."""
        if not self._files.is_index_intact():
            return
        entries = {}
        for record in split_records(self._git.run("ls-files", "--stage", "-z")):
            description, _, path = record.partition("\t")
            mode, oid, _ = description.split()
            entries[path] = Entry(mode, oid)
        sizes = objects.blob_sizes(self._git, {entry.oid for entry in entries.values()})
        for path, entry in entries.items():
            if entry.oid not in sizes and entry.oid == self._id_on_disk(path):
                self._git.run("hash-object", "-w", "--no-filters", "--", path)
                self._mended.append(_OBJECTS)
        with self._new_index(entries) as index:
            self._git.run("write-tree", "--missing-ok", env=index)

    def _commits_most_like_the_files(self) -> list[str]:
        """Return the newest commits that git has at all, for when nothing says where we were."""
        listing = self._git.text("cat-file", "--batch-all-objects", "--batch-check", "--unordered")
        commits = [line.split()[0] for line in listing.splitlines() if " commit " in line]
        newest = self._git.text(
            "rev-list", "--no-walk", "--stdin", stdin=encode("\n".join(commits))
        )
        with self._new_index({}) as index:
            paths = split_records(self._git.run("ls-files", "--others", "-z", env=index))
        on_disk = {(path, self._id_on_disk(path)) for path in paths}
        differences = {}
        for commit in filter(self._whole, newest.split()[:_MAX_CANDIDATES]):
            entries = objects.list_files(self._git, commit)
            differences[commit] = len(on_disk ^ {(path, e.oid) for path, e in entries.items()})
        return sorted(differences, key=lambda commit: differences[commit])

    def _id_on_disk(self, path: str) -> str | None:
        entry = self._store.worktree.read(path)
        return (
            None if entry is None or entry.content is None else self._files.blob_id(entry.content)
        )

    def _mend_other_refs(self, tip: str | None) -> None:
        """Work out the refs that mark the remote's commit from each other, and drop any other."""
        refs = self._files.refs()
        known = [f"^{tip}"] if tip else []
        broken = {
            ref
            for ref, oid in refs.items()
            if ref != BRANCH_REF and not (oid and self._has_all("--objects", oid, *known))
        }
        targets: dict[str, str | None] = dict.fromkeys(sorted(broken))
        marks = (refs.get(r) for r in (SYNCED_REF, TRACKING_REF, FETCHED_REF) if r not in broken)
        theirs = next(filter(None, marks), None)
        base = objects.merge_base(self._git, tip, theirs) if tip and theirs else EMPTY_TREE
        if base != EMPTY_TREE:
            if SYNCED_REF in broken or self._has_lost_synced(refs):
                targets[SYNCED_REF] = base
            if TRACKING_REF in broken:
                targets[TRACKING_REF] = base
        for ref, target in targets.items():
            self._set(ref, target)
        head = self._files.head() or ""
        if not head.startswith("refs/") and not self._whole(head):
            self._reset_head()

    def _set(self, ref: str, commit: str | None) -> None:
        if commit:
            self._files.write(ref, commit)
        else:
            self._files.delete(ref)
        self._mended.append(ref)

    def _mend_index(self) -> None:
        if not self._has_lost_commits:
            if not self._has_lost_index():
                return
            self._mended.append(_INDEX)
        self._rebuild_index()

    def _rebuild_index(self) -> None:
        worktree = self._store.worktree
        files = objects.list_files(self._git, objects.resolve(self._git, "HEAD") or EMPTY_TREE)
        entries = {
            path: entry
            for path, entry in files.items()
            if objects.is_safe_path(path) or os.path.lexists(worktree.on_disk(path))
        }
        # Links and oversized files are never written, and must not count as deleted.
        absent = [path for path in entries if not os.path.lexists(worktree.on_disk(path))]
        committed = objects.read_files(self._git, "HEAD", absent)
        refused = "".join(f"{path}\0" for path in absent if committed[path].content is None)
        with self._new_index(entries) as index:
            skipping = ("update-index", "-z", "--skip-worktree", "--stdin")
            self._git.run(*skipping, stdin=encode(refused), env=index)
            self._git.run("update-index", "-q", "--force-write-index", "--refresh", env=index)
            os.replace(index["GIT_INDEX_FILE"], f"{self._store.git_folder}/{_INDEX}")

    @contextmanager
    def _new_index(self, entries: Mapping[str, Entry]) -> Iterator[dict[str, str]]:
        """Yield the variables that make git use a temporary index with these entries."""
        from tempfile import TemporaryDirectory

        records = "".join(f"{e.mode} {e.oid}\t{path}\0" for path, e in entries.items())
        # A purge clears this name, should a kill leave the folder behind.
        with TemporaryDirectory(prefix="tmp", dir=f"{self._store.git_folder}/gitmemo") as folder:
            index = {"GIT_INDEX_FILE": os.path.abspath(f"{folder}/{_INDEX}")}
            self._git.run("update-index", "-z", "--index-info", stdin=encode(records), env=index)
            yield index

    def _drop_stale_records(self) -> None:
        """Drop what names lost commits, since git would not pack, and what git told us wrongly."""
        self._store.state.delete(REMOTE)
        if self._has_lost_commits or _OBJECTS in self._mended:
            delete(f"{self._store.git_folder}/{_OBJECTS}/info/commit-graph")
            never = ("--expire=never", "--expire-unreachable=never")
            self._git.ask("reflog", "expire", "--stale-fix", *never, "--all")

    def _tell(self) -> None:
        store, caller = self._store, self._store.caller
        names = one_line(", ".join(dict.fromkeys(self._mended)), 200)
        warning = f"Repaired damage to git's files in the {store.kind} store: {names}."
        if self._has_lost_commits:
            warning += " The last commits were lost, and their changes are kept as hand edits."
        if caller.source == "hook":  # No one reads a hook's warnings.
            state = LocalState(caller.home, caller.project.key if caller.project else "")
            Notices(state).post(Notice("sync", warning))
        else:
            caller.warn(warning)
