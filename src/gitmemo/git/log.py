"""Walking history, through GitPython. It is slow to import, so reads and writes avoid it."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from git import Repo

from gitmemo.git.commits import BRANCH_REF


class LoggedCommit(NamedTuple):
    oid: str
    parents: tuple[str, ...]
    author: str
    seconds: int
    message: str


def walk(folder: str, paths: Sequence[str] = ()) -> Iterator[LoggedCommit]:
    """The store's commits, newest first, or only those that change `paths`."""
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
        commits = repository.iter_commits(
            BRANCH_REF, list(paths), date_order=True, full_history=True
        )
        for commit in commits:
            parents = tuple(parent.hexsha for parent in commit.parents)
            author = commit.author.email or ""
            yield LoggedCommit(
                commit.hexsha, parents, author, commit.authored_date, str(commit.message)
            )
