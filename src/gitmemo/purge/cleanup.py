"""Once a store's history is purged, the clean-up removes every other trace on this machine.

Every kind of purge ends here: your own, a teammate's that a sync brings, and one cut short.
"""

import json
import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmemo.git.objects import BRANCH_REF
from gitmemo.model import secrets
from gitmemo.model.text import one_line
from gitmemo.state import (
    CLEANUP_QUOTES,
    CLEANUP_WANTED,
    LONG_WAIT,
    PACKING_LOCK,
    REGISTRY,
    LocalState,
    replace_file,
)
from gitmemo.store.remote import FETCHED_REF, SYNCED_REF, TRACKING_REF, set_refs
from gitmemo.store.store import Store

PURGED = "[purged]"

_IN_USE = (BRANCH_REF, SYNCED_REF, TRACKING_REF, FETCHED_REF)
_GITS_OWN_TRACES = (
    *("ORIG_HEAD", "FETCH_HEAD", "AUTO_MERGE", "COMMIT_EDITMSG", "MERGE_MSG"),
    *(f"logs/{ref}" for ref in ("HEAD", *_IN_USE)),
    *("objects/info/commit-graph", "objects/info/commit-graphs"),
)


def want_cleanup(store: Store, ids: Collection[str] = (), texts: Collection[str] = ()) -> None:
    """Ask for a clean-up before the branch moves, so that the next sync finishes after a crash."""
    known_ids, known_texts = store.state.read(CLEANUP_QUOTES, ([], []))
    # Local files hold a text with its secrets redacted.
    forms = {*known_texts, *texts, *map(secrets.redact, texts)}
    store.state.write(CLEANUP_QUOTES, [sorted({*known_ids, *ids}), sorted(forms)])
    store.state.write(CLEANUP_WANTED, True)


def clean_up(store: Store) -> None:
    """Do the clean-up, if one is wanted.

    The caller holds the sync lock, since a fetch under way could lose its objects.
    """
    if not store.state.read(CLEANUP_WANTED):
        return
    from gitmemo.claude_bridge.run import remove_copies

    ids, texts = store.state.read(CLEANUP_QUOTES, ([], []))
    remove_copies(store.caller, ids, texts)
    with store.state.lock(PACKING_LOCK, LONG_WAIT), store.writing():
        _drop_other_refs(store)
        for name in _GITS_OWN_TRACES:
            _remove(os.path.join(store.git_folder, name))
        # `git gc` would do both, but it locks refs, and a kill would leave them locked.
        store.git.run("repack", "--quiet", "-a", "-d", "-n")
        store.git.run("prune", "--expire=now")
        store.close_catalog()
        _clean_local_state(store, ids, texts)
        store.rebuild_catalog()
        store.state.delete(CLEANUP_WANTED)


def _clean_local_state(store: Store, ids: list[str], texts: list[str]) -> None:
    """Delete each file that can be rebuilt. Any other loses only what was purged."""
    every_project = LocalState(store.state.home, git_folder=store.git_folder)
    holders = [file for file in REGISTRY if file.holds_text]
    # Those that need the quotes come first, since the quotes themselves are about to go.
    for file in sorted(holders, key=lambda file: file.rebuildable):
        if file.rebuildable:
            for path in store.state.existing(file):
                _remove(path)
        else:
            for path in every_project.existing(file):
                with suppress(FileNotFoundError):
                    _erase_in(Path(path), ids, texts)


def _erase_in(path: Path, ids: list[str], texts: list[str]) -> None:
    content = path.read_text("utf-8", "replace")
    erase = _without_entries if path.suffix == ".json" else _without_quotes
    left = erase(content, ids, texts)
    if left is None:
        path.unlink()
    elif left != content:
        replace_file(str(path), left.encode())


def _without_quotes(content: str, ids: list[str], texts: list[str]) -> str | None:
    """Return the text with each quote blanked, or None if it was a version of a purged memory."""
    if any(memory_id in ids for memory_id in re.findall(r"""(?m)^id: ["']?([\w-]+)""", content)):
        return None
    for text in sorted(texts, key=len, reverse=True):
        if text in content:
            content = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", PURGED, content)
    return None if content.strip() == PURGED else content


def _without_entries(content: str, ids: list[str], texts: list[str]) -> str | None:
    """Return a JSON object without the entries that tell of a purged memory.

    Any other value counts as one entry.
    """

    def tells(value: Any) -> bool:
        if isinstance(value, dict | list):
            return any(map(tells, value.values() if isinstance(value, dict) else value))
        if not isinstance(value, str):
            return False
        return value in ids or _without_quotes(value, ids, texts) != value

    try:
        saved = json.loads(content)
    except ValueError:
        return None
    if not tells(saved):
        return content
    if not isinstance(saved, dict):
        return None
    return json.dumps({name: entry for name, entry in saved.items() if not tells(entry)})


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        if os.path.isdir(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)


def _drop_other_refs(store: Store) -> None:
    others = set(store.git.text("for-each-ref", "--format=%(refname)").split()) - set(_IN_USE)
    ours = {ref for ref in others if ref.startswith("refs/gitmemo/")}
    set_refs(store, dict.fromkeys(ours))
    for ref in sorted(others - ours):
        store.caller.warn(f"Your {one_line(ref)} in the store may still hold purged text.")
