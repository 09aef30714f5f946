"""A PageRequest is what every view gets: the request, the memories, and the ways to answer."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar, cast
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from gitmemo import Memories, Revision, SyncState
from gitmemo.model.disputes import Dispute
from gitmemo.model.memory import Memory
from gitmemo.web.render import render
from gitmemo.web.state import Answer, AppState, Flash

PAGE_SIZE = 25
_QUICK_TO_COUNT = 500

Item = TypeVar("Item")


class Sidebar(NamedTuple):
    disputes: int
    captured: int
    remotes: Sequence[SyncState]

    @property
    def sync(self) -> tuple[str, str]:
        """The state of sync is a kind of message, and a few words."""
        if not self.remotes:
            return "", "Not shared"
        if any(remote.error for remote in self.remotes):
            return "error", "Sync failed"
        ahead = sum(remote.ahead for remote in self.remotes)
        behind = sum(remote.behind for remote in self.remotes)
        gaps = [f"{n:,} {side}" for n, side in ((ahead, "ahead"), (behind, "behind")) if n]
        return ("warning", ", ".join(gaps)) if gaps else ("done", "In sync")


class Page(NamedTuple, Generic[Item]):
    items: Sequence[Item]
    number: int
    has_more: bool


class PageRequest:
    def __init__(
        self, http: Request, form: dict[str, str], state: AppState, memories: Memories
    ) -> None:
        self.form = form
        self.query = http.query_params
        self.state = state
        self.memories = memories
        self.place: str = http.path_params["place"]
        self.top: str = http.scope["root_path"]
        self.root = f"{self.top}/{self.place}"
        self.wants_recount = False
        self._http = http

    @property
    def memory(self) -> Memory:
        """This is the memory that the address names."""
        return self.memories.get(self._http.path_params["id"])

    @property
    def disputes(self) -> list[Dispute]:
        return self.until_changed("disputes", self.memories.team.conflicts)

    @cached_property
    def disputed(self) -> set[str]:
        return {memory_id for dispute in self.disputes for memory_id in dispute.ids}

    @cached_property
    def sidebar(self) -> Sidebar:
        return Sidebar(
            len(self.disputes),
            self.until_changed("captured", self.memories.inbox.count),
            # A push in the background changes no memory, so this is soon asked again.
            self.until_changed("remotes", self.memories.team.states, seconds=2),
        )

    def link(self, **changes: Any) -> str:
        """Return a link to the first page of this address, with some of its query changed."""
        values = {**self.query, "page": None, "recount": None, **changes}
        return "?" + urlencode({name: value for name, value in values.items() if value})

    def paged(self, fetch: Callable[[int, int], Sequence[Item]]) -> Page[Item]:
        """Return the page that the query asks for. `fetch` takes a limit and how many to skip."""
        asked = self.query.get("page", "")
        number = max(1, int(asked)) if asked.isdecimal() and len(asked) < 8 else 1
        items = fetch(PAGE_SIZE + 1, (number - 1) * PAGE_SIZE)
        return Page(items[:PAGE_SIZE], number, len(items) > PAGE_SIZE)

    def page_of(self, items: Sequence[Item]) -> Page[Item]:
        return self.paged(lambda limit, skip: items[skip : skip + limit])

    def until_changed(self, name: Hashable, ask: Callable[[], Answer], seconds: int = 60) -> Answer:
        """Keep an answer until the memories change, so that no page has to read a whole store."""
        return self.state.cache.get((self.place, name), self._revision.mark, ask, seconds)

    def counted(self, name: Hashable, ask: Callable[[], Answer]) -> Answer | None:
        """Counting a large store takes far longer than listing a page of it.

        So the page first shows the last count, if there is one, and then asks for a recount.
        """
        if self._revision.size <= _QUICK_TO_COUNT or "recount" in self.query:
            return self.until_changed(name, ask)
        answer, is_current = self.state.cache.last((self.place, name), self._revision.mark)
        if not is_current:
            self.wants_recount = True
        return cast(Answer | None, answer)

    def say(self, text: str, kind: str = "done", way_back: tuple[str, str] | None = None) -> None:
        self.state.say(Flash(kind, text, way_back))

    def show(self, template: str, status: int = 200, **context: Any) -> Response:
        self._pass_on_notices("notice")
        known = {
            "request": self,
            "root": self.root,
            "memories": self.memories,
            "messages": () if "recount" in self.query else self.state.take_messages(),
        }
        content = render(template, known | context)
        return HTMLResponse(content, status, {"Cache-Control": "no-store"})

    def go(self, path: str) -> Response:
        self._pass_on_notices("warning")
        return RedirectResponse(self.root + path, 303)

    def go_back(self) -> Response:
        """Redirect to the page whose button was pressed."""
        own = f"{self._http.headers.get('origin')}{self.root}/"
        referrer = self._http.headers.get("referer", "")
        return self.go("/" + (referrer.removeprefix(own) if referrer.startswith(own) else ""))

    @cached_property
    def _revision(self) -> Revision:
        return self.memories.revision()

    def _pass_on_notices(self, kind: str) -> None:
        for notice in self.memories.take_notices():
            self.say(notice, kind)
