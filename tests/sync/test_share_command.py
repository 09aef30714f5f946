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
