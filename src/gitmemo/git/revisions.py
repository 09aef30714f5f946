"""What each commit of a stretch of history did to the files."""

from collections.abc import Sequence
from typing import NamedTuple

from gitmemo.git.log import FileChange, changed_files
from gitmemo.git.process import Git
from gitmemo.git.trees import EMPTY_TREE


class Revision(NamedTuple):
    parents: list[str]
    oid: str
    author: str
    seconds: int
    changes: list[FileChange]


def revisions(git: Git, tip: str, known: Sequence[str]) -> list[Revision]:
    """The commits that lead to `tip` but to none of `known`, oldest first."""
    layout = ("--no-commit-header", "--format=%P|%H|%at|%ae")
    listing = git.run("rev-list", "--reverse", "--topo-order", *layout, *_range(tip, known))
    commits = [line.split("|", 3) for line in listing.decode(errors="replace").split("\n")[:-1]]
    changes = changed_files(git, [oid for _, oid, _, _ in commits]) if commits else {}
    return [
        Revision(parents.split(), oid, author, int(seconds or 0), changes.get(oid, []))
        for parents, oid, seconds, author in commits
    ]


def blobs_by_path(git: Git, tip: str, *known: str) -> dict[str, list[str]]:
    """Each file's versions, oldest first."""
    versions: dict[str, list[str]] = {}
    for revision in revisions(git, tip, known):
        for change in revision.changes:
            if change.new.strip("0"):
                versions.setdefault(change.path, []).append(change.new)
    return versions


def since_last_with_trailer(git: Git, name: str, tip: str, known: str) -> list[Revision]:
    """The `revisions` that lead to no commit with that trailer."""
    search = ("--basic-regexp", f"--grep=^{name}: ", "--parents")
    listing = git.text("rev-list", *search, *_range(tip, [known]))
    marked = [line.split() for line in listing.splitlines()]
    newest = {commit[0] for commit in marked} - {p for commit in marked for p in commit[1:]}
    return [] if tip in newest else revisions(git, tip, [known, *newest])


def _range(tip: str, known: Sequence[str]) -> list[str]:
    return [tip, *(f"^{commit}" for commit in known if commit != EMPTY_TREE)]
