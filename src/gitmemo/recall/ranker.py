"""The ranker orders the memories of several stores together. It reads catalogs, and never git."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

from gitmemo.errors import GitmemoError
from gitmemo.recall import scoring
from gitmemo.recall.hits import weights_of
from gitmemo.recall.keywords import Candidate, Keywords, rarest
from gitmemo.recall.prompts import Topic, topics
from gitmemo.recall.scoring import Query, Score
from gitmemo.recall.terms import terms
from gitmemo.store.catalog import Catalog

if TYPE_CHECKING:
    from gitmemo.recall.embedder import Embedder
    from gitmemo.recall.vectors import Comparison, VectorCache

_MAX_QUERY_LENGTH = 2000
_MAX_TOPICS = 24
_LEAST_CANDIDATES = 16  # From each store, by words and by meaning.
_FEW_ENOUGH_TO_SCORE = 60
_REMEMBERED_TERMS = 20_000
_SMALL_STORE = 1000


class Source(TypedDict):
    """The memories of one store that may be returned."""

    catalog: str  # The paths of its catalog, and of its folder of vectors.
    vectors: str
    condition: str
    parameters: list[Any]


class Request(TypedDict):
    # search: every match. prompt: only what is surely relevant. similar: texts that say the like.
    kind: Literal["search", "prompt", "similar"]
    text: str
    limit: int
    sources: list[Source]
    model: str | None  # Its folder, or None to rank by words alone.
    allowance: int  # How many passages without vectors may be embedded first.
    today: str


class Ranked(TypedDict):
    source: int
    id: str
    score: float
    parts: dict[str, float]
    matched: list[str]
    passage: int


class Response(TypedDict):
    ranked: list[Ranked]
    backlog: int  # Memories that still have no vectors.
    problem: str | None  # Why the model was not used.


Rank = Callable[[Request], Response]


class _Index(NamedTuple):
    keywords: Keywords
    frequency: Callable[[str], int]
    vectors: VectorCache | None


class Ranker:
    """Keeps the model and the vectors loaded between requests. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._catalogs: dict[str, Catalog] = {}
        self._frequencies: dict[str, tuple[object, Callable[[str], int]]] = {}
        self._caches: dict[tuple[str, str], VectorCache] = {}

    def __call__(self, request: Request) -> Response:
        with self._lock:
            embedder, problem = _embedder_for(request)
            indexes = [self._index(source, embedder) for source in request["sources"]]
            backlog = sum(
                index.vectors.catch_up(index.keywords.catalog, request["allowance"])
                for index in indexes
                if index.vectors
            )
            ranked = _Ranking(request, indexes, embedder).best()
            return Response(ranked=ranked, backlog=backlog, problem=problem)

    def _vectors(self, folder: str, embedder: Embedder) -> VectorCache:
        from gitmemo.recall.vectors import VectorCache

        key = (folder, embedder.name)
        if key not in self._caches or self._caches[key].was_deleted:
            self._caches[key] = VectorCache(folder, embedder)
        return self._caches[key]

    def close(self) -> None:
        self._frequencies.clear()
        while self._catalogs:
            self._catalogs.popitem()[1].database.close()

    def _index(self, source: Source, embedder: Embedder | None) -> _Index:
        path = source["catalog"]
        if path not in self._catalogs or self._catalogs[path].was_deleted:
            self._catalogs[path] = Catalog(path)
        keywords = Keywords(self._catalogs[path], source["condition"], source["parameters"])
        vectors = self._vectors(source["vectors"], embedder) if embedder else None
        return _Index(keywords, self._frequency(keywords), vectors)

    def _frequency(self, keywords: Keywords) -> Callable[[str], int]:
        """Counting a common term reads its whole list, so counts are kept until the next write."""
        catalog = keywords.catalog
        state = (catalog, catalog.last_row, keywords.size)
        if catalog.path not in self._frequencies or self._frequencies[catalog.path][0] != state:
            counted = functools.lru_cache(_REMEMBERED_TERMS)(keywords.frequency)
            self._frequencies[catalog.path] = state, counted
        return self._frequencies[catalog.path][1]


class _Ranking:
    def __init__(self, request: Request, indexes: list[_Index], embedder: Embedder | None) -> None:
        self._request = request
        self._indexes = indexes
        self._embedder = embedder
        self._wanted = max(_LEAST_CANDIDATES, request["limit"] * 4 // 3)
        # Counts are pooled: a word is not rare just because one of the stores is small.
        self._size = sum(index.keywords.size for index in indexes)
        self._frequency = functools.cache(
            lambda term: sum(index.frequency(term) for index in indexes)
        )

    def best(self) -> list[Ranked]:
        is_gated = self._request["kind"] == "prompt"
        found = [
            self._ranked(source, candidate, score, topic.penalty)
            for topic, query in self._queries()
            for source, candidate, score in self._scored(query)
            if not is_gated or score.relevance >= scoring.threshold(self._size) + topic.penalty
        ]
        distinct: dict[tuple[int, str], Ranked] = {}
        for ranked in sorted(found, key=lambda ranked: (-ranked["score"], ranked["id"])):
            distinct.setdefault((ranked["source"], ranked["id"]), ranked)
        return list(distinct.values())[: self._request["limit"]]

    def _queries(self) -> list[tuple[Topic, Query]]:
        text = self._request["text"]
        asked = (
            topics(text) if self._request["kind"] == "prompt" else [Topic(text[:_MAX_QUERY_LENGTH])]
        )
        queries = [(topic, Query(topic.text, self._frequency, self._size)) for topic in asked]
        if len(queries) <= _MAX_TOPICS:
            return queries
        middle = sorted(queries[2:-2], key=lambda pair: -pair[1].share_of(pair[1].known_terms()))
        return [*queries[:2], *queries[-2:], *middle][:_MAX_TOPICS]

    def _scored(self, query: Query) -> Iterator[tuple[int, Candidate, Score]]:
        comparisons, trust = self._compare(query)
        for source, (index, comparison) in enumerate(zip(self._indexes, comparisons, strict=True)):
            found = self._candidates(index.keywords, query, comparison)
            for candidate in {candidate.id: candidate for candidate in found}.values():
                similarity = comparison.similarity(candidate.content) if comparison else None
                if score := query.score(candidate, similarity, trust):
                    yield source, candidate, score

    def _compare(self, query: Query) -> tuple[list[Comparison | None], float]:
        """The query beside each store's vectors, and the share of it that the model could read."""
        readable = self._embedder.readable(query.text) if self._embedder else ""
        if not self._embedder or not any(map(str.isalnum, readable)):
            return [None] * len(self._indexes), 0
        weigh = None if self._request["kind"] == "similar" else query.word_weight
        vector = self._embedder.embed(readable, weigh)
        comparisons = [cache.compare(vector) if cache else None for *_, cache in self._indexes]
        return comparisons, query.share_of(terms(readable))

    def _candidates(
        self, keywords: Keywords, query: Query, comparison: Comparison | None
    ) -> list[Candidate]:
        """The best of all memories usually pass the filter. If too few do, it is applied first."""
        known, wanted = query.known_terms(), self._wanted
        rare = known if keywords.size <= _SMALL_STORE else rarest(known, self._frequency)
        nearest = comparison.nearest(wanted) if comparison else []
        by_words, by_meaning = keywords.matching(rare, wanted), keywords.with_contents(nearest)
        enough = self._request["limit"]
        if len(by_meaning) < min(enough, len(nearest)) and comparison:
            allowed = keywords.contents()
            if len(allowed) <= _FEW_ENOUGH_TO_SCORE:
                return keywords.with_contents(allowed)
            by_meaning = keywords.with_contents(comparison.nearest(wanted, allowed))
        if len(by_words) < min(enough, sum(map(self._frequency, known))):
            by_words += keywords.all_matching(known, wanted)
        return by_words + by_meaning

    def _ranked(self, source: int, candidate: Candidate, score: Score, penalty: float) -> Ranked:
        parts = score.parts() | weights_of(candidate, self._request["today"])
        parts |= {"aside": -penalty} if penalty else {}
        if self._request["kind"] == "similar":
            parts = {"likeness": score.likeness}
        return Ranked(
            source=source,
            id=candidate.id,
            score=sum(parts.values()),
            parts=parts,
            matched=list(score.matched),
            passage=score.passage,
        )


def _embedder_for(request: Request) -> tuple[Embedder | None, str | None]:
    if request["model"] is None:
        return None, None
    from gitmemo.recall.embedder import load

    try:
        return load(request["model"]), None
    except GitmemoError as error:
        return None, str(error)
