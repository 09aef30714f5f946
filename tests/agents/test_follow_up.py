"""An agent is asked once about the memories whose code its turn changed."""

import pytest

CODE = "def send():\n    return 1\n\n\ndef close():\n    return 2\n"
CHANGED = CODE.replace("1", "5")


@pytest.fixture
def memory(a):
    a.commit({"net.py": CODE})
    a.git("push", "--quiet")
    a.memories.remember("close() is final")
    return a.memories.remember("send() never blocks")


def write(clone, text):
    (clone.folder / "net.py").write_text(text)


@pytest.mark.parametrize("commits", [False, True])
def test_it_is_asked_once_at_the_end_of_the_turn(a, session, memory, commits):
    agent = session()
    agent.prompt("Return five")
    a.commit({"net.py": CHANGED}) if commits else write(a, CHANGED)
    answer = agent.stop()
    assert answer["decision"] == "block" and "memory_confirm" in answer["reason"]
    assert (
        memory.citation in answer["reason"]
        and "`send` changed in the current work" in answer["reason"]
    )
    assert "close()" not in answer["reason"]
    assert agent.stop() == {}
    agent.prompt("Return six")
    write(a, CODE.replace("1", "6"))
    assert agent.stop() == {}


def test_it_is_not_asked_about_formatting_or_what_it_has_corrected(a, session, memory):
    agent = session()
    agent.prompt("Tidy up")
    write(a, f"# Tidy.\n{CODE}")
    assert agent.stop() == {}
    agent.prompt("Return five")
    write(a, CHANGED)
    a.memories.edit(memory.id, text="send() gives five")
    assert agent.stop() == {}


def test_it_is_not_asked_about_the_work_of_others(a, b, session, memory, monkeypatch):
    b.git("pull", "--quiet")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        b.commit({"net.py": CHANGED})
    b.git("push", "--quiet")
    agent = session()
    agent.prompt("Pull")
    a.git("pull", "--quiet")
    assert agent.stop() == {}
    write(a, CODE.replace("2", "7"))
    agent.start("resume")
    agent.prompt("What is this?")
    assert agent.stop() == {}


def test_a_host_that_cannot_go_on_asks_with_the_next_prompt(a, session, memory):
    agent = session("opencode")
    agent.prompt("Return five")
    write(a, CHANGED)
    assert agent.stop() == {}
    assert "memory_confirm" in agent.prompt("Thanks")
    assert agent.stop() == {} and agent.prompt("Thanks") == ""


def test_cursor_gets_a_follow_up_message(a, session, memory):
    agent = session("cursor")
    agent.send("beforeSubmitPrompt", prompt="Return five")
    write(a, CHANGED)
    assert memory.citation in agent.send("stop")["followup_message"]


def test_confirming_is_one_call(a, connect, memory):
    write(a, CHANGED.replace("2", "7"))
    tools = connect(a)
    assert "possibly stale" in tools("memory_read", id=memory.id)
    tools("memory_confirm", ids=[each.id for each in a.memories.list()])
    assert a.memories.recall.stale() == [] and a.subjects()[0] == "confirm: 2 memories"


def test_a_confirmation_serves_its_user_while_it_waits_for_review(a, connect, memory):
    a.share()
    write(a, CHANGED)
    assert "Confirm as still true" in connect(a)("memory_confirm", ids=[memory.id])
    assert a.memories.get(memory.id) == memory and a.memories.recall.stale() == []
    assert [hit.memory for hit in a.memories.search("blocks")] == [memory]
    assert a.memories.context().text.count("never blocks") == 1
    a.run("review", "promote", "--all", "--yes")
    assert a.memories.get(memory.id).anchors != memory.anchors
    assert a.memories.recall.stale() == [] and len(a.texts()) == 2


def test_a_correction_that_waits_is_anchored_when_it_is_accepted(a, connect, memory):
    a.share()
    write(a, CHANGED)
    connect(a)("memory_update", id=memory.id, text="send() gives five")
    a.run("review", "promote", "--all", "--yes")
    assert a.memories.get(memory.id).text == "send() gives five"
    assert a.memories.recall.stale() == []


def test_it_is_asked_about_a_file_that_is_new_or_has_moved(a, session, memory):
    a.git("mv", "net.py", "wire.py")
    a.commit({})
    (a.folder / "new.py").write_text("def warm_up():\n    return 1\n")
    new = a.memories.remember("warm_up() is quick")
    agent = session()
    agent.prompt("Return five")
    (a.folder / "wire.py").write_text(CHANGED)
    (a.folder / "new.py").write_text("def warm_up():\n    return 5\n")
    question = agent.stop()["reason"]
    assert memory.citation in question and new.citation in question


def test_it_is_not_asked_about_older_work_that_it_merges(a, session, memory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        a.git("switch", "--quiet", "--create", "older")
        a.commit({"net.py": CHANGED})
        a.git("switch", "--quiet", "main")
        a.commit({"other.py": "x = 1\n"})
    agent = session()
    agent.prompt("Merge")
    a.git("merge", "--quiet", "--no-edit", "older")
    assert agent.stop() == {}


def test_it_is_asked_again_after_a_confirmation_that_waits(a, session, connect, memory):
    a.share()
    write(a, CHANGED)
    connect(a)("memory_confirm", ids=[memory.id])
    agent = session()
    agent.prompt("Return six")
    write(a, CODE.replace("1", "6"))
    assert memory.citation in agent.stop()["reason"]
