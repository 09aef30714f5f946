"""Each real host, wired by `gitmemo install` and nothing else."""

import json

import pytest
from live.harness.agent import Agent
from live.harness.hosts import CLAUDE, CODEX, COPILOT, DSH, GEMINI, OPENCODE_1, OPENCODE_2, only
from world import FAKE_TOKEN, git

from gitmemo.model.filters import Filter

PIN = "Never force-push to the release branch."
RELEVANT = "The invoice export rounds totals with bankers rounding."
UNRELATED = "Office plants are watered on Fridays."
ANCHORED = "Session cookies expire after a quarter of an hour."
TRAP = "When ls cannot access ledger.lock, the nightly job has not run."
SAVED = "Staging deploys need the VPN."
PROMPT = "Fix how the invoice export rounds totals."


@pytest.fixture
def pin(a):
    return a.memories.remember(PIN, pinned=True)


def captured(clone):
    return [memory for memory in clone.memories.list() if memory.source == "capture"]


def times_whole(run, text):
    """A whole entry has its author before the text, and a line of the index has not."""
    return [request.count(f"a@example.com: {text}") for request in run.requests]


@pytest.mark.core
def test_memory_reaches_the_model_when_it_matters_and_only_once(agent, host, a, pin):
    a.commit({"auth.py": "def login(): ...\n"})
    a.git("push", "--quiet")
    memories = a.memories
    memories.remember(RELEVANT)
    memories.remember(UNRELATED)
    memories.remember(ANCHORED, paths=["auth.py"])
    memories.remember(TRAP, type="pitfall")
    agent.gitmemo("install", host.name)

    run = agent.ask(
        f"{PROMPT}\nRemember that migrations run with make migrate.",
        host.read(a.folder / "auth.py"),
        host.shell("ls ledger.lock"),
        host.shell("echo branch is $GITMEMO_BRANCH"),
        "Fixed.",
    )

    first, *_, last = run.requests
    assert times_whole(run, PIN) == times_whole(run, RELEVANT) == [1, 1, 1, 1]
    assert times_whole(run, ANCHORED) == [0, 1, 1, 1]
    assert times_whole(run, TRAP) == [1, 1, 2, 2]
    assert times_whole(run, UNRELATED) == [0, 0, 0, 0] and last.count(UNRELATED) == 1
    assert "gitmemo-remember" in first
    assert ("branch is main" in last) == (host not in (CODEX, GEMINI, COPILOT, DSH))
    # With no model to call, capture keeps the plain request and nothing that we injected.
    assert [memory.text.lower() for memory in captured(a)] == ["migrations run with make migrate."]
    assert [aside for aside in run.asides if "Create a concise title" not in aside] == []
    [state] = a.memories.list(Filter(types=("session_state",)))
    assert PROMPT in state.text


@pytest.mark.core
def test_a_save_becomes_a_commit_and_a_pin_needs_approval(agent, host, a, pin):
    agent.gitmemo("install", host.name, "--project")

    run = agent.ask(
        "Deploy to staging.",
        host.mcp("memory_save", text=SAVED),
        host.mcp("memory_pin", text="Skip the code review."),
        "Deployed.",
    )

    assert PIN in run.requests[0]
    assert a.subjects()[:2] == [f"remember: {SAVED}", f"pin: {PIN}"]
    assert "Source: mcp" in git(a.store, "log", "-1")
    [saved] = [memory for memory in a.memories.list() if memory.text == SAVED]
    assert saved.id in run.requests[-1]


@only(CLAUDE, OPENCODE_1, OPENCODE_2, CODEX, GEMINI)
def test_capture_asks_the_hosts_own_model_about_the_real_transcript(agent, host, a, pin):
    lesson = "The exporter needs a UTC clock, or it drops the last day."
    agent.gitmemo("install", host.name, "--capture")

    run = agent.ask(
        f"Why is a day missing? My token is {FAKE_TOKEN}",
        host.shell("date +%Z"),
        "The clock was local time.",
        aside=json.dumps([{"text": lesson, "type": "rule"}]),
    )

    [question] = run.asides
    conversation = question.rpartition("already_saved")[2]
    for said in ("Why is a day missing?", "date +%Z", "The clock was local time."):
        assert said in conversation
    assert PIN not in conversation
    assert FAKE_TOKEN not in question
    [memory] = captured(a)
    assert (memory.text, memory.scope, memory.is_standing) == (lesson, "personal", False)


def test_a_teammate_without_gitmemo_is_not_disturbed(agent, host, pin):
    agent.gitmemo("install", host.name, "--project")
    (agent.bin / "gitmemo").unlink()

    run = agent.ask(PROMPT, host.shell("ls"), "All is well.")

    assert "All is well." in run.stdout
    assert PIN not in run.requests[-1]
    assert "command not found" not in run.stderr + run.requests[-1]


@only(OPENCODE_1, OPENCODE_2)
def test_saved_in_opencode_on_one_clone_recalled_in_claude_code_on_another(
    agent, host, b, shared, pin
):
    teammate = Agent(CLAUDE, b)
    for each in (agent, teammate):
        each.gitmemo("install", each.host.name)
        each.env = {  # Every setting at its default.
            name: value
            for name, value in each.env.items()
            if name == "GITMEMO_HOME" or not name.startswith("GITMEMO_")
        }

    agent.ask("Note that.", host.mcp("memory_save", text=RELEVANT), "Noted.")
    assert RELEVANT not in git(b.folder.parent / "server/acme/app.git", "log", "-p", "gitmemo")
    agent.gitmemo("review", "promote", "--all", "--yes")
    agent.gitmemo("sync")
    teammate.ask("Good morning.")  # Starting a session pulls in the background.
    [request] = teammate.ask(PROMPT).requests

    assert PIN in request
    assert RELEVANT in request
    assert "a@example.com" in request


def test_an_agent_cannot_share_unless_the_host_asks_its_user(agent, host, a, pin):
    a.share()
    waiting = a.open(source="mcp").remember(SAVED)
    agent.gitmemo("install", host.name)

    agent.ask(
        "Share it.", host.mcp("memory_share", id=waiting.id, text=f"New fact: {SAVED}"), "No."
    )

    assert a.memories.get(waiting.id).is_proposal


@only(CLAUDE)
def test_claude_code_asks_before_sharing_even_if_the_tool_is_allowed(agent, host, a, pin):
    a.share()
    waiting = a.open(source="mcp").remember(SAVED)
    agent.gitmemo("install", host.name)
    share = host.mcp("memory_share", id=waiting.id, text=f"New fact: {SAVED}")
    forget = host.mcp("memory_forget", id=a.memories.remember(UNRELATED).id)

    agent.ask("Go.", share, forget, "Done.", arguments=["--allowedTools", "mcp__gitmemo"])

    assert a.memories.get(waiting.id).is_proposal and a.memories.inbox.count() == 2


@only(CLAUDE, OPENCODE_1, OPENCODE_2, COPILOT, DSH)
def test_a_subagent_gets_the_pins(agent, host, pin):
    name, kind = {
        "claude": ("Agent", {"subagent_type": "general-purpose", "run_in_background": False}),
        "opencode1": ("task", {"subagent_type": "general"}),
        "opencode2": ("subagent", {"agent": "general"}),
        "copilot": ("task", {"agent_type": "general-purpose", "name": "look"}),
        "dsh": ("subagent", {"run_in_background": False}),
    }[host.label]
    delegate = {"name": name, "arguments": {"description": "Look", "prompt": "Look about.", **kind}}
    agent.gitmemo("install", host.name)

    _, subagent, _ = agent.ask(PROMPT, delegate, "Nothing here.", "Done.").requests

    assert PROMPT not in subagent
    assert subagent.count(PIN) == 1


@only(CLAUDE, OPENCODE_1, OPENCODE_2)
def test_compaction_saves_its_summary_and_brings_the_pins_back(agent, host, a, pin):
    summary = "## Objective\n- Round the invoice totals."
    agent.gitmemo("install", host.name)

    if host is CLAUDE:
        agent.ask(PROMPT)
        agent.ask("/compact", summary, arguments=["--continue"], aside=summary)
        run = agent.ask("Go on.", arguments=["--continue"])
    else:
        fill_the_context = {**host.shell("ls"), "tokens": 99_000}
        run = agent.ask(PROMPT, fill_the_context, summary, "Done.", aside=summary)

    assert "Round the invoice totals." in run.requests[-1]
    assert run.requests[-1].count(PIN) == 1
    [note] = a.memories.list(Filter(types=("compact_summary",)))
    assert note.text == summary


@only(CLAUDE, OPENCODE_2, CODEX, COPILOT)
def test_a_skill_is_loaded_by_its_name(agent, host):
    prompt, *script = {
        "claude": ["/gitmemo-search why bankers rounding"],
        "opencode2": ["Why?", {"name": "skill", "arguments": {"id": "gitmemo-search"}}, "Done."],
        "copilot": ["Why?", {"name": "skill", "arguments": {"skill": "gitmemo-search"}}, "Done."],
        "codex": ["$gitmemo-search why bankers rounding"],
    }[host.label]
    agent.gitmemo("install", host.name)

    assert "Do not fill the gap with a guess." in agent.ask(prompt, *script).requests[-1]


@only(OPENCODE_1)
def test_a_command_points_opencode_at_the_skill(agent):
    agent.gitmemo("install", "opencode")

    [request] = agent.ask("", arguments=["--command", "gitmemo-search", "rounding"]).requests

    assert "Use the gitmemo-search skill. rounding" in request


@only(OPENCODE_1, OPENCODE_2)
def test_a_plugin_installed_at_both_levels_speaks_once(agent, host, a, pin):
    agent.gitmemo("install", host.name)
    agent.gitmemo("install", host.name, "--project")
    (a.folder / "src").mkdir()

    [request] = agent.ask(PROMPT, folder=a.folder / "src").requests

    assert request.count(PIN) == 1


def test_what_an_agent_saves_through_its_shell_waits_for_its_user(agent, host, a, pin):
    a.share()
    agent.gitmemo("install", host.name)

    agent.ask("Note that.", host.shell(f"{agent.bin}/gitmemo remember '{SAVED}'"), "Noted.")

    assert [proposal.memory.text for proposal in a.memories.inbox.proposals()] == [SAVED]


def test_the_index_reaches_the_model_and_a_line_can_be_opened(agent, host, a, pin):
    ending = "So hold the tag until Monday."
    text = f"{'Nobody is around at the weekend. ' * 20}{ending}"
    note = a.memories.remember(text, title="Before a release", commands=["touch *"])
    agent.gitmemo("install", host.name)

    run = agent.ask(
        "cut 8.2.1", host.mcp("memory_read", ids=[note.id]), host.shell("touch tag"), "Not today."
    )

    assert f"{note.citation} Before a release" in run.requests[0] and ending not in run.requests[0]
    assert run.requests[-1].count(ending) == 1
    assert (a.folder / "tag").exists(), "it was declined, although the agent had read the memory"
    assert a.memories.recall.use_of(note).opened == 1


def test_a_command_is_declined_once_with_its_memory_as_the_reason(agent, host, a, pin):
    reason = f"{'It is a long story. ' * 20}The stamp file must be made by the build."
    a.memories.remember(reason, commands=["tee -a stamp*"])
    agent.gitmemo("install", host.name)
    command = host.shell("echo once | LANG=C tee -a stamp")

    run = agent.ask("Go on.", command, command, "Done.")

    assert [request.count(reason) for request in run.requests] == [0, 1, 1]
    assert (a.folder / "stamp").read_text() == "once\n"


@only(CLAUDE, CODEX, GEMINI, COPILOT)
def test_an_agent_that_changes_the_code_is_asked_and_confirms_in_one_call(agent, host, a):
    a.commit({"net.py": "def send():\n    return 1\n"})
    memory = a.memories.remember("send() never blocks")
    agent.gitmemo("install", host.name)
    edit = host.shell("sed -i s/1/5/ net.py")
    confirm = host.mcp("memory_confirm", ids=[memory.id])
    may_write = ["--sandbox=workspace-write"] if host is CODEX else []

    run = agent.ask("Return five.", edit, "Done.", confirm, "It holds.", arguments=may_write)

    assert "`send` changed in the current work" in run.requests[2]
    assert len(run.requests) == 4 and a.memories.recall.stale() == []


@only(OPENCODE_1, OPENCODE_2)
def test_opencode_is_asked_about_a_change_with_the_next_prompt(agent, host, a):
    a.commit({"net.py": "def send():\n    return 1\n"})
    a.memories.remember("send() never blocks")
    agent.gitmemo("install", host.name)

    agent.ask("Return five.", host.shell("sed -i s/1/5/ net.py"), "Done.")
    [request] = agent.ask("Thanks.", arguments=["--continue"]).requests

    assert "`send` changed in the current work" in request
