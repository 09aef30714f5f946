"""purge."""

import click

from gitmemo.cli.app import App, command
from gitmemo.model.secrets import redact
from gitmemo.model.text import one_line, plural


@command("purge", asks=True)
@click.argument("reference", metavar="[ID]", required=False)
@click.option("--secrets", is_flag=True, help="Redact the secrets in all unpushed commits instead.")
def purge(app: App, reference: str | None, secrets: bool) -> None:
    """Erase a memory from all history, here and on the remote.

    To retire a memory and keep its history, use `forget`.

    \b
    Examples:
      gitmemo purge k3f9
      gitmemo purge --secrets
    """
    team = app.memories.team
    if secrets == bool(reference):
        raise click.UsageError("Give one of ID and --secrets.")
    if not reference:
        app.confirm("Redact the secrets in your unpushed commits, for good?")
        redacted = team.purge_secrets()
        return app.answer({"redacted": redacted}, f"Redacted {plural(redacted, 'secret')}.")
    plan = team.plan_purge(reference)
    if app.is_interactive:  # An id alone is no way to tell that it is the right one.
        app.say(one_line(redact(app.memories.get(reference).text), 200))
    app.warn(plan.warning)
    app.confirm("Purge it?")
    app.memories.purge(plan)
    done = "Redacted the secret in" if plan.only_secrets else "Purged"
    app.answer(plan, f"{done} {', '.join(plan.ids)}")
