"""A store's files on disk, kept in step with its branch through any crash.

A write moves the branch first and the files after. The journal says which commit the files
reflect, and whether a write is under way, so that a half-written store is finished and never
taken for a hand edit.
"""

import os
import stat
import subprocess
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from gitmemo.errors import BusyError
from gitmemo.git import trees
from gitmemo.git.checkout import file_stamp
from gitmemo.git.commits import BRANCH_REF
from gitmemo.git.process import Git, encode, output_of, split_records
from gitmemo.git.trees import EMPTY_TREE, Entry
from gitmemo.model.memory_file import MAX_FILE_BYTES
from gitmemo.store.local_state import LocalState

_GIT_LOCKS = ("index.lock", "HEAD.lock", f"{BRANCH_REF}.lock")
_GIT_LOCK_WAIT = 3.0
_LONGEST_WRITE = 60.0
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}


class Scan(NamedTuple):
    head: str
    branch: str
    dirty: dict[str, str]  # Each path that differs from `head`, with a stamp of its state.


class Journal(NamedTuple):
    commit: str
    is_writing: bool


class Worktree:
    def __init__(self, git: Git, state: LocalState) -> None:
        self._git = git
        self._state = state
        self._scanning: subprocess.Popen[bytes] | None = None

    def begin_scan(self) -> None:
        """Let git look at every file while Python does something else."""
        options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames")
        self._scanning = self._scanning or self._git.start("status", *options, "-uall", "--ignored")

    def scan(self) -> Scan:
        self.begin_scan()
        process, self._scanning = self._scanning, None
        assert process
        headers, dirty = {}, {}
        for record in split_records(output_of(process)):
            if record[0] == "#":
                _, name, value = record.split(" ", 2)
                headers[name] = value
            else:
                path = record.split(" ", _FIELDS_BEFORE_PATH[record[0]])[-1]
                if trees.is_safe_path(path) or os.path.lexists(self._on_disk(path)):
                    dirty[path] = str(file_stamp(self._on_disk(path)))
        head = headers["branch.oid"].replace("(initial)", EMPTY_TREE)
        return Scan(head, headers["branch.head"], dirty)

    def read(self, path: str) -> Entry | None:
        try:
            status = os.lstat(self._on_disk(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISDIR(status.st_mode):
            return None
        if not stat.S_ISREG(status.st_mode):
            return Entry("120000", "")
        if status.st_size > MAX_FILE_BYTES:
            return Entry("100644", "")
        with open(self._on_disk(path), "rb") as file:
            return Entry("100644", "", file.read())

    def read_all(self, paths: Iterable[str]) -> dict[str, Entry]:
        return {path: entry for path in paths if (entry := self.read(path))}

    @property
    def journal(self) -> Journal | None:
        saved = self._state.read("journal")
        return Journal(*saved) if saved else None

    def record(self, commit: str) -> None:
        """Note that the files reflect `commit`."""
        self._state.write("journal", Journal(commit, is_writing=False))

    def begin_write(self, head: str) -> None:
        """Call before moving the branch away from `head`, and `record` when all is done."""
        self._wait_for_git()
        self._state.write("journal", Journal(head, is_writing=True))

    def recover(self) -> None:
        """Finish an interrupted write. The caller holds the store's lock."""
        journal = self.journal
        if journal and journal.is_writing:
            self._remove_own_git_locks()
            self._wait_for_git()
            head = trees.resolve(self._git, BRANCH_REF) or EMPTY_TREE
            self.follow(journal.commit, head, recovering=True)
            self.record(head)

    def follow(
        self, old: str, new: str, seen: Mapping[str, Entry] = {}, recovering: bool = False
    ) -> None:
        """Bring the files from one commit to another. Hand edits that were `seen` are replaced."""
        changed = trees.changed_paths(self._git, old, new) | set(seen)
        paths = set(filter(trees.is_safe_path, changed))
        before = trees.read_files(self._git, old, paths) | dict(seen)
        after = trees.read_files(self._git, new, paths)
        # Deletions come first, in case a folder gives way to a file.
        order = sorted(paths, key=lambda path: path in after)
        self.apply(old, before, {path: after.get(path) for path in order}, recovering)

    def apply(
        self,
        old: str,
        before: Mapping[str, Entry],
        after: Mapping[str, Entry | None],
        recovering: bool = False,
    ) -> list[str]:
        """Write `after` over `before`. Returns the paths that hand edits kept from changing."""
        # git reads a file again at every scan while it is as young, to the second, as the index.
        # Only new files are made older: on others, an old time could hide the change from git.
        earlier = time.time() - 2
        written, kept, refused = [], [], []
        for path, entry in after.items():
            if not _is_replaceable(self.read(path), before.get(path), entry, recovering):
                kept.append(path)
            elif self._write(path, entry, None if path in before else earlier):
                written.append(path)
            else:
                refused.append(path)
        # An entry that was refused before must be set anew, or git would go on skipping it.
        was_refused = [path for path in written if path in before and before[path].content is None]
        by_id = {path: after[path] for path in kept + refused + was_refused}
        self._update_index(by_id, refused, written)
        if kept:
            self._state.write("bases", dict.fromkeys(kept, old) | self.bases)
        return kept

    @property
    def bases(self) -> dict[str, str]:
        """For a hand edit that the branch has moved past, the commit that it was made on."""
        return dict(self._state.read("bases", {}))

    def keep_bases(self, paths: Iterable[str]) -> None:
        if bases := self.bases:
            self._state.write("bases", {path: bases[path] for path in paths if path in bases})

    def _write(self, path: str, entry: Entry | None, moment: float | None) -> bool:
        """False for what must not reach the disk: links, submodules and oversized files."""
        target = self._on_disk(path)
        if entry is None or entry.content is None:
            with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
                os.unlink(target)
            with suppress(OSError):
                os.removedirs(os.path.dirname(target))
            return entry is None
        try:
            _write_file(target, entry.content, moment)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(target))
            _write_file(target, entry.content, moment)
        if entry.mode == "100755":
            os.chmod(target, 0o755)
        return True

    def _update_index(
        self, by_id: Mapping[str, Entry | None], refused: list[str], written: list[str]
    ) -> None:
        if by_id:
            records = [f"{self._index_record(entry)}\t{path}" for path, entry in by_id.items()]
            self._tell_index(records, "--index-info")
        if refused:
            self._tell_index(refused, "--skip-worktree", "--stdin")
        if written:
            self._tell_index(written, "--add", "--remove", "--replace", "--stdin")

    def _index_record(self, entry: Entry | None) -> str:
        if entry is None:
            return f"0 {'0' * 40}"
        oid = entry.oid or self._git.text("hash-object", "--stdin", stdin=entry.content or b"")
        return f"{entry.mode} {oid}"

    def _tell_index(self, records: list[str], *options: str) -> None:
        stdin = encode("".join(f"{record}\0" for record in records))
        self._git.run("update-index", "-z", *options, stdin=stdin)

    def _git_locks(self) -> list[str]:
        return list(filter(os.path.exists, (self._on_disk(f".git/{name}") for name in _GIT_LOCKS)))

    def _wait_for_git(self) -> None:
        deadline = time.monotonic() + _GIT_LOCK_WAIT
        while locks := self._git_locks():
            if time.monotonic() > deadline:
                raise BusyError(
                    f"Another git process holds {locks[0]}",
                    "Wait for it. If no git is running, delete that file and try again.",
                )
            time.sleep(0.02)

    def _remove_own_git_locks(self) -> None:
        """Our git children hold the store's lock too, so the one that made these is dead."""
        began = os.path.getmtime(self._state.path("journal.json"))
        for lock in self._git_locks():
            with suppress(FileNotFoundError):
                if began <= os.path.getmtime(lock) <= began + _LONGEST_WRITE:
                    os.unlink(lock)

    def _on_disk(self, path: str) -> str:
        return f"{self._git.folder}/{path}"


def _is_replaceable(
    found: Entry | None, old: Entry | None, new: Entry | None, recovering: bool
) -> bool:
    if found is None or (old and not old.is_regular):
        return True
    if found.content is None:
        return old is not None and old.content is None
    if recovering and new and new.content and new.content.startswith(found.content):
        return True
    return found.content in (old and old.content, new and new.content)


def _write_file(path: str, content: bytes, moment: float | None) -> None:
    with open(path, "wb") as file:
        file.write(content)
    if moment:
        os.utime(path, (moment, moment))
