"""The ranker orders the memories of several stores together. It reads catalogs, and never git."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Literal, NamedTuple

from gitmemo.model import timestamps
from gitmemo.model.memory import Memory
from gitmemo.recall.certainty import Evidence, doubts
from gitmemo.recall.closeness import Meaning, Meanings
from gitmemo.recall.hits import Hit, is_match, searchable_text, weights_of
from gitmemo.recall.keywords import Candidate, Keywords, content_of, rarest
from gitmemo.recall.prompts import Topic, topics
from gitmemo.recall.scoring import Query, Score
from gitmemo.recall.terms import is_minor, terms
from gitmemo.state import VECTORS
from gitmemo.store.query import Selection
from gitmemo.store.store import Store

if TYPE_CHECKING:
    from gitmemo.recall.embedder import Embedder, Vectors
    from gitmemo.recall.vectors import Comparison, VectorCache

_MAX_QUERY_LENGTH = 2000
_MAX_TOPICS = 24
_MAX_SURE = 12
_MAX_FROM_PARTS = 40
_LEAST_CANDIDATES = 16  # Each store gives this many by words, and as many by meaning.
_FEW_ENOUGH_TO_SCORE = 60
_REMEMBERED_TERMS = 20_000
_SMALL_STORE = 1000
_PASSAGES_AT_A_SAVE = 128  # This is up to half a second's work, when vectors are missing.


class Question(NamedTuple):
    # A search wants every match, a prompt its sure matches and then the likeliest others, and
    # "similar" wants texts that say much the same.
    kind: Literal["search", "prompt", "similar"]
    text: str
    limit: int
    allowance: int  # This many passages without vectors may be embedded first.
    known: Collection[str] = ()  # These ids are of use only as sure matches of a prompt.


class Ranking(NamedTuple):
    hits: list[Hit]
    backlog: int  # This many memories still have no vectors.


class Ranker:
    """A Ranker keeps vectors and term counts loaded between questions. Threads may share it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._frequencies: dict[str, tuple[object, dict[str, int]]] = {}
        self._caches: dict[tuple[str, str], VectorCache] = {}

    def rank(
        self, selected: list[Selection], question: Question, embedder: Embedder | None
    ) -> Ranking:
        with self.lock:
            indexes = [self._index(selection, embedder) for selection in selected]
            backlog = sum(
                index.vectors.catch_up(index.keywords.catalog, question.allowance)
                for index in indexes
                if index.vectors
            )
            scoring = _PromptScoring if question.kind == "prompt" else _Scoring
            best = scoring(question, indexes, embedder).best()
        ids = [ranked.id for ranked in best]
        memories = [{m.id: m for m in selection.with_ids(ids)} for selection in selected]
        hits = [
            ranked.as_hit(memory)
            for ranked in best
            if (memory := memories[ranked.source].get(ranked.id))
        ]
        return Ranking(hits, backlog)

    def nearest(
        self, selected: list[Selection], memory: Memory, others: list[Memory], embedder: Embedder
    ) -> tuple[Meanings, int]:
        """Compare a memory's meaning with that of `others`, and of the nearest selected memories.

        Those that have no vectors yet are left out. Their number in the stores is returned too.
        """
        with self.lock:
            caches = [self._vectors(selection.store, embedder) for selection in selected]
            backlog = sum(
                cache.catch_up(selection.catalog, _PASSAGES_AT_A_SAVE)
                for selection, cache in zip(selected, caches, strict=True)
            )
            own = _whole(caches, memory)
            if own is None:
                own = embedder.embed(searchable_text(memory))
            found = list(others)
            for selection, cache in zip(selected, caches, strict=True):
                if cache.matrix.contents:
                    contents = cache.compare([own])[0].nearest(_LEAST_CANDIDATES)
                    keywords = Keywords(selection.catalog)
                    found += selection.with_ids([c.id for c in keywords.with_contents(contents)])
            vectors = [(other, _whole(caches, other)) for other in found]
        meanings = [
            (other, Meaning(float(vector @ own), caches[0].baseline, embedder))
            for other, vector in vectors
            if vector is not None
        ]
        return meanings, backlog

    def _index(self, selection: Selection, embedder: Embedder | None) -> _Index:
        keywords = Keywords(selection.catalog, selection.condition, selection.parameters)
        vectors = self._vectors(selection.store, embedder) if embedder else None
        return _Index(keywords, self._frequency(selection.store, keywords), vectors)

    def _vectors(self, store: Store, embedder: Embedder) -> VectorCache:
        from gitmemo.recall.vectors import VectorCache

        key = (store.folder, embedder.name)
        if key not in self._caches or self._caches[key].was_deleted:
            self._caches[key] = VectorCache(store.state.path(VECTORS), embedder)
        return self._caches[key]

    def _frequency(self, store: Store, keywords: Keywords) -> Callable[[str], int]:
        """Counting a common term reads its whole list, so counts are kept until the next write."""
        catalog = keywords.catalog
        version = (catalog.meta("generation"), catalog.last_row, keywords.size)
        counted_at, counts = self._frequencies.get(store.folder, (None, {}))
        if counted_at != version or len(counts) > _REMEMBERED_TERMS:
            counts = {}
            self._frequencies[store.folder] = version, counts

        def frequency(term: str) -> int:
            if term not in counts:
                counts[term] = keywords.frequency(term)
            return counts[term]

        return frequency


class _Ranked(NamedTuple):
    source: int
    id: str
    total: float
    parts: dict[str, float]
    score: Score
    doubt: str | None = None

    def as_hit(self, memory: Memory) -> Hit:
        matched, passage = self.score.matched, self.score.passage
        return Hit(memory, self.total, self.parts, matched, passage, doubt=self.doubt)


class _Match(NamedTuple):
    source: int  # It is the position of the store.
    candidate: Candidate


_Scores = dict[_Match, Score]


class _Meaning(NamedTuple):
    comparisons: dict[int, Comparison]  # The key is the position of the store.
    trust: float  # The model could read this share of the query.


class _Index(NamedTuple):
    keywords: Keywords
    frequency: Callable[[str], int]
    vectors: VectorCache | None


class _Scoring:
    def __init__(
        self, question: Question, indexes: list[_Index], embedder: Embedder | None
    ) -> None:
        self._question = question
        self._today = timestamps.now()[:10]
        self._indexes = indexes
        self._embedder = embedder
        # Counts are pooled: a word is not rare just because one of the stores is small.
        self._size = sum(index.keywords.size for index in indexes)
        self._frequency = functools.cache(
            lambda term: sum(index.frequency(term) for index in indexes)
        )

    def best(self) -> list[_Ranked]:
        query = self._query(self._question.text[:_MAX_QUERY_LENGTH])
        [meaning] = self._meanings([query], [self._vector(query)])
        scored = self._scored(query, meaning, self._found(query, meaning, self._question.limit))
        found = [
            self._ranked(match, score)
            for match, score in scored.items()
            if is_match(score.matched, score.meaning)
        ]
        return sorted(found, key=lambda ranked: (-ranked.total, ranked.id))[: self._question.limit]

    def _query(self, text: str) -> Query:
        return Query(text, self._frequency, self._size)

    def _vector(self, query: Query) -> Vectors | None:
        """Return None if there is no model, or none that can read the query."""
        if self._embedder is None:
            return None
        readable = self._embedder.readable(query.text)
        weigh = None if self._question.kind == "similar" else query.word_weight
        return self._embedder.embed(readable, weigh) if any(map(str.isalnum, readable)) else None

    def _meanings(self, queries: list[Query], vectors: list[Vectors | None]) -> list[_Meaning]:
        """Compare each query's vector, if it has one, with each store's vectors."""
        meanings = [_Meaning({}, self._trust(query)) for query in queries]
        known = {number: vector for number, vector in enumerate(vectors) if vector is not None}
        for source, index in enumerate(self._indexes):
            if known and index.vectors and index.vectors.matrix.contents:
                compared = index.vectors.compare(list(known.values()))
                for number, comparison in zip(known, compared, strict=True):
                    meanings[number].comparisons[source] = comparison
        return meanings

    def _trust(self, query: Query) -> float:
        if query.text.isascii():
            return 1.0
        return (
            query.share_of(set(terms(self._embedder.readable(query.text)))) if self._embedder else 0
        )

    def _found(self, query: Query, meaning: _Meaning, enough: int) -> list[_Match]:
        return [
            _Match(source, candidate)
            for source, index in enumerate(self._indexes)
            for candidate in self._candidates(
                index.keywords, query, meaning.comparisons.get(source), enough
            )
        ]

    def _scored(self, query: Query, meaning: _Meaning, found: list[_Match]) -> _Scores:
        scores = {}
        for match in dict.fromkeys(found):
            comparison = meaning.comparisons.get(match.source)
            similarity = comparison.similarity(match.candidate.content) if comparison else None
            scores[match] = query.score(match.candidate, similarity, meaning.trust)
        return scores

    def _candidates(
        self, keywords: Keywords, query: Query, comparison: Comparison | None, enough: int
    ) -> list[Candidate]:
        """The best of all memories usually pass the filter. If too few do, it is applied first."""
        known, wanted = query.known_terms(), max(_LEAST_CANDIDATES, enough * 4 // 3)
        rare = known if keywords.size <= _SMALL_STORE else rarest(known, self._frequency)
        nearest = comparison.nearest(wanted) if comparison else []
        by_words, by_meaning = keywords.matching(rare, wanted), keywords.with_contents(nearest)
        if len(by_meaning) < min(enough, len(nearest)) and comparison:
            allowed = keywords.contents()
            if len(allowed) <= _FEW_ENOUGH_TO_SCORE:
                return keywords.with_contents(allowed)
            by_meaning = keywords.with_contents(comparison.nearest(wanted, allowed))
        if len(by_words) < min(enough, sum(map(self._frequency, known))):
            by_words += keywords.all_matching(known, wanted)
        return by_words + by_meaning

    def _ranked(self, match: _Match, score: Score, penalty: float = 0.0) -> _Ranked:
        parts = score.parts() | weights_of(match.candidate, self._today)
        if penalty:
            parts["aside"] = -penalty
        if self._question.kind == "similar":
            parts = {"likeness": score.likeness}
        return _Ranked(match.source, match.candidate.id, sum(parts.values()), parts, score)


class _PromptScoring(_Scoring):
    """Each part of a prompt is searched for on its own, and then the prompt as a whole."""

    def best(self) -> list[_Ranked]:
        queries = self._queries()
        if not queries:
            return []
        by_part, by_whole = self._scores(queries)
        evidence = {
            match: Evidence(
                {
                    topic: scores[match].relevance - topic.penalty
                    for topic, scores in by_part.items()
                    if match in scores
                },
                score.relevance,
            )
            for match, score in by_whole.items()
        }
        reasons = doubts(evidence, list(queries), self._size)
        sure, others = [], []
        for match, whole in by_whole.items():
            parts = evidence[match].parts
            topic = max(parts, key=parts.__getitem__, default=None)
            score = by_part[topic][match] if topic else whole
            ranked = self._ranked(match, score, topic.penalty if topic else 0.0)
            if match not in reasons:
                sure.append(ranked)
            elif ranked.id not in self._question.known:
                others.append((_promise(score) + _promise(whole), ranked, reasons[match]))
        sure.sort(key=lambda ranked: (-ranked.total, ranked.id))
        others.sort(key=lambda other: (-other[0], other[1].id))
        likely = [ranked._replace(doubt=doubt) for _, ranked, doubt in others]
        return sure[:_MAX_SURE] + likely[: self._question.limit]

    def _queries(self) -> dict[Topic, Query]:
        queries = [(topic, self._query(topic.text)) for topic in topics(self._question.text)]
        if len(queries) <= _MAX_TOPICS:
            return dict(queries)
        middle = sorted(queries[2:-2], key=lambda pair: -pair[1].share_of(pair[1].known_terms()))
        return dict([*queries[:2], *queries[-2:], *middle][:_MAX_TOPICS])

    def _scores(self, queries: dict[Topic, Query]) -> tuple[dict[Topic, _Scores], _Scores]:
        """Return the scores for each part of the prompt, and those for all of it."""
        # In a small store, many of the best matches are among those that the agent knows of.
        known = len(self._question.known) if self._size <= _SMALL_STORE else 0
        enough = self._question.limit + known
        vectors = list(map(self._vector, queries.values()))
        first, *others = queries
        # A short prompt's first topic is all of it.
        if all(topic.text in first.text for topic in others):
            whole = queries[first]
            whole_meaning, *meanings = self._meanings(list(queries.values()), vectors)
        else:
            whole, others = self._query(" ".join(topic.text for topic in queries)), list(queries)
            vectors.append(_combined(list(queries.values()), vectors))
            *meanings, whole_meaning = self._meanings([*queries.values(), whole], vectors)
        by_part = {}
        for topic, meaning in zip(others, meanings, strict=True):
            found = self._found(queries[topic], meaning, _MAX_SURE // 2)
            by_part[topic] = self._scored(queries[topic], meaning, found)
        pairs = [pair for scores in by_part.values() for pair in scores.items()]
        pairs.sort(key=lambda pair: -pair[1].relevance)
        found = list(dict.fromkeys(match for match, _ in pairs))[:_MAX_FROM_PARTS]
        found += self._found(whole, whole_meaning, enough)
        by_whole = self._scored(whole, whole_meaning, found)
        return {first: by_whole} | by_part, by_whole


def _whole(caches: list[VectorCache], memory: Memory) -> Vectors | None:
    """Return a memory's vector, if any of the stores has it."""
    content = content_of(memory)
    for cache in caches:
        if content in cache.matrix.positions:
            vector: Vectors = cache.matrix.wholes([content])[0]
            return vector
    return None


def _combined(queries: list[Query], vectors: list[Vectors | None]) -> Vectors | None:
    """Return a vector for the whole prompt. Its parts' sum does as well as running the model."""
    weighted = []
    for query, vector in zip(queries, vectors, strict=True):
        subjects = [term for term in set(terms(query.text)) if not is_minor(term)]
        if vector is not None:
            weighted.append(vector * sum(map(query.weight, subjects)) ** 0.5)
    if not weighted:
        return None
    from gitmemo.recall.embedder import unit

    return unit(sum(weighted[1:], weighted[0]))


def _promise(score: Score) -> float:
    """What is no sure match was asked for in other words, if at all, so meaning counts twice."""
    return score.relevance + (score.meaning or 0.0)
