"""`Memories.recall`: search and context."""

from typing import Any, NamedTuple

from gitmemo.checks import Check
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line
from gitmemo.recall import keywords
from gitmemo.store.catalog import to_memory
from gitmemo.store.workspace import Workspace


class Hit(NamedTuple):
    memory: Memory
    score: float

    def to_json(self) -> dict[str, Any]:
        return self.memory.to_json() | {"score": self.score}


class Context(NamedTuple):
    text: str
    standing: list[Memory]
    recalled: list[Memory]
    omitted: list[str]

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "standing": [memory.to_json() for memory in self.standing],
            "recalled": [memory.to_json() for memory in self.recalled],
        }


class Recall:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def search(self, query: str, limit: int, chosen: Filter) -> list[Hit]:
        hits = []
        expression = keywords.match_expression(query)
        for store in self._workspace.refresh() if expression else ():
            keywords.follow(store.catalog)
            condition, parameters = self._workspace.recalled_condition()
            rows = store.catalog.database.execute(
                "SELECT text, fields, -rank FROM words JOIN memories ON row = words.rowid "
                f"WHERE words MATCH ? AND {condition} ORDER BY rank",
                (expression, *parameters),
            )
            hits += [Hit(to_memory(text, fields), score) for text, fields, score in rows]
        hits = [
            h
            for h in hits
            if chosen.matches(h.memory) and not self._workspace.is_shadowed(h.memory)
        ]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    def context(self, prompt: str | None, warnings: list[str]) -> Context:
        memories = self._workspace.select(Filter())
        standing = sorted((m for m in memories if m.is_standing), key=lambda m: not m.pinned)
        hits = self.search(prompt, 6, Filter()) if prompt else []
        recalled = [hit.memory for hit in hits if not hit.memory.is_standing]
        lines = [f"- {one_line(m.text, 500)} {m.citation}" for m in standing + recalled]
        return Context("\n".join(lines + warnings), standing, recalled, [])

    def index_keywords(self) -> None:
        """Make the last write searchable now, and not at the next search."""
        for store in self._workspace.existing_stores:
            keywords.follow(store.catalog)

    def checks(self, deep: bool) -> list[Check]:
        return [Check("search", "pass", "by keywords")]
