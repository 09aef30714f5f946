"""The last check for secrets, over every commit that a push would send."""

import re

from gitmemo.errors import SecretError
from gitmemo.git import trees
from gitmemo.model import secrets
from gitmemo.model.text import one_line
from gitmemo.store.store import Store

_ANY_SIZE = 1 << 40


def refuse_outgoing_secrets(store: Store, synced: str | None, head: str) -> int:
    """Returns the number of outgoing commits. Plain git may have made some of them."""
    outgoing = [head, *([f"^{synced}"] if synced else [])]
    listing = store.git.text("rev-list", "--objects", "--filter=object:type=blob", *outgoing)
    paths = dict(line.split(" ", 1) for line in listing.split("\n") if " " in line)
    found = {
        secret.fingerprint: (paths[oid], secret)
        for oid, content in trees.read_blobs(store.git, paths, _ANY_SIZE).items()
        for secret in secrets.find(content.decode(errors="replace"))
    }
    messages = store.git.text("rev-list", "--format=%B%x00", *outgoing)
    found = {s.fingerprint: ("a commit message", s) for s in secrets.find(messages)} | found
    for fingerprint, (path, secret) in found.items():
        if not _is_cleared(store, synced, path, fingerprint):
            memory_id = re.sub(r".*-|\.md$", "", path) if path.startswith("memories/") else "ID"
            raise SecretError(
                f"Nothing was pushed: {one_line(path, 250)} has or had what looks like a secret "
                f"({secret.kind}).",
                f"Run `gitmemo purge {memory_id}`, or for a false alarm "
                f"`gitmemo edit {memory_id} --allow-secret`.",
            )
    return messages.count("\0")


def _is_cleared(store: Store, synced: str | None, path: str, fingerprint: str) -> bool:
    """Marked as a false alarm, or on the remote already."""
    marked = store.catalog.select("instr(fields, ?)", (fingerprint,))
    if any(fingerprint in memory.allowed_secrets for memory in marked):
        return True
    entry = trees.read_files(store.git, synced, [path]).get(path) if synced else None
    content = entry.content if entry and entry.content else b""
    return fingerprint in secrets.fingerprints(content.decode(errors="replace"))
