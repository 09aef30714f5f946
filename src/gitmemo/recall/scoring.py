"""A score says how well a memory answers a query.

Every part is on an absolute scale, never relative to the best hit. That lets one score both order
the hits and tell whether any is good enough, and makes the scores of two stores comparable.
"""

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from gitmemo.recall.keywords import PASSAGE_BREAK, Candidate
from gitmemo.recall.terms import minor_among, terms
from gitmemo.recall.unspaced import is_unspaced, word_share

_MAX_TERMS = 64
# Memories are imagined beside the real ones, so that a word is rare even in a store of one.
_IMAGINED_MEMORIES = 20
_MINOR_WEIGHT = 0.6
_MINOR_SHARE = 0.25  # A missing minor word costs only this much of what its presence earns.
_SATURATION = 2.0  # This is BM25's k1. Length is a part of its own, so there is no b.
_TYPICAL_TERMS = 3
_SHORT_MEMORY = 20

_BM25, _COVERAGE, _PHRASES = 0.85, 0.3, 0.35
_BEST_PASSAGE = 0.5  # The rest of meaning comes from the memory as a whole.
_LENGTH = 0.08
_MEANING_FROM_WORDS = 0.6  # Where the model cannot tell, meaning is this share of the words.


class Similarity(NamedTuple):
    """A Similarity holds the cosines between a query and a memory."""

    passages: list[float]
    whole: float


class Score(NamedTuple):
    words: float
    meaning: float | None  # It is None where there is no vector to compare.
    trust: float  # The model could read this much, and the words stand in for the rest.
    length: float
    relevance: float  # It says how surely the memory is on the subject, whatever its weights.
    likeness: float  # It is the cosine, or without one the share of the query's words.
    passage: int
    matched: Sequence[str]

    def parts(self) -> dict[str, float]:
        """Return the parts that add up, with the memory's own weights, to the score of a hit."""
        words = self.words * (1 + (1 - self.trust) * _MEANING_FROM_WORDS)
        return {"words": words, "meaning": self.meaning or 0.0, "length": self.length}


class _Term(NamedTuple):
    text: str
    spaced: str  # The term stands like this in a candidate's terms.
    weight: float
    share: float  # The shares of a query's terms add up to 1.
    is_key: bool  # A key term is enough to make a match.
    is_piece: bool  # It is a character or two of a script without spaces.


class Query:
    """A Query holds a text's terms, each weighed by how few of `size` memories have it."""

    def __init__(self, text: str, frequency: Callable[[str], int], size: int) -> None:
        self.text = text
        self._frequency = frequency
        self._size = size + _IMAGINED_MEMORIES
        sequence = terms(text)
        self._minor = minor_among(sequence)
        distinct = sorted(dict.fromkeys(sequence), key=self._minor.__contains__)[:_MAX_TERMS]
        weights = {term: self.weight(term) for term in distinct}
        demands = {
            term: weights[term] * (_MINOR_SHARE if term in self._minor else 1) for term in distinct
        }
        total = sum(demands.values()) or 1.0
        keys = [term for term in distinct if term not in self._minor] or distinct
        self._terms = [
            _Term(t, f" {t} ", weights[t], demands[t] / total, t in keys, is_unspaced(t))
            for t in distinct
        ]
        self._phrases = {
            f" {first} {second} ": min(weights[first], weights[second]) / total
            for first, second in itertools.pairwise(sequence)
            if first in weights and second in weights and not _is_character(first)
        }
        # A long query is expected to match more than a short one, but not in proportion.
        self._expected: float = total**0.35 * (_TYPICAL_TERMS * math.log(self._size)) ** 0.65

    def weight(self, term: str) -> float:
        frequency = self._frequency(term)
        rarity = math.log((self._size + 1) / (frequency + 0.5))
        if is_unspaced(term):
            rarity *= word_share(term)
        return rarity * _MINOR_WEIGHT if term in self._minor else rarity

    def word_weight(self, word: str) -> float:
        return max(map(self.weight, terms(word)), default=0.5)

    def known_terms(self) -> list[str]:
        """Return the terms that are worth looking up, the rarest first."""
        keys = (term.text for term in self._terms if term.is_key)
        return sorted(filter(self._frequency, keys), key=self._frequency)

    def share_of(self, some_terms: Collection[str]) -> float:
        return sum(term.share for term in self._terms if term.text in some_terms)

    def score(self, candidate: Candidate, similarity: Similarity | None, trust: float) -> Score:
        """The model could read the share `trust` of the query."""
        text = candidate.terms
        present = [term for term in self._terms if term.spaced in text]
        matched = [term.text for term in present if term.is_key]
        passage, coverage, meaning = _best_passage(text, present, similarity)
        words = self._words(text, present) + _COVERAGE * coverage
        length = -_LENGTH * math.log((text.count(" ") + 4) / (_SHORT_MEMORY + 5))
        trust = 0 if meaning is None else math.sqrt(trust)
        trusted = trust * (meaning or 0)
        relevance = words + length + trusted + (1 - trust) * _MEANING_FROM_WORDS * words
        likeness = trusted + (1 - trust) * coverage
        return Score(words, meaning, trust, length, relevance, likeness, passage, matched)

    def _words(self, text: str, present: list[_Term]) -> float:
        bm25 = phrases = 0.0
        # Any long text has a piece of a word somewhere, so pieces count only close together.
        pieces = [term for term in present if term.is_piece]
        densest = text.split(PASSAGE_BREAK)[_best_passage(text, pieces, None)[0]] if pieces else ""
        for term in present:
            count = (densest if term.is_piece else text).count(term.spaced)
            bm25 += term.weight * count / (count + _SATURATION)
        if len(present) > 1:
            phrases = sum([share for phrase, share in self._phrases.items() if phrase in text])
        return _BM25 * bm25 / self._expected + _PHRASES * min(1, phrases)


def _is_character(term: str) -> bool:
    """Two characters in a row are a term already, and must not count again as a phrase."""
    return len(term) == 1 and is_unspaced(term)


def _best_passage(
    text: str, present: list[_Term], similarity: Similarity | None
) -> tuple[int, float, float | None]:
    """Return the passage in which words and meaning agree best, its coverage, and the meaning."""
    if PASSAGE_BREAK not in text:
        return 0, sum([term.share for term in present]), similarity.whole if similarity else None
    parts = text.split(PASSAGE_BREAK)
    coverages = [sum([term.share for term in present if term.spaced in part]) for part in parts]
    cosines = similarity.passages if similarity else [0.0] * len(parts)
    fits = [_COVERAGE * a + _BEST_PASSAGE * b for a, b in zip(coverages, cosines, strict=True)]
    best = fits.index(max(fits))
    if similarity is None:
        return best, coverages[best], None
    meaning = _BEST_PASSAGE * cosines[best] + (1 - _BEST_PASSAGE) * similarity.whole
    return best, coverages[best], meaning
