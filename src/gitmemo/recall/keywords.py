"""The FTS5 index, which follows a store's catalog."""

import re

from gitmemo.store.catalog import Catalog, to_memory

_IDEOGRAPHS = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"


def terms(text: str) -> str:
    """FTS5 does not split unspaced scripts, so they are fed to it as pairs of characters."""
    if text.isascii():
        return text
    return re.sub(_IDEOGRAPHS, lambda run: f" {' '.join(_pairs(run[0]))} ", text)


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(max(len(run) - 1, 1))]


def match_expression(query: str) -> str:
    return " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"\w+", terms(query))))


def follow(catalog: Catalog) -> None:
    if catalog.meta("keywords") == catalog.last_row:
        return
    with catalog.writing() as database:
        database.execute(
            "CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(terms, tokenize=porter)"
        )
        database.execute("DELETE FROM words WHERE rowid IN (SELECT row FROM dropped)")
        database.execute("DELETE FROM dropped")
        query = "SELECT row, text, fields FROM memories WHERE row > ?"
        for row, text, fields in database.execute(query, (catalog.meta("keywords", 0),)).fetchall():
            memory = to_memory(text, fields)
            words = terms(" ".join([memory.title or "", text, *memory.tags]))
            database.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (row, words))
        catalog.set_meta("keywords", catalog.last_row)
