"""How well a memory answers a query.

Every part is on an absolute scale, never relative to the best hit. That lets one score both order
the hits and tell whether any is good enough, and makes the scores of two stores comparable.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitmemo.recall.keywords import PASSAGE_BREAK, Candidate
from gitmemo.recall.terms import is_minor, terms

_MAX_TERMS = 64
# Memories imagined beside the real ones, so that a word is rare even in a store of one.
_IMAGINED_MEMORIES = 20
_MINOR_WEIGHT = 0.6
_MINOR_SHARE = 0.25  # A missing minor word costs only this much of what its presence earns.
_SATURATION = 2.0  # BM25's k1. Length is a part of its own, so there is no b.
_TYPICAL_TERMS = 3
_SHORT_MEMORY = 20

_BM25, _COVERAGE, _PHRASES = 0.85, 0.3, 0.35
_BEST_PASSAGE = 0.5  # The rest of meaning comes from the memory as a whole.
_LENGTH = 0.08
_MEANING_FROM_WORDS = 0.6  # What meaning comes to on average, where the model cannot tell.
_LEAST_MEANING = 0.2


class Similarity(NamedTuple):
    """Cosines between a query and a memory."""

    passages: list[float]
    whole: float


class Score(NamedTuple):
    words: float
    meaning: float | None  # None where there is no vector to compare.
    length: float
    relevance: float  # How surely it is on the subject, however important or old it is.
    likeness: float  # The cosine, or the share of the query's words where there is none.
    passage: int
    matched: Sequence[str]

    def parts(self) -> dict[str, float]:
        """With the memory's own weights, they add up to the score that orders hits."""
        words = self.words * (1 + _MEANING_FROM_WORDS * (self.meaning is None))
        return {"words": words, "meaning": self.meaning or 0.0, "length": self.length}


class Query:
    """A text's terms, each weighed by how few of `size` memories have it."""

    def __init__(self, text: str, frequency: Callable[[str], int], size: int) -> None:
        self.text = text
        self._frequency = frequency
        self._size = size + _IMAGINED_MEMORIES
        sequence = terms(text)
        distinct = sorted(dict.fromkeys(sequence), key=is_minor)[:_MAX_TERMS]
        self._weights = {term: self.weight(term) for term in distinct}
        self._shares = {
            t: w * (_MINOR_SHARE if is_minor(t) else 1) for t, w in self._weights.items()
        }
        self._total = sum(self._shares.values()) or 1.0
        self._phrases = {
            f" {first} {second} ": min(self._weights[first], self._weights[second])
            for first, second in itertools.pairwise(sequence)
            if first in self._weights and second in self._weights
        }
        self._key_terms = [term for term in distinct if not is_minor(term)] or distinct
        # A long query is expected to match more than a short one, but not in proportion.
        self._expected = self._total**0.35 * (_TYPICAL_TERMS * math.log(self._size)) ** 0.65

    def weight(self, term: str) -> float:
        frequency = self._frequency(term)
        rarity = math.log((self._size + 1) / (frequency + 0.5))
        return rarity * _MINOR_WEIGHT if is_minor(term) else rarity

    def word_weight(self, word: str) -> float:
        return max(map(self.weight, terms(word)), default=0.5)

    def known_terms(self) -> list[str]:
        """The terms worth looking up, rarest first."""
        return sorted(filter(self._frequency, self._key_terms), key=self._frequency)

    def share_of(self, some_terms: Sequence[str]) -> float:
        return sum(self._shares.get(term, 0) for term in dict.fromkeys(some_terms)) / self._total

    def score(
        self, candidate: Candidate, similarity: Similarity | None, trust: float
    ) -> Score | None:
        """None for no match at all. `trust` is the share of the query that the model could read."""
        counts = {t: count for t in self._weights if (count := candidate.terms.count(f" {t} "))}
        matched = [term for term in self._key_terms if term in counts]
        passage, coverage, meaning = self._best_passage(candidate, list(counts), similarity)
        if not matched and (meaning or 0) < _LEAST_MEANING:
            return None
        bm25 = sum(self._weights[t] * count / (count + _SATURATION) for t, count in counts.items())
        phrases = sum(
            weight for phrase, weight in self._phrases.items() if phrase in candidate.terms
        )
        words = _BM25 * bm25 / self._expected + _COVERAGE * coverage
        words += _PHRASES * min(1, phrases / self._total)
        length = -_LENGTH * math.log((candidate.terms.count(" ") + 4) / (_SHORT_MEMORY + 5))
        trust = 0 if meaning is None else math.sqrt(trust)
        relevance = (
            words + length + trust * (meaning or 0) + (1 - trust) * _MEANING_FROM_WORDS * words
        )
        likeness = trust * (meaning or 0) + (1 - trust) * coverage
        return Score(words, meaning, length, relevance, likeness, passage, matched)

    def _best_passage(
        self, candidate: Candidate, present: list[str], similarity: Similarity | None
    ) -> tuple[int, float, float | None]:
        """The passage in which words and meaning agree best, its coverage, and the meaning."""
        coverages = [
            sum(self._shares[term] for term in present if f" {term} " in passage) / self._total
            for passage in candidate.terms.split(PASSAGE_BREAK)
        ]
        cosines = similarity.passages if similarity else [0.0] * len(coverages)
        fits = [_COVERAGE * a + _BEST_PASSAGE * b for a, b in zip(coverages, cosines, strict=True)]
        best = fits.index(max(fits))
        if similarity is None:
            return best, coverages[best], None
        meaning = _BEST_PASSAGE * cosines[best] + (1 - _BEST_PASSAGE) * similarity.whole
        return best, coverages[best], meaning


def threshold(size: int) -> float:
    """The relevance that earns a place in a context. More memories make more chance matches."""
    return min(0.66, max(0.54, 0.615 + 0.03 * math.log(max(size, 1) / 150)))
