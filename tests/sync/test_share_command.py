import pytest
from world import git


@pytest.mark.parametrize("url", ["", " ", ".", ".git"])
def test_an_empty_url_or_the_checkout_itself_is_refused(world, a, url):
    a.memories.remember("Private")
    a.run("share", url, "--yes", status=1)
    assert git(world.remote, "branch", "--list", "gitmemo") == ""
    assert a.git("branch", "--list", "gitmemo") == ""


def test_a_remotes_name_stands_for_its_url(world, a):
    other = world.bare("acme/memories.git")
    a.git("remote", "add", "notes", str(other))
    assert "team reads" in a.run("share", "--personal", "notes", "--yes", status=1).stderr
    assert a.json("share", "notes", "--yes")["stores"][0]["url"] == str(other)


def test_a_wrong_url_promises_no_retry(world, a):
    failure = a.run("share", world.folder / "missing", "--yes", status=1).stderr
    assert "Nothing was changed" in failure
    assert "gitmemo sync" not in failure


def test_push_fails_in_a_clone_that_only_pulls(a, b):
    a.share()
    assert "gitmemo share" in b.run("init").stdout
    assert "only pulls" in b.run("push", status=1).stderr
    assert "gitmemo share" not in a.run("init").stdout


def test_a_move_with_nothing_to_move_asks_nothing(a, shared):
    assert "no memories of another project" in a.run("projects", "move", status=1).stderr


def test_the_preview_marks_what_the_code_has_outrun(a):
    a.commit({"net.py": "RETRIES = 3\n"})
    a.memories.remember("`RETRIES` is 3")
    a.memories.remember("Releases ship on Tuesday")
    a.commit({"net.py": "RETRIES = 5\n"})
    _, first, mark, *_ = a.run("share", status=1).stderr.splitlines()
    assert "is 3" in first and "possibly stale: `RETRIES`" in mark


def test_a_promoted_proposal_is_not_called_taken_back(world, a, shared):
    proposal = a.open(source="mcp").remember("Staging needs the VPN")
    a.run("review", "promote", proposal.id)
    said = a.run("share", "--personal", world.bare("me/notes.git"), "--yes").stderr
    assert "taken back" not in said


def test_a_script_is_told_news_once_and_the_user_still_hears_it(a, b, shared):
    a.memories.remember("Never deploy on a Friday", pinned=True)
    a.memories.sync()
    assert ["Friday" in b.run("sync").stdout for _ in range(2)] == [True, False]
    assert "Friday" in b.memories.take_news()[0]


def test_what_went_well_is_no_warning(a):
    a.memories.remember("Port 80", key="port")
    said = a.run("remember", "Port 443", "--key", "port").stderr
    assert "That retires" in said and "Warning" not in said
