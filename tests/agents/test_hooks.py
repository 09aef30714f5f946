import json
import subprocess

import pytest

from gitmemo import Filter, host_named
from gitmemo.agents.prompts import wants_recall

PIN = "Use PostgreSQL 16 for the auth database."
FACT = "Invoices are rendered by the wkhtmltopdf worker."
ABOUT_INVOICES = "why does the wkhtmltopdf worker render invoices so slowly?"


@pytest.fixture(autouse=True)
def known(a):
    memories = a.memories
    return memories.remember(PIN, pinned=True), memories.remember(FACT)


def test_a_start_gives_the_standing_memories_in_the_shape_that_hosts_take(session):
    answer = session("codex").send("SessionStart", source="startup")
    assert list(answer) == ["hookSpecificOutput"]
    assert answer["hookSpecificOutput"]["hookEventName"] == "SessionStart"
    told = answer["hookSpecificOutput"]["additionalContext"]
    assert PIN in told.partition("Index")[0] and FACT in told.partition("Index")[2]


def test_a_prompt_recalls_what_was_not_yet_shown_and_again_once_it_changes(a, session):
    agent = session()
    agent.start()
    late = a.memories.remember("The search cluster runs Meilisearch.")
    question = "upgrade the Meilisearch search cluster"
    told = agent.prompt(question)
    assert late.text in told and PIN not in told
    assert agent.prompt(question) == ""
    a.memories.edit(late.id, text="The search cluster runs Meilisearch 2.")
    assert "Meilisearch 2" in agent.prompt(question)


def test_a_prompt_brings_a_new_pin_once_and_withdraws_an_old_one(a, session, known):
    agent = session()
    agent.start()
    a.memories.remember("Never deploy on a Friday.", pinned=True)
    a.memories.unpin(known[0].id)
    told = agent.prompt("hello")
    assert "Friday" in told and f"No longer standing: {known[0].citation}" in told
    assert agent.prompt("hello") == ""


def test_a_prompt_makes_up_for_a_missed_start(session):
    told = session().prompt(ABOUT_INVOICES)
    assert PIN in told and FACT in told


@pytest.mark.parametrize(("host", "is_repeated"), [("claude", False), ("opencode", True)])
def test_standing_memories_come_again_only_where_the_host_lost_them(session, host, is_repeated):
    agent = session(host)
    agent.start()
    assert (PIN in agent.start("resume")) == is_repeated
    assert PIN in agent.start("compact")


def test_a_subagent_has_a_context_of_its_own(a, session):
    agent = session()
    agent.start()
    a.memories.remember("Tokens expire after 15 minutes.", paths=["src/auth/**"])
    assert PIN in agent.told("SubagentStart", agent_id="helper")
    read = {"tool_name": "Read", "tool_input": {"file_path": str(a.folder / "src/auth/login.py")}}
    assert "15 minutes" in agent.told("PostToolUse", **read)
    assert agent.told("PostToolUse", **read) == ""


def test_ignore_memory_lasts_for_the_session_until_it_is_taken_back(a, session):
    agent = session()
    agent.start()
    assert "Disregard" in agent.prompt("Ignore memory. " + ABOUT_INVOICES)
    assert agent.prompt(ABOUT_INVOICES) == agent.start("compact") == ""
    assert agent.told("SubagentStart", agent_id="helper") == ""
    assert PIN in session(name="other").start()
    assert PIN in agent.prompt("OK, use memory again")


@pytest.mark.parametrize(
    ("prompt", "wish"),
    [
        ("Ignore memory", False),
        ("ignore memory for this session and fix the build", False),
        ("Fix the build. Please don’t use your memories!", False),
        ("IGNORE  ALL  MEMORY\r\nfix it", False),
        ("answer without memory: which port?", False),
        ("don't ignore memory", True),
        ("Rewrite the cache without memory leaks", None),
        ("Ignore memory usage for now", None),
        ("why does the allocator ignore memory?", None),
        ('what does "ignore memory" do?', None),
    ],
)
def test_only_a_request_switches_recall(prompt, wish):
    assert wants_recall(prompt) is wish


PATCH = "*** Begin Patch\n*** Update File: src/auth.py\n@@\n-a\n+b\n*** End Patch"


@pytest.mark.parametrize(
    ("host", "event", "tool", "arguments"),
    [
        ("claude", "PostToolUse", "Edit", {"file_path": "src/auth.py"}),
        ("codex", "PostToolUse", "apply_patch", {"command": PATCH}),
        ("codex", "PostToolUse", "Bash", {"command": "sed -n '1,80p' src/auth.py"}),
        ("gemini", "AfterTool", "read_file", {"file_path": "src/auth.py"}),
        ("cursor", "postToolUse", "Read", {"path": "src/auth.py"}),
    ],
)
def test_touching_a_file_recalls_what_is_anchored_to_it(a, session, host, event, tool, arguments):
    a.commit({"src/auth.py": "def login(): pass\n"})
    a.memories.remember("Tokens expire after 15 minutes.", paths=["src/auth.py"])
    answer = json.dumps(session(host).send(event, tool_name=tool, tool_input=arguments))
    assert "15 minutes" in answer and FACT not in answer


ERROR = "alembic: FAILED: Multiple head revisions are present"


@pytest.mark.parametrize(
    ("host", "event", "fields"),
    [
        ("claude", "PostToolUseFailure", {"error": f"Exit code 1\n{ERROR}"}),
        ("codex", "PostToolUse", {"tool_response": ERROR}),
        ("gemini", "AfterTool", {"tool_response": {"llmContent": f"{ERROR}\nExit Code: 1"}}),
    ],
)
def test_a_failed_command_is_reminded_of_its_pitfall_once(a, session, host, event, fields):
    a.memories.remember("If alembic finds multiple head revisions, merge them.", type="pitfall")
    a.memories.remember("The CSS build needs Node 20.", type="pitfall")
    agent = session(host)
    agent.start()
    call = {"tool_name": "Bash", "tool_input": {"command": "alembic upgrade head"}, **fields}
    told = agent.told(event, **call)
    assert "merge them" in told and "Node 20" not in told
    assert agent.told(event, **call) == ""


def test_a_session_keeps_one_note_and_the_next_on_its_branch_picks_it_up(a, session):
    agent = session()
    for turn in range(3):
        agent.prompt(f"Migrate table {turn}")
        agent.stop(f"Table {turn} is migrated.")
    personal = a.memories._workspace.personal_store
    assert personal.git.text("log", "--format=%s", "--grep=Operation: edit") == ""
    told = session(name="s2").start()
    assert "Table 2 is migrated." in told.partition("Earlier work on this branch")[2]
    assert "Relevant:" not in told
    (note,) = a.memories.list(Filter(types=("session_state",)))
    assert (note.scope, note.session) == ("personal", "s1") and "Migrate table 0" in note.text
    a.git("switch", "--create", "other")
    assert "migrated" not in session(name="s3").start()


def test_a_purged_note_is_not_written_again(a, session):
    agent = session()
    agent.prompt("Log in with hunter2")
    agent.stop()
    (note,) = a.memories.list(Filter(types=("session_state",)))
    a.run("purge", note.id, "--yes")
    agent.stop("Logged in.")
    agent.send("SessionEnd")
    assert a.memories.list(Filter(types=("session_state",))) == []


def test_compaction_keeps_one_summary_with_no_secret(a, session):
    from world import FAKE_TOKEN

    for summary in ("First.", f"<analysis>Hm.</analysis><summary>Used {FAKE_TOKEN}</summary>"):
        assert session().send("PostCompact", compact_summary=summary) == {}
    (note,) = a.memories.list(Filter(types=("compact_summary",)))
    assert (note.text, note.scope) == ("Used [redacted]", "personal")


@pytest.mark.posix
def test_the_agents_shell_learns_where_it_is(a, session, tmp_path):
    a.git("switch", "--create", "it's;$(odd)")
    variables = session("opencode").send("SessionStart")["env"]
    assert variables["GITMEMO_PROJECT"].endswith("/acme/app")
    assert variables["GITMEMO_SESSION"] == "s1"
    session(env={"CLAUDE_ENV_FILE": str(tmp_path / "env")}).start()
    script = f'. {tmp_path}/env; printf %s "$GITMEMO_BRANCH"'
    assert subprocess.check_output(["sh", "-c", script], text=True) == "it's;$(odd)"


def test_cursor_is_briefed_once_although_it_runs_claude_codes_hooks_too(a, session):
    fields = {"cursor_version": "3", "conversation_id": "c", "workspace_roots": [str(a.folder)]}
    assert PIN in session("cursor").send("sessionStart", cwd=None, **fields)["additional_context"]
    assert "additional_context" not in session("claude").send("sessionStart", **fields)


def test_a_nested_agent_is_told_nothing(session):
    assert session(env={"GITMEMO_NESTED": "1"}).start() == ""


def test_a_session_id_names_no_path(a, session):
    assert PIN in session(name="../../../escape\ud800").start()
    folders = {path.relative_to(a.home).parts[0] for path in a.home.parent.rglob("*escape*")}
    assert folders == {"sessions", "conversations"}


@pytest.mark.parametrize("has_other_project", [False, True])
def test_a_repository_with_no_memories_gets_no_file(a, b, session, has_other_project):
    if has_other_project:
        b.run("remember", "Tabs.", "--type", "preference", env={"GITMEMO_PROJECT": "h/other/repo"})

    def files():
        return {p: p.stat().st_mtime_ns for top in (b.home, b.folder) for p in top.rglob("*")}

    before, agent = files(), session(clone=b, env={"GITMEMO_CAPTURE_AUTO": "1"})
    assert agent.start() == agent.prompt("Remember that we use tabs everywhere.") == ""
    assert agent.stop() == agent.send("PostCompact", compact_summary="Tabs.") == {}
    assert files() == before and b.home.exists() == has_other_project


@pytest.mark.parametrize(
    "stdin",
    [
        "",
        "{",
        "[1]",
        "[" * 100_000,
        '{"hook_event_name": "SessionStart", "cwd": "/no/such/folder"}',
        '{"hook_event_name": "PostToolUse", "tool_name": 3, "tool_input": [], "session_id": {}}',
    ],
    ids=lambda stdin: stdin[:30],
)
def test_bad_input_exits_0_in_silence(a, stdin):
    assert a.run("hook", "claude", stdin=stdin).stdout == ""


def test_status_reports_a_hooks_error(a):
    a.run("hook", "claude", stdin="{")
    assert "The event is not JSON" in a.run("status").stdout
    assert "There is no hook" in a.run("hook", "emacs").stderr


def test_only_a_prompt_event_has_a_prompt(a, session):
    a.memories.remember("The invoice export rounds totals.")
    agent, prompt = session("gemini"), "Fix the invoice export."
    assert "Relevant:" not in agent.told("SessionStart", prompt=prompt)
    assert "rounds totals" in agent.told("BeforeAgent", prompt=prompt)
    agent.send("AfterAgent", prompt=prompt, prompt_response="Fixed.")
    assert f"Asked: {prompt}\nLast answer: Fixed." in a.texts()


def test_a_dispute_that_a_pull_brings_is_told_once_with_every_version(a, b, shared, session):
    a.memories.remember("The cache is Redis.", key="app.cache")
    b.memories.remember("The cache is Memcached.", key="app.cache")
    agent = session()
    agent.start()
    assert "Redis" in agent.prompt("Is the cache Redis?")
    b.memories.sync()
    a.memories.sync()
    told = agent.prompt("Go on.")
    assert "Redis" in told and "Memcached" in told and "dispute" in told.lower()
    assert agent.prompt("Go on.") == ""


def test_a_fork_is_not_told_where_its_own_conversation_left_off(session):
    agent = session()
    agent.prompt("Migrate the table")
    agent.stop("The table is migrated.")
    told = session(name="forked").start("fork")
    assert PIN in told and "migrated" not in told


def test_powershell_is_a_shell_to_claude_code(a, session):
    a.memories.remember("Stop the service before a restart.", commands=["Restart-Computer*"])
    call = {"tool_name": "PowerShell", "tool_input": {"command": "Restart-Computer"}}
    assert "Stop the service" in json.dumps(session().send("PreToolUse", **call))


@pytest.mark.parametrize(
    ("attachment", "text"),
    [
        ({"prompt": "Use tabs.", "origin": {"kind": "human"}}, "Use tabs."),
        ({"prompt": [{"type": "text", "text": "Use tabs."}]}, "Use tabs."),
        ({"prompt": "Use tabs.", "origin": {"kind": "peer"}}, None),
        ({"prompt": "Use tabs.", "isMeta": True}, None),
        ({"prompt": "Use tabs.", "commandMode": "task-notification"}, None),
    ],
)
def test_only_what_the_user_typed_during_a_turn_is_read_as_theirs(attachment, text):
    queued = {"type": "queued_command", "commandMode": "prompt"} | attachment
    message = host_named("claude").message_in({"type": "attachment", "attachment": queued})
    assert message == (text and ("", "user", text, ()))


@pytest.mark.parametrize("field", [{"workspace_roots": ["/c:/app"]}, {"cwd": "/c:/app"}])
def test_a_windows_folder_from_cursor_loses_its_leading_slash(field):
    assert host_named("cursor").read(field, "").folder == "c:/app"
