"""Which remote a store is shared through. Its git config says so, and plain git reads that too."""

from contextlib import suppress
from typing import NamedTuple

from gitmemo.git.checkout import file_stamp
from gitmemo.git.commits import BRANCH, BRANCH_REF
from gitmemo.store.store import Store

TRACKING_REF = f"refs/remotes/origin/{BRANCH}"
SYNCED_REF = "refs/gitmemo/synced"  # The remote's commit that was last merged or pushed.
_URL = "remote.origin.url"
_MODE = "gitmemo.sharing"


class Binding(NamedTuple):
    url: str
    may_push: bool


def binding_of(store: Store) -> Binding | None:
    """Every hook and write asks, so git's answer is kept until the config changes."""
    stamp = file_stamp(f"{store.folder}/.git/config")
    if stamp is None:
        return None
    known = store.state.read("binding")
    if not known or known[0] != list(stamp):
        known = [stamp, *(store.git.ask("config", "--local", name) for name in (_URL, _MODE))]
        with suppress(OSError):
            store.state.write("binding", known)
    _, url, mode = known
    return Binding(url, mode == "push") if url and mode else None


def bind(store: Store, binding: Binding) -> None:
    settings = {
        _URL: binding.url,
        "remote.origin.fetch": f"+{BRANCH_REF}:{TRACKING_REF}",
        "remote.origin.tagOpt": "--no-tags",
        f"branch.{BRANCH}.remote": "origin",
        f"branch.{BRANCH}.merge": BRANCH_REF,
        _MODE: "push" if binding.may_push else "pull",
    }
    with store.locked():
        earlier = binding_of(store)
        if earlier and earlier.url != binding.url:
            unbind(store)
        for name, value in settings.items():
            store.git.run("config", "--", name, value)
        store.state.delete("binding")


def unbind(store: Store) -> None:
    with store.locked():
        for name in (_MODE, _URL):
            store.git.ask("config", "--unset-all", name)
        for ref in (SYNCED_REF, TRACKING_REF):
            store.git.run("update-ref", "-d", ref)
        for name in ("binding", "sync-error"):
            store.state.delete(name)


def unpushed_commits(store: Store) -> int:
    known = ("--ignore-missing", "--not", SYNCED_REF, TRACKING_REF)
    return int(store.git.text("rev-list", "--count", "--no-merges", BRANCH_REF, *known))
