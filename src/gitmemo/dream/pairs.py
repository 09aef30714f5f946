"""The pair search finds close memories in bounded space, then looks only at what changed."""

import io
import zipfile
import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from hashlib import blake2b
from itertools import combinations
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gitmemo.disk import replace_file
from gitmemo.dream.compare import contradiction, skeleton
from gitmemo.dream.duplicates import words_of
from gitmemo.dream.plan import Candidates, Pair, Relation
from gitmemo.model.memory import Memory
from gitmemo.model.progress import Progress
from gitmemo.recall.closeness import (
    CLOSE,
    Meaning,
    Profile,
    Profiler,
    closeness,
    named_subjects,
    shared_names,
)
from gitmemo.recall.embedder import Embedder, unit

Matrix = NDArray[np.float32]
_Table = NDArray[np.void]

_WORD_DIMENSIONS = 384
# Raise it whenever a rule for reading or comparing texts changes.
_VERSION = 5
_ROW = np.dtype(
    [("digest", "u8"), ("fingerprint", "u8"), ("skeleton", "u8"), ("words", "i1", _WORD_DIMENSIONS)]
)
_LINK = np.dtype([("later", "i4"), ("earlier", "i4"), ("closeness", "f4")])
# Each new memory shifts the weights of a small store's words, and comparing it anew takes little.
_SMALL_STORE = 500

_NEIGHBOURS = 10
_LEAST_ESTIMATE = 0.15
_BLOCK_CELLS = 10_000_000
_BLOCK_ROWS = 512

# Long notes on one project are all close, so a pair counts by its lead over this next neighbour.
_USUAL_NEIGHBOUR = 6
_LEAST_LEAD = 0.04
_CLEAR_LEAD = 0.2
# A note with many close neighbours leaves no lead to its correction, for which it is the closest.
_ALWAYS_RAISED = 2
# This many variants of one sentence are a series, such as a line for each ticket, not a dispute.
_SERIES = 5


class Model(NamedTuple):
    embedder: Embedder
    vectors_of: Callable[[Sequence[Memory]], Matrix | None]


class SavedPairs(NamedTuple):
    """One search leaves this for the next. It holds no text, so a purge need not know of it."""

    rows: _Table = np.empty(0, _ROW)
    links: _Table = np.empty(0, _LINK)
    model: str = ""  # The links were found with the model of this name.

    @classmethod
    def load(cls, path: str) -> "SavedPairs":
        try:
            with np.load(path) as saved:
                rows, links, model = saved["rows"], saved["links"], str(saved["model"])
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
            return cls()
        return cls(rows, links, model) if (rows.dtype, links.dtype) == (_ROW, _LINK) else cls()

    def save(self, path: str) -> None:
        content = io.BytesIO()
        np.savez(content, rows=self.rows, links=self.links, model=self.model)
        replace_file(path, content.getvalue())


def find_pairs(
    memories: Sequence[Memory],
    profiler: Profiler,
    model: Model | None,
    earlier: SavedPairs,
    progress: Progress,
    related: bool,
) -> tuple[Candidates, SavedPairs]:
    """Compare what has changed since `earlier`. Loose pairs are returned only with `related`."""
    model_name = model.embedder.name if model else ""
    if len(memories) <= _SMALL_STORE or earlier.model != model_name:
        earlier = SavedPairs(model=model_name)
    ordered, saved, known = _carry_over(memories, earlier)

    @cache
    def profile_of(row: int) -> Profile:
        return profiler.profile(ordered[row])

    for row in range(known, len(ordered)):
        saved.rows["words"][row] = _hashed(profile_of(row))
    if known < len(ordered):
        found = _new_links(ordered, saved.rows, known, profile_of, model, progress)
        saved = saved._replace(links=np.concatenate([saved.links, np.fromiter(found, _LINK)]))

    certain, in_series = _variants(ordered, saved.rows)
    # A contradiction comes first, so that it also wins where a pair is as close as can be.
    pairs = [*certain, *_close_pairs(ordered, saved, in_series, related)]
    return Candidates(_lookalikes(ordered, saved.rows), pairs), saved


def find_certain_pairs(memories: Sequence[Memory], earlier: SavedPairs) -> Candidates:
    """Return only what wording alone decides, which takes no model and no search for neighbours."""
    ordered, saved, _ = _carry_over(memories, earlier)
    certain, _ = _variants(ordered, saved.rows)
    return Candidates(_lookalikes(ordered, saved.rows), certain)


def _carry_over(
    memories: Sequence[Memory], earlier: SavedPairs
) -> tuple[list[Memory], SavedPairs, int]:
    """Reuse what an earlier search found about the memories that have not changed.

    Return the memories with the unchanged ones first, their rows with the links that still hold,
    and the number of unchanged memories. The row of any other still lacks its `words`.
    """
    by_digest = {}
    for m in memories:
        compared = (m.id, m.namespace, m.pinned, m.title, m.description, m.anchors, m.text)
        by_digest[_digest(f"{_VERSION} {compared}")] = m
    is_unchanged = np.isin(earlier.rows["digest"], np.fromiter(by_digest, np.uint64))
    unchanged = [by_digest.pop(digest) for digest in earlier.rows["digest"][is_unchanged].tolist()]
    rows = np.zeros(len(memories), _ROW)
    rows[: len(unchanged)] = earlier.rows[is_unchanged]
    for row, (digest, memory) in enumerate(by_digest.items(), len(unchanged)):
        words = words_of(memory.text)
        fingerprint = _digest(f"{memory.namespace} {' '.join(words)}")
        rows[row] = digest, fingerprint, _digest(skeleton(words)), 0
    links = earlier.links[
        is_unchanged[earlier.links["later"]] & is_unchanged[earlier.links["earlier"]]
    ]
    new_row = np.cumsum(is_unchanged) - 1
    for end in ("later", "earlier"):
        links[end] = new_row[links[end]]
    return [*unchanged, *by_digest.values()], SavedPairs(rows, links, earlier.model), len(unchanged)


def _hashed(profile: Profile) -> "array[int]":
    """Hash a memory's terms with signs, so that a product estimates a cosine."""
    hashed = array("b", bytes(_WORD_DIMENSIONS))
    for term, weight in profile.weights.items():
        code = zlib.crc32(term.encode())
        slot = code % _WORD_DIMENSIONS
        total = hashed[slot] + round(weight * (127 if code >> 31 else -127))
        hashed[slot] = max(-127, min(127, total))
    return hashed


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _new_links(
    memories: Sequence[Memory],
    rows: _Table,
    known: int,
    profile_of: Callable[[int], Profile],
    model: Model | None,
    progress: Progress,
) -> Iterator[tuple[int, int, float]]:
    """Compare each memory from `known` on with its likeliest earlier neighbours."""
    vectors = _blend(rows["words"], model.vectors_of(memories) if model else None)
    meanings = vectors[:, _WORD_DIMENSIONS:]
    baseline = model.embedder.baseline() if model else 0
    for row, near in _nearest_earlier(memories, vectors, known):
        cosines = (meanings[near] @ meanings[row]).tolist()
        for other, cosine in zip(near, cosines, strict=True):
            meaning = Meaning(cosine, baseline, model.embedder) if model else None
            ours, theirs = profile_of(row), profile_of(other)
            score = closeness(ours, theirs, meaning)
            if score >= CLOSE:
                yield row, other, score
        progress("Comparing", row + 1 - known, len(memories) - known)


def _blend(words: NDArray[np.int8], meanings: Matrix | None) -> Matrix:
    """Return each memory's unit vector of words, followed by that of its meaning if it has one."""
    parts: list[NDArray[np.generic]] = [words] if meanings is None else [words, meanings]
    vectors = np.concatenate(parts, axis=1, dtype=np.float32)
    unit(vectors[:, :_WORD_DIMENSIONS])
    return vectors


def _nearest_earlier(
    memories: Sequence[Memory], vectors: Matrix, start: int
) -> Iterator[tuple[int, list[int]]]:
    """Yield each row from `start` on, with the nearest earlier ones of its namespace or pinned."""
    namespaces = np.unique([memory.namespace for memory in memories], return_inverse=True)[1]
    pinned = np.array([memory.pinned for memory in memories])
    is_mixed = namespaces.any()
    anchored = defaultdict(list)
    for row, memory in enumerate(memories):
        for subject in named_subjects(memory):
            anchored[subject].append(row)
    least = _LEAST_ESTIMATE * vectors.shape[1] / _WORD_DIMENSIONS
    step = max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // len(vectors)))
    for top in range(start, len(vectors), step):
        block = vectors[top : top + step] @ vectors[: top + step].T
        for row, estimates in enumerate(block, top):
            for subject in named_subjects(memories[row]):
                estimates[[other for other in anchored[subject] if other < row]] += least
            near = (estimates[:row] >= (least if row > _SMALL_STORE else 0)).nonzero()[0]
            if is_mixed and not pinned[row]:
                near = near[(namespaces[near] == namespaces[row]) | pinned[near]]
            if len(near) > _NEIGHBOURS:
                near = near[np.argpartition(estimates[near], -_NEIGHBOURS)[-_NEIGHBOURS:]]
            yield row, near.tolist()


def _close_pairs(
    memories: Sequence[Memory], saved: SavedPairs, in_series: NDArray[np.bool_], related: bool
) -> Iterator[Pair]:
    """Yield each memory with its closest neighbours, and the pairs that are closer than usual."""
    later, earlier, scores = (saved.links[name] for name in ("later", "earlier", "closeness"))
    usual, nearest = _neighbour_closeness(
        saved.links, len(memories), ranks=(_USUAL_NEIGHBOUR, _ALWAYS_RAISED)
    )
    leads = scores - (usual[later] + usual[earlier]) / 2
    is_raised = (leads >= _LEAST_LEAD) | (scores >= np.minimum(nearest[later], nearest[earlier]))
    if not related:
        is_raised &= leads >= _CLEAR_LEAD
    raised, skeletons = saved.links[is_raised].tolist(), saved.rows["skeleton"]
    for (row, other, score), lead in zip(raised, leads[is_raised].tolist(), strict=True):
        if in_series[row] and skeletons[row] == skeletons[other]:
            continue
        first, second = memories[other], memories[row]
        is_similar = lead >= _CLEAR_LEAD and not _stand_together(first, second)
        if not (is_similar or related):
            continue
        reason = "they may repeat or contradict each other"
        if not is_similar:
            reason = "they may be about one subject"
        if first.anchors and (
            shared := shared_names(named_subjects(first), named_subjects(second))
        ):
            reason = f"both are about {', '.join(shared[:3])}"
        if is_similar:
            yield Pair(first, second, Relation("similar", reason, score))
        else:
            yield Pair(first, second, Relation("related", reason, lead))


def _stand_together(first: Memory, second: Memory) -> bool:
    """Instructions share words with the rest of their file, and its namesake in another folder."""
    if not all(
        m.imported_from[1] and (m.is_rule or m.type == "convention") for m in (first, second)
    ):
        return False
    one, other = (PurePath(memory.imported_from[1]) for memory in (first, second))
    return one == other or (one.name == other.name and first.paths != second.paths)


def _neighbour_closeness(
    links: _Table, size: int, ranks: Sequence[int]
) -> Iterator[NDArray[np.float64]]:
    """Yield, for each rank, how close each row's neighbour of that rank is. The closest is 1."""
    ends = np.concatenate([links["later"], links["earlier"]])
    # One number orders by row and then by closeness, and sorts far faster than two keys do.
    keys = np.sort(2.0 * ends - np.tile(links["closeness"], 2))
    counts = np.bincount(ends, minlength=size)
    starts = np.cumsum(counts) - counts
    for rank in ranks:
        rows = np.flatnonzero(counts >= rank)
        found = np.full(size, CLOSE - _LEAST_LEAD)
        found[rows] = 2.0 * rows - keys[starts[rows] + rank - 1]
        yield found


def _variants(memories: Sequence[Memory], rows: _Table) -> tuple[list[Pair], NDArray[np.bool_]]:
    """Return the certain contradictions among variants of a sentence, and the rows of a series."""
    pairs, in_series = [], np.zeros(len(memories), np.bool_)
    for family in _alike(rows["skeleton"]):
        pins = {row for row in family if memories[row].pinned}
        by_namespace = defaultdict(set)
        for row in family:
            by_namespace[memories[row].namespace].add(row)
        for members in by_namespace.values():
            if len(set(rows["fingerprint"][list(members)].tolist())) >= _SERIES:
                in_series[list(members)] = True
                continue
            for one, other in combinations(sorted(members | pins), 2):
                first, second = memories[one], memories[other]
                if rows["fingerprint"][one] == rows["fingerprint"][other]:
                    continue
                if reason := contradiction(first, second):
                    pairs.append(Pair(first, second, Relation("contradiction", reason, 1)))
    return pairs, in_series


def _lookalikes(memories: Sequence[Memory], rows: _Table) -> list[list[Memory]]:
    return [[memories[row] for row in group] for group in _alike(rows["fingerprint"])]


def _alike(digests: NDArray[np.uint64]) -> list[list[int]]:
    """Return each set of rows that have one digest."""
    _, kinds, counts = np.unique(digests, return_inverse=True, return_counts=True)
    rows = defaultdict(list)
    for row in np.flatnonzero(counts[kinds] > 1).tolist():
        rows[kinds[row]].append(row)
    return list(rows.values())
