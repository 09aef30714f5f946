"""Which view answers which address. Only a POST changes anything."""

import sqlite3
from collections.abc import Callable

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from gitmemo.errors import GitmemoError, NotFoundError
from gitmemo.web.guard import MAX_BODY_BYTES
from gitmemo.web.site import HERE, Message, Site
from gitmemo.web.views import agent, browse, curate, dream, history, inbox, settings
from gitmemo.web.visit import Visit

View = Callable[[Visit], Response]

PAGES: dict[str, View] = {
    "/": browse.listing,
    "/projects": browse.projects,
    "/new": curate.new,
    "/memories/{id}": browse.memory,
    "/memories/{id}/edit": curate.edit,
    "/memories/{id}/purge": curate.warn_of_purge,
    "/history": history.timeline,
    "/inbox": inbox.disputes,
    "/inbox/captured": inbox.captured,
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
    "/memories/{id}/resolve": inbox.resolve,
    "/memories/{id}/promote": inbox.promote,
    "/memories/{id}/keep": inbox.keep,
    "/memories/{id}/drop": inbox.drop,
    "/inbox/dream": dream.apply,
    "/undo": history.undo,
    "/settings": settings.save,
    "/sync": settings.sync,
}


def build_app(site: Site) -> Starlette:
    return Starlette(
        routes=[
            Route("/", _enter),
            Mount("/static", StaticFiles(packages=[("gitmemo.web", "static")])),
            *(_route(site, "GET", path, view) for path, view in PAGES.items()),
            *(_route(site, "POST", path, view) for path, view in ACTIONS.items()),
        ]
    )


async def _enter(request: Request) -> Response:
    return RedirectResponse(f"{request.scope['root_path']}/{HERE}/", 303)


def _route(site: Site, method: str, path: str, view: View) -> Route:
    async def endpoint(request: Request) -> Response:
        if not site.has(request.path_params["place"]):
            raise HTTPException(404)
        async with request.form(max_files=0, max_part_size=MAX_BODY_BYTES) as sent:
            form = {name: str(value) for name, value in sent.items()}
        return await run_in_threadpool(_answer, site, view, request, form)

    return Route("/{place}" + path, endpoint, methods=[method])


def _answer(site: Site, view: View, request: Request, form: dict[str, str]) -> Response:
    with site.borrow(request.path_params["place"]) as memories:
        visit = Visit(request, form, site, memories)
        try:
            return view(visit)
        except GitmemoError as error:
            failure = error
        except (OSError, sqlite3.OperationalError) as error:
            failure = GitmemoError(f"{error}.", "Check free space and permissions.")
        if request.method == "POST":
            typed = "\n\n".join(text for name, text in form.items() if name.startswith("text"))
            site.say(Message("error", str(failure), typed=typed.strip()))
            return visit.go_back()
        status = 404 if isinstance(failure, NotFoundError) else 400
        return visit.show("error.html", status, error=failure)
