"""The ranker orders the memories of several stores together. It reads catalogs, and never git."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from gitmemo.model import timestamps
from gitmemo.recall import scoring
from gitmemo.recall.hits import Hit, weights_of
from gitmemo.recall.keywords import Candidate, Keywords, rarest
from gitmemo.recall.prompts import Topic, topics
from gitmemo.recall.scoring import Query, Score
from gitmemo.recall.terms import terms
from gitmemo.state import VECTORS
from gitmemo.store.query import Selection
from gitmemo.store.store import Store

if TYPE_CHECKING:
    from gitmemo.recall.embedder import Embedder
    from gitmemo.recall.vectors import Comparison, VectorCache

_MAX_QUERY_LENGTH = 2000
_MAX_TOPICS = 24
_LEAST_CANDIDATES = 16  # Each store gives this many by words, and as many by meaning.
_FEW_ENOUGH_TO_SCORE = 60
_REMEMBERED_TERMS = 20_000
_SMALL_STORE = 1000


class Question(NamedTuple):
    # A search wants every match, a prompt only what is surely relevant, and "similar" texts that
    # say much the same.
    kind: Literal["search", "prompt", "similar"]
    text: str
    limit: int
    allowance: int  # This many passages without vectors may be embedded first.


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
            best = _Scoring(question, indexes, embedder).best()
        ids = [ranked.id for ranked in best]
        memories = [{m.id: m for m in selection.with_ids(ids)} for selection in selected]
        hits = [
            Hit(memory, ranked.total, ranked.parts, ranked.score.matched, ranked.score.passage)
            for ranked in best
            if (memory := memories[ranked.source].get(ranked.id))
        ]
        return Ranking(hits, backlog)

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
        self._wanted = max(_LEAST_CANDIDATES, question.limit * 4 // 3)
        # Counts are pooled: a word is not rare just because one of the stores is small.
        self._size = sum(index.keywords.size for index in indexes)
        self._frequency = functools.cache(
            lambda term: sum(index.frequency(term) for index in indexes)
        )

    def best(self) -> list[_Ranked]:
        is_prompt = self._question.kind == "prompt"
        queries = self._queries()
        meanings = self._meanings([query for _, query in queries])
        found = [
            self._ranked(source, candidate, score, topic.penalty)
            for topic, query in queries
            for source, candidate, score in self._scored(query, meanings.get(query))
            if not is_prompt or score.relevance >= scoring.threshold(self._size) + topic.penalty
        ]
        distinct: dict[tuple[int, str], _Ranked] = {}
        for ranked in sorted(found, key=lambda ranked: (-ranked.total, ranked.id)):
            distinct.setdefault((ranked.source, ranked.id), ranked)
        return list(distinct.values())[: self._question.limit]

    def _queries(self) -> list[tuple[Topic, Query]]:
        text = self._question.text
        asked = (
            topics(text) if self._question.kind == "prompt" else [Topic(text[:_MAX_QUERY_LENGTH])]
        )
        queries = [(topic, Query(topic.text, self._frequency, self._size)) for topic in asked]
        if len(queries) <= _MAX_TOPICS:
            return queries
        middle = sorted(queries[2:-2], key=lambda pair: -pair[1].share_of(pair[1].known_terms()))
        return [*queries[:2], *queries[-2:], *middle][:_MAX_TOPICS]

    def _scored(
        self, query: Query, meaning: _Meaning | None
    ) -> Iterator[tuple[int, Candidate, Score]]:
        comparisons, trust = meaning or ({}, 0)
        for source, index in enumerate(self._indexes):
            comparison = comparisons.get(source)
            found = self._candidates(index.keywords, query, comparison)
            for candidate in {candidate.id: candidate for candidate in found}.values():
                similarity = comparison.similarity(candidate.content) if comparison else None
                if score := query.score(candidate, similarity, trust):
                    yield source, candidate, score

    def _meanings(self, queries: list[Query]) -> dict[Query, _Meaning]:
        """Compare each query that the model can read with each store's vectors."""
        if self._embedder is None:
            return {}
        meanings, vectors = {}, []
        for query in queries:
            readable = self._embedder.readable(query.text)
            if any(map(str.isalnum, readable)):
                weigh = None if self._question.kind == "similar" else query.word_weight
                vectors.append(self._embedder.embed(readable, weigh))
                meanings[query] = _Meaning({}, query.share_of(terms(readable)))
        for source, index in enumerate(self._indexes):
            if vectors and index.vectors and index.vectors.matrix.contents:
                compared = index.vectors.compare(vectors)
                for meaning, comparison in zip(meanings.values(), compared, strict=True):
                    meaning.comparisons[source] = comparison
        return meanings

    def _candidates(
        self, keywords: Keywords, query: Query, comparison: Comparison | None
    ) -> list[Candidate]:
        """The best of all memories usually pass the filter. If too few do, it is applied first."""
        known, wanted = query.known_terms(), self._wanted
        rare = known if keywords.size <= _SMALL_STORE else rarest(known, self._frequency)
        nearest = comparison.nearest(wanted) if comparison else []
        by_words, by_meaning = keywords.matching(rare, wanted), keywords.with_contents(nearest)
        enough = self._question.limit
        if len(by_meaning) < min(enough, len(nearest)) and comparison:
            allowed = keywords.contents()
            if len(allowed) <= _FEW_ENOUGH_TO_SCORE:
                return keywords.with_contents(allowed)
            by_meaning = keywords.with_contents(comparison.nearest(wanted, allowed))
        if len(by_words) < min(enough, sum(map(self._frequency, known))):
            by_words += keywords.all_matching(known, wanted)
        return by_words + by_meaning

    def _ranked(self, source: int, candidate: Candidate, score: Score, penalty: float) -> _Ranked:
        parts = score.parts() | weights_of(candidate, self._today)
        if penalty:
            parts["aside"] = -penalty
        if self._question.kind == "similar":
            parts = {"likeness": score.likeness}
        return _Ranked(source, candidate.id, sum(parts.values()), parts, score)
