"""When the memories move to another remote, the old branch says so in a file.

Teammates then send nothing more there until they agree. The URL in it is only ever shown.
"""

import re
import shlex
from contextlib import suppress

from gitmemo.errors import GitmemoError, RemoteError
from gitmemo.git import objects
from gitmemo.git.checkout import remote_url
from gitmemo.git.commits import write_commit
from gitmemo.git.objects import Entry
from gitmemo.git.refusals import LostRaceError
from gitmemo.git.run import Deadline
from gitmemo.git.transport import Transport
from gitmemo.git.urls import host_and_path, is_same_id, is_same_repository, project_of_url
from gitmemo.model.text import one_line
from gitmemo.state import CLEANUP_WANTED
from gitmemo.store.message import Message
from gitmemo.store.remote import FETCHED_REF, Remote, set_refs, synced_commit
from gitmemo.store.store import Store
from gitmemo.store.tombstones import Tombstones
from gitmemo.sync.memory_branch import transport_to

FILE = "MOVED.md"
_OLD_REF = "refs/gitmemo/old"
_ATTEMPTS = 5
_NOTICE = """\
# These memories have moved

Nothing more is sent to this branch. To follow them, run `gitmemo share` with this URL:

    {url}
"""


def destination_in(entry: Entry | None, url: str) -> str | None:
    """Return where a notice says that the memories went, unless that is `url` itself."""
    text = (entry.content or b"").decode(errors="replace") if entry else ""
    found = re.search(r"(?m)^    (\S.*)$", text)
    destination = one_line(found[1], 500) if found else None
    return None if destination is None or is_same_repository(destination, url) else destination


def destination(store: Store, url: str) -> str | None:
    return destination_in(store.worktree.read(FILE), url)


def has_moved(store: Store, url: str, destination: str) -> RemoteError:
    return RemoteError(
        f"A teammate moved the memories from {url} to {destination}, so nothing is sent.",
        f"To follow, run `{store.share_command} {shlex.quote(destination)}`. "
        f"To stay, run `{store.share_command} {shlex.quote(url)}`.",
    )


def remove_notice(store: Store) -> None:
    with store.writing(), store.pushing():
        if store.worktree.read(FILE):
            store.commit_own_files({FILE: None}, Message("repair", "the memories are shared here"))


def leave_notice(store: Store, old: Remote, new_url: str, deadline: Deadline) -> None:
    """Add the notice to the old branch, and nothing else. The caller holds the sync lock."""
    transport = transport_to(store, old, deadline, hint="")
    try:
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                if commit := _with_notice(store, transport, new_url, deadline):
                    transport.push(commit)
                break
            except LostRaceError:
                if not attempts_left:
                    raise
    except GitmemoError as error:
        store.caller.warn(
            f"Tell your teammates of the move: the old branch does not. {error.message}"
        )
    finally:
        with store.locked():
            set_refs(store, {_OLD_REF: None})
            if Tombstones.of(store):  # The old branch may have brought purged text with it.
                store.state.write(CLEANUP_WANTED, True)


def follow_rename(store: Store, transport: Transport, deadline: Deadline) -> bool:
    """Send `transport` to the code's remote under its new name, where the server has not.

    That must be on the same host, and have the history that this clone last saw.
    """
    code, synced, old = remote_url(store.caller.checkout), synced_commit(store), transport.url
    if not (code and synced and store.project) or is_same_repository(code, old):
        return False
    was_codes = is_same_id(project_of_url(old).id, store.project.id)
    if not was_codes or host_and_path(code)[0] != host_and_path(old)[0]:
        return False
    new = transport_to(store, Remote(code, False, transport.branch), deadline)
    with suppress(RemoteError):
        if new.fetch(FETCHED_REF) and objects.is_ancestor(store.git, synced, FETCHED_REF):
            transport.go_to(code)
            store.caller.inform(f"{old} is gone, and the memories are now at {new.url}")
            return True
    return False


def _with_notice(store: Store, transport: Transport, url: str, deadline: Deadline) -> str | None:
    """Return a commit that adds the notice, or None if there is no branch or it has that one."""
    tip = objects.resolve(store.git, _OLD_REF) if transport.fetch(_OLD_REF) else None
    entry = objects.read_files(store.git, tip, [FILE]).get(FILE) if tip else None
    if tip is None or (entry and destination_in(entry, url) is None):
        return None
    message = Message("repair", "the memories have moved").format(not store.settings.ci)
    files = {FILE: _NOTICE.format(url=url).encode()}
    with store.locked():
        commit = write_commit(
            store.git, [tip], files, store.caller.checkout.author, message, _OLD_REF
        )
        return (
            store.signed(commit, [tip], deadline)
            if store.caller.settings["commit.sign"]
            else commit
        )
