"""Writing commits. One fast-import process makes a commit of any size, and runs no hook."""

import time
from collections.abc import Mapping, Sequence

from gitmemo.git.checkout import Author
from gitmemo.git.process import Git, encode
from gitmemo.git.trees import EMPTY_TREE, Entry

BRANCH = "gitmemo"
BRANCH_REF = f"refs/heads/{BRANCH}"

Change = bytes | Entry | None
"""New content, a file that git already has, or a deletion."""

# zlib frees its buffers after each object, and glibc would hand them back to the kernel each time.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(64 << 20), "MALLOC_TOP_PAD_": str(1 << 20)}


def write_commit(
    git: Git,
    parents: Sequence[str],
    changes: Mapping[str, Change],
    author: Author,
    message: str,
    ref: str = BRANCH_REF,
) -> str:
    """Move `ref` to a new commit: the first parent's files with `changes` made."""
    identity = f"{author.name} <{author.email}> {int(time.time())} {time.strftime('%z')}"
    stream = [
        encode(f"commit {ref}\nmark :1\ncommitter {identity}\n"),
        _data(encode(message)),
    ]
    for position, parent in enumerate(parents):
        if parent != EMPTY_TREE:
            stream.append(encode(f"{'merge' if position else 'from'} {parent}\n"))
    for path, change in changes.items():
        if change is None:
            stream.append(encode(f"D {_quoted(path)}\n"))
        elif isinstance(change, Entry):
            stream.append(encode(f"M {change.mode} {change.oid} {_quoted(path)}\n"))
        else:
            stream += [encode(f"M 100644 inline {_quoted(path)}\n"), _data(change)]
    stream.append(b"\nget-mark :1\ndone\n")
    output = git.run(
        "fast-import", "--quiet", "--done", stdin=b"".join(stream), env=_KEEP_FREED_MEMORY
    )
    return output.decode().strip()


def _quoted(path: str) -> str:
    """Plain git can commit a name with a newline or a leading quote."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


def blobs_in(git: Git, tip: str, excluded: Sequence[str]) -> dict[str, str]:
    """A path for each file version that is not reachable from `excluded`, merges' included."""
    options = ("--objects", "--filter=object:type=blob")
    listing = git.text("rev-list", *options, tip, "--not", *excluded)
    return dict(line.split(" ", 1) for line in listing.split("\n") if " " in line)
