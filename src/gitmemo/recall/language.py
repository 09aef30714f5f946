"""This module tells whether texts are in English, by their letters and their function words."""

import re
from collections.abc import Sequence

from gitmemo.model.words import FUNCTION_WORDS
from gitmemo.recall.foreign_words import FOREIGN
from gitmemo.recall.unspaced import is_unspaced

_ENGLISH = frozenset(filter(str.isascii, FUNCTION_WORDS.split()))
_FEWEST_TEXTS = 3
_OPENING = 600
_LEAST_FOREIGN_SHARE = 0.1  # Much of a note is code and names, in any language.


def are_largely_foreign(texts: Sequence[str]) -> bool:
    return len(texts) >= _FEWEST_TEXTS and 2 * sum(map(is_foreign, texts)) >= len(texts)


def is_foreign(text: str) -> bool:
    """A terse note or a command has no English function words, so their lack proves nothing."""
    words = re.findall(r"[^\W\d_]{2,}", text[:_OPENING].casefold())
    english = sum(word in _ENGLISH for word in words)
    foreign = sum(map(_foreign_words_in, words))
    return foreign > max(1, english) and foreign >= _LEAST_FOREIGN_SHARE * len(words)


def _foreign_words_in(letters: str) -> int:
    if letters.isascii():
        return int(letters in FOREIGN)
    return max(1, sum(map(is_unspaced, letters)) // 2)
