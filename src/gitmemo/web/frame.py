"""What the sidebar says on every page."""

from collections.abc import Sequence
from typing import NamedTuple

from gitmemo.sync.state import SyncState


class Frame(NamedTuple):
    disputes: int
    captured: int
    remotes: Sequence[SyncState]

    @property
    def sync(self) -> tuple[str, str]:
        """A kind of message, and the state of sync in a few words."""
        if not self.remotes:
            return "", "Not shared"
        if any(remote.error for remote in self.remotes):
            return "error", "Sync failed"
        ahead = sum(remote.ahead for remote in self.remotes)
        behind = sum(remote.behind for remote in self.remotes)
        gaps = [f"{n:,} {side}" for n, side in ((ahead, "ahead"), (behind, "behind")) if n]
        return ("warning", ", ".join(gaps)) if gaps else ("done", "In sync")
