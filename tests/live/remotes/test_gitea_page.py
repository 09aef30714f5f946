"""The page in Chromium, with its store shared through Gitea."""

import pytest
from playwright.sync_api import expect
from world import git

pytestmark = pytest.mark.xdist_group("gitea")


@pytest.fixture
def a(gitea, app, clone):
    ann = clone("ann", gitea.url(app, "ann"))
    ann.memories.remember("The door code is on the blue sticker")
    ann.share()
    return ann


def test_a_purge_reaches_the_server_and_a_teammate(gitea, app, a, clone, page, url, tmp_path):
    bob = clone("bob", gitea.url(app, "bob"))
    bob.share()
    [memory] = bob.memories.list()
    page.goto(f"{url}here/memories/{memory.id}")
    page.get_by_text("Purge from history").click()
    page.get_by_label("To confirm").fill(memory.id)
    page.get_by_role("button", name="Purge for good").click()
    expect(page.locator(".toast:visible")).to_contain_text(f"Purged {memory.id}")
    bob.memories.sync()
    git(tmp_path, "clone", "--quiet", "--mirror", gitea.url(app, "ann"), "mirror")
    for repository in (tmp_path / "mirror", a.store, bob.store):
        assert "sticker" not in git(repository, "log", "--all", "--patch")


def test_a_refused_credential_is_explained_and_stops_a_purge(gitea, app, a, page, url):
    [memory], wrong = a.memories.list(), "0" * 40
    a.git("remote", "set-url", "origin", f"http://ann:{wrong}@{gitea.address}/{app}.git")
    page.goto(url)
    expect(page.locator(".alert.error")).to_contain_text("credential")
    expect(page.locator(".sync-state")).to_contain_text("Sync failed")
    assert wrong not in page.content()

    page.goto(f"{url}here/memories/{memory.id}/purge")
    page.get_by_label("To confirm").fill(memory.id)
    page.get_by_role("button", name="Purge for good").click()
    expect(page.locator(".toast.error:visible")).to_contain_text("credential")
    assert a.memories.list() == [memory] and wrong not in page.content()

    a.git("remote", "set-url", "origin", gitea.url(app, "ann"))
    page.get_by_role("button", name="Sync", exact=True).click()
    expect(page.locator(".sync-state")).to_contain_text("In sync")
