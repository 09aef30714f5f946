"""Slow answers, kept for as long as what they are about stays the same."""

import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar, cast

Answer = TypeVar("Answer")
_MOST_KEPT = 200


class _Kept(NamedTuple):
    answer: Any = None
    version: Hashable = None
    good_until: float = 0  # Time alone changes an answer too: memories expire.


class Answers:
    def __init__(self) -> None:
        self._kept: dict[Hashable, _Kept] = {}

    def get(
        self, name: Hashable, version: Hashable, ask: Callable[[], Answer], seconds: float
    ) -> Answer:
        answer, is_current = self.last(name, version)
        if not is_current:
            answer = ask()
            if len(self._kept) > _MOST_KEPT:
                self.clear()
            self._kept[name] = _Kept(answer, version, time.monotonic() + seconds)
        return cast(Answer, answer)

    def last(self, name: Hashable, version: Hashable) -> tuple[Any, bool]:
        """The last answer or None, and whether it still holds."""
        kept = self._kept.get(name, _Kept())
        return kept.answer, kept.version == version and time.monotonic() < kept.good_until

    def clear(self) -> None:
        self._kept.clear()
