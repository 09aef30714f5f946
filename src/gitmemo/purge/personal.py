"""This module finds what a personal store keeps of memories that are purged."""

from collections.abc import Collection

from gitmemo.model.memory import SESSION_NOTE_TYPES, Memory
from gitmemo.model.twins import comparable, words_of
from gitmemo.purge.rewrite import History
from gitmemo.store.workspace import Workspace

# A note cuts what it quotes, and an agent rewords it, so this many words in a row count as a quote.
_WORDS_IN_A_QUOTE = 4


def personal_copies(
    workspace: Workspace, ids: Collection[str], texts: Collection[str]
) -> list[Memory]:
    """Return the copies of these memories, and the notes and proposals that ever quoted one."""
    store = workspace.personal_store
    if not store.exists:
        return []
    store.refresh()
    quotes = {run for text in texts for run in _runs(words_of(text))}
    lengths = {len(quote) for quote in quotes}

    def tells(version: Memory) -> bool:
        if version.id in ids or (version.proposed_scope and comparable(version.text) in texts):
            return True
        if version.type not in SESSION_NOTE_TYPES and set(ids).isdisjoint(version.amends):
            return False
        words = words_of(version.text)
        runs = (run for length in lengths for run in _runs(words, length))
        return not quotes.isdisjoint(runs) or not set(ids).isdisjoint(words)

    telling = {v.id for v in History(store, store.head).versions.values() if tells(v)}
    return sorted(store.catalog.with_ids(telling), key=lambda memory: memory.id)


def _runs(words: list[str], length: int = _WORDS_IN_A_QUOTE) -> list[tuple[str, ...]]:
    """Return each run of `length` words. A shorter text is one run."""
    starts = range(max(1, len(words) - length + 1)) if words else ()
    return [tuple(words[start : start + length]) for start in starts]
