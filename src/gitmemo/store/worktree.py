"""Looking at a store's files on disk."""

import os
import stat
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from gitmemo.git import trees
from gitmemo.git.checkout import file_stamp
from gitmemo.git.process import Git, split_records
from gitmemo.git.trees import EMPTY_TREE, REGULAR, Entry
from gitmemo.model.memory_file import MAX_FILE_BYTES

_STATUS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames")
_STATUS_OF_ALL = (*_STATUS, "--untracked-files=all", "--ignored")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}
# Only its trace says how many files git had to read because their times differ from the index's.
_TRACED = {"GIT_TRACE2_PERF": "2", "GIT_TRACE2_PERF_BRIEF": "1"}
_FILES_READ = b"refresh/sum_scan:"


class Scan(NamedTuple):
    head: str
    branch: str
    dirty: dict[str, str]  # Each path that differs from `head`, with a stamp of its state.


class Worktree:
    def __init__(self, git: Git) -> None:
        self.needless_reads = 0  # Unchanged files that the last scan had to open.
        self._git = git
        self._scanning: subprocess.Popen[bytes] | None = None

    def begin_scan(self) -> None:
        """Let git look at every file while Python does something else."""
        self._scanning = self._scanning or self._git.start(*_STATUS_OF_ALL, env=_TRACED)

    def scan(self) -> Scan:
        self.begin_scan()
        process, self._scanning = self._scanning, None
        assert process
        output, trace = process.communicate()
        if process.returncode:
            output = self._git.run(*_STATUS_OF_ALL)  # For an error that no trace buries.
        scan = self._parsed(output)
        files_read = trace.partition(_FILES_READ)[2].partition(b"\n")[0]
        self.needless_reads = int(files_read or 0) - len(scan.dirty)
        return scan

    def read(self, path: str) -> Entry | None:
        try:
            status = os.lstat(self.on_disk(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISDIR(status.st_mode):
            return None
        if not stat.S_ISREG(status.st_mode):
            return Entry("120000", "")
        if status.st_size > MAX_FILE_BYTES:
            return Entry(REGULAR, "")
        with open(self.on_disk(path), "rb") as file:
            return Entry(REGULAR, "", file.read())

    def read_all(self, paths: Iterable[str]) -> dict[str, Entry]:
        return {path: entry for path in paths if (entry := self.read(path))}

    @property
    def is_merging(self) -> bool:
        """Whether plain git has stopped in the middle of a merge."""
        return os.path.exists(self.on_disk(".git/MERGE_HEAD"))

    def on_disk(self, path: str) -> str:
        return f"{self._git.folder}/{path}"

    def _parsed(self, status: bytes) -> Scan:
        headers, dirty = {}, {}
        for record in split_records(status):
            if record[0] == "#":
                _, name, value = record.split(" ", 2)
                headers[name] = value
            else:
                path = record.split(" ", _FIELDS_BEFORE_PATH[record[0]])[-1]
                if trees.is_safe_path(path) or os.path.lexists(self.on_disk(path)):
                    dirty[path] = str(file_stamp(self.on_disk(path)))
        head = headers["branch.oid"].replace("(initial)", EMPTY_TREE)
        return Scan(head, headers["branch.head"], dirty)
