"""These functions follow files back through history, many files in one walk."""

from collections.abc import Collection, Iterator, Sequence

from gitmemo.git.objects import Entry, as_arguments
from gitmemo.git.run import Git, split_records

_FIRST_COMMITS = 64
_MOST_COMMITS = 4096


def earlier_versions(
    git: Git, commit: str, files: dict[str, Entry]
) -> Iterator[list[tuple[str, Entry]]]:
    """Yield the versions that `files` had before, the newest first, for a few commits at a time.

    The caller removes each file that it is done with, and the walk ends when none is left. Where
    a merge kept one side's version, only the versions that led to that one count.
    """
    commits = git.text("rev-list", "--topo-order", commit).split()
    count = _FIRST_COMMITS
    while commits and files:
        versions = []
        for path, old, new in _changes(git, commits[:count], files):
            if path in files and files[path].oid == new.oid:
                files[path] = old
                versions.append((path, old))
        yield versions
        commits, count = commits[count:], min(2 * count, _MOST_COMMITS)


def touched_between(git: Git, one: str, two: str, paths: Collection[str]) -> set[str]:
    """Return those of `paths` that changed on the way between two commits, even if only back."""
    if one == two or not paths:
        return set()
    commits = git.text("rev-list", f"{one}...{two}").split()
    return {path for path, _, _ in _changes(git, commits, paths) if path in paths}


def _changes(
    git: Git, commits: Sequence[str], paths: Collection[str]
) -> Iterator[tuple[str, Entry, Entry]]:
    """Yield each changed path, with its entry in the first parent and in the commit.

    A merge changed the files that differ from every parent. There may be more than `paths`.
    """
    options = ("--stdin", "-r", "-z", "-c", "--root", "--no-renames", "--no-commit-id")
    listing = "".join(f"{commit}\n" for commit in commits).encode()
    arguments = (*options, "--ignore-submodules=none", "--", *as_arguments(paths))
    records = split_records(git.run("diff-tree", *arguments, stdin=listing))
    for description, path in zip(records[::2], records[1::2], strict=True):
        *words, _ = description.lstrip(":").split()
        modes, oids = words[: len(words) // 2], words[len(words) // 2 :]
        yield path, Entry(modes[0], oids[0]), Entry(modes[-1], oids[-1])
