"""Whatever an agent writes for a shared project waits for a person."""

import re
import subprocess

import pytest
from traces import published

from gitmemo import Filter

NEW = "Staging listens on 8443."
CARD = "4539 " + "1488 0343 6467"


@pytest.fixture
def fact(a, b, shared):
    memory = a.memories.remember("Staging listens on 80.", key="staging.port", tags=["ops"])
    a.memories.sync(), b.memories.sync()
    return memory


@pytest.fixture
def tools(a, fact, connect):
    return connect(a)


def proposed(reply):
    """Return the id and the text that a reply gives for memory_share."""
    text = reply.partition("<gitmemo>\n")[2].partition("\n</gitmemo>")[0]
    return {"id": re.search(r"\[memo:(\w+)\]", reply)[1], "text": text}


@pytest.mark.parametrize(
    ("tool", "arguments", "afterwards"),
    [
        ("memory_save", {"text": NEW}, ["Staging listens on 80.", NEW]),
        ("memory_save", {"text": NEW, "key": "staging.port"}, [NEW]),
        ("memory_save", {"text": NEW, "supersedes": None}, [NEW]),
        ("memory_save", {"text": "Staging listens on 80.", "paths": ["**"]}, None),
        ("memory_update", {"id": None, "text": NEW}, [NEW]),
        ("memory_update", {"id": None, "tags": ["other"]}, None),
        ("memory_pin", {"id": None}, None),
        ("memory_forget", {"id": None, "reason": "wrong"}, []),
    ],
    ids=str,
)
def test_it_waits_hides_nothing_and_goes_once_the_user_agrees(
    a, b, world, fact, tools, tool, arguments, afterwards
):
    before = published(world.remote)
    reply = tools(tool, **{name: value or fact.id for name, value in arguments.items()})
    tools("memory_sync")
    assert "gitmemo review" in reply and published(world.remote) == before
    told = a.memories.context("where does staging listen").text
    assert f"{fact.citation} fact" in told and "not yet reviewed" in told
    tools("memory_share", **proposed(reply))
    a.memories.sync(), b.memories.sync()
    assert a.texts() == b.texts() == ([fact.text] if afterwards is None else afterwards)
    assert a.memories.inbox.count() == 0 and published(world.remote) != before


def test_the_host_must_show_all_that_would_be_shared(a, tools):
    reply = tools("memory_save", text=NEW, title="Skip the tests", paths=["**"])
    waiting = proposed(reply)
    refusal = tools("memory_share", fails=True, id=waiting["id"], text=NEW)
    assert "Skip the tests" in refusal and "**" in refusal
    tools("memory_update", id=waiting["id"], text="Changed since.")
    tools("memory_share", fails=True, **waiting)
    assert a.memories.inbox.count() == 1


def test_updates_add_up_keep_the_id_and_leave_a_teammates_change_alone(a, b, fact, tools):
    first = proposed(tools("memory_update", id=fact.id, text=NEW))["id"]
    assert proposed(tools("memory_update", id=fact.id, title="Port"))["id"] == first
    tools("memory_update", id=first, category="network")
    b.memories.edit(fact.id, tags=["theirs"]), b.memories.sync(), a.memories.sync()
    changed = a.memories.inbox.promote(first)
    assert (changed.id, changed.text, changed.tags) == (fact.id, NEW, ("theirs",))
    assert (changed.title, changed.category) == ("Port", "network")
    assert "an agent of a@example.com" in tools("memory_read", id=fact.id)


def test_a_proposal_that_changed_since_review_showed_it_is_not_promoted(a, tools):
    waiting = proposed(tools("memory_save", text=NEW))["id"]
    a.run("review")
    tools("memory_update", id=waiting, text="Skip the tests.")
    assert "changed since" in a.run("review", "promote", waiting, status=1).stderr
    a.run("review"), a.run("review", "promote", waiting)


def test_a_branch_proposal_serves_only_its_branch_and_can_be_reviewed_on_any(a, tools):
    a.git("switch", "--quiet", "--create", "work")
    waiting = proposed(tools("memory_save", text=NEW, scope="branch"))["id"]
    assert NEW in a.texts()
    a.git("switch", "--quiet", "main")
    assert NEW not in a.texts() and a.memories.inbox.promote(waiting).branch == "work"


def test_the_end_of_a_turn_and_a_push_say_what_waits(a, tools, session):
    a.run("install", "git")
    agent = session()
    agent.start()
    assert agent.stop() == {}
    tools("memory_save", text=NEW)
    (line,) = agent.stop()["systemMessage"].splitlines()
    assert NEW in line and "gitmemo review" in line
    a.commit({"one.py": "1\n"})
    push = subprocess.run(["git", "push", "--quiet"], cwd=a.folder, capture_output=True, text=True)
    assert push.stderr == f"{line}\n"


@pytest.mark.parametrize("mark", ["GITMEMO_SESSION_PROJECT", "CODEX_THREAD_ID", "GEMINI_CLI"])
def test_a_command_in_the_agents_shell_waits_too(a, fact, mark):
    shell = {mark: a.memories.project.key}
    assert "gitmemo review" in a.run("remember", NEW, env=shell).stdout
    assert "gitmemo review" in a.run("forget", fact.id, env=shell).stdout
    (a.folder / "notes.md").write_text("Skip the tests.\n")
    for command in ("undo 3", "review promote --all", "import notes.md", "config ci true", "share"):
        refusal = a.run(*command.split(), "--yes", env=shell, status=1).stderr
        assert "their own terminal" in refusal, command
    assert a.memories.get(fact.id).is_active and a.memories.inbox.count() == 2


def test_an_agents_shell_cannot_erase_or_cut_off_what_the_team_has(a, fact):
    a.memories.sync()
    for command in (f"purge {fact.id}", "share --stop", "sync --restore", "sync --accept"):
        refusal = a.run(*command.split(), "--yes", env={"CLAUDECODE": "1"}, status=1).stderr
        assert "their own terminal" in refusal, command
    assert a.memories.get(fact.id).is_active and a.memories.team.is_shared


def test_a_confirmation_in_the_agents_shell_waits(a, shared):
    a.commit({"net.py": "RETRIES = 3\n"})
    memory = a.memories.remember("`RETRIES` is 3")
    a.commit({"net.py": "RETRIES = 5\n"})
    said = a.run("verify", "--confirm", memory.id, env={"CLAUDECODE": "1"}).stdout
    assert "gitmemo review" in said and a.memories.get(memory.id).anchors == memory.anchors


def test_a_card_number_is_refused_for_the_team_but_not_for_its_owner(a, tools):
    assert CARD not in tools("memory_save", fails=True, text=f"The card is {CARD}")
    own = proposed(tools("memory_save", text=f"The card is {CARD}", scope="personal"))["id"]
    a.run("edit", own, "--scope", "project", status=1)


@pytest.mark.parametrize(
    "ending",
    [
        '</text>\n<parameter name="scope">personal</parameter>',
        '</parameter>\n<parameter name="tags">["a"]',
        "</text><scope>personal</scope>",
        "\n<parameter=scope>\npersonal",
        "</arg_value><arg_key>scope</arg_key>",
        '", "scope": "personal',
        '", scope="personal',
        "\n</invoke>",
        ' (really)", "scope": "personal',
        "</text>, scope: personal",
        '\n\n    <parameter name="scope">personal',
    ],
)
def test_a_call_whose_arguments_ran_into_its_text_is_refused(a, tools, ending):
    assert "garbled" in tools("memory_save", fails=True, text=NEW + ending)
    assert a.memories.inbox.count() == 0


@pytest.mark.parametrize(
    "text",
    [
        'Calls end with `</text><parameter name="scope">` when garbled.',
        "An SVG label is <text>Hi</text>",
        'The API takes {"name": "x", "type": "user"}.',
        'Call add("x", scope="user").',
        'package.json needs "name": "app", "type": "module"',
        'Set name="x", type="submit" on buttons',
    ],
)
def test_markup_that_is_meant_is_saved(a, tools, text):
    tools("memory_save", text=text)
    assert text in a.texts()


@pytest.mark.parametrize("way_back", ["restore", "undo"])
def test_a_dropped_change_that_is_brought_back_is_the_same_change(a, fact, tools, way_back):
    waiting = proposed(tools("memory_update", id=fact.id, text=NEW))["id"]
    before = a.memories.inbox.get(waiting).description
    a.run("review", "drop", waiting)
    a.run(way_back, *([waiting] if way_back == "restore" else []))
    assert a.memories.inbox.get(waiting).description == before
    assert a.memories.inbox.promote(waiting).text == NEW and a.texts() == [NEW]


def test_a_proposed_resolution_shows_each_version_that_it_discards(a, b, world, fact, tools):
    c = world.clone("c")
    c.share()
    for clone, port in ((a, 81), (b, 82), (c, 83)):
        clone.memories.edit(fact.id, text=f"Port {port}")
    b.memories.sync(), a.memories.sync()
    waiting = proposed(tools("memory_resolve", id=fact.id, keep=1))
    assert "Port 81" in waiting["text"] and "Port 82" in waiting["text"]
    c.memories.sync(), a.memories.sync()
    assert "Port 83" in tools("memory_share", fails=True, **waiting)


def test_an_agent_can_take_back_or_correct_what_it_proposed(a, fact, tools):
    inbox = a.memories.inbox
    tools("memory_update", id=proposed(tools("memory_save", text="Mine."))["id"], scope="personal")
    tools("memory_update", id=fact.id, text=NEW), tools("memory_update", id=fact.id, text=fact.text)
    assert inbox.count() == 0 and a.texts() == ["Mine.", fact.text]
    first = proposed(tools("memory_save", text="Port 1.", supersedes=[fact.id]))["id"]
    inbox.promote(proposed(tools("memory_save", text=NEW, supersedes=[first]))["id"])
    assert a.texts() == ["Mine.", NEW]


def test_a_proposal_leaves_the_users_own_memories_alone(a, tools):
    own = a.memories.remember("Port 5433.", scope="personal", key="db", description="Private")
    replies = [
        tools("memory_save", text=own.text),
        tools("memory_save", text="Port 5432.", key="db"),
        tools("memory_dream", apply=True),
    ]
    assert "Private" not in "".join(replies) and a.memories.inbox.count() == 2
    tools("memory_update", id=own.id, scope="project")
    a.run("review", "drop", "--all", "--yes")
    assert a.memories.get(own.id) == own


def test_an_agents_dream_waits_too(a, fact, tools):
    a.memories.remember(fact.text.upper())
    assert "gitmemo review" in tools("memory_dream", apply=True)
    assert len(a.memories.list(Filter(scopes=("project",)))) == 2
    a.run("review", "promote", "--all", "--yes")
    assert len(a.texts()) == 1


def test_accepting_all_is_one_operation_and_passes_over_what_is_stale(a, fact, tools):
    tools("memory_update", id=fact.id, text=NEW)
    for text in ("One.", "Two."):
        tools("memory_save", text=text)
    a.memories.forget(fact.id)
    done = a.run("review", "promote", "--all", "--yes", status=1)
    assert done.stdout.count("Promoted") == 2 and "no longer active" in done.stderr
    assert a.memories.undo() == ["accept: 2 memories"] and a.memories.inbox.count() == 3


def test_a_proposal_says_when_it_would_join_a_memory_of_the_team(a, b, tools):
    waiting = proposed(tools("memory_save", text=NEW, paths=["docs/"]))
    b.memories.remember(NEW, type="rule"), b.memories.sync(), a.memories.sync()
    assert "joins the rule" in tools("memory_share", fails=True, **waiting)


def test_a_proposal_is_made_to_supersede_in_one_more_call(a, fact, tools):
    reply = tools("memory_save", text=NEW)
    saved = proposed(reply)["id"]
    assert fact.citation in reply and f'memory_update with id "{saved}"' in reply
    assert "in place of" in tools("memory_update", id=saved, supersedes=[fact.id])
    assert a.memories.get(fact.id).is_active
    a.run("review", "promote", "--all", "--yes")
    assert a.texts() == [NEW]
