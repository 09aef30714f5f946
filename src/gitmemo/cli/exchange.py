"""These commands work with other tools: import, export and bridge."""

import json
import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import click

from gitmemo import ImportReport, Remark
from gitmemo.cli.app import App, in_parts
from gitmemo.cli.options import SCOPE, command, filter_options
from gitmemo.cli.upkeep import offer_model
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory, store_kind
from gitmemo.model.text import one_line, plural, printable

_MAX_LISTED = 20


@command("import", asks=True)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True), metavar="PATH...")
@click.option("-s", "--scope", type=SCOPE, help="Put everything in this scope.")
@click.option("-n", "--dry-run", is_flag=True, help="Only show what would be imported.")
def import_(app: App, paths: tuple[str, ...], scope: str | None, dry_run: bool) -> int:
    """Import memory from another tool, from notes or from an export.

    It recognises Claude Code's memory folder, mem0, dsh-mnemo, CLAUDE.md, AGENTS.md, Cursor rules,
    Copilot instructions, Cline's rules and memory bank, decision records, Markdown notes and JSON
    Lines. Another tool's private memory, and files that git ignores or that lie outside the
    checkout, stay personal unless you give --scope. Before anything goes to a team, it asks.

    \b
    Examples:
      gitmemo import CLAUDE.md .cursor/rules --dry-run
      gitmemo import mem0-export.json --scope project
    """
    exchange = app.memories.exchange
    remotes = {kind: app.memories.team.remote(org=kind == "org") for kind in ("project", "org")}
    urls = {kind: remote.url for kind, remote in remotes.items() if remote and remote.may_push}
    if urls and not dry_run and (app.is_agents or not app.says_yes):
        _agree_to_share(app, exchange.import_path(*paths, scope=scope, dry_run=True), urls)
    with app.progress() as progress:
        report = exchange.import_path(*paths, scope=scope, dry_run=dry_run, progress=progress)
    if report.added and not dry_run:
        app.memories.recall.index_keywords()
    result = {
        "added": len(report.added),
        "present": len(report.present),
        "replaced": [memory.id for memory in report.replaced],
        "skipped": report.skipped,
        "warnings": report.warnings,
        "dry_run": dry_run,
    }
    app.answer(result | {"memories": report.added}, _summary(report, dry_run))
    if not report.understood:
        hint = "`gitmemo import --help` lists the formats."
        return app.fail(f"Found no memories in {', '.join(paths)}", hint)
    if report.added and not dry_run:
        offer_model(app)
    return 0


@command("export")
@click.option(
    "-f",
    "--format",
    "kind",
    type=click.Choice(["jsonl", "markdown", "agents"], case_sensitive=False),
    help="JSON Lines (the default), a digest, or a block in AGENTS.md.",
)
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="The file to write.")
@filter_options
def export(app: App, kind: str | None, output: str | None, **filters: Any) -> None:
    """Export memories as JSON Lines, as Markdown or into AGENTS.md.

    JSON Lines hold everything, retired memories too. The digest has what is recalled here. The
    block in AGENTS.md has only the team's memories, and leaves the rest of that file alone.

    \b
    Examples:
      gitmemo export > backup.jsonl
      gitmemo export --format markdown --output memory.md
      gitmemo export --format agents
    """
    exchange, chosen = app.memories.exchange, Filter(**filters)
    kind = kind or _kind_of(output or "")
    if kind == "agents":
        path = output or os.path.join(app.memories.root, "AGENTS.md")
        written, omitted = exchange.write_agents_block(path, chosen)
        rest = f"\n{plural(omitted)} did not fit." if omitted else ""
        result = {"file": path, "written": written, "omitted": omitted}
        app.answer(result, f"Wrote {plural(written)} to {path}{rest}")
    elif kind == "markdown":
        text = exchange.digest(chosen)
        _deliver(app, [text], output, lambda: {"text": text})
    else:
        lines = exchange.export(chosen._replace(everything=True))
        parts = (f"{part}\n" for part in in_parts(lines))  # A large export is never held whole.
        _deliver(app, parts, output, lambda: list(map(json.loads, lines)))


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
    if was_on and not exchange.is_bridged:
        lines.append("The bridge is off.")
    elif exchange.is_bridged and not was_on:
        lines.append("The bridge is on. To stop it, add --off.")
    app.answer(report._asdict() | {"enabled": exchange.is_bridged}, lines)


def point_out_sources(app: App) -> None:
    """Tell the user of `init` what could be imported from other tools."""
    if sources := app.memories.exchange.sources():
        app.say("Found memory and instructions from other tools. To bring them along:")
        for source in sources:
            app.say(f"  gitmemo import {shlex.quote(_short(source))}")
        if any(os.path.isfile(os.path.join(source, "MEMORY.md")) for source in sources):
            app.say("Or keep Claude Code's memory in step, both ways: gitmemo bridge claude")


def _agree_to_share(app: App, rehearsal: ImportReport, urls: dict[str, str]) -> None:
    """Ask before memories go to these URLs, of which each kind of store may have one."""
    # A memory that is there already may gain a tag, a path or a pin.
    same_ids = Filter(ids=tuple(memory.id for memory in rehearsal.present), everything=True)
    stored = {memory.id: memory for memory in app.memories.list(same_ids)}
    changed = [memory for memory in rehearsal.present if memory != stored.get(memory.id)]
    touched = [*rehearsal.added, *changed, *rehearsal.replaced]
    going = [memory for memory in touched if store_kind(memory.scope) in urls]
    for kind, url in urls.items():
        if lines := [_preview(memory) for memory in going if store_kind(memory.scope) == kind]:
            app.say("\n".join(_listed(f"These would go to {url}:", lines)))
    if going:
        app.confirm_sending(f"Give the team {plural(len(going))}?")


def _preview(memory: Memory) -> str:
    status = "" if memory.is_active else f", {memory.status}"
    return f"{memory.scope} {memory.type}{status}: {one_line(memory.text)}"


def _kind_of(output: str) -> str:
    """Guess the format from the name, so that `--output AGENTS.md` never replaces that file."""
    name = os.path.basename(output).lower()
    if name in ("agents.md", "claude.md", "gemini.md"):
        return "agents"
    return "markdown" if name.endswith(".md") else "jsonl"


def _deliver(
    app: App, parts: Iterable[str], output: str | None, as_json: Callable[[], Any]
) -> None:
    if output:
        with open(output, "w", encoding="utf-8", newline="\n") as file:
            file.writelines(parts)
        app.answer({"file": output}, f"Wrote {output}")
    elif app.wants_json:
        app.answer(as_json(), "")
    else:
        for part in parts:
            app.terminal.write(printable(part) if app.terminal.output_is_tty else part)


def _summary(report: ImportReport, dry_run: bool) -> Iterator[str]:
    if dry_run:
        yield from _listed("Would add:", list(map(_preview, report.added)))
    retired = [f"{memory.id} {_preview(memory)}" for memory in report.replaced]
    yield from _listed(
        f"{'Would retire' if dry_run else 'Retired'}, as its source changed:", retired
    )
    yield from _listed("Warnings:", list(map(_remark_line, report.warnings)))
    yield from _listed("Skipped:", list(map(_remark_line, report.skipped)))
    verb = "Would add" if dry_run else "Added"
    scopes = Counter(memory.scope for memory in report.added)
    where = ", ".join(f"{number:,} {scope}" for scope, number in scopes.most_common())
    by_scope = f" ({where})" if where else ""
    yield (
        f"{verb} {plural(len(report.added))}{by_scope}; "
        f"{len(report.present):,} already there; {len(report.skipped):,} skipped."
    )


def _listed(heading: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield heading
        yield from (f"  {line}" for line in lines[:_MAX_LISTED])
    if len(lines) > _MAX_LISTED:
        yield f"  and {len(lines) - _MAX_LISTED:,} more, which --json lists."


def _remark_line(remark: Remark) -> str:
    return f"{_short(remark.file)}:{remark.line}: {remark.reason}"


def _short(path: str) -> str:
    return "." if path == os.getcwd() else path.removeprefix(os.path.join(os.getcwd(), ""))
