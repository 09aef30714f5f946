"""verify."""

import os

import click

from gitmemo.cli.app import App, command, style
from gitmemo.cli.display import acknowledgement
from gitmemo.model.text import one_line, plural
from gitmemo.shipped import shipped_text
from gitmemo.store import team_settings
from gitmemo.store.verify import Finding, Verdict, verify_folder, verify_store


@command("verify")
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False))
@click.option("--confirm", multiple=True, metavar="ID", help="Say that a stale one is still true.")
@click.option("--strict", is_flag=True, help="Also fail if a memory is stale.")
@click.option(
    "--ci", type=click.Choice(["github", "gitlab"]), help="Print a CI job that runs this."
)
def verify(
    app: App, folder: str | None, confirm: tuple[str, ...], strict: bool, ci: str | None
) -> int:
    """Check memories for bad format, secrets and dangling links, and list stale ones.

    With FOLDER, or in a checkout of a memory branch, it checks those files and needs no store.

    \b
    Examples:
      gitmemo verify
      gitmemo verify --confirm k3f9x2ab7q
      gitmemo verify path/to/memory-branch
    """
    if sum(map(bool, (folder, confirm, ci))) > 1:
        raise click.UsageError("Give only one of FOLDER, --confirm and --ci.")
    if ci:
        job = shipped_text(f"templates/ci/{ci}.yml")
        app.answer({"text": job}, job.rstrip())
        return 0
    if confirm:
        found = [app.memories.get(reference) for reference in confirm]
        confirmed = [app.memories.recall.confirm(memory.id) for memory in found]
        app.answer(confirmed, (acknowledgement("Confirmed", memory) for memory in confirmed))
        return 0
    folder = folder or _memory_checkout(app)
    memories, findings = verify_folder(folder) if folder else _verify_stores(app)
    is_sound = not any(strict or finding.kind != "stale" for finding in findings)
    app.answer(
        {"ok": is_sound, "memories": memories, "findings": findings},
        [*map(_line, findings), _summary(memories, findings)],
    )
    return int(not is_sound)


def _memory_checkout(app: App) -> str | None:
    workspace = app.memories.workspace
    root = workspace.checkout.root or workspace.checkout.folder
    has_settings = os.path.lexists(os.path.join(root, team_settings.FILE))
    return root if has_settings and not workspace.is_inside_store else None


def _verify_stores(app: App) -> Verdict:
    workspace = app.memories.workspace
    verdicts = [verify_store(workspace, store) for store in workspace.refresh()]
    findings = [finding for verdict in verdicts for finding in verdict.findings]
    findings += [
        Finding("stale", memory.file, f"{memory.id} {one_line(memory.text, 60)} ({stale.reason})")
        for stale in app.memories.recall.stale()
        for memory in [stale.memory]
    ]
    app.show_notices(already_shown=True)
    return Verdict(sum(verdict.memories for verdict in verdicts), findings)


def _line(finding: Finding) -> str:
    look = "yellow" if finding.kind == "stale" else "red"
    return f"{style(f'{finding.kind:6}', look)}  {finding.message}"


def _summary(memories: int, findings: list[Finding]) -> str:
    stale = sum(finding.kind == "stale" for finding in findings)
    summary = f"Checked {plural(memories)}: {plural(len(findings) - stale, 'problem')}"
    if not stale:
        return f"{summary}."
    return (
        f"{summary}, {stale:,} stale. Edit each, forget it, or run `gitmemo verify --confirm ID`."
    )
