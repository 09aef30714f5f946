"""A PageRequest is what every view gets: the request, the memories, and the ways to answer."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, TypeVar, cast
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from gitmemo import Memories, Plan, Revision, SyncState, Unmerged
from gitmemo.errors import ChangedError, GitmemoError, SecretError
from gitmemo.model.disputes import Dispute
from gitmemo.model.memory import Memory
from gitmemo.web.forms import fingerprint
from gitmemo.web.render import render
from gitmemo.web.sidebar import Sidebar, is_fresh, likely_lines
from gitmemo.web.state import Answer, AppState, Flash

PAGE_SIZE = 25
_QUICK_TO_COUNT = 500
_PLAN_SECONDS = 600
_COUNTING, _PLANNING = 1, 2  # Slow answers come in stages, so that no count waits for a plan.

Item = TypeVar("Item")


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
        self.next_recount: int | None = None  # The page lacks answers of this stage.
        self._http = http

    @property
    def memory(self) -> Memory:
        """This is the memory that the address names."""
        return self.memories.get(self.named)

    @property
    def named(self) -> str:
        """This is the id in the address."""
        return str(self._http.path_params["id"])

    @property
    def disputes(self) -> list[Dispute]:
        return self.until_changed("disputes", self.memories.team.conflicts)

    @cached_property
    def disputed(self) -> set[str]:
        return {memory_id for dispute in self.disputes for memory_id in dispute.ids}

    @cached_property
    def unmerged(self) -> dict[str, Unmerged]:
        requests = [remote.pull_request for remote in self._remotes if remote.pull_request]
        if not requests:
            return {}
        found = self.until_changed(("unmerged", *requests), self.memories.team.unmerged)
        return {each.memory.id: each for each in found}

    @cached_property
    def has_news(self) -> bool | None:
        """A view that has read the news sets this."""
        return self.counted("news", self.memories.has_news)

    @cached_property
    def sidebar(self) -> Sidebar:
        plan = self.plan_if_known()
        return Sidebar(
            self.has_news,
            len(self.disputes),
            self.until_changed("proposals", self.memories.inbox.count),
            plan and len(likely_lines(plan)),
            self._remotes,
        )

    @property
    def should_fetch(self) -> bool:
        """The page fetches when it is opened, and again when what it knows has grown old."""
        tried = self.state.fetched_at.get(self.place)
        return not is_fresh(tried) and (tried is None or bool(self._remotes))

    @property
    def mark(self) -> str:
        """A script can tell by this that a later answer is about other memories."""
        return fingerprint([self._revision.mark])

    @property
    def is_recount(self) -> bool:
        """A script asks for the slow parts of a page that is already shown."""
        return "recount" in self.query

    @property
    def came_from(self) -> str | None:
        """This is the page whose link or button was pressed, as a path after `root`."""
        host, referrer = self._http.headers["host"], self._http.headers.get("referer", "")
        own = f"http://{host}{self.root}/"
        return "/" + referrer.removeprefix(own) if referrer.startswith(own) else None

    @contextmanager
    def as_shown(self) -> Iterator[Memory]:
        """Yield the memory of the address for a decision, unless its button showed another."""
        memory = self.memory
        self.check_seen([memory])
        with self.memories.unchanged(memory):
            yield memory

    def check_seen(self, now: Sequence[object], field: str = "seen") -> None:
        """Raise if the form carries the fingerprint of something other than this."""
        if self.form.get(field) not in (None, fingerprint(now)):
            raise ChangedError("That changed meanwhile, so nothing was done.", "Look at it again.")

    def plan(self, with_skipped: bool = False, related: bool = False) -> Plan:
        """Return dream's plan. A skip changes no memory, so the one that is kept has every line."""
        dreams = self.memories.dreams
        ask = partial(dreams.plan, skipped=True, related=related)
        found = self.until_changed(("plan", related), ask, _PLAN_SECONDS)
        return found if with_skipped else dreams.without_skipped(found)

    def plan_if_known(self) -> Plan | None:
        """Even a small store's plan takes too long for a page to wait for."""
        return self.plan() if self._can_answer(("plan", False), _PLANNING) else None

    def link(self, **changes: Any) -> str:
        """Return a link to the first page of this address, with some of its query changed."""
        values = {**self.query, "page": None, "recount": None, **changes}
        return "?" + urlencode({name: value for name, value in values.items() if value})

    def paged(self, fetch: Callable[[int, int], Sequence[Item]]) -> Page[Item]:
        """Return the page that the query asks for. `fetch` takes a limit and how many to skip."""
        asked = self.query.get("page", "")
        number = max(1, int(asked)) if asked.isdecimal() and len(asked) < 8 else 1
        # A decision may have emptied the last page.
        for tried in dict.fromkeys((number, max(1, number - 1), 1)):
            if items := fetch(PAGE_SIZE + 1, (tried - 1) * PAGE_SIZE):
                return Page(items[:PAGE_SIZE], tried, len(items) > PAGE_SIZE)
        return Page([], 1, False)

    def page_of(self, items: Sequence[Item]) -> Page[Item]:
        return self.paged(lambda limit, skip: items[skip : skip + limit])

    def until_changed(self, name: Hashable, ask: Callable[[], Answer], seconds: int = 60) -> Answer:
        """Keep an answer until the memories change, so that no page has to read a whole store."""
        answer, is_current = self.state.cache.last((self.place, name), self._revision.mark)
        if is_current:
            return cast(Answer, answer)
        return self.state.cache.get(
            (self.place, name), lambda: self.memories.revision().mark, ask, seconds
        )

    def counted(
        self, name: Hashable, ask: Callable[[], Answer], seconds: int = 60
    ) -> Answer | None:
        """Counting a large store takes far longer than listing a page of it.

        So the page is first shown without a count that is out of date, and then asks for a recount.
        """
        is_at_hand = self._revision.size <= _QUICK_TO_COUNT or self._can_answer(name, _COUNTING)
        return self.until_changed(name, ask, seconds) if is_at_hand else None

    def expire(self, *names: str) -> None:
        """Drop answers that an action changes with no commit."""
        for name in names:
            self.state.cache.drop((self.place, name))

    def complain(self, error: GitmemoError, typed: str = "") -> None:
        self.state.say(Flash("error", advice_on(error), None, typed, self._is_from_script))

    def say(self, text: str, kind: str = "done", way_back: tuple[str, str] | None = None) -> None:
        self.state.say(Flash(kind, text, way_back, is_from_script=self._is_from_script))

    def show(self, template: str, status: int = 200, **context: Any) -> Response:
        self._pass_on_notices("warning" if self._http.method == "POST" else "notice")
        known = {
            "request": self,
            "root": self.root,
            "memories": self.memories,
            "messages": () if self.is_recount else self.state.take_messages(self._is_from_script),
        }
        content = render(template, known | context)
        return HTMLResponse(content, status, {"Cache-Control": "no-store"})

    def go(self, path: str) -> Response:
        self._pass_on_notices("warning")
        return RedirectResponse(self.root + path, 303)

    def go_back(self) -> Response:
        return self.go(self.came_from or "/")

    @property
    def _is_from_script(self) -> bool:
        return self._http.headers.get("sec-fetch-mode", "navigate") != "navigate"

    @cached_property
    def _revision(self) -> Revision:
        return self.memories.revision()

    @property
    def _remotes(self) -> list[SyncState]:
        """A push in the background changes no memory, so this is soon asked again."""
        return self.until_changed("remotes", self.memories.team.states, seconds=2)

    def _can_answer(self, name: Hashable, stage: int) -> bool:
        """Return whether a slow answer is at hand or is waited for. If not, ask for a recount."""
        is_waited_for = self.query.get("recount") in (str(stage), str(_PLANNING))
        if is_waited_for or self.state.cache.last((self.place, name), self._revision.mark)[1]:
            return True
        self.next_recount = min(stage, self.next_recount or stage)
        return False

    def _pass_on_notices(self, kind: str) -> None:
        for notice in self.memories.take_notices():
            self.say(notice, kind)


def advice_on(error: GitmemoError) -> str:
    """Return an error's words. A secret's hint names options, which a form does not have."""
    return f"{error.message} Take it out." if isinstance(error, SecretError) else str(error)
