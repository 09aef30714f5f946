"""These functions read a store's history: its commits, and what each did to the files."""

import functools
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitmemo.errors import GitError
from gitmemo.git.objects import BRANCH_REF, EMPTY_TREE
from gitmemo.git.run import Git, split_records
from gitmemo.model.text import one_line

_LAYOUT = ("--no-commit-header", "--encoding=UTF-8", "--format=%H|%P|%at|%ae%n%B%x00")
_BUFFERED = {"GIT_FLUSH": "0"}  # Otherwise git makes a write for each commit, at twice the cost.


class LoggedCommit(NamedTuple):
    oid: str
    parents: list[str]
    author: str
    seconds: int
    message: str


class FileChange(NamedTuple):
    path: str
    old: str  # This and `new` are blob ids, which are all zeros where there is no file.
    new: str
    others: tuple[str, ...] = ()  # A merge's further parents have these blobs.


class CommitChanges(NamedTuple):
    oid: str
    parents: list[str]
    author: str
    seconds: int
    message: str
    changes: list[FileChange]


def walk(
    git: Git, paths: Sequence[str] = (), limits: Sequence[str] = (), since: float = 0
) -> Iterator[LoggedCommit]:
    """Yield the store's commits, the newest first, or only those that change `paths`.

    `limits` are git's words for where to stop. It also stops once all that are left are older than
    `since`. git's `--since` would stop at the first old commit, and newer ones may lie behind that.
    """
    arguments = (BRANCH_REF, *limits, "--", *paths)

    @functools.cache
    def count_recent() -> int:
        times = git.run("rev-list", "--no-commit-header", "--format=%at", *arguments, env=_BUFFERED)
        return sum(int(seconds) >= since for seconds in times.split())

    found = 0
    for commit in _logged(git.folder, *arguments):
        if commit.seconds >= since:
            found += 1
        elif found == count_recent():
            return
        yield commit


def beside_branch(git: Git, ref: str, paths: Sequence[str] = ()) -> Iterator[LoggedCommit]:
    """Yield the commits that only `ref` has, as `walk` does."""
    # Otherwise git would follow only one side of a merge that took a file from that side.
    return _logged(git.folder, "--full-history", ref, f"^{BRANCH_REF}", "--", *paths)


def read_commits(git: Git, *arguments: str) -> list[LoggedCommit]:
    """Return the commits that these arguments choose, all at once. A hook may ask for a few."""
    listing = git.run("rev-list", "--date-order", *_LAYOUT, *arguments).decode(errors="replace")
    return [_parsed(record) for record in listing.split("\0\n")[:-1]]


def changed_files(
    git: Git, commits: Sequence[str], paths: Sequence[str] = ()
) -> dict[str, list[FileChange]]:
    """Return each commit's changes. A merge changed the files that differ from every parent."""
    options = ("--stdin", "-r", "-z", "-c", "--root", "--no-renames")
    listing = "".join(f"{commit}\n" for commit in commits).encode()
    records = iter(split_records(git.run("diff-tree", *options, "--", *paths, stdin=listing)))
    changed: dict[str, list[FileChange]] = {}
    for record in records:
        if not record.startswith(":"):
            files = changed[record] = []
        else:
            words = record.split()  # It has a mode for each version, an id for each, then a status.
            old, *others, new = words[len(words) // 2 : -1]
            files.append(FileChange(next(records), old, new, tuple(others)))
    return changed


def revisions(git: Git, tip: str, known: Sequence[str]) -> list[CommitChanges]:
    """Return the commits that lead to `tip` but to none of `known`, the oldest first."""
    excluded = (f"^{commit}" for commit in known if commit != EMPTY_TREE)
    found = read_commits(git, "--reverse", "--topo-order", tip, *excluded)
    changes = changed_files(git, [commit.oid for commit in found]) if found else {}
    return [CommitChanges(*commit, changes.get(commit.oid, [])) for commit in found]


def signatures_and_messages(git: Git, commits: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return each commit's author with the time, as git writes them, and its message."""
    layout = ("--no-commit-header", "--date=raw", "--format=%x00%H%x00%an <%ae> %ad%x00%B")
    listing = "".join(f"{commit}\n" for commit in commits).encode()
    parts = git.text("rev-list", "--no-walk", "--stdin", *layout, stdin=listing).split("\0")[1:]
    messages = (message.rstrip("\n") + "\n" for message in parts[2::3])
    return dict(zip(parts[::3], zip(parts[1::3], messages, strict=True), strict=True))


def blobs_by_path(git: Git, tip: str, *known: str) -> dict[str, list[str]]:
    """Return the blob ids of each file's versions, the oldest first."""
    versions: dict[str, list[str]] = {}
    for revision in revisions(git, tip, known):
        for change in revision.changes:
            if change.new.strip("0"):
                versions.setdefault(change.path, []).append(change.new)
    return versions


def _logged(folder: str, *arguments: str) -> Iterator[LoggedCommit]:
    """Yield commits as git prints them. GitPython ends git when a caller stops after a few.

    Its own commit objects cannot read SHA-256, so the text is parsed here.
    """
    import git  # It is slow to import, so reads and writes stay clear of it.

    git_dir = os.path.join(folder, ".git")
    # GitPython passes on the whole environment, so the location is overridden, not cleared.
    location = {
        "GIT_DIR": git_dir,
        "GIT_COMMON_DIR": git_dir,
        "GIT_WORK_TREE": folder,
        "GIT_OBJECT_DIRECTORY": os.path.join(git_dir, "objects"),
        "GIT_LITERAL_PATHSPECS": "1",
    }
    options = ("--date-order", *_LAYOUT)
    process = git.Git(folder).rev_list(*options, *arguments, as_process=True, env=location)
    lines = []
    for line in process.stdout:
        lines.append(line.decode(errors="replace"))
        if line.endswith(b"\0\n"):
            yield _parsed("".join(lines).removesuffix("\0\n"))
            lines = []
    try:
        process.wait()
    except git.GitCommandError as error:
        raise GitError(f"git rev-list failed in {folder}: {one_line(error.stderr, 400)}") from None


def _parsed(record: str) -> LoggedCommit:
    header, _, message = record.partition("\n")
    oid, parents, seconds, author = header.split("|", 3)
    return LoggedCommit(oid, parents.split(), author, int(seconds or 0), message)
