"""This module records what a person has been shown, so that they act on that and miss nothing."""

from collections.abc import Collection, Iterable, Mapping

from gitmemo.errors import ChangedError
from gitmemo.model.memory import Memory, derived_id
from gitmemo.model.steering import steering_mark
from gitmemo.state import ANNOUNCED, SHOWN, UNREAD
from gitmemo.store.repository import Repository

CONFLICTS, REVIEW = "conflicts", "review"  # Each listing has the name of its command.


def announced(store: Repository) -> dict[str, str]:
    """Return the `steering_mark` that each memory had when the user last saw it."""
    return dict(store.state.read(ANNOUNCED, {}))


def note_announced(store: Repository, marks: Mapping[str, str | None]) -> None:
    if marks:
        seen = {**announced(store), **marks}
        store.state.write(ANNOUNCED, {id_: mark for id_, mark in seen.items() if mark})


def as_last_read(store: Repository) -> dict[str, str]:
    """Return `announced` as it would be if only the news had told the user anything."""
    marks = announced(store) | store.state.read(UNREAD, {})
    return {id_: mark for id_, mark in marks.items() if mark}


def note_unread(store: Repository, earlier: Mapping[str, str | None]) -> None:
    """Keep changes in the news that a hook has told, since its line is easily missed."""
    store.state.write(UNREAD, {**earlier, **store.state.read(UNREAD, {})})


def note_read(store: Repository, ids: Collection[str]) -> None:
    unread = store.state.read(UNREAD, {})
    store.state.write(UNREAD, {id_: unread[id_] for id_ in unread if id_ not in ids})


def note_own_changes(store: Repository, changes: Iterable[tuple[Memory | None, Memory]]) -> None:
    """Count a person's own changes as seen, unless they build on a version that is not."""
    marks = {new.id: (steering_mark(old), steering_mark(new)) for old, new in changes}
    changed = {id_: pair for id_, pair in marks.items() if pair[0] != pair[1]}
    seen = announced(store) if changed else {}
    note_announced(store, {id_: new for id_, (old, new) in changed.items() if seen.get(id_) == old})


def note_listed(
    store: Repository, listing: str, words: Mapping[str, str], is_read: bool = True
) -> None:
    """Note the words that a listing showed for each id. One that may be unread replaces none."""
    if store.exists and words:
        name = _file_name(store, listing)
        shown = {id_: derived_id(text) for id_, text in words.items()}
        earlier = store.state.read(SHOWN, {}, name)
        store.state.write(SHOWN, earlier | shown if is_read else shown | earlier, name)


def forget_listed(store: Repository, listing: str, ids: Collection[str]) -> None:
    name = _file_name(store, listing)
    if shown := store.state.read(SHOWN, {}, name):
        store.state.write(SHOWN, {id_: shown[id_] for id_ in shown if id_ not in ids}, name)


def check_listed(store: Repository, listing: str, memory_id: str, words: str) -> None:
    """Raise if the listing last showed other words for this id."""
    shown = store.state.read(SHOWN, {}, _file_name(store, listing)).get(memory_id)
    if shown not in (None, derived_id(words)):
        raise has_changed(listing, memory_id)


def has_changed(listing: str, memory_id: str) -> ChangedError:
    return ChangedError(
        f"{memory_id} has changed since it was shown, so nothing was done.",
        f"Look at it again with `gitmemo {listing}`.",
    )


def _file_name(store: Repository, listing: str) -> str:
    """What an agent or a page was shown says nothing of what the user saw in a terminal."""
    return f"{listing}-{derived_id(store.caller.source)}"
