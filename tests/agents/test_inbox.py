"""Whatever an agent writes for a shared project waits for a person."""

import re
import subprocess

import pytest
from traces import published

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


def test_a_command_in_the_agents_shell_waits_too(a, fact):
    shell = dict.fromkeys(("GITMEMO_PROJECT", "GITMEMO_SESSION_PROJECT"), a.memories.project.key)
    assert "gitmemo review" in a.run("remember", NEW, env=shell).stdout
    assert "gitmemo review" in a.run("forget", fact.id, env=shell).stdout
    assert a.memories.get(fact.id).is_active and a.memories.inbox.count() == 2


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
    ],
)
def test_markup_that_is_meant_is_saved(a, tools, text):
    tools("memory_save", text=text)
    assert text in a.texts()
