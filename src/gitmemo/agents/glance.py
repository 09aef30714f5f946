"""A cheaper check for hand edits in a large store, good enough to start a session on.

It misses only an edit, in place, of a memory that was not standing. The first prompt's hook looks
at every file, so the agent still hears of that before it answers.
"""

import os

from gitmemo.store.store import Store
from gitmemo.store.worktree import Scan

_LARGE_STORE = 2000


def glance(store: Store) -> Scan | None:
    """The catalog's own scan, if no folder and no standing memory changed after the catalog did."""
    catalog = store.catalog
    if catalog.last_row < _LARGE_STORE:
        return None
    standing = catalog.database.execute("SELECT file FROM memories WHERE standing")
    try:
        folders = [f"memories/{name}" for name in os.listdir(f"{store.folder}/memories")]
        paths = ["memories", *folders, *(file for (file,) in standing)]
        changed = max(os.stat(f"{store.folder}/{path}").st_ctime_ns for path in paths)
        return store.scan if changed <= os.stat(catalog.path).st_mtime_ns else None
    except OSError:
        return None
