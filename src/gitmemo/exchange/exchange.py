"""`Memories.exchange`: import and export."""

import json
from collections.abc import Iterator

from gitmemo.model.filters import Filter
from gitmemo.store.intake import Outcome, take_in
from gitmemo.store.workspace import Workspace


class Exchange:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def import_path(self, path: str) -> list[Outcome]:
        with open(path, encoding="utf-8-sig") as lines:
            records = [{"source": "import"} | json.loads(line) for line in lines if line.strip()]
        return take_in(self._workspace, "import", records)

    def export(self) -> Iterator[str]:
        for memory in reversed(self._workspace.select(Filter(everything=True))):
            yield json.dumps(memory.to_json(), ensure_ascii=False)
