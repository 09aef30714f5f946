"""These functions write new commits, without touching the files or git's index."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitmemo.git.checkout import Author
from gitmemo.git.objects import BRANCH_REF, EMPTY_TREE, Entry, FileContent
from gitmemo.git.run import Git, encode

# git sets zlib up anew for each file. Unless told otherwise, glibc hands that memory back to the
# system each time, which makes a large commit four times as slow.
_KEEP_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(4 << 20)}


class NewCommit(NamedTuple):
    signature: str  # It is a name, an address and a time, as git writes them.
    message: str
    changes: Mapping[str, FileContent]
    merged: Sequence[str] = ()  # These are its parents after the first.


def signature_of(author: Author) -> str:
    return f"{author.name} <{author.email}> {int(time.time())} {time.strftime('%z')}"


def write_commit(
    git: Git,
    parents: Sequence[str],
    changes: Mapping[str, FileContent],
    author: Author,
    message: str,
    ref: str = BRANCH_REF,
) -> str:
    """Move `ref` to a new commit: the first parent's files with `changes` made."""
    commit = NewCommit(signature_of(author), message, changes, parents[1:])
    return write_commits(git, parents[0], [commit], ref)


def write_commits(git: Git, parent: str, commits: Sequence[NewCommit], ref: str) -> str:
    """Write each commit on top of the one before, and return the last.

    `ref` moves to it, and must be absent or lead to `parent`.
    """
    stream = []
    start = [] if parent == EMPTY_TREE else [f"from {parent}\n"]
    for signature, message, changes, merged in commits:
        stream += [
            encode(f"commit {ref}\nmark :1\ncommitter {signature}\n"),
            _data(encode(message)),
        ]
        stream += map(encode, [*start, *(f"merge {other}\n" for other in merged)])
        start = []
        for path, change in changes.items():
            if change is None:
                stream.append(encode(f"D {_quoted(path)}\n"))
            elif isinstance(change, Entry):
                stream.append(encode(f"M {change.mode} {change.oid} {_quoted(path)}\n"))
            else:
                stream += [encode(f"M 100644 inline {_quoted(path)}\n"), _data(change)]
        stream.append(b"\n")
    stream.append(b"get-mark :1\ndone\n")
    output = git.run("fast-import", "--quiet", "--done", stdin=b"".join(stream), env=_KEEP_HEAP)
    return output.decode().strip()


def _quoted(path: str) -> str:
    """Quote a path, since plain git can commit a name with a newline or a leading quote."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
