"""The keyword index follows a store's catalog. It finds candidates, and scoring.py orders them."""

import itertools
import json
import re
from _blake2 import blake2b  # hashlib has the same one, but also loads OpenSSL.
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gitmemo.model.memory import Memory
from gitmemo.recall.hits import passages, searchable_text
from gitmemo.recall.terms import terms
from gitmemo.store.catalog import Catalog, to_memory

PASSAGE_BREAK = "|"
# Raise it whenever terms or passages are made differently.
_VERSION = 2
_HALF_TYPED = r"(?<!\S)[^\W\d_]{3,40}$"  # A shorter start would read much of the index.
_SHORTEST_STEM = 5
_ENOUGH_MATCHES = 400
_TABLES = """
    DROP TABLE IF EXISTS vocabulary;
    DROP TABLE IF EXISTS words;
    DROP TABLE IF EXISTS contents;
    CREATE TABLE contents (row INTEGER PRIMARY KEY, content INTEGER);
    CREATE INDEX by_content ON contents (content);
    CREATE VIRTUAL TABLE words USING fts5(terms, tokenize = "ascii tokenchars '+#'");
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row)
"""
_CANDIDATES = """
    SELECT id, content, (SELECT terms FROM words WHERE rowid = row),
        type, importance, confidence, coalesce(updated, created), pinned
    FROM contents CROSS JOIN memories USING (row)
"""


class Candidate(NamedTuple):
    id: str
    content: int  # It is a hash of what the memory says, whatever its other fields.
    terms: str  # Each term stands between spaces, and PASSAGE_BREAK separates passages.
    type: str
    importance: float
    confidence: float
    updated: str | None
    pinned: bool


class Keywords:
    """Keywords searches the memories that meet a condition. Its term counts cover all memories."""

    def __init__(
        self, catalog: Catalog, condition: str = "1", parameters: Sequence[Any] = ()
    ) -> None:
        self.catalog = catalog
        self._condition = condition
        self._parameters = parameters
        self.size = follow(catalog)

    def frequency(self, term: str) -> int:
        found = self.catalog.database.execute("SELECT doc FROM vocabulary WHERE term = ?", (term,))
        return int((found.fetchone() or (0,))[0])

    def completions(self, term: str) -> dict[str, int]:
        """Count the indexed terms that start with `term`, or that lack only its last letters."""
        query = """
            SELECT term, doc FROM vocabulary WHERE term >= ?1 AND term < ?1 || char(1114111)
            UNION SELECT term, doc FROM vocabulary WHERE term IN (SELECT value FROM json_each(?2))
        """
        stems = [term[:end] for end in range(max(_SHORTEST_STEM, len(term) - 4), len(term))]
        return dict(self.catalog.database.execute(query, (term, json.dumps(stems))).fetchall())

    def matching(self, terms: Sequence[str], limit: int) -> list[Candidate]:
        """Find the best matches for any of the terms, and keep those that meet the condition."""
        if not terms:
            return []
        best = f"""
            SELECT rowid FROM words
            WHERE words MATCH ? ORDER BY bm25(words), rowid DESC LIMIT {limit:d}
        """
        return self._candidates(f"row IN ({best}) AND {self._condition}", _any_of(terms))

    def all_matching(self, terms: Sequence[str], limit: int) -> list[Candidate]:
        """Apply the condition first and then find the best matches, which takes longer."""
        best = f"""
            SELECT words.rowid FROM words CROSS JOIN memories ON row = words.rowid
            WHERE words MATCH ? AND {self._condition} ORDER BY bm25(words), row DESC LIMIT {limit:d}
        """
        return self._candidates(f"row IN ({best})", _any_of(terms)) if terms else []

    def with_contents(self, contents: Sequence[int]) -> list[Candidate]:
        among = f"content IN (SELECT value FROM json_each(?)) AND {self._condition}"
        return self._candidates(among, json.dumps(contents)) if contents else []

    def contents(self) -> list[int]:
        query = "SELECT json_group_array(content) FROM memories CROSS JOIN contents USING (row)"
        found = self.catalog.database.execute(f"{query} WHERE {self._condition}", self._parameters)
        return list(json.loads(found.fetchone()[0]))

    def _candidates(self, condition: str, parameter: str) -> list[Candidate]:
        query, parameters = f"{_CANDIDATES} WHERE {condition}", (parameter, *self._parameters)
        return list(map(Candidate._make, self.catalog.database.execute(query, parameters)))


def follow(catalog: Catalog) -> int:
    """Index what changed in the catalog, and return how many memories the index holds."""
    version, last_row, size = catalog.meta("keywords", (0, 0, 0))
    is_pruned = not catalog.database.execute("SELECT 1 FROM dropped LIMIT 1").fetchone()
    if (version, last_row) == (_VERSION, catalog.last_row) and is_pruned:
        return int(size)
    with catalog.writing() as database:
        version, last_row, _ = catalog.meta("keywords", (0, 0, 0))
        if version != _VERSION:
            last_row = 0
            for statement in _TABLES.split(";"):
                database.execute(statement)
        database.execute("DELETE FROM words WHERE rowid IN dropped")
        database.execute("DELETE FROM contents WHERE row IN dropped")
        database.execute("DELETE FROM dropped")
        added = database.execute(
            "SELECT row, text, fields FROM memories WHERE row > ?", (last_row,)
        )
        while batch := added.fetchmany(2000):
            memories = {row: to_memory(text, fields) for row, text, fields in batch}
            texts = {row: searchable_text(memory) for row, memory in memories.items()}
            words = ((row, _indexed_terms(texts[row], memory)) for row, memory in memories.items())
            database.executemany("INSERT INTO words (rowid, terms) VALUES (?, ?)", words)
            contents = ((row, _digest(text)) for row, text in texts.items())
            database.executemany("INSERT INTO contents VALUES (?, ?)", contents)
        size = catalog.count()
        catalog.set_meta("keywords", (_VERSION, catalog.last_row, size))
    return size


def completed(catalogs: Sequence[Catalog], query: str) -> str:
    typed = re.search(_HALF_TYPED, query)
    if not typed or len(parts := terms(typed[0].lower())) != 1:
        return query
    counts = sum((Counter(Keywords(c).completions(parts[0])) for c in catalogs), Counter())
    if not counts or parts[0] in counts:
        return query
    return query[: typed.start()] + counts.most_common(1)[0][0]


def rarest(by_rarity: list[str], frequency: Callable[[str], int]) -> list[str]:
    """Common terms add little to a score and most of the time, so they are left out if possible."""
    matches = itertools.accumulate(map(frequency, by_rarity))
    return by_rarity[: max(1, sum(count <= _ENOUGH_MATCHES for count in matches))]


def content_of(memory: Memory) -> int:
    return _digest(searchable_text(memory))


def _digest(text: str) -> int:
    digest = blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _any_of(terms: Sequence[str]) -> str:
    """A term never holds a quotation mark, so none is read as FTS5 syntax."""
    return " OR ".join(f'"{term}"' for term in terms)


def _indexed_terms(text: str, memory: Memory) -> str:
    first, *others = passages(text)
    labelled = " ".join([first, *memory.tags, memory.key or "", *memory.paths])
    return PASSAGE_BREAK.join(f" {' '.join(terms(passage))} " for passage in (labelled, *others))
