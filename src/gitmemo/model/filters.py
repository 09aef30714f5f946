"""Choosing memories by their fields."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Filter(NamedTuple):
    """With nothing set, it chooses the active memories that are recalled here.

    A memory must pass every field that is set: it needs all the `tags`, and one of any other list.
    """

    types: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    author: str | None = None  # An email address, or its part before the @.
    pinned: bool | None = None
    everything: bool = False  # Also retired and expired memories, and other branches'.
    branch: str | None = None  # Made on that branch, whichever one is checked out.
    paths: tuple[str, ...] = ()  # Anchored to one of these files or folders.
    since: str | None = None  # Created then or later: a date, or an age such as 7d.
    until: str | None = None  # Created then or earlier. A day counts to its end.
    statuses: tuple[str, ...] = ()  # active, superseded, forgotten or expired.
    all_projects: bool = False
    where: Mapping[str, Any] | None = None  # Conditions nested in AND, OR and NOT.
    ids: tuple[str, ...] | None = None
    as_of: str | None = None  # A date or a commit: the memories as they then were.
