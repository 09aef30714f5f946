"""These functions look for a word wherever a machine or a remote could still have it."""

import subprocess

from world import git


def holds(repository, word="zanzibar"):
    """Whether any object has the word, reachable or not: in a file, a name or a message."""
    dump = ["git", "-C", repository, "cat-file", "--batch-all-objects", "--batch"]
    return word.lower().encode() in subprocess.run(dump, capture_output=True).stdout.lower()


def traces(clone, word="zanzibar"):
    files = [path for path in clone.home.rglob("*") if path.is_file()]
    found = [p for p in files if word.lower().encode() in (bytes(p) + p.read_bytes()).lower()]
    return found + [p.parent for p in clone.home.rglob(".git") if holds(p.parent, word)]


def remote_holds(world, word="zanzibar"):
    git(world.remote, "prune", "--expire=now")  # As a host does, sooner or later.
    return holds(world.remote, word)


def published(repository, branch="gitmemo"):
    """All that a reader of the branch gets, in lower case: files, their names and messages."""
    return git(repository, "log", "-p", "-m", "--format=%B", branch, "--", check=False).lower()
