"""These rules tell when a memory has run out and should be pruned."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gitmemo.dream.english import FUNCTION_WORDS, stem
from gitmemo.model import timestamps
from gitmemo.model.memory import Memory
from gitmemo.model.text import plural

_LOW_CONFIDENCE = 0.3
_NAME = r"(?<=[\w,] )[A-Z]\w+"  # A name has a capital inside a sentence.
# An identifier is code, a number, a path, a dotted or cased name, or a flag.
_IDENTIFIER = rf"[`\d_/\\]|\w\.\w|\w[A-Z]|(?<!\w)--?\w|{_NAME}"
# Neither capitals nor file names tell what is particular in Chinese or Russian.
_OTHER_SCRIPT = r"[^\W\x00-\u024f]"
_IN_ANY_PROJECT = "src lib test doc readme license main index util config code app file git md"


class PruneRules(NamedTuple):
    now: str
    retention_days: Callable[[Memory], int | None]
    project_terms: Callable[[], frozenset[str]]

    def reason(self, memory: Memory) -> str | None:
        """Return why the memory should be pruned, or None if it should stay."""
        if memory.pinned or memory.rivals:
            return None
        if memory.has_expired(self.now):
            return f"expired on {(memory.expires or '')[:10]}"
        days, touched = self.retention_days(memory), memory.updated or memory.created
        if days and touched:
            idle_seconds = timestamps.to_seconds(self.now) - timestamps.to_seconds(touched)
            if idle_seconds > days * 86_400:
                kept = plural(days, "day")
                return f"untouched since {touched[:10]}; type {memory.type} is kept {kept}"
        if (
            memory.confidence < _LOW_CONFIDENCE
            and not memory.steers
            and not self._is_particular(memory)
        ):
            return f"confidence {memory.confidence:g}, and nothing particular to the project"
        return None

    def _is_particular(self, memory: Memory) -> bool:
        text = "\n".join(filter(None, (memory.title, memory.description, memory.text)))
        is_anchored = (
            memory.paths or memory.key or re.search(f"{_IDENTIFIER}|{_OTHER_SCRIPT}", text)
        )
        return bool(is_anchored or terms_in([text]) & self.project_terms())


def names_in(memories: Iterable[Memory]) -> list[str]:
    """Return the capitalised names, so that they are also known where they open a sentence."""
    return [name for memory in memories for name in re.findall(_NAME, memory.text)]


def terms_in(texts: Iterable[str]) -> frozenset[str]:
    """Return the stems in texts or file names, apart from those that any project has."""
    words = {word for text in texts for word in re.findall(r"[^\W\d_]{3,}", text.lower())}
    return frozenset(map(stem, words - FUNCTION_WORDS)) - set(map(stem, _IN_ANY_PROJECT.split()))
