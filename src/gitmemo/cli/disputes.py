"""conflicts and resolve."""

import click

from gitmemo.cli.app import App, command, style
from gitmemo.cli.display import acknowledgement, indented
from gitmemo.cli.options import read_text
from gitmemo.model.text import one_line
from gitmemo.store.disputes import Dispute, dispute_of


@command("conflicts")
def conflicts(app: App) -> None:
    """List the disputes, with every version and its author.

    \b
    Example:
      gitmemo conflicts
    """
    disputes = app.memories.team.conflicts()
    app.answer(disputes, map(described, disputes) if disputes else "No disputes.", page=True)


@command("resolve")
@click.argument("reference", metavar="ID")
@click.option("--keep", type=click.IntRange(1), metavar="N", help="Keep version N.")
@click.option("--both", is_flag=True, help="Keep every version, each as its own memory.")
@click.option("--text", help="Replace them with this. With -, it is read from standard input.")
def resolve(app: App, reference: str, keep: int | None, both: bool, text: str | None) -> None:
    """Settle a dispute: keep one version, keep both, or give new text.

    \b
    Examples:
      gitmemo resolve k3f9 --keep 2
      gitmemo resolve k3f9 --text "Staging listens on 8080, production on 80"
    """
    choices = (keep is not None) + both + (text is not None)
    if choices == 0 and app.is_interactive:
        dispute = dispute_of(app.memories.workspace, app.memories.get(reference))
        app.say(described(dispute))
        numbers = [str(number) for number in range(1, len(dispute.versions) + 1)]
        answer = click.prompt("Keep", type=click.Choice([*numbers, "both", "new"]), err=True)
        keep, both = int(answer) if answer in numbers else None, answer == "both"
        text = click.prompt("New text", err=True) if answer == "new" else None
    elif choices != 1:
        raise click.UsageError("Give one of --keep N, --both and --text.")
    kept = app.memories.team.resolve(reference, keep, both, text and read_text(text))
    app.answer(kept, (acknowledgement("Kept", memory) for memory in kept))


def described(dispute: Dispute) -> str:
    first = dispute.memories[0]
    subject = (
        f"text of {first.id}" if dispute.kind == "text" else f"key {one_line(first.key or '')}"
    )
    lines = [f"{style('Dispute', 'red')} over the {subject}:"]
    for number, version in enumerate(dispute.versions, 1):
        holder = f"{dispute.ids[number - 1]} " if dispute.kind == "key" else ""
        lines += [f"  {number}. {holder}by {one_line(version.author or 'unknown')}"]
        lines += [indented(version.text, 5)]
    lines.append(f"Settle it: gitmemo resolve {first.id} --keep N | --both | --text TEXT")
    return "\n".join(lines)
