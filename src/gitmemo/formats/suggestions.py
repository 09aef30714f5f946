"""This module chooses which of a checkout's sources `init` suggests for an import."""

import os
from collections.abc import Iterator
from pathlib import Path

from gitmemo.formats import reach, sources
from gitmemo.formats.finding import discover
from gitmemo.formats.origins import imported_files
from gitmemo.model.progress import no_progress
from gitmemo.store.workspace import Workspace

_MOST_NAMED = 3


def worth_importing(workspace: Workspace) -> list[Path]:
    """Return the sources to suggest. The checkout itself stands for many instruction files."""
    root = Path(workspace.checkout.root or workspace.checkout.folder).resolve()
    found = list(_not_imported(workspace, root))
    inside = (path for path in found if path.is_relative_to(root))
    instructions = [path for path in inside if reach.place_of(path.relative_to(root).as_posix())]
    if len(instructions) <= _MOST_NAMED or workspace.code_root is None:
        return found
    return [root, *(path for path in found if path not in instructions)]


def _not_imported(workspace: Workspace, root: Path) -> Iterator[Path]:
    """Yield each source that has a file with text which nobody has imported.

    A file that only includes another one of the checkout gives way to that.
    """
    waiting = discover(str(root))
    if not waiting:
        return
    seen, imported = set[Path](), imported_files(workspace)
    while waiting:
        path = waiting.pop(0)
        if path.resolve() in seen:  # CLAUDE.md is often a link to AGENTS.md.
            continue
        seen.add(path.resolve())
        for record in sources.read_all(path, workspace, no_progress):
            included = Path(record.needs)
            if os.path.isfile(included) and included.resolve().is_relative_to(root):
                waiting.append(included)
            elif (record.fields or record.parts) and Path(record.file).resolve() not in imported:
                yield path
                break
