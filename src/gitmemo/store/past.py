"""The stores as they were at a date or a commit, in throwaway copies of their catalogs."""

import os
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from gitmemo.errors import InvalidError
from gitmemo.git import trees
from gitmemo.git.checkout import Checkout
from gitmemo.git.process import Git
from gitmemo.model import timestamps
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line
from gitmemo.store.catalog import Catalog
from gitmemo.store.selection import moment_of
from gitmemo.store.store import Store


@contextmanager
def catalogs_as_of(
    checkout: Checkout, stores: list[Store], when: str
) -> Iterator[tuple[str, dict[Store, Catalog]]]:
    """`when` is a date, a commit of a store, or a commit, tag or branch of the code."""
    stores = [store for store in stores if store.head != trees.EMPTY_TREE]
    moment, exact = _resolve(checkout, stores, when)
    with ExitStack() as stack:
        catalogs = {}
        for store in stores:
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=store.state.folder))
            catalogs[store] = _copy(store.catalog, os.path.join(folder, "index.db"))
            stack.callback(catalogs[store].database.close)
            _rewind(store, catalogs[store], exact.get(store) or _tips(store, moment))
        yield moment, catalogs


def _resolve(
    checkout: Checkout, stores: list[Store], when: str
) -> tuple[str, dict[Store, list[str]]]:
    for store in stores if re.fullmatch("[0-9a-fA-F]{7,64}", when) else ():
        if commit := trees.resolve(store.git, when):
            return _time_of(store.git, commit), {store: [commit]}
    try:
        return moment_of(when, end_of_day=True), {}
    except InvalidError:
        is_revision = when.isprintable() and not when.startswith("-")
        if is_revision and (commit := trees.resolve(checkout.git, when)):
            return _time_of(checkout.git, commit), {}
    raise InvalidError(
        f"'{one_line(when, 40)}' is neither a date nor a commit.",
        "Write a date as 2027-01-31. `gitmemo log` shows commits.",
    )


def _time_of(git: Git, commit: str) -> str:
    return timestamps.from_seconds(
        int(git.text("rev-list", "-1", "--timestamp", commit).split()[0])
    )


def _tips(store: Store, moment: str) -> list[str]:
    """The last commits by then. There are several if teammates had not yet merged their work."""
    limit = timestamps.to_seconds(moment)
    listing = store.git.text("rev-list", "--timestamp", "--parents", store.head)
    commits = [
        ids for seconds, *ids in map(str.split, listing.splitlines()) if int(seconds) <= limit
    ]
    parents = {parent for _, *of_commit in commits for parent in of_commit}
    return [commit for commit, *_ in commits if commit not in parents] or [trees.EMPTY_TREE]


def _copy(catalog: Catalog, path: str) -> Catalog:
    with closing(sqlite3.connect(path)) as target:
        catalog.database.backup(target)
    copy = Catalog(path)
    copy.set_meta("generation", os.urandom(8).hex())
    return copy


def _rewind(store: Store, catalog: Catalog, tips: list[str]) -> None:
    paths = set(store.scan.dirty if store.scan else ())
    paths.update(*(trees.changed_paths(store.git, tip, store.head) for tip in tips))
    versions = [memory for tip in tips for memory in store.snapshot(tip, paths).memories.values()]
    latest: dict[str, Memory] = {m.id: m for m in sorted(versions, key=lambda m: m.updated or "")}
    with catalog.writing():
        catalog.replace(paths | catalog.files_of(latest), latest.values(), {})
