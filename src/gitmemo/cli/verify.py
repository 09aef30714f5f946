"""This is the command that checks memories: their files, and whether the code still agrees."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from gitmemo import shipped_text
from gitmemo.cli.app import App, acknowledgement, style
from gitmemo.cli.options import command, count_given
from gitmemo.model.markup import opening
from gitmemo.model.memory import TEAM_SCOPES
from gitmemo.model.text import one_line, plural

if TYPE_CHECKING:
    from gitmemo import Finding, Stale, Verdict

_LOOKS = {"stale": "yellow", "unsure": "yellow"}
_ADVICE = "Edit each, forget it, or run `gitmemo verify --confirm ID`."
_TEXT_WIDTH = 300


@command("verify")
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False))
@click.option("--diff", "base", metavar="BASE", help="List what the changes since BASE touch.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github"]),
    help="With --diff: github prints annotations.",
)
@click.option("--confirm", multiple=True, metavar="ID", help="Say that a stale one is still true.")
@click.option("--strict", is_flag=True, help="Also fail if a memory is stale.")
@click.option(
    "--ci",
    type=click.Choice(["github", "gitlab", "pull-request"]),
    help="Print a CI job that runs this.",
)
@click.option("--background", is_flag=True, hidden=True)
def verify(
    app: App,
    folder: str | None,
    base: str | None,
    form: str | None,
    confirm: tuple[str, ...],
    strict: bool,
    ci: str | None,
    background: bool,
) -> int:
    """Check memories for bad format, secrets and dangling links, and list stale ones.

    With FOLDER, or in a checkout of a memory branch, it checks those files and needs no store.
    With --diff it needs none either: it then reads FOLDER, or the memories on the code's remote.

    \b
    Examples:
      gitmemo verify
      gitmemo verify --confirm k3f9x2ab7q
      gitmemo verify --diff origin/main
      gitmemo verify path/to/memory-branch
    """
    if count_given(folder or base, confirm, ci) > 1:
        raise click.UsageError("--confirm and --ci each go alone.")
    if form and base is None:
        raise click.UsageError("--format goes with --diff.")
    if base is not None:
        return _review(app, base, folder, form, strict)
    if background:
        if hasattr(os, "nice"):
            os.nice(10)
        app.memories.recall.check_in_background()
    elif ci:
        job = shipped_text(f"templates/ci/{ci}.yml")
        app.answer({"text": job}, job.rstrip())
    elif confirm:
        app.write_as_caller()
        confirmed = app.memories.recall.confirm_all(confirm)
        app.answer(confirmed, (acknowledgement("Confirmed", memory) for memory in confirmed))
    else:
        return _check(app, folder, strict)
    return 0


def _check(app: App, folder: str | None, strict: bool) -> int:
    from gitmemo import verify_folder

    verdict = verify_folder(folder) if folder else app.memories.verify()
    app.take_notices()  # The answer covers them.
    is_sound = verdict.is_sound(strict)
    lines = [*map(_finding_line, verdict.findings), *_summary(verdict)]
    app.answer({"ok": is_sound, **verdict._asdict()}, lines)
    return 0 if is_sound else 1


def _review(app: App, base: str, folder: str | None, form: str | None, strict: bool) -> int:
    found = app.memories.touched_by(base, folder)
    if form == "github":  # Everyone who can see the pull request reads these.
        found = [stale for stale in found if stale.memory.scope in TEAM_SCOPES]
    app.wants_json = app.wants_json or form == "json"
    lines = map(_annotation if form == "github" else _touched_line, found)
    summary = f"This change touches {plural(len(found))}. {_ADVICE if found else ''}"
    has_failed = strict and bool(found)
    answer = {"ok": not has_failed, "touched": list(map(_as_json, found))}
    app.answer(answer, [*lines, summary.rstrip()])
    return int(has_failed)


def _as_json(stale: "Stale") -> dict[str, Any]:
    places = [{"file": d.file, "line": d.line, "reason": d.reason} for d in stale.findings]
    return stale.to_json() | {"places": places}


def _touched_line(stale: "Stale") -> str:
    first, memory = stale.findings[0], stale.memory
    place = one_line(f"{first.file}:{first.line}", _TEXT_WIDTH)
    text = opening(memory.text, _TEXT_WIDTH)
    return f"{style(memory.id, 'yellow')}  {place}: {stale.reason}\n  > {text}"


def _annotation(stale: "Stale") -> str:
    first, memory = stale.findings[0], stale.memory
    file = _escaped(first.file).replace(":", "%3A").replace(",", "%2C")
    message = f"{opening(memory.text, _TEXT_WIDTH)}\n\n{stale.reason}. {_ADVICE}"
    title = f"Is memory {memory.id} still true?"
    return f"::warning file={file},line={first.line},title={title}::{_escaped(message)}"


def _escaped(text: str) -> str:
    """Escape text for a workflow command, so that it cannot start another."""
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _finding_line(finding: "Finding") -> str:
    return f"{style(f'{finding.kind:6}', _LOOKS.get(finding.kind, 'red'))}  {finding.message}"


def _summary(verdict: "Verdict") -> Iterator[str]:
    stale = sum(finding.kind == "stale" for finding in verdict.findings)
    summary = f"Checked {plural(verdict.memories)}: {plural(len(verdict.problems), 'problem')}"
    yield f"{summary}, {stale:,} stale. {_ADVICE}" if stale else f"{summary}."
    if verdict.unchecked:
        unchecked = plural(verdict.unchecked)
        yield f"{unchecked} could not be checked against the code, mostly for naming none of it."
