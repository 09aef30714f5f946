"""Closeness says how likely two memories are to be about one thing, from 0 to 1.

The reply to a save and dream's candidates both go by it. It cannot tell agreement from
contradiction, which is left to whoever reads the two.
"""

from __future__ import annotations

import functools
import math
from array import array
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from gitmemo.model.anchors import plain_name_of, subjects_of
from gitmemo.model.memory import Memory
from gitmemo.recall.hits import searchable_text
from gitmemo.recall.keywords import Keywords
from gitmemo.recall.language import is_foreign
from gitmemo.recall.scoring import Query
from gitmemo.recall.terms import minor_among, terms
from gitmemo.store.catalog import Catalog

if TYPE_CHECKING:
    from gitmemo.recall.embedder import Embedder

CLOSE = 0.22  # Memories that are less close are seldom about one thing.

_LONGEST_TEXT = 6_000
# Memories with just the same anchors come this share of the remaining way towards 1.
_ANCHORS = 0.2
# A square root would make up for length in full, but then a long note is close to everything.
_LENGTH_ALLOWANCE = 1 / 3

Subjects = frozenset[tuple[str, str]]


class Profile(NamedTuple):
    """A Profile holds what a memory is compared by, apart from its vector."""

    text: str
    terms: tuple[str, ...]
    values: Sequence[float]  # Dream holds every profile, and a dict would take four times the room.
    subjects: Subjects
    is_foreign: bool

    @property
    def weights(self) -> dict[str, float]:
        """Each term weighs by its rarity. Their squares add up to 1."""
        return dict(zip(self.terms, self.values, strict=True))


class Meaning(NamedTuple):
    """A Meaning is the cosine of two memories' vectors. One of `baseline` counts as 0."""

    cosine: float
    baseline: float
    embedder: Embedder


Meanings = list[tuple[Memory, Meaning]]


class Profiler:
    """A Profiler weighs words by how few memories of these catalogs have them."""

    def __init__(self, catalogs: Sequence[Catalog]) -> None:
        indexes = [Keywords(catalog) for catalog in catalogs]
        self.frequency = functools.cache(lambda term: sum(i.frequency(term) for i in indexes))
        self.size = sum(index.size for index in indexes)
        self._rarity = functools.cache(Query("", self.frequency, self.size).weight)

    def profile(self, memory: Memory) -> Profile:
        text = searchable_text(memory)[:_LONGEST_TEXT]
        counts = Counter(terms(text))
        minor = minor_among(counts)
        weights = {
            term: (1 + math.log(count)) * self._rarity(term)
            for term, count in counts.items()
            if term not in minor
        }
        length = math.hypot(*weights.values()) or 1
        values = array("d", [weight / length for weight in weights.values()])
        return Profile(text, tuple(weights), values, named_subjects(memory), is_foreign(text))


def named_subjects(memory: Memory) -> Subjects:
    """Return the definitions and words that a memory is anchored to. A whole file is too wide."""
    if not memory.anchors:
        return frozenset()
    return frozenset((file, plain_name_of(name)) for file, name in subjects_of(memory) if name)


def shared_names(first: Subjects, second: Subjects) -> list[str]:
    return sorted({name for _, name in first & second})


def closeness(first: Profile, second: Profile, meaning: Meaning | None = None) -> float:
    """Average how alike two memories are in words and in meaning, and add for shared anchors."""
    words = _alike_in_words(first.weights, second.weights)
    # Cosines tend to be near this root, so it stands in for whatever the model cannot read.
    sense = math.sqrt(words)
    if meaning:
        trust = min(_readable(first, meaning), _readable(second, meaning))
        cosine = (meaning.cosine - meaning.baseline) / (1 - meaning.baseline)
        sense = trust * cosine + (1 - trust) * sense
    alike = (words + sense) / 2
    if shared := first.subjects & second.subjects:
        overlap = len(shared) / math.sqrt(len(first.subjects) * len(second.subjects))
        alike += (1 - alike) * _ANCHORS * overlap
    return alike


def _alike_in_words(first: dict[str, float], second: dict[str, float]) -> float:
    """Return the cosine, raised where one text is much longer than the other.

    A correction is a line or two, so even if all its words are in a long note their cosine is low.
    """
    shared = first.keys() & second.keys()
    if not shared:
        return 0
    cosine = math.fsum([first[term] * second[term] for term in shared])
    shorter, longer = sorted((len(first), len(second)))
    return min(1, cosine * math.pow(longer / shorter, _LENGTH_ALLOWANCE))


def _readable(profile: Profile, meaning: Meaning) -> float:
    """Return the share that the model can read, in bytes, since a dense script says more."""
    text = profile.text
    # In another language, an English model would compare only the names and commands.
    if profile.is_foreign and meaning.embedder.is_english_only:
        return 0
    if text.isascii():
        return 1
    readable = meaning.embedder.readable(text)
    return min(1, len(readable.encode()) / len(text.encode(errors="replace")))
