"""This module asks git what has happened to the checkout's code between a commit and HEAD."""

import os
import re
import subprocess
import time
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from gitmemo.git.run import OFFLINE, Git, decode
from gitmemo.model import paths
from gitmemo.process import communicate_within

_GREP = ("-c", "grep.lineNumber=0", "-c", "grep.column=0", "grep", "-I", "--no-color")
_FAIR_CHANCE = 0.8  # A call that times out with this share of all the time is hopeless.
_MAX_ARGUMENTS = 200


class UnknownError(Exception):
    """This clone lacks the commit or its files, or is too large to tell in a hurry."""


class OutOfTimeError(Exception):
    """Earlier questions used up the time."""


class FileDiff(NamedTuple):
    new_path: str | None  # It is None if the file was deleted.
    lines_removed: int


class Code:
    """Code is a checkout's history, seen from its root. All its git calls share `seconds`."""

    def __init__(self, root: str, head: str, seconds: float | None) -> None:
        self.head = head
        self.seconds = seconds
        self._root = root
        self._started = time.monotonic()
        self._since: dict[str, Since] = {}
        self._failed: set[tuple[str, ...]] = set()

    @cached_property
    def _git(self) -> Git:
        return Git(self._root)

    def since(self, commit: str) -> "Since":
        return self._since.setdefault(commit, Since(self, commit))

    def ask(self, *arguments: str) -> str:
        if arguments in self._failed:
            raise UnknownError
        left = self.seconds
        if left:
            left -= time.monotonic() - self._started
        if left is not None and left <= 0:
            raise OutOfTimeError
        process = self._git.start(*arguments, env=OFFLINE, detach=True)
        try:
            output, errors = communicate_within(process, left)
        except subprocess.TimeoutExpired:
            if self.seconds and left and left > self.seconds * _FAIR_CHANCE:
                raise UnknownError from None
            raise OutOfTimeError from None
        # Status 1 also means "found nothing", and a warning or a trace may be printed beside it.
        has_error = re.search(rb"(?m)^(error|fatal):", errors)
        if process.returncode > 1 or (process.returncode and has_error):
            self._failed.add(arguments)
            raise UnknownError
        return decode(output)

    def lacks(self, path: str) -> bool:
        """Return whether the path names one file or folder that the checkout does not have."""
        is_name = not paths.is_pattern(path) and ".." not in path.split("/") and "\0" not in path
        return is_name and not os.path.lexists(f"{self._root}/{path}")

    def deleted_uncommitted(self, pathspecs: list[str]) -> list[str]:
        options = ("--name-only", "-z", "--no-renames", "--diff-filter=D")
        return self.ask("diff", *options, "HEAD", "--", *pathspecs).split("\0")[:-1]

    @cached_property
    def staged_renames(self) -> dict[str, str]:
        options = ("--cached", "--name-status", "-z", "-M", "--diff-filter=R")
        fields = self.ask("diff-index", *options, "HEAD", "--").split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def words_in(
        self, commit: str, words: Collection[str], files: Collection[str] = ()
    ) -> set[str]:
        """Return the words that the files have. With no files or very many, search all files."""
        patterns = [argument for word in words for argument in ("-e", word)]
        among = files if len(files) <= _MAX_ARGUMENTS else ()
        found = self.ask(*_GREP, "-Fwoh", *patterns, commit, "--", *among) if words else ""
        return set(found.split("\n")) & set(words)

    def count_lines(self, commit: str, files: list[str]) -> dict[str, int]:
        """Count the lines of the first few hundred files, which stand for the rest."""
        listing = self.ask(*_GREP, "-cz", "", commit, "--", *files[:_MAX_ARGUMENTS])
        records = (line.rpartition("\0") for line in listing.split("\n"))
        return {name.removeprefix(f"{commit}:"): int(lines) for name, _, lines in records if name}


class Since:
    """A Since is the difference between one commit and HEAD."""

    def __init__(self, code: Code, commit: str) -> None:
        self.code = code
        self.commit = commit

    @cached_property
    def base(self) -> str:
        """The base is the last commit that HEAD and this commit have in common."""
        if base := self.code.ask("merge-base", self.commit, self.code.head).strip():
            return base
        raise UnknownError

    def arrival(self, path: str) -> "Since":
        """Return the difference since the later commit that added the path, if one did."""
        span = f"{self.commit}..{self.code.head}"
        added = self.code.ask("rev-list", "--reverse", span, "--", path.lstrip("/")).split()
        return self.code.since(added[0]) if added else self

    @cached_property
    def files(self) -> list[str]:
        return self.code.ask("ls-tree", "-r", "-z", "--name-only", self.commit).split("\0")[:-1]

    @cached_property
    def changes(self) -> dict[str, FileDiff]:
        """The changes are keyed by each file's old path. Added files are left out."""
        options = ("-r", "-z", "-M", "--raw", "--numstat", "--ignore-all-space")
        span = (self.commit, self.code.head)
        output = self.code.ask("diff-tree", *options, "--diff-filter=DMRT", *span)
        records = iter(output.split("\0"))
        changes = {}
        for record in filter(None, records):
            if record.startswith(":"):
                status, old = record.split()[-1][0], next(records)
                new_path = next(records) if status == "R" else old
                changes[old] = FileDiff(None if status == "D" else new_path, 0)
                continue
            _, removed, old = record.split("\t", 2)
            if not old:  # A rename gives its old and new paths in the next two records.
                old = next(records)
                next(records)
            if old in changes and removed.isdigit():
                changes[old] = changes[old]._replace(lines_removed=int(removed))
        return changes
