"""This module checks the commits that a push would send for secrets, and signs them."""

from collections.abc import Iterator
from itertools import chain

from gitmemo.errors import SecretError
from gitmemo.git import objects
from gitmemo.git.objects import blobs_in
from gitmemo.git.refusals import LostRaceError
from gitmemo.git.run import Deadline
from gitmemo.model import secrets
from gitmemo.model.secrets import Secret
from gitmemo.model.text import one_line
from gitmemo.store.message import without_trailers
from gitmemo.store.remote import synced_commit
from gitmemo.store.store import Store

ANY_SIZE = 1 << 40
_IN_MESSAGE = "a commit message"


def refuse_outgoing_secrets(store: Store, synced: str | None, head: str) -> int:
    """Raise if an outgoing commit has a secret, and otherwise return the number of commits.

    Plain git may have made some of them, with no check.
    """
    messages = _messages(store, synced, head)
    for path, secret in _secrets(store, synced, head, messages):
        memory = store.catalog.in_file(one_line(path, 250))
        hint = "Run `gitmemo purge --secrets`."
        if memory:
            hint = (
                f"Run `gitmemo purge {memory.id}`, or for a false alarm "
                f"`gitmemo edit {memory.id} --allow-secret`."
            )
        where = memory.id if memory else one_line(secrets.redact(path), 250)
        raise SecretError(
            f"Nothing was pushed: {where} has or had what looks like a secret ({secret.kind}).",
            hint,
        )
    return len(messages)


def outgoing_secrets(store: Store, synced: str | None) -> list[tuple[str, Secret]]:
    """Return each secret that a push would send, with its file's path."""
    return list(_secrets(store, synced, store.head, _messages(store, synced, store.head)))


def rehearse(store: Store, deadline: Deadline) -> None:
    """Raise whatever would stop a push before it reaches the network."""
    head = store.head
    refuse_outgoing_secrets(store, synced_commit(store), head)
    if store.caller.settings["commit.sign"]:
        with store.locked():
            store.signed(head, [f"{head}^@"], deadline)


def sign_outgoing(store: Store, synced: str | None, head: str, deadline: Deadline) -> str:
    """Sign what was committed before signing was on, or while the key was locked."""
    with store.writing():
        if store.head != head:  # The later commits have yet to be checked for what may leave.
            raise LostRaceError("The store keeps changing.", "Run `gitmemo sync` again.")
        store.reset_branch(store.signed(head, [synced] if synced else [], deadline))
        return store.head


def _messages(store: Store, synced: str | None, head: str) -> list[str]:
    excluded = [f"^{synced}"] if synced else []
    listing = store.git.text("rev-list", "--no-commit-header", "--format=%x00%B", head, *excluded)
    return list(map(without_trailers, listing.split("\0")[1:]))


def _secrets(
    store: Store, synced: str | None, head: str, messages: list[str]
) -> Iterator[tuple[str, Secret]]:
    paths = blobs_in(store.git, head, [synced] if synced else [])
    files = zip(paths.values(), objects.contents_of(store.git, list(paths)), strict=True)
    texts = ((path, content.decode(errors="replace")) for path, content in files)
    seen = set()
    for path, text in chain(texts, ((_IN_MESSAGE, message) for message in messages)):
        for secret in secrets.find(text, shared=store.is_teams):
            is_quote = path == _IN_MESSAGE and secret.fingerprint in seen
            seen.add(secret.fingerprint)
            if not is_quote and not _is_cleared(store, synced, path, secret.fingerprint):
                yield path, secret


def _is_cleared(store: Store, synced: str | None, path: str, fingerprint: str) -> bool:
    """Return whether a secret is marked as a false alarm, or is on the remote already."""
    if store.catalog.allows_secret(fingerprint):
        return True
    entry = objects.read_files(store.git, synced, [path]).get(path) if synced else None
    content = entry.content if entry and entry.content else b""
    return fingerprint in secrets.fingerprints(content.decode(errors="replace"))
