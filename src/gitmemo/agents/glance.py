"""A cheaper check for hand edits in a large store, for a start that a prompt will follow.

It looks at all that an opening can show. What it misses is an edit, in place, of another memory,
such as a new pin. The prompt's hook looks at every file, so the agent hears of that before it
answers.
"""

import os

from gitmemo.store import team_settings
from gitmemo.store.store import Store
from gitmemo.store.worktree import Scan

_LARGE_STORE = 2000
_MAY_BE_SHOWN = """
    SELECT file FROM memories WHERE standing
    UNION ALL SELECT file FROM memories WHERE has_rivals
    UNION ALL SELECT file FROM memories WHERE key IN
        (SELECT key FROM memories WHERE key IS NOT NULL GROUP BY key HAVING count(*) > 1)
    UNION ALL SELECT file FROM memories
        WHERE type != 'fact' AND type IN ('session_state', 'compact_summary')
"""


def glance(store: Store) -> Scan | None:
    """The catalog's own scan, if no folder and no such file changed after the catalog did."""
    catalog, scan = store.catalog, store.scan
    if catalog.last_row < _LARGE_STORE or scan is None or scan.dirty:
        return None
    shown = [file for (file,) in catalog.database.execute(_MAY_BE_SHOWN)]
    try:
        folders = [f"memories/{name}" for name in os.listdir(f"{store.folder}/memories")]
        paths = [team_settings.FILE, "memories", *folders, *shown]
        changed = max(os.stat(f"{store.folder}/{path}").st_ctime_ns for path in paths)
        return scan if changed <= os.stat(catalog.path).st_mtime_ns else None
    except OSError:
        return None
