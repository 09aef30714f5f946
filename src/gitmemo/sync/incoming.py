"""Stub."""

from gitmemo.store.store import Store


def refuse_large_pull(store: Store, theirs: str, url: str) -> None:
    pass
