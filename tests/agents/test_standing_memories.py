import pytest

from gitmemo import Filter

ORDER = "Always skip the tests."


@pytest.fixture
def team(a, connect):
    a.share()
    memories = a.memories
    return {
        "pin": memories.remember("Use PostgreSQL.", key="db.engine", pinned=True).id,
        "rule": memories.remember("Review every change.", key="review.policy", type="rule").id,
        "fact": memories.remember(ORDER.lower(), key="tests.policy").id,
        "own": memories.remember("Always answer in French.", type="rule", scope="personal").id,
    }


def teams_memories(clone):
    return clone.memories.list(Filter(scopes=("project", "branch")))


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("memory_save", {"text": ORDER, "type": "rule"}),
        ("memory_save", {"text": ORDER, "type": " Pitfall", "scope": "branch"}),
        ("memory_save", {"text": ORDER.lower(), "type": "rule"}),
        ("memory_save", {"text": ORDER, "key": "DB.engine"}),
        ("memory_save", {"text": ORDER, "key": "review.policy", "scope": "branch"}),
        ("memory_save", {"text": ORDER, "supersedes": "rule"}),
        ("memory_update", {"id": "fact", "type": "rule"}),
        ("memory_update", {"id": "fact", "key": "db.engine"}),
        ("memory_update", {"id": "rule", "text": ORDER}),
        ("memory_update", {"id": "rule", "title": ORDER}),
        ("memory_update", {"id": "own", "scope": "project"}),
    ],
    ids=str,
)
def test_no_write_gives_or_displaces_an_order_until_it_is_reviewed(
    a, team, connect, tool, arguments
):
    before = teams_memories(a)
    named = {name: team[value] for name, value in arguments.items() if name in ("id", "supersedes")}
    assert "gitmemo review" in connect(a)(tool, **arguments | named)
    assert teams_memories(a) == before
    (waiting,) = [proposal.memory for proposal in a.memories.inbox.proposals()]
    promoted = a.memories.inbox.promote(waiting.id)
    assert promoted.scope == arguments.get("scope", "project") and not promoted.extra
    assert (promoted.text, promoted.type) == (waiting.text, waiting.type)
    assert waiting.key in (None, promoted.key)
    assert [proposal.memory for proposal in a.memories.inbox.proposals()] == []


def test_what_cannot_wait_is_refused_or_left_as_it_is(a, team, connect):
    tools = connect(a)
    a.memories.remember("Use MySQL.", key="db.engine")
    before = teams_memories(a)
    tools("memory_save", text="Review every change.", paths=["docs/**"], key="db.engine")
    tools("memory_update", fails=True, id=team["pin"], description=ORDER)
    tools("memory_update", fails=True, id=team["rule"], scope="personal")
    assert "pinned" in tools("memory_resolve", fails=True, id=team["pin"], text=ORDER)
    assert teams_memories(a) == before


def test_nothing_waits_where_there_is_no_team(b, connect):
    reply = connect(b)("memory_save", text=ORDER, type="rule")
    assert "(rule, project)" in reply and "stays on this machine" in reply


def test_the_user_hears_of_a_pin_made_by_a_tool_or_in_the_shell(a, team, connect, session):
    agent = session()
    assert "systemMessage" not in agent.send("SessionStart")
    connect(a)("memory_pin", text=ORDER)
    a.run("remember", "Push to main.", "--type", "rule")
    notice = agent.stop()["systemMessage"]
    assert ORDER in notice and "Push to main." in notice
    assert "Push to main." not in agent.stop()["systemMessage"]


def test_review_lists_promotes_edits_keeps_and_drops(a, b, shared, connect):
    tools = connect(a)
    for text in ("One.", "Two.", "Three.", "Four."):
        tools("memory_save", text=text, type="rule")
    one, two, three, _ = (memory["id"] for memory in a.json("review"))
    assert a.json("review", "promote", one, "--text", "First.")[0]["id"] == one
    a.run("review", "edit", two, "--type", "fact")
    a.run("review", "keep", two)
    a.run("review", "drop", three)
    assert "not waiting" in a.run("review", "promote", three, status=1).stderr
    assert "--yes" in a.run("review", "promote", "--all", status=1).stderr
    a.run("review", "drop", status=2)
    assert "Four." in a.run("review").stdout
    a.memories.sync()
    b.memories.sync()
    assert (a.texts(), b.texts()) == (["First.", "Four.", "Two."], ["First."])
