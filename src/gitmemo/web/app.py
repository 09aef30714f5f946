"""The page is served on loopback. Each address has a view, and only a POST changes anything."""

import os
import socket
import sqlite3
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from gitmemo import report_crash
from gitmemo.errors import GitmemoError, NotFoundError
from gitmemo.web.request import PageRequest
from gitmemo.web.security import MAX_BODY_BYTES, Guard
from gitmemo.web.state import HERE, AppState
from gitmemo.web.views import agent, browse, curate, dream, history, inbox, news, settings

_LOOPBACK = "127.0.0.1"

View = Callable[[PageRequest], Response]
PAGES: dict[str, View] = {
    "/": browse.listing,
    "/news": news.show,
    "/projects": browse.projects,
    "/new": curate.new,
    "/memories/{id}": browse.memory,
    "/memories/{id}/edit": curate.edit,
    "/memories/{id}/purge": curate.warn_of_purge,
    "/history": history.timeline,
    "/history/{id}": history.entry,
    "/inbox": inbox.first_waiting,
    "/inbox/disputes": inbox.disputes,
    "/inbox/proposals": inbox.proposals,
    "/inbox/dream": dream.plan,
    "/agent": agent.context,
    "/settings": settings.show,
}
ACTIONS: dict[str, View] = {
    "/new": curate.create,
    "/memories/{id}/edit": curate.save,
    "/memories/{id}/pin": curate.pin,
    "/memories/{id}/unpin": curate.unpin,
    "/memories/{id}/forget": curate.forget,
    "/memories/{id}/restore": curate.restore,
    "/memories/{id}/confirm": curate.confirm,
    "/memories/{id}/purge": curate.purge,
    "/memories/{id}/withdraw": curate.withdraw,
    "/memories/{id}/resolve": inbox.resolve,
    "/memories/{id}/promote": inbox.promote,
    "/memories/{id}/keep": inbox.keep,
    "/memories/{id}/drop": inbox.drop,
    "/inbox/dream": dream.apply,
    "/news": news.mark_read,
    "/fetch": news.fetch,
    "/undo": history.undo,
    "/settings": settings.save,
    "/sync": settings.sync,
}


class Server:
    """A Server listens from the moment that it is made, so `url` can be opened before `run`."""

    def __init__(self, folder: str, port: int) -> None:
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise GitmemoError(
                f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}.",
                "Leave out --port to take a free one.",
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._guard = Guard(build_app(AppState(folder)))
        origin = f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}"
        self.url = f"{origin}/{self._guard.token}/"
        self.ticket_url = f"{origin}/{self._guard.ticket}/"

    def run(self) -> None:
        config = uvicorn.Config(
            self._guard,
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            http="h11",
            h11_max_incomplete_event_size=MAX_BODY_BYTES,  # A whole prompt travels in an address.
            proxy_headers=False,
            server_header=False,
        )
        uvicorn.Server(config).run([self._socket])


def build_app(state: AppState) -> Starlette:
    return Starlette(
        routes=[
            Route("/", _enter),
            Mount("/static", StaticFiles(packages=[("gitmemo.web", "static")])),
            *(_route(state, "GET", path, view) for path, view in PAGES.items()),
            *(_route(state, "POST", path, view) for path, view in ACTIONS.items()),
        ]
    )


async def _enter(http: Request) -> Response:
    return RedirectResponse(f"{http.scope['root_path']}/{HERE}/news", 303)


def _route(state: AppState, method: str, path: str, view: View) -> Route:
    async def endpoint(http: Request) -> Response:
        if not state.has(http.path_params["place"]):
            raise HTTPException(404)
        async with http.form(max_files=0, max_part_size=MAX_BODY_BYTES) as sent:
            form = {name: str(value) for name, value in sent.items()}
        try:
            return await run_in_threadpool(_answer, state, view, http, form)
        except Exception as error:
            return PlainTextResponse(report_crash(error), 500)

    return Route("/{place}" + path, endpoint, methods=[method])


def _answer(state: AppState, view: View, http: Request, form: dict[str, str]) -> Response:
    with state.borrow(http.path_params["place"]) as memories:
        request = PageRequest(http, form, state, memories)
        try:
            return view(request)
        except GitmemoError as error:
            failure = error
        except (OSError, sqlite3.OperationalError) as error:
            failure = GitmemoError(f"{error}.", "Check free space and permissions.")
        if http.method == "POST":
            typed = "\n\n".join(text for name, text in form.items() if name.startswith("text"))
            request.complain(failure, typed.strip())
            return request.go_back()
        status = 404 if isinstance(failure, NotFoundError) else 400
        return request.show("error.html", status, error=failure)
