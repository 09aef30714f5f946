"""bridge."""

import click

from gitmemo.cli.app import App, command
from gitmemo.model.text import plural


@command("bridge")
@click.argument("host", type=click.Choice(["claude"], case_sensitive=False))
@click.option("--once", is_flag=True, help="Run it now, without turning it on.")
@click.option("--off", is_flag=True, help="Turn it off, and remove the team's notes and lines.")
def bridge(app: App, host: str, once: bool, off: bool) -> None:
    """Keep Claude Code's memory folder and gitmemo in step.

    What Claude Code saves becomes personal memories, and the team's memories appear in its folder.
    From then on the bridge runs by itself when an agent's session starts or goes idle.

    \b
    Example:
      gitmemo bridge claude
    """
    if once and off:
        raise click.UsageError("Give --once or --off, not both.")
    exchange = app.memories.exchange
    was_on = exchange.is_bridged
    report = exchange.bridge(enable=None if once else not off)
    for problem in report.problems:
        app.warn(problem)
    changes = f"Changed {plural(len(report.saved))} and {plural(len(report.written), 'file')}."
    lines = [
        f"Claude Code's folder: {report.folder}",
        changes if report.saved or report.written else "Already in step.",
    ]
    if report.mirrored:
        lines.append(f"The folder has {plural(report.mirrored)} of the team's.")
    if any(memory.is_active for memory in report.saved):
        lines.append("What came from the folder is personal. `gitmemo review` shares it.")
    if exchange.is_bridged != was_on:
        lines.append("The bridge is off." if off else "The bridge is on. To stop it, add --off.")
    app.answer(report._asdict() | {"enabled": exchange.is_bridged}, lines)
