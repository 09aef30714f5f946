"""What search and context return."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gitmemo.model.memory import Memory
from gitmemo.recall.passages import passages, searchable_text

BUDGET = 9000  # Bytes of context. Hosts cut what is much longer.
LEAST_BUDGET = 400


class Hit(NamedTuple):
    memory: Memory
    score: float
    parts: Mapping[str, float] = {}  # They add up to the score.
    matched: Sequence[str] = ()  # The query's terms that it has, or the files that brought it in.
    passage: int = 0  # Which of a long memory's passages fits best.
    stale: str | None = None  # How the code has moved on since it was written.

    @property
    def best_passage(self) -> str:
        return passages(searchable_text(self.memory))[: self.passage + 1][-1]

    @property
    def explanation(self) -> str:
        parts = [f"{name} {value:+.2f}" for name, value in self.parts.items() if round(value, 2)]
        matched = f"; matched {', '.join(self.matched[:12])}" if self.matched else ""
        return f"score {self.score:.2f}: {', '.join(parts)}{matched}"

    def to_json(self, explain: bool = False) -> dict[str, Any]:
        found = self.memory.to_json() | {"score": round(self.score, 4), "stale": self.stale}
        if explain:
            parts = {name: round(value, 4) for name, value in self.parts.items()}
            found["explain"] = {"parts": parts, "matched": list(self.matched)}
        return found


class Context(NamedTuple):
    text: str
    standing: list[Memory]
    recalled: list[Memory]
    omitted: list[str]  # The ids of those that had no room.
    stale: Mapping[str, str] = {}
    explanation: Mapping[str, str] | None = None  # Why each id is in it, or is not.
    shortened: Sequence[str] = ()  # The ids of the standing ones that were cut to a line.

    def to_json(self) -> dict[str, Any]:
        def described(memories: list[Memory]) -> list[dict[str, Any]]:
            return [memory.to_json() | {"stale": self.stale.get(memory.id)} for memory in memories]

        found = {
            "text": self.text,
            "standing": described(self.standing),
            "recalled": described(self.recalled),
            "omitted": self.omitted,
        }
        return found if self.explanation is None else found | {"explain": self.explanation}
