import os
from unittest import mock

import pytest
from world import git, python_process

from gitmemo import LogFilter


def new(clone):
    return [entry.subject for entry in clone.memories.log(filter=LogFilter(new=True))]


def catch_up(clone):
    clone.memories.mark_read(clone.memories.news())


@pytest.fixture
def rule(shared, a, b):
    memory = a.memories.remember("Deploy from main", type="rule")
    a.memories.sync(), b.memories.sync()
    catch_up(a)
    return memory


def test_ones_own_changes_are_no_news_but_an_agents_are(a):
    a.memories.pin(a.memories.remember("Use tabs").id)
    assert a.memories.news().is_empty and not a.memories.has_news()
    a.open(source="mcp").remember("Use make")
    assert new(a) == ["remember: Use make"] and a.memories.has_news()


def test_a_change_that_a_hook_told_is_news_until_it_is_read(rule, a, b):
    b.memories.edit(rule.id, text="Deploy from a tag")
    b.memories.sync(), a.memories.sync()
    assert a.memories.take_news()
    [change] = a.memories.news().standing
    assert (change.what, change.people, change.before) == ("Changed rule", ("b@example.com",), rule)
    catch_up(a)
    assert not a.memories.has_news()


def test_only_those_who_changed_what_agents_get_are_named(rule, a, b):
    b.memories.edit(rule.id, text="Deploy from any branch")
    b.memories.sync(), a.memories.sync()
    a.memories.edit(rule.id, add_tags=["deploy"])
    assert a.memories.news().standing[0].people == ("b@example.com",)
    a.memories.edit(rule.id, title="Deploys")
    assert a.memories.news().standing[0].people == ("b@example.com", "a@example.com")


def write_long_ago(clone, date):
    (clone.store / "memories").mkdir(exist_ok=True)
    (clone.store / "memories/old.md").write_text("An old thought\n")
    who = ("-c", "user.name=b", "-c", "user.email=b@example.com")
    git(clone.store, "add", "--all")
    with mock.patch.dict(os.environ, GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date):
        git(clone.store, *who, "commit", "--message=Long ago")


@pytest.mark.parametrize("has_caught_up", [False, True])
def test_an_old_change_that_arrives_late_is_new(shared, a, b, has_caught_up):
    if has_caught_up:
        catch_up(a)
    write_long_ago(b, "2020-01-01T00:00:00Z")
    b.memories.sync(), a.memories.sync()
    assert "Long ago" in new(a)


def test_what_arrives_while_the_news_is_read_stays_new(rule, a, b):
    news = a.memories.news()
    b.memories.pin(rule.id)
    b.memories.sync(), a.memories.sync()
    a.memories.mark_read(news)
    assert new(a) == ["pin: Deploy from main"] and a.memories.take_news()


def test_a_purge_does_not_make_all_history_new(rule, a, b):
    b.memories.remember("Kept")
    b.memories.sync(), a.memories.sync()
    b.memories.remember("Written before, and sent after")
    catch_up(a)
    b.memories.sync()
    b.memories.purge(rule.id)
    a.memories.sync()
    assert [change.what for change in a.memories.news().standing] == [
        "Removed for good, as by a purge"
    ]
    assert [subject.partition(":")[0] for subject in new(a)] == ["purge", "remember"]


@pytest.mark.parametrize("is_automatic", [True, False])
def test_catching_up_sends_nothing_and_merges_only_if_sync_is_automatic(rule, a, b, is_automatic):
    b.memories.remember("Theirs")
    b.memories.sync()
    a.memories.remember("Mine")
    done = a.run("log", "--new", env={"GITMEMO_SYNC_AUTO": str(int(is_automatic))})
    assert ("remember: Theirs" in done.stdout) == ("Theirs" in a.texts()) == is_automatic
    assert ("brings in 1 more commit" in done.stderr) != is_automatic
    b.memories.sync()
    assert "Mine" not in b.texts()


def test_the_terminal_leads_with_what_matters_most(rule, a, b):
    a.commit({"net.py": "def send_with_retry(attempts=3):\n    return attempts\n"})
    a.memories.remember("`send_with_retry` makes 3 attempts")
    a.commit({"net.py": "def send_with_retry(attempts=5):\n    return attempts\n"})
    for clone, port in ((a, 80), (b, 81)):
        clone.memories.remember(f"The API runs on port {port}")
        clone.memories.remember(f"Keep {port} backups", key="backups")
    b.memories.forget(rule.id)
    b.memories.sync(), a.memories.sync()
    a.open(source="mcp").remember("From an agent")
    headings = [line for line in a.run("log", "--new").stdout.split("\n") if line[:1].isalpha()]
    starts = [
        "Changes to",
        "Disputes,",
        "Agents want",
        "Contradictions,",
        "To check",
        "Changes since",
    ]
    assert list(map(str.startswith, headings, starts)) == [True] * len(starts)
    found = a.json("log", "--new")
    assert found["standing"][0]["what"] == "Removed rule" and found["total_changes"] == 3
    assert a.memories.has_news()  # No person has seen it yet.


@pytest.mark.posix
def test_what_a_person_reads_at_a_terminal_is_not_new_again(rule, a, b):
    b.memories.remember("Theirs")
    b.memories.sync(), a.memories.sync()
    screen, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    variables = {"GITMEMO_HOME": str(a.home), "PAGER": "cat"}
    with python_process(a.folder, ["-m", "gitmemo", "log", "--new"], variables, **streams) as run:
        assert run.wait(60) == 0
    assert b"Theirs" in os.read(screen, 10_000)
    os.close(screen), os.close(terminal)
    assert "Nothing is new" in a.run("log", "--new").stdout


def test_a_fetch_that_failed_is_told_to_no_agent_and_forgotten_by_the_next(rule, a, world):
    away = world.remote.rename(world.remote.with_name("away"))
    assert "failed" in a.run("log", "--new").stderr
    assert a.memories.team.warnings() == []
    away.rename(world.remote)
    assert a.run("log", "--new").stderr == ""


def test_a_first_pull_counts_what_it_brought(rule, a, world):
    a.push_code()
    assert "received 1 change" in world.clone("c").run("pull").stdout
