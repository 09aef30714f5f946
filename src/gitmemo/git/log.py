"""Reading a store's history."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitmemo.git.commits import BRANCH_REF
from gitmemo.git.process import Git, split_records


class LoggedCommit(NamedTuple):
    oid: str
    author: str
    seconds: int
    message: str


class FileChange(NamedTuple):
    path: str
    old: str  # Blob ids, all zeros for no file.
    new: str


def walk(folder: str, paths: Sequence[str] = ()) -> Iterator[LoggedCommit]:
    """The store's commits, newest first, or only those that change `paths`."""
    from git import Repo  # Slow to import, so reads and writes stay clear of it.

    git_dir = os.path.join(folder, ".git")
    with Repo(folder, expand_vars=False) as repository:
        # GitPython passes on the whole environment, so the location is overridden, not cleared.
        repository.git.update_environment(
            GIT_DIR=git_dir,
            GIT_COMMON_DIR=git_dir,
            GIT_WORK_TREE=folder,
            GIT_OBJECT_DIRECTORY=os.path.join(git_dir, "objects"),
            GIT_LITERAL_PATHSPECS="1",
        )
        for commit in repository.iter_commits(BRANCH_REF, list(paths), date_order=True):
            author = commit.author.email or ""
            yield LoggedCommit(commit.hexsha, author, commit.authored_date, str(commit.message))


def changed_files(
    git: Git, commits: Sequence[str], paths: Sequence[str] = ()
) -> dict[str, list[FileChange]]:
    """By commit. A merge changed the files that differ from every parent."""
    options = ("--stdin", "-r", "-z", "-c", "--root", "--no-renames")
    listing = "".join(f"{commit}\n" for commit in commits).encode()
    records = iter(split_records(git.run("diff-tree", *options, "--", *paths, stdin=listing)))
    changed: dict[str, list[FileChange]] = {}
    for record in records:
        if not record.startswith(":"):
            files = changed[record] = []
        else:
            words = record.split()  # A mode for each version, an id for each, then a status.
            files.append(FileChange(next(records), words[len(words) // 2], words[-2]))
    return changed


def times(git: Git, days: int, trailer: str) -> Iterator[tuple[int, str]]:
    """When each commit of the last `days` was made, with its value for one trailer."""
    layout = f"--format=%at %(trailers:key={trailer},valueonly,separator=)"
    options = ("--no-merges", "--no-commit-header", "--ignore-missing", f"--since={days}.days")
    for line in git.text("rev-list", *options, layout, BRANCH_REF).splitlines():
        seconds, _, value = line.partition(" ")
        yield int(seconds), value
