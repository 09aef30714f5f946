"""These views show what is new and what needs the user, and fetch it from the team."""

from starlette.responses import Response

from gitmemo.errors import ChangedError
from gitmemo.model import timestamps
from gitmemo.web.request import PageRequest

_CHANGES_SHOWN = 10
_STALE_SECONDS = 2  # An edit of the code shows in no commit, so a check is soon out of date.


def show(request: PageRequest) -> Response:
    memories = request.memories
    news, plan = memories.news(), request.plan_if_known()
    # In a large store, these are found long before the whole plan is.
    contradictions = plan.contradictions if plan else None
    if contradictions is None and request.is_recount:
        contradictions = memories.dreams.contradictions()
    request.has_news = not news.is_empty
    request.expire("news")  # A notice comes with no commit.
    return request.show(
        "news.html",
        news=news,
        unfetched=[each for each in request.sidebar.remotes if each.error or each.behind],
        changes=news.changes(_CHANGES_SHOWN),
        proposals=memories.inbox.proposals(),
        contradictions=contradictions,
        stale=request.counted("stale", memories.recall.stale, _STALE_SECONDS),
    )


def mark_read(request: PageRequest) -> Response:
    news = request.memories.news()
    if request.form.get("seen") != news.mark:
        raise ChangedError("More has arrived meanwhile, so nothing was marked as read.")
    request.memories.mark_read(news)
    request.expire("news")
    return request.go("/news")


def fetch(request: PageRequest) -> Response:
    """A script calls this once the page is shown, so that nobody waits for the network."""
    request.state.fetched_at[request.place] = timestamps.now()
    request.memories.team.catch_up()
    request.expire("remotes")
    return request.go_back()
