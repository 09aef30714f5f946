"""A memory's paths follow renames. Other branches need the old ones, so those stay stored."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from gitmemo.model import paths
from gitmemo.model.anchors import Drift
from gitmemo.model.memory import Memory
from gitmemo.state import MOVES
from gitmemo.store.workspace import Workspace

_MOST_LOOKED_FOR = 500


def note_moves(workspace: Workspace, drifts: Sequence[Drift]) -> None:
    if found := {drift.subject: list(drift.new_paths) for drift in drifts if drift.new_paths}:
        known = workspace.state.read(MOVES, {}, "paths")
        if known | found != known:
            with suppress(OSError):
                workspace.state.write(MOVES, known | found, "paths")


def former_paths(
    workspace: Workspace, files: Sequence[str], check: Callable[[list[Memory]], object]
) -> list[str]:
    """Return the paths under which memories know these files. `check` finds the moves."""
    root, head = workspace.code_root, workspace.checkout.commit
    if not root or not files:
        return []
    if workspace.state.read(MOVES, None, "head") != head:
        with suppress(OSError):  # Without a note of it, every hook would look again.
            workspace.state.write(MOVES, head, "head")
            check(_with_absent_paths(workspace, root))
    moves = workspace.state.read(MOVES, {}, "paths")
    return [old for old, new in moves.items() if paths.concerned(new, files)]


def _with_absent_paths(workspace: Workspace, root: str) -> list[Memory]:
    found = []
    for store in workspace.existing_stores:
        ids = [
            memory_id
            for memory_id, patterns in store.catalog.paths_after(0)
            if not all(os.path.lexists(f"{root}/{path.partition('*')[0]}") for path in patterns)
        ]
        found += workspace.recalled_in(store).with_ids(ids[-_MOST_LOOKED_FOR:])
    return found
