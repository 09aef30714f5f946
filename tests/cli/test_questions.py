"""These are the questions that `review`, `resolve` and a query in place of an id ask."""

import io
import json
import re

import pytest
from world import FAKE_TOKEN

from gitmemo.cli.app import App
from gitmemo.cli.main import run_command
from gitmemo.cli.terminal import Terminal

RULE, EDITED = "Never deploy on a Friday.", "Never deploy at night."
INTERRUPTED = 130


@pytest.fixture
def answering(a, programs, monkeypatch, capsys):
    """Runs a command as if on a terminal. The input ends after what is `typed`."""
    monkeypatch.chdir(a.folder)
    monkeypatch.setattr(App, "is_interactive", True)

    def run(typed, *arguments, status=0):
        a.open()
        keyboard = io.StringIO("".join(f"{line}\n" for line in typed))
        monkeypatch.setattr("sys.stdin", keyboard)
        monkeypatch.setattr("click.getchar", input)
        assert run_command(App(Terminal()), list(arguments)) == status
        assert keyboard.read() == "", "An answer was never asked for."
        return capsys.readouterr()

    return run


def propose(clone, text):
    """An agent's rule waits in the inbox if the memories are shared."""
    if not clone.memories.team.is_shared:
        clone.share()
    return clone.open(source="mcp").remember(text, type="rule")


def places(clone):
    return {m.text: "inbox" if m.is_proposal else m.scope for m in clone.memories.list()}


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        (["a"], {RULE: "project"}),
        (["q"], {RULE: "inbox"}),
        (["o", "p"], {RULE: "project"}),
        (["o", "K"], {RULE: "personal"}),
        (["o", "d"], {}),
        (["o", "s"], {RULE: "inbox"}),
        (["", "x", "a"], {RULE: "project"}),
    ],
)
def test_review(a, answering, typed, left):
    propose(a, RULE)
    assert RULE in answering(typed, "review").err
    assert places(a) == left


@pytest.mark.parametrize(("typed", "status"), [(["s", "p", "q"], 0), (["s", "p"], INTERRUPTED)])
def test_leaving_a_review_keeps_what_was_decided(a, answering, typed, status):
    for text in (RULE, "Always squash.", "Write tests first."):
        propose(a, text)
    order = [proposal.memory.text for proposal in a.memories.inbox.proposals()]
    answering(["o", *typed], "review", status=status)
    assert [places(a)[text] for text in order] == ["inbox", "project", "inbox"]


@pytest.mark.parametrize(
    ("saved", "promoted", "said"),
    [(EDITED, EDITED, EDITED), (None, RULE, RULE), (f"Use {FAKE_TOKEN}", RULE, "Error:")],
    ids=["changed", "not saved", "secret"],
)
def test_review_asks_again_after_an_edit(a, answering, monkeypatch, saved, promoted, said):
    propose(a, RULE)
    monkeypatch.setattr("click.edit", lambda text, **_: saved)
    *_, after_edit, _ = answering(["o", "e", "p"], "review").err.split("[q]uit")
    assert said in after_edit and FAKE_TOKEN not in after_edit
    assert places(a) == {promoted: "project"}


def test_one_key_accepts_all_that_was_shown_whole(a, answering):
    texts = [RULE, "Always squash. " * 200 + "Then delete the branch."]
    for text in texts:
        propose(a, text)
    said = answering(["a"], "review").err.partition("[a]ccept all")[0]
    assert all(text in said for text in texts)
    assert places(a) == dict.fromkeys(texts, "project")


@pytest.mark.parametrize(("answer", "texts"), [("y", [f"{RULE} " * 30 + "End."]), ("n", [])])
def test_init_shows_standing_memories_before_it_takes_them(a, b, answering, answer, texts):
    b.memories.remember(f"{RULE} " * 30 + "End.", pinned=True)
    b.share()
    said = answering([answer], "init", "--no-hooks", "--no-share").err
    assert f"{RULE} End." in said.partition("Take the team's memories?")[0]
    assert a.texts() == texts and a.memories.take_news() == []


@pytest.mark.parametrize("option", ["--json", "--yes"])
def test_review_only_lists_for_a_script(a, answering, option):
    propose(a, RULE)
    assert RULE in answering([], "review", option).out
    assert places(a) == {RULE: "inbox"}


@pytest.fixture
def disputed(a, b, shared):
    memory = a.memories.remember("Port 1.")
    a.memories.sync(), b.memories.sync()
    a.memories.edit(memory.id, text="Port 80."), b.memories.edit(memory.id, text="Port 8080.")
    b.memories.sync(), a.memories.sync()
    return memory.id


def test_resolve_keeps_the_version_that_was_shown_with_that_number(a, answering, disputed):
    said = answering(["3", "", "2"], "resolve", disputed, "--json")
    shown = re.search(r"2\. by \S+\n +(.+)", said.err)[1]
    assert [memory["text"] for memory in json.loads(said.out)] == a.texts() == [shown]
    assert a.memories.team.conflicts() == []


@pytest.mark.parametrize(
    ("typed", "left"),
    [(["both"], ["Port 80.", "Port 8080."]), (["new", "", "Port 443."], ["Port 443."])],
)
def test_resolve_keeps_both_or_new_text(a, answering, disputed, typed, left):
    answering(typed, "resolve", disputed)
    assert (a.texts(), a.memories.team.conflicts()) == (left, [])


def test_resolve_changes_nothing_without_a_usable_answer(a, answering, disputed):
    before = a.subjects()
    answering([], "resolve", disputed, status=INTERRUPTED)
    answering(["new"], "resolve", disputed, status=INTERRUPTED)
    answering(["new", f"Use {FAKE_TOKEN}"], "resolve", disputed, status=1)
    assert a.subjects() == before and a.memories.team.conflicts()


def test_resolve_asks_nothing_about_an_undisputed_memory(a, answering):
    memory = a.memories.remember(RULE)
    assert "not in dispute" in answering([], "resolve", memory.id, status=1).err


def pinned(clone):
    return [memory.id for memory in clone.memories.list() if memory.pinned]


def test_pin_takes_the_match_that_was_shown_with_that_number(a, answering):
    for text in (RULE, EDITED, "Always squash."):
        a.memories.remember(text)
    said = answering(["0", "3", "", "deploy", "2"], "pin", "deploy", "--json")
    _, second = re.findall(r"(?m)^\d\. (\w+)", said.err)
    assert pinned(a) == [json.loads(said.out)["id"]] == [second]
    assert EDITED in said.err and "squash" not in said.err
    answering(["2", "1"], "unpin", "deploy")  # Only the pinned one is offered.
    assert pinned(a) == []


@pytest.mark.parametrize("command", ["pin", "forget"])
def test_even_a_single_match_must_be_chosen(a, answering, command):
    a.memories.remember(RULE)
    before = a.subjects()
    answering([], command, "deploy", "--yes", status=INTERRUPTED)
    answering([], command, "zebra", status=1)
    assert a.subjects() == before


def test_a_joiner_reads_the_rules_in_their_order_and_then_has_no_news(a, b, answering):
    rules = [f"Always do step {number}." for number in range(6)]
    for number, rule in enumerate(rules):
        b.memories.remember(rule, type="rule", importance=0.9 - number / 100)
    b.memories.remember("Releases ship on Tuesday.")
    b.share()
    said = answering(["y"], "init", "--no-share").err
    assert re.findall(r"Always do step \d\.", said) == rules
    assert not a.memories.has_news()


def test_a_list_of_disputes_says_that_a_teammate_may_have_settled_one(answering, disputed):
    assert "`gitmemo sync` clears it" in answering([], "conflicts").err


def test_a_joiner_is_told_which_rules_hold_only_for_some_files(b, answering):
    b.memories.remember(RULE, type="rule")
    b.memories.remember(EDITED, type="rule", paths=["web/**"])
    b.share()
    some, every = answering(["y"], "init", "--no-share").err.split("whatever their task")
    assert EDITED in some.partition("with certain files")[2] and RULE in every


def test_leaving_the_teams_files_still_removes_your_own_set_up(a, answering, scratch_home):
    for command in ("init", "install codex", "install claude --project"):
        a.run(*command.split())
    a.commit({})
    a.run("install", "gemini", "--project")
    answering(["n"], "uninstall")
    assert a.git("status", "--short") == "" and not (scratch_home / ".codex").exists()
    assert not (a.folder / ".git/hooks/pre-push").exists()


def test_answering_no_is_no_error(a, answering):
    said = answering(["n"], "share", status=1).err
    assert "Nothing was changed" in said and "Error" not in said


def test_a_dream_ends_at_the_key_that_ends_a_review(a, answering):
    a.memories.remember("The proxy listens on port 80")
    a.memories.remember("The proxy listens on port 81")
    answering(["q"], "dream")
    assert len(a.memories.dreams.plan().reviews) == 1
