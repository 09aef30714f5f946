"""init."""

import click

from gitmemo.agents import git_hooks
from gitmemo.cli.app import App, command
from gitmemo.cli.exchange import point_out_sources
from gitmemo.cli.index import offer_model
from gitmemo.cli.install import offer_agents
from gitmemo.errors import GitmemoError
from gitmemo.git.checkout import project_of_url, remote_url, without_credentials
from gitmemo.model.text import plural
from gitmemo.store.remote import remote_of

_LOOK_FOR_TEAM_SECONDS = 10


@command("init", asks=True)
@click.option("--hooks/--no-hooks", default=True, help="Install the git hooks.")
def init(app: App, hooks: bool) -> None:
    """Set up memory for this checkout, and pull the team's if there is any.

    It sends nothing: `share` does that. Running it again is safe.

    \b
    Example:
      gitmemo init
    """
    _offer_upstream(app)
    memories = app.memories
    workspace = memories.workspace
    store = memories.create_store()
    assert store.project
    app.say(f"Memories of {store.project.id} are kept in {store.folder}")
    if store not in memories.team.shared_stores and remote_url(workspace.checkout):
        _pull_from_team(app)
    if hooks:
        _install_hooks(app)
    agents = offer_agents(app)
    offer_model(app)
    point_out_sources(app)
    remote = remote_of(store)
    steps = ["Next:", '  gitmemo remember "Something worth keeping"']
    if not (remote and remote.may_push):
        steps.append("  gitmemo share    sends your memories to the team")
    facts = {"project": store.project.id, "path": store.folder, "shared": bool(remote)}
    app.answer(facts | {"agents": agents}, steps)


def _offer_upstream(app: App) -> None:
    """A fork's memories would otherwise be apart from those of the project that it serves."""
    workspace = app.memories.workspace
    checkout = workspace.checkout
    url = checkout.remotes.get("upstream")
    if not url or "gitmemo.remote" in checkout.config or checkout.remote == "upstream":
        return
    if project_of_url(url) == workspace.project:
        return
    if app.offer(f"This looks like a fork. Use the memories of {without_credentials(url)}?"):
        checkout.note("gitmemo.remote", "upstream")
        workspace.follow_checkout()
        if warning := app.memories.team.follow_id_change():
            app.warn(warning)
    else:
        app.say("To use upstream's memories, run `git config gitmemo.remote upstream`.")


def _pull_from_team(app: App) -> None:
    team = app.memories.team
    try:
        plan = team.plan_share(timeout=_LOOK_FOR_TEAM_SECONDS)
        if plan.other_project:
            app.say(f"The remote has memories of {plan.other_project}. `gitmemo share` joins them.")
        elif plan.remote_commit:
            pulled = team.share(plan, may_push=False)
            active = sum(arrival.after.is_active for arrival in pulled.received)
            app.say(f"Pulled {plural(active)} from the team. Yours stay here until you share.")
    except GitmemoError as error:
        app.warn(f"Could not look for the team's memories. {error.message}")


def _install_hooks(app: App) -> None:
    workspace = app.memories.workspace
    try:
        folder = git_hooks.hooks_folder(workspace)
    except GitmemoError as error:
        return app.say(f"No git hooks were installed. {error.message}")
    if git_hooks.is_shared(workspace, folder):
        app.say(f"Others use the hooks in {folder} too. `gitmemo install git` adds ours there.")
    elif git_hooks.install(workspace):
        app.say(f"Installed the git hooks {', '.join(git_hooks.NAMES)} in {folder}")
