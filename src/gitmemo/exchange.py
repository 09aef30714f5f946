"""Exchange is the part of the API for import, export and the bridge to Claude Code."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gitmemo import process
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.model.progress import Progress, no_progress
from gitmemo.store.workspace import PublicPart, Workspace

# Hooks call this on every turn, so each part is imported when it is first used.
if TYPE_CHECKING:
    from gitmemo.claude_bridge.run import BridgeReport
    from gitmemo.formats.importing import ImportReport

_BRIDGE_SWITCH = "gitmemo.claudebridge"
_EVERYTHING = Filter(everything=True)
_EVERY_ACTIVE = Filter()


class Exchange(PublicPart):
    """An Exchange moves memories in and out of the stores. Get one as `Memories.exchange`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def import_path(
        self,
        *paths: str | os.PathLike[str],
        scope: str | None = None,
        dry_run: bool = False,
        progress: Progress = no_progress,
    ) -> ImportReport:
        """Recognise what each file or folder holds, and import it in one commit per store."""
        from gitmemo.formats.importing import import_paths
        from gitmemo.formats.standing import Room
        from gitmemo.recall.hits import BUDGET
        from gitmemo.recall.quoting import entry, size_of

        # Standing memories that take more than this share leave too little for a prompt's matches.
        room = Room(BUDGET * 2 // 3, lambda memory: size_of([entry(memory)]))
        names = [os.fspath(path) for path in paths]
        return import_paths(self._workspace, names, scope, dry_run, progress, room)

    def changed_sources(self) -> list[tuple[Memory, str]]:
        """Return each memory that the file it was imported from no longer has, and the reason."""
        from gitmemo.formats.origins import changed_sources

        return list(changed_sources(self._workspace))

    def sources(self) -> list[str]:
        """Return the paths of other tools' memory and instructions that are yet to be imported."""
        from gitmemo.formats.suggestions import worth_importing

        return list(map(str, worth_importing(self._workspace)))

    def export(self, filter: Filter = _EVERYTHING) -> Iterator[str]:
        """Return JSON Lines, the oldest memory first."""
        memories = reversed(self._workspace.select(filter))
        encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
        return (encode(memory.to_json()) for memory in memories)

    def digest(self, filter: Filter = _EVERY_ACTIVE) -> str:
        from gitmemo.formats.export import render_digest

        project = self._workspace.project
        return render_digest(
            project.id if project else "all projects", self._workspace.select(filter)
        )

    def write_agents_block(
        self, path: str | os.PathLike[str], filter: Filter = _EVERY_ACTIVE
    ) -> tuple[int, int]:
        """Put the team's memories in the file. Return how many fitted, and how many did not."""
        from gitmemo.formats.export import write_agents_block

        memories = self._workspace.select(filter._replace(all_projects=False))
        return write_agents_block(os.fspath(path), memories)

    @property
    def is_bridged(self) -> bool:
        return self._workspace.checkout.config.get(_BRIDGE_SWITCH) == "true"

    def bridge(self, enable: bool | None = None) -> BridgeReport:
        """Bring Claude Code's folder in step. `enable` also turns background runs on or off."""
        from gitmemo.claude_bridge.run import run

        report = run(self._workspace, mirrors=enable is not False)
        if enable is not None:
            self._workspace.checkout.note(_BRIDGE_SWITCH, str(enable).lower())
        return report

    def bridge_in_background(self) -> None:
        """Start one run of the bridge as a background job, if the bridge is on."""
        if self.is_bridged:
            process.start_job(self._workspace.checkout.folder, "bridge", "claude", "--once")

    def loaded_by_claude(self) -> list[str]:
        """Return the ids that a new Claude Code session would get from its own MEMORY.md."""
        if not self.is_bridged:
            return []
        from gitmemo.claude_bridge.state import BridgeState

        return BridgeState(self._workspace).loaded_ids()
