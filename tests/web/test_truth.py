"""Every count, badge and message is true, and a decision applies to what was shown."""

import json
import re

import pytest
from world import FAKE_TOKEN, Clone, git, refuse_pushes

from gitmemo import process
from gitmemo.git import history
from gitmemo.state import FETCHED_AT, SYNCED_AT
from gitmemo.web.request import PageRequest


def propose(clone, text, **fields):
    return clone.open(source="mcp").remember(text, **fields)


def promote(visitor, proposal):
    page = visitor.get("/inbox/proposals").partition(f"{proposal.id}/promote")[2]
    return visitor.post(f"/memories/{proposal.id}/promote", {"seen": visitor.value(page, "seen")})


@pytest.mark.parametrize("action", ["pin", "unpin", "forget", "restore", "confirm"])
def test_a_button_does_nothing_to_a_memory_that_changed(visitor, a, action):
    memory = a.memories.remember("Deploy on Tuesdays", pinned=action == "unpin")
    seen = visitor.value(visitor.get("/"), "seen")
    changed = a.memories.edit(memory.id, title="Only for staging")
    assert "changed meanwhile" in visitor.post(f"/memories/{memory.id}/{action}", {"seen": seen})
    assert a.memories.get(memory.id) == changed


def test_an_old_fetch_is_not_called_in_sync(shared, a, visitor_of):
    for file in (FETCHED_AT, SYNCED_AT):
        with open(file.path(git_folder=f"{a.store}/.git"), "w") as saved:
            json.dump("2020-01-01T00:00:00Z", saved)
    page = visitor_of(a).get("/")
    assert "In sync" not in page and "years ago" in page


def test_a_refused_push_is_no_sync(shared, a, world):
    with open(SYNCED_AT.path(git_folder=f"{a.store}/.git"), "w") as saved:
        json.dump("2020-01-01T00:00:00Z", saved)
    refuse_pushes(world.remote, "*", "the disk is full")
    a.memories.remember("Use tabs")
    a.run("sync", status=1)
    [state] = a.memories.team.states()
    assert state.synced == "2020-01-01T00:00:00Z" < state.fetched


def test_the_new_commits_are_walked_once_for_the_news_and_not_for_a_sync(
    shared, visitor, b, monkeypatch
):
    b.memories.remember("Use tabs", type="rule")
    b.memories.sync()
    walks, walk = [], history.walk
    monkeypatch.setattr(history, "walk", lambda *given: walks.append(given) or walk(*given))
    assert "has 1 change to standing memories" in visitor.post("/sync") and not walks
    page = visitor.get("/news")
    assert 'aria-label="unread"' in page and "Changes since" in page and len(walks) == 1


def test_a_contradiction_is_counted_and_the_inbox_opens_on_it(visitor, a):
    a.memories.remember("The API runs on port 80", pinned=True)
    a.memories.remember("The API runs on port 81")
    assert "Not counted yet" in visitor.get("/inbox/disputes")
    page = visitor.get("/inbox")
    assert page.count('<span class="count">1</span>') == 2 and "contradicts a pin" in page


def test_a_memory_that_moved_is_not_said_to_be_restored(visitor, a):
    memory = a.memories.remember("Use tabs")
    a.memories.edit(memory.id, scope="personal")
    listing = visitor.get("/", status="forgotten")
    assert "moved to the personal store" in listing and "/restore" not in listing
    page = visitor.post(f"/memories/{memory.id}/restore")
    assert "active already" in page and "Restored" not in page


def test_a_proposal_says_that_it_would_dispute_a_pin(shared, visitor, a):
    a.memories.remember("Use port 80", key="port", pinned=True)
    proposal = propose(a, "Use port 81", key="port")
    assert "in dispute with the pinned fact" in visitor.get("/inbox/proposals")
    promote(visitor, proposal)
    assert len(a.memories.team.conflicts()) == 1


def test_a_proposal_that_a_pin_bars_offers_to_unpin(shared, visitor, a):
    old = a.memories.remember("Use port 80")
    propose(a, "Listen on 8080", supersedes=[old.id])
    a.memories.pin(old.id)
    page = visitor.get("/inbox/proposals")
    assert "cannot replace the pinned fact" in page and "/promote" not in page
    assert f"/memories/{old.id}/unpin" in page


def test_a_clone_that_only_pulls_says_so_on_promoting(a, b, visitor_of):
    a.share()
    b.run("init", "--no-hooks")
    page = promote(visitor_of(b), propose(b, "Use tabs"))
    assert "only pulls" in page and "the team&#39;s" not in page


def test_an_emptied_last_page_gives_the_one_before(visitor, a, tmp_path):
    (tmp_path / "notes.jsonl").write_text("".join(f'{{"text": "N {n}"}}\n' for n in range(50)))
    a.run("import", tmp_path / "notes.jsonl")
    assert visitor.listed(page=3) == visitor.listed(page=2) != visitor.listed(page=1)


def test_a_memory_that_is_saved_expired_says_so(visitor):
    assert "so it is not recalled" in visitor.post("/new", {"text": "Old", "expires": "2020-01-01"})


def test_a_refused_setting_keeps_its_value_and_names_no_option(visitor, a):
    typed = {"capture_guidance": f"Use {FAKE_TOKEN}", "dream.hours": "soon", "dream.sessions": "9"}
    page = visitor.post("/settings", typed | {f"was:{name}": "" for name in typed}, 400)
    assert page.count('aria-invalid="true"') == 2 and 'value="soon"' in page
    assert "--allow-secret" not in page and "Saved 1 setting." in page
    assert a.memories.settings()["dream.sessions"] == 9


def test_a_clash_of_settings_names_the_setting(shared, a, b):
    for clone, days in ((a, 10), (b, 20)):
        clone.memories.configure("retention.event", days)
    a.memories.sync()
    assert "retention.event. The remote's stays; yours was 20." in b.run("sync").stderr


def test_a_change_that_waits_in_a_pull_request_is_marked_and_withdrawn(
    shared, a, world, visitor_of
):
    refuse_pushes(world.remote, "refs/heads/gitmemo", "protected branch")
    memory, visitor = a.memories.remember("Use tabs"), visitor_of(a)
    assert "1 in review" in visitor.post("/sync")
    for path in ("/", "/news", "/settings", f"/memories/{memory.id}"):
        assert "waits in a pull request" in visitor.get(path), path
    seen = visitor.value(visitor.get("/settings"), "seen")
    assert "Withdrew" in visitor.post(f"/memories/{memory.id}/withdraw", {"seen": seen})
    assert a.texts() == []


@pytest.fixture
def in_review(shared, a, world):
    refuse_pushes(world.remote, "refs/heads/gitmemo", "protected branch")
    memory = a.memories.remember("Use tabs")
    a.memories.sync()
    return memory


def test_a_change_that_was_merged_meanwhile_is_not_withdrawn(in_review, visitor, a, world):
    seen = visitor.value(visitor.get("/settings"), "seen")
    [state] = a.memories.team.states()
    git(world.remote, "update-ref", "refs/heads/gitmemo", state.pull_request.branch)
    page = visitor.post(f"/memories/{in_review.id}/withdraw", {"seen": seen})
    assert a.texts() == ["Use tabs"] and f"No change to {in_review.id} waits" in page


def test_a_withdrawal_starts_a_sync_as_any_write_does(in_review, visitor, monkeypatch):
    jobs = []
    monkeypatch.setattr(process, "start_job", lambda *given, **_: jobs.append(given))
    monkeypatch.setenv("GITMEMO_SYNC_AUTO", "1")
    assert "Withdrew" in visitor.post(f"/memories/{in_review.id}/withdraw")
    assert len(jobs) == 1


def test_an_edit_just_before_the_lock_is_not_withdrawn(in_review, visitor, a, monkeypatch):
    monkeypatch.setattr(
        PageRequest, "check_seen", lambda *_: a.memories.edit(in_review.id, text="Use spaces")
    )
    assert "changed meanwhile" in visitor.post(f"/memories/{in_review.id}/withdraw")
    assert a.texts() == ["Use spaces"]


def test_a_replacement_is_withdrawn_whole(shared, a, world):
    old = a.memories.remember("Port is 1", key="port")
    a.memories.sync()
    refuse_pushes(world.remote, "refs/heads/gitmemo", "protected branch")
    a.memories.remember("Port is 2", key="port")
    a.memories.sync()
    a.memories.team.withdraw(old.id)
    assert a.texts() == ["Port is 1"]


def test_another_shared_project_is_changed_under_its_checkouts_address(
    shared, a, tmp_path, visitor_of
):
    memory = a.memories.remember("Use `date`")
    a.memories.sync()
    elsewhere = visitor_of(Clone(tmp_path, a.home))
    [place] = set(re.findall(r'/(\w+)/" data-key="Enter">acme', elsewhere.get("/projects")))
    elsewhere.root = elsewhere.root.replace("/here", f"/{place}")
    assert "Use <code>`date`</code>" in elsewhere.post(f"/memories/{memory.id}/pin")
    assert a.memories.log(limit=1)[0].author == "a@example.com"


@pytest.mark.parametrize(("method", "path"), [("POST", "/fetch"), ("GET", "/?q=tabs")])
def test_a_script_of_the_page_that_is_being_left_takes_no_buttons_answer(visitor, a, method, path):
    memory = a.memories.remember("Use tabs")
    client, root, headers = visitor.client, visitor.root, {"Origin": visitor.origin}
    client.post(f"{root}/memories/{memory.id}/pin", headers=headers, follow_redirects=False)
    late = client.request(method, root + path, headers=headers | {"Sec-Fetch-Mode": "cors"})
    assert late.status_code == 200 and "toast done" not in late.text
    assert "toast done" in visitor.get("/")


def test_a_script_is_told_what_came_of_its_own_request(visitor):
    headers = {"Origin": visitor.origin, "Sec-Fetch-Mode": "cors"}
    answer = visitor.client.post(f"{visitor.root}/memories/unknown123/pin", headers=headers)
    assert "unknown123" in answer.text and "unknown123" not in visitor.get("/")
