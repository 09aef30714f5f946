"""What the bridge remembers of its last run. It is local, and losing it loses no memory."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from gitmemo.formats import claude_folder
from gitmemo.formats.files import read_or_empty
from gitmemo.model.memory import Memory, derived_id
from gitmemo.store.local_state import LocalState
from gitmemo.store.workspace import Workspace


class Link(NamedTuple):
    """A note and its memory as each was last seen: the base of the next three-way merge."""

    id: str
    note: dict[str, Any]
    memory: dict[str, Any]
    is_mirror: bool = False


class BridgeState:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._start = Path(workspace.checkout.folder)
        self.folder = claude_folder.locate(self._start)
        project = workspace.project.key if workspace.project else ""
        name = derived_id(f"{project}\0{self.folder}")
        self.local = LocalState(os.path.join(workspace.home, "bridge", name))

    def links(self) -> dict[str, Link]:
        return {name: Link(*link) for name, link in self.local.read("links", {}).items()}

    def problems(self) -> list[str]:
        return list(self.local.read("problems", []))

    def save(
        self, links: dict[str, Link], listed: list[tuple[Memory, str]], problems: list[str]
    ) -> None:
        """`listed` pairs memories with the text in MEMORY.md that tells Claude Code of them."""
        loaded = {memory.id: [derived_id(memory.text), text] for memory, text in listed}
        for name, value in {"links": links, "loaded": loaded, "problems": problems}.items():
            self.local.write(name, value)

    def loaded_ids(self) -> list[str]:
        if not claude_folder.is_loaded(self._start):
            return []
        seen = {
            line.strip()
            for line in claude_folder.Index(
                read_or_empty(self.folder / claude_folder.INDEX)
            ).loaded()
        }
        versions = {
            memory_id: version
            for memory_id, (version, text) in self.local.read("loaded", {}).items()
            if all(line.strip() in seen for line in text.split("\n") if line.strip())
        }
        condition = f"id IN ({', '.join('?' * len(versions))}) AND NOT has_rivals"
        return [
            memory.id
            for store in self._workspace.refresh()
            for memory in store.catalog.select(condition, list(versions))
            if derived_id(memory.text) == versions[memory.id]
        ]
