"""What importance, confidence and age add to a score. Each is bounded, so none hides a match."""

import functools
from typing import Protocol

from gitmemo.model.types import type_of

_IMPORTANCE, _CONFIDENCE, _AGE = 0.15, 0.15, 0.08


class Weighable(Protocol):
    @property
    def type(self) -> str: ...
    @property
    def importance(self) -> float: ...
    @property
    def confidence(self) -> float: ...
    @property
    def updated(self) -> str | None: ...
    @property
    def pinned(self) -> bool: ...


def weights_of(memory: Weighable, today: str) -> dict[str, float]:
    half_life = None if memory.pinned else type_of(memory.type).half_life_days
    days = _days_between(memory.updated[:10], today) if half_life and memory.updated else 0
    return {
        "importance": _IMPORTANCE * (memory.importance - type_of("fact").importance),
        "confidence": _CONFIDENCE * (memory.confidence - 1),
        "age": _AGE * (0.5 ** (days / half_life) - 1) if half_life else 0.0,
    }


@functools.lru_cache(maxsize=4096)
def _days_between(earlier: str, later: str) -> int:
    from datetime import date

    return max(0, (date.fromisoformat(later) - date.fromisoformat(earlier)).days)
