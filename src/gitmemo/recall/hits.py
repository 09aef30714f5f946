"""A hit is a memory that was found, with its best passage and what its fields add to its score."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from gitmemo.model.markup import visible
from gitmemo.model.memory import Memory, type_of
from gitmemo.model.text import quotes

BUDGET = 9000  # A context has this many bytes. Hosts cut what is much longer.
LEAST_BUDGET = 400
MOST_PAGED = 1000  # The pages of a search end after this many matches.
STALE_SECONDS = 0.5  # Search and context wait this long to learn whether the code has moved on.

_IMPORTANCE, _CONFIDENCE, _AGE = 0.15, 0.15, 0.08
_LEAST_MEANING = 0.2

_PASSAGE_LENGTH = 340  # This is about 60 English words.
_LETTERS_IN_A_SYLLABLE = 3  # A Chinese, Japanese or Korean character says about this much.
_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？])|\n+"


class Hit(NamedTuple):
    memory: Memory
    score: float
    parts: Mapping[str, float] = {}  # They add up to the score.
    matched: Sequence[str] = ()  # These query terms or files brought it in.
    passage: int = 0  # This passage of a long memory fits best.
    stale: str | None = None  # It says how the code has moved on since the memory was written.
    doubt: str | None = None  # It says why this is no sure match of a prompt.

    @property
    def is_due(self) -> bool:
        """A command brought it in, or it is a rule for a file in play, so it is no mere match."""
        return "command" in self.parts or (self.memory.is_rule and "path" in self.parts)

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


class Sizes(NamedTuple):
    """These are the bytes of a context's parts. Its fence and its notices take the rest."""

    standing: int = 0
    disputed: int = 0
    recalled: int = 0
    listed: int = 0


class Context(NamedTuple):
    text: str
    standing: list[Memory]
    recalled: list[Memory]  # These are the sure matches.
    listed: list[Memory]  # The index has a line for each of these.
    omitted: list[str]  # The standing memories and sure matches with these ids had no room.
    stale: Mapping[str, str] = {}
    explanation: Mapping[str, str] | None = None  # It says why each id is in or left out.
    shortened: Sequence[str] = ()  # The standing or recalled memories with these ids were cut.
    sizes: Sizes = Sizes()

    @property
    def given(self) -> list[str]:
        """These are the ids of the memories that have more than a line."""
        standing = [memory.id for memory in self.standing if memory.id not in self.shortened]
        return standing + [memory.id for memory in self.recalled]

    def to_json(self) -> dict[str, Any]:
        def described(memories: list[Memory]) -> list[dict[str, Any]]:
            return [memory.to_json() | {"stale": self.stale.get(memory.id)} for memory in memories]

        found = {
            "text": self.text,
            "standing": described(self.standing),
            "recalled": described(self.recalled),
            "listed": described(self.listed),
            "omitted": self.omitted,
        }
        return found if self.explanation is None else found | {"explain": self.explanation}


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


def is_match(matched: Sequence[str], meaning: float | None) -> bool:
    """Return whether a memory has one of a query's words, or is close enough in meaning."""
    return bool(matched) or (meaning or 0) >= _LEAST_MEANING


def weights_of(memory: Weighable, today: str) -> dict[str, float]:
    half_life = None if memory.pinned else type_of(memory.type).half_life_days
    days = _days_between(memory.updated[:10], today) if half_life and memory.updated else 0
    return {
        "importance": _IMPORTANCE * (memory.importance - type_of("fact").importance),
        "confidence": _CONFIDENCE * (memory.confidence - 1),
        "age": _AGE * (0.5 ** (days / half_life) - 1) if half_life else 0.0,
    }


def searchable_text(memory: Memory) -> str:
    """Return all that a reader sees of it. A title that only repeats the text is left out."""
    text = visible(memory.text)
    headings = (visible(line) for line in (memory.title, memory.description) if line)
    return "\n".join([*(line for line in headings if not quotes(line, text)), text])


def passages(text: str) -> list[str]:
    """Split a text into runs of whole sentences, of about equal size."""
    length = _passage_length(text)
    if len(text) < length * 1.5:
        return [text]
    sentences = [
        piece for sentence in re.split(_SENTENCE_END, text) for piece in _bounded(sentence, length)
    ]
    sizes = [len(sentence) for sentence in sentences]
    total, position = sum(sizes), 0
    groups: list[list[str]] = [[] for _ in range(max(1, round(total / length)))]
    for sentence, size in zip(sentences, sizes, strict=True):
        groups[(position + size // 2) * len(groups) // total].append(sentence)
        position += size
    return [" ".join(group) for group in groups if group] or [""]


@functools.lru_cache(maxsize=4096)
def _days_between(earlier: str, later: str) -> int:
    from datetime import date

    return max(0, (date.fromisoformat(later) - date.fromisoformat(earlier)).days)


def _passage_length(text: str) -> int:
    """Return how many of this text's characters say as much as a passage of English."""
    if text.isascii() or max(text) < "\u3041":
        return _PASSAGE_LENGTH
    dense = sum("\u3041" <= character <= "\ud7a3" for character in text)
    letters = len(text) + dense * (_LETTERS_IN_A_SYLLABLE - 1)
    return round(_PASSAGE_LENGTH * len(text) / letters)


def _bounded(sentence: str, length: int) -> list[str]:
    """Cut a sentence that is too long into pieces, at spaces where it has any."""
    if len(sentence) <= length:
        return [sentence.lstrip()] if sentence.strip() else []
    return re.findall(rf"\S.{{0,{length}}}(?!\S)|\S{{1,{length}}}", sentence)
