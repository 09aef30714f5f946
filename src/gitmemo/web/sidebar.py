"""The sidebar is on every page. It counts what waits for the user, and gives the state of sync."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from gitmemo import Merge, Plan, Prune, Review, SyncState
from gitmemo.model import timestamps
from gitmemo.web.render import age

FRESH_SECONDS = 300  # After this long, nothing is known of what the remote has.


class Sidebar(NamedTuple):
    has_news: bool | None  # This and `dream` are None until they are counted.
    disputes: int
    proposals: int
    dream: int | None
    remotes: Sequence[SyncState]

    @property
    def inbox(self) -> int:
        return self.disputes + self.proposals + (self.dream or 0)

    @property
    def sync(self) -> tuple[str, str]:
        """The state of sync is a kind of message, and a few words."""
        remotes = self.remotes
        if not remotes:
            return "", "Not shared"
        if any(remote.error for remote in remotes):
            return "error", "Sync failed"
        requests = [remote.pull_request for remote in remotes if remote.pull_request]
        gaps = {
            "behind": sum(remote.behind for remote in remotes),
            "ahead": sum(remote.ahead for remote in remotes if not remote.pull_request),
            "in review": sum(request.changes for request in requests),
            "not merged": sum(request.turned_down for request in requests),
        }
        if any(gaps.values()):
            return "warning", ", ".join(f"{n:,} {gap}" for gap, n in gaps.items() if n)
        fetched = min(remote.fetched or "" for remote in remotes)
        if not is_fresh(fetched):
            return "", f"Fetched {age(fetched)}" if fetched else "Not fetched yet"
        return "done", "In sync"


def is_fresh(fetched: str | None) -> bool:
    return bool(fetched and abs(time.time() - timestamps.to_seconds(fetched)) < FRESH_SECONDS)


def likely_lines(plan: Plan) -> list[Merge | Prune | Review]:
    """Return the lines of a plan that count as waiting, the most pressing first."""
    others = [review for review in plan.likely_reviews if review.kind != "contradiction"]
    return [*plan.contradictions, *plan.merges, *plan.prunes, *others]
