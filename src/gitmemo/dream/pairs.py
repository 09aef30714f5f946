"""The pair search finds related memories in bounded space, then looks only at what changed."""

import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gitmemo.dream.claims import Claim, read_claim
from gitmemo.dream.compare import Relation, compare, is_variant
from gitmemo.dream.duplicates import fingerprint
from gitmemo.dream.plan import Candidates, Pair
from gitmemo.model.memory import Memory
from gitmemo.model.progress import Progress
from gitmemo.state import replace_file

Matrix = NDArray[np.float32]

# This lists rows, each with its nearness to some other row.
_Near = list[tuple[int, float]]

_WORD_DIMENSIONS = 256
# Raise it whenever a rule for reading or comparing texts changes.
_VERSION = 1
_ROW = np.dtype([("digest", "u8"), ("fingerprint", "u8"), ("words", "i1", _WORD_DIMENSIONS)])
_LINK = np.dtype([("later", "i4"), ("earlier", "i4"), ("nearness", "f4")])
# This many variants of one sentence are a series, such as a line for each ticket, not a dispute.
_SERIES = 8
# A claim takes some twenty times the memory of its text.
_CHARACTERS_HELD = 3_000_000

_NEIGHBOURS = 16
_MIN_NEARNESS = 0.48
_BLOCK_CELLS = 10_000_000
_BLOCK_ROWS = 512


class SavedPairs(NamedTuple):
    """One search leaves this for the next. It holds no text, so a purge need not know of it."""

    rows: NDArray[np.void] = np.empty(0, _ROW)
    links: NDArray[np.void] = np.empty(0, _LINK)
    used_meaning: bool = False

    @classmethod
    def load(cls, path: str) -> "SavedPairs":
        try:
            with np.load(path) as saved:
                return cls(saved["rows"], saved["links"], bool(saved["used_meaning"]))
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
            return cls()

    def save(self, path: str) -> None:
        content = io.BytesIO()
        np.savez(content, rows=self.rows, links=self.links, used_meaning=self.used_meaning)
        replace_file(path, content.getvalue())


def find_pairs(
    memories: Sequence[Memory],
    meanings_of: Callable[[Sequence[Memory]], Matrix | None],
    earlier: SavedPairs,
    progress: Progress,
) -> tuple[Candidates, SavedPairs]:
    characters = sum(len(memory.text) for memory in memories)
    claim_of = lru_cache(len(memories) * _CHARACTERS_HELD // characters)(read_claim)
    ordered, rows, links, known = _carry_over(memories, earlier, claim_of)
    meanings = meanings_of(ordered)
    used_meaning = meanings is not None
    if used_meaning != earlier.used_meaning:
        links, known = links[:0], 0
    vectors = _blend(rows["words"], meanings)
    del meanings

    pairs, kept = [], []
    for row, near in chain(_by_row(links), _search(ordered, vectors, known, progress)):
        for other, nearness, relation in _judge(ordered, claim_of, row, near):
            pairs.append(Pair(ordered[other], ordered[row], relation))
            kept.append((row, other, nearness))
    saved_pairs = SavedPairs(rows, np.array(kept, _LINK), used_meaning)
    return Candidates(_lookalikes(ordered, rows), pairs), saved_pairs


def _by_row(links: NDArray[np.void]) -> Iterator[tuple[int, _Near]]:
    for row, found in groupby(links.tolist(), itemgetter(0)):
        yield row, [link[1:] for link in found]


def _search(
    memories: Sequence[Memory], vectors: Matrix, known: int, progress: Progress
) -> Iterator[tuple[int, _Near]]:
    namespaces = np.unique([memory.namespace for memory in memories], return_inverse=True)[1]
    pinned = np.array([memory.pinned for memory in memories])
    for row, near in _nearest_earlier(vectors, namespaces, pinned, known):
        yield row, near
        progress("Comparing", row + 1 - known, len(memories) - known)


def _judge(
    memories: Sequence[Memory], claim_of: Callable[[str], Claim], row: int, near: _Near
) -> list[tuple[int, float, Relation]]:
    """Return the near memories to which the one at `row` relates."""
    if not near:
        return []
    claim = claim_of(memories[row].text)
    others = [(other, nearness, claim_of(memories[other].text)) for other, nearness in near]
    if sum(is_variant(claim, theirs) for _, _, theirs in others) >= _SERIES:
        others = [
            (other, nearness, theirs)
            for other, nearness, theirs in others
            if memories[other].pinned or not is_variant(claim, theirs)
        ]
    return [
        (other, nearness, relation)
        for other, nearness, theirs in others
        if (relation := compare(theirs, claim, nearness))
    ]


def _carry_over(
    memories: Sequence[Memory], earlier: SavedPairs, claim_of: Callable[[str], Claim]
) -> tuple[list[Memory], NDArray[np.void], NDArray[np.void], int]:
    """Reuse what an earlier search found about the memories that have not changed.

    Return the memories with the unchanged ones first, their rows, the links that still hold, and
    the number of unchanged memories.
    """
    by_digest = {
        _digest(f"{_VERSION} {m.id} {m.namespace} {m.pinned} {m.text}"): m for m in memories
    }
    is_unchanged = np.isin(earlier.rows["digest"], np.fromiter(by_digest, np.uint64))
    unchanged = [by_digest.pop(digest) for digest in earlier.rows["digest"][is_unchanged].tolist()]
    rows = np.empty(len(unchanged) + len(by_digest), _ROW)
    rows[: len(unchanged)] = earlier.rows[is_unchanged]
    for row, (digest, memory) in enumerate(by_digest.items(), len(unchanged)):
        words = np.frombuffer(_count_words(claim_of(memory.text).terms), np.int8)
        rows[row] = digest, _digest(f"{memory.namespace} {fingerprint(memory.text)}"), words
    links = earlier.links[
        is_unchanged[earlier.links["later"]] & is_unchanged[earlier.links["earlier"]]
    ]
    new_row = np.cumsum(is_unchanged) - 1
    for end in ("later", "earlier"):
        links[end] = new_row[links[end]]
    return [*unchanged, *by_digest.values()], rows, links, len(unchanged)


def _lookalikes(memories: Sequence[Memory], rows: NDArray[np.void]) -> list[list[Memory]]:
    alike = defaultdict(list)
    for memory, digest in zip(memories, rows["fingerprint"].tolist(), strict=True):
        alike[digest].append(memory)
    return [group for group in alike.values() if len(group) > 1]


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _count_words(terms: Iterable[str]) -> bytes:
    """Hash the terms with signs, so that a product of two hashes estimates the shared terms."""
    counts = bytearray(_WORD_DIMENSIONS)
    for term in terms:
        digest = zlib.crc32(term.encode())
        slot = digest % _WORD_DIMENSIONS
        counts[slot] = (counts[slot] + (1 if digest >> 31 else -1)) % 256
    return bytes(counts)


def _blend(word_counts: NDArray[np.int8], meanings: Matrix | None) -> Matrix:
    """Return unit vectors in which words and meaning weigh the same, or words alone count."""
    parts: list[NDArray[np.generic]] = (
        [word_counts] if meanings is None else [word_counts, meanings]
    )
    vectors = np.concatenate(parts, axis=1, dtype=np.float32)
    for part in (*np.hsplit(vectors, [_WORD_DIMENSIONS]), vectors):
        lengths = np.sqrt(np.einsum("ij,ij->i", part, part))
        part /= np.maximum(lengths, 1e-6)[:, None]
    return vectors


def _nearest_earlier(
    vectors: Matrix, namespaces: NDArray[np.intp], pinned: NDArray[np.bool_], start: int
) -> Iterator[tuple[int, _Near]]:
    """Yield each row from `start` on, with the nearest earlier ones of its namespace or pinned."""
    step = max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // max(1, len(vectors))))
    for top in range(start, len(vectors), step):
        block = vectors[top : top + step] @ vectors[: top + step].T
        for row, nearness in enumerate(block, top):
            near = (nearness[:row] >= _MIN_NEARNESS).nonzero()[0]
            if len(near) and not pinned[row]:
                near = near[(namespaces[near] == namespaces[row]) | pinned[near]]
            if len(near) > _NEIGHBOURS:
                near = near[np.argpartition(nearness[near], -_NEIGHBOURS)[-_NEIGHBOURS:]]
            yield row, list(zip(near.tolist(), nearness[near].tolist(), strict=True))
