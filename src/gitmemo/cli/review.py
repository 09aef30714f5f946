"""The command `review` lets the user decide on the proposals in the inbox."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from gitmemo.cli.app import App, acknowledgement, indented, style
from gitmemo.cli.options import command, count_given, given
from gitmemo.errors import GitmemoError
from gitmemo.model.memory import TEAM_SCOPES, Memory
from gitmemo.model.text import plural

if TYPE_CHECKING:
    from gitmemo import Proposal

_VERBS = {"promote": "Promoted", "edit": "Edited", "keep": "Kept personal", "drop": "Dropped"}
_KEYS = {action[0]: action for action in (*_VERBS, "skip", "quit")}


@command("review", asks=True, for_agents=True)
@click.argument("action", required=False, type=click.Choice(list(_VERBS)))
@click.argument("references", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Act on all that are waiting.")
@click.option("--text", help="New text. With -, it is read from standard input.")
@click.option("-t", "--type", help="New type, such as rule.")
@click.option("-s", "--scope", type=click.Choice(TEAM_SCOPES), help="Where to promote it.")
def review(
    app: App, action: str | None, references: tuple[str, ...], everything: bool, **fields: Any
) -> int:
    """Decide on what agents, capture and the bridge propose for the team.

    It stays personal until you promote it. Plain `review` shows all of it. In a terminal, one key
    then accepts it all, or goes through it one by one.

    \b
    Examples:
      gitmemo review
      gitmemo review promote k3f9 --type rule
      gitmemo review drop --all
    """
    fields = given(fields)
    _check_usage(action, references, everything, fields)
    if "text" in fields:
        fields["text"] = app.text_from(fields["text"])
    inbox = app.memories.inbox
    if action is None:
        _go_through(app, inbox.proposals())
        return 0
    chosen = inbox.proposals() if everything else list(map(inbox.get, references))
    if everything and chosen:
        app.say(_shown(app, chosen))
        app.confirm(f"{action.capitalize()} {plural(len(chosen))}?")
    if action == "promote":
        done = _promote(app, chosen, fields)
    else:
        done = [_decide(app, action, proposal.memory, fields) for proposal in chosen]
    app.answer(done, [_done(action, memory) for memory in done] if chosen else "Nothing to review.")
    return 0 if len(done) == len(chosen) else 1


def _promote(app: App, proposals: list[Proposal], fields: dict[str, Any]) -> list[Memory]:
    """Promote those that can be, and say why each other one still waits."""
    outcomes = app.memories.inbox.promote_all(proposals, **fields) if proposals else []
    for error in outcomes:
        if isinstance(error, GitmemoError):
            app.fail(error.message, error.hint)
    return [outcome for outcome in outcomes if isinstance(outcome, Memory)]


def _done(action: str, memory: Memory) -> str:
    is_forget = action == "promote" and not memory.is_active
    return acknowledgement("Forgot for the team" if is_forget else _VERBS[action], memory)


def _check_usage(
    action: str | None, references: tuple[str, ...], everything: bool, fields: dict[str, Any]
) -> None:
    if action is None and everything:
        raise click.UsageError("Say what to do with them: promote, keep or drop.")
    if action and count_given(references, everything) != 1:
        raise click.UsageError(f"Give the ids to {action}, or --all.")
    if fields and action != "promote" and (action != "edit" or "scope" in fields):
        raise click.UsageError("--text and --type go with promote or edit, --scope with promote.")
    if "text" in fields and len(references) != 1:
        raise click.UsageError("--text is for one memory.")


def _go_through(app: App, waiting: list[Proposal]) -> None:
    if app.wants_json or app.says_yes or not app.is_interactive or not waiting:
        hint = "Decide with `gitmemo review promote|edit|keep|drop ID`, or --all."
        lines = [_shown(app, waiting), hint]
        app.answer(waiting, lines if waiting else "Nothing to review.", page=True)
        return
    app.say(_shown(app, waiting))
    key = _key(
        app, f"[a]ccept {'it' if len(waiting) == 1 else 'all'}, go [o]ne by one, [q]uit", "aoq"
    )
    if key == "a":
        for memory in _promote(app, waiting, {}):
            app.say(_done("promote", memory))
    for proposal in waiting if key == "o" else ():
        if not _ask_about(app, proposal.memory):
            return


def _ask_about(app: App, memory: Memory) -> bool:
    """Ask what to do with one proposal, and do it. Return False if the user quits."""
    while True:
        app.say(_shown(app, [app.memories.inbox.get(memory.id)]))
        question = "[p]romote to the team, [e]dit, [k]eep personal, [d]rop, [s]kip, [q]uit"
        action = _KEYS[_key(app, question, "".join(_KEYS))]
        if action not in _VERBS:
            return action == "skip"
        if done := _try(app, action, memory):
            if action != "edit":
                return True
            memory = done


def _key(app: App, question: str, keys: str) -> str:
    """Return the one of `keys` that the user presses. It needs no Enter."""
    app.say(question)
    while (key := click.getchar()[:1].lower()) not in tuple(keys):
        pass
    return key


def _try(app: App, action: str, memory: Memory) -> Memory | None:
    try:
        memory = _decide(app, action, memory, {})
    except GitmemoError as error:
        app.fail(error.message, error.hint)
        return None
    app.say(_done(action, memory))
    return memory


def _decide(app: App, action: str, memory: Memory, fields: dict[str, Any]) -> Memory:
    if action == "promote":
        return app.memories.inbox.promote(memory.id, **fields)
    if action == "keep":
        return app.memories.inbox.keep(memory.id)
    if action == "drop":
        return app.memories.inbox.drop(memory.id)
    if not fields and not app.is_interactive:
        raise GitmemoError("Cannot open an editor without a terminal.", "Give --text or --type.")
    fields = fields or {"text": click.edit(memory.text, extension=".md") or memory.text}
    return app.memories.edit(memory.id, based_on=memory, **fields)


def _shown(app: App, proposals: list[Proposal]) -> str:
    """Return all that promoting the proposals would do, and note that the user has seen it."""
    app.memories.inbox.note_shown(proposals)
    return "\n".join(map(_described, proposals))


def _described(proposal: Proposal) -> str:
    memory = proposal.memory
    origin = "captured" if memory.source == "capture" else "proposed by an agent"
    label = style(f"({origin}, {(memory.created or '')[:10]})", "dim")
    return f"{style(memory.id, 'yellow')}  {label}\n{indented(proposal.description)}"
