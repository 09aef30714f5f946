"""One store's vectors are cached by content, so a memory that says the same is embedded once."""

import itertools
import json
import os
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from gitmemo.model.memory import Memory
from gitmemo.model.progress import Progress, no_progress
from gitmemo.recall.embedder import Embedder, Vectors, unit
from gitmemo.recall.hits import passages, searchable_text
from gitmemo.recall.keywords import content_of
from gitmemo.recall.scoring import Similarity
from gitmemo.store.catalog import AMONG, Catalog, DisposableDatabase

_SCHEMA = """
CREATE TABLE IF NOT EXISTS vectors (
    number INTEGER PRIMARY KEY AUTOINCREMENT, content INTEGER UNIQUE, passages INTEGER, data BLOB
);
"""
_BATCH = 128
_SAMPLE_STEP = 64
_MAX_THREADS = 8


class Matrix:
    """Each content has a position, and a run of rows: one for each of its passages."""

    def __init__(self) -> None:
        self.positions: dict[int, int] = {}
        self.contents: list[int] = []
        self.bounds = np.zeros(1, np.intp)
        self._room: Vectors = np.zeros((0, 0), np.float32)

    @property
    def rows(self) -> Vectors:
        return self._room[: self.bounds[-1]]

    def extend(
        self, contents: Sequence[int], counts: Sequence[int], vectors: NDArray[np.int8]
    ) -> None:
        start, end = self.bounds[-1], self.bounds[-1] + len(vectors)
        if end > len(self._room):  # Spare rows let one new memory in without copying all others.
            room = np.empty((end + end // 4, vectors.shape[1]), np.float32)
            if start:
                room[:start] = self.rows
            self._room = room
        self._room[start:end] = vectors
        unit(self._room[start:end])
        self.positions.update(zip(contents, itertools.count(len(self.contents))))
        self.contents += contents
        self.bounds = np.concatenate([self.bounds, start + np.cumsum(counts)])

    def wholes(self, contents: Sequence[int]) -> Vectors:
        """Return one vector for each content, which is the mean of its passages."""
        positions = np.array([self.positions[content] for content in contents], np.intp)
        starts, ends = self.bounds[positions], self.bounds[positions + 1]
        vectors = self.rows[starts]
        for long in np.flatnonzero(ends - starts > 1):
            vectors[long] = unit(self.rows[starts[long] : ends[long]].sum(0))
        return vectors


class Comparison:
    """A Comparison holds a query's cosine with each passage. One of `baseline` counts as 0."""

    def __init__(self, matrix: Matrix, query: Vectors, cosines: Vectors, baseline: float) -> None:
        self._matrix = matrix
        self._query = query
        self._baseline = baseline
        self._cosines = cosines
        self._best = self._cosines
        if len(self._cosines) > len(matrix.contents):
            self._best = np.maximum.reduceat(self._cosines, matrix.bounds[:-1])

    def nearest(self, limit: int, among: Sequence[int] | None = None) -> list[int]:
        """Return the contents with the nearest passages, in no order."""
        known = self._matrix.positions
        if among is None:
            # The best of a sample are a floor for the best of all, and few others pass it.
            sample = np.sort(self._best[::_SAMPLE_STEP])
            floor = sample[-limit] if len(sample) >= limit else -np.inf
            positions = np.flatnonzero(self._best >= floor)
        else:
            positions = np.unique(np.array([known[c] for c in among if c in known], np.intp))
        if len(positions) > limit:
            positions = positions[np.argpartition(self._best[positions], -limit)[-limit:]]
        return [self._matrix.contents[position] for position in positions.tolist()]

    def similarity(self, content: int) -> Similarity | None:
        position = self._matrix.positions.get(content)
        if position is None:
            return None
        start, end = self._matrix.bounds[position : position + 2].tolist()
        cosines = self._rescaled(self._cosines[start:end]).tolist()
        if len(cosines) == 1:
            return Similarity(cosines, cosines[0])
        whole = unit(self._matrix.rows[start:end].sum(0))
        return Similarity(cosines, float(self._rescaled(whole @ self._query)))

    def _rescaled(self, cosines: Vectors) -> Vectors:
        return (cosines - self._baseline) / (1 - self._baseline)


class VectorCache(DisposableDatabase):
    """A VectorCache keeps a vector for each passage, in a file and in a matrix that follows it."""

    def __init__(self, folder: str, embedder: Embedder) -> None:
        super().__init__(os.path.join(folder, f"{embedder.name}.db"), _SCHEMA, version=1)
        self._embedder = embedder
        if self.meta("baseline") is None:
            self.set_meta("baseline", embedder.baseline())
        self.baseline = float(self.meta("baseline"))
        self.matrix = Matrix()
        self._last_loaded = 0
        self._pruning: str | None = None

    def compare(self, queries: Sequence[Vectors]) -> list[Comparison]:
        """Compare each query with every passage. One product for all reads the matrix only once."""
        products = np.array(queries) @ self.matrix.rows.T
        pairs = zip(queries, products, strict=True)
        return [Comparison(self.matrix, query, cosines, self.baseline) for query, cosines in pairs]

    def backlog(self, catalog: Catalog) -> dict[int, int]:
        """Map each content without vectors to a catalog row that holds it, the newest first."""
        generation, last_row = catalog.meta("generation"), catalog.last_row
        noted, done_row = self.meta("done", ("", 0))
        done_row = done_row if noted == generation else 0
        if done_row >= last_row:
            return {}
        query = "SELECT content, row FROM contents WHERE row > ? ORDER BY row DESC"
        rows = catalog.database.execute(query, (done_row,)).fetchall()
        # The file is asked, since a mere count of the backlog is no reason to load the matrix.
        wanted = json.dumps([content for content, _ in rows])
        saved = self.database.execute(
            f"SELECT content FROM vectors WHERE content {AMONG}", [wanted]
        )
        embedded = {content for (content,) in saved}
        missing = {content: row for content, row in rows if content not in embedded}
        if rows and not missing:
            self.set_meta("done", (generation, rows[0][1]))
        return missing

    def catch_up(
        self, catalog: Catalog, allowance: int | None = None, progress: Progress = no_progress
    ) -> int:
        """Embed the backlog, or `allowance` passages of it. Return how many memories are left."""
        backlog = self.backlog(catalog)
        self._load()
        if not backlog:
            return 0
        rows = json.dumps(list(backlog.values())[:allowance])
        memories = catalog.select(
            "row IN (SELECT value FROM json_each(?)) ORDER BY row DESC", [rows]
        )
        self._embed(memories if allowance is None else _affordable(memories, allowance), progress)
        return len(self.backlog(catalog))

    def wholes(self, memories: Sequence[Memory], progress: Progress) -> Vectors:
        """Return one vector for each memory, and embed the memories that have none."""
        self._load()
        contents = list(map(content_of, memories))
        pairs = zip(memories, contents, strict=True)
        self._embed(
            [memory for memory, content in pairs if content not in self.matrix.positions], progress
        )
        return self.matrix.wholes(contents)

    def prune(self, contents: Sequence[int]) -> None:
        """Drop the vectors of all other contents, and those of other models."""
        with self.writing():
            others = "content NOT IN (SELECT value FROM json_each(?))"
            gone = self.database.execute(
                f"DELETE FROM vectors WHERE {others}", [json.dumps(contents)]
            )
        if gone.rowcount:
            self.set_meta("done", ("", 0))
            self.set_meta("pruning", os.urandom(4).hex())
        folder, own = os.path.split(self.path)
        for name in os.listdir(folder):
            if not name.startswith(own):
                with suppress(OSError):
                    os.unlink(os.path.join(folder, name))

    def _embed(self, memories: Sequence[Memory], progress: Progress) -> None:
        """Each batch is saved when done. What another process saved meanwhile is skipped."""
        from concurrent.futures import ThreadPoolExecutor  # Slow to import, and seldom needed.

        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
            for start in range(0, len(memories), _BATCH):
                batch = {content_of(memory): memory for memory in memories[start : start + _BATCH]}
                new = {c: memory for c, memory in batch.items() if c not in self.matrix.positions}
                embedded = pool.map(self._embed_passages, new.values())
                rows = [
                    (c, len(parts), b"".join(parts)) for c, parts in zip(new, embedded, strict=True)
                ]
                with self.writing():
                    self.database.executemany(
                        "INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?, ?)", rows
                    )
                self._load()
                progress("Embedding", min(start + _BATCH, len(memories)), len(memories))

    def _embed_passages(self, memory: Memory) -> list[bytes]:
        return [
            _quantised(self._embedder.embed(part)) for part in passages(searchable_text(memory))
        ]

    def _load(self) -> None:
        """Rows are only ever added, except by a pruning, after which all are read again."""
        if (pruning := self.meta("pruning")) != self._pruning:
            self.matrix, self._last_loaded, self._pruning = Matrix(), 0, pruning
        query = (
            "SELECT number, content, passages, data FROM vectors WHERE number > ? ORDER BY number"
        )
        if rows := self.database.execute(query, (self._last_loaded,)).fetchall():
            numbers, contents, counts, blobs = zip(*rows, strict=True)
            vectors = np.frombuffer(b"".join(blobs), np.int8).reshape(sum(counts), -1)
            self.matrix.extend(contents, counts, vectors)
            self._last_loaded = numbers[-1]


def _affordable(memories: Sequence[Memory], allowance: int) -> list[Memory]:
    chosen = []
    for memory in memories:
        if (cost := len(passages(searchable_text(memory)))) <= allowance:
            chosen.append(memory)
            allowance -= cost
    return chosen


def _quantised(vector: Vectors) -> bytes:
    """Return a byte for each dimension. The scale is not kept, since every vector has length 1."""
    return bytes(np.rint(vector * 127 / max(np.abs(vector).max(), 1e-9)).astype(np.int8))
