"""All that version 0.1.0 stored is still there, and works. See `make_archive.py` for what it is."""

import json
import subprocess
import tarfile
from pathlib import Path

import pytest
from starlette.testclient import TestClient
from world import Clone, git

from gitmemo import Filter, GitmemoError
from gitmemo.web.app import PAGES, build_app
from gitmemo.web.security import Guard
from gitmemo.web.state import AppState

ARCHIVE = Path(__file__).with_name("made_by_0.1.0.tar.xz")
HOST = "https://example.com/"
OLD_RULE, NEW_RULE = "Never deploy on a Friday", "Never deploy on a Friday or a weekend"
RETRIES = "`MAX_RETRIES` in client.py is 3"
TEAMS = [
    RETRIES,
    OLD_RULE,
    "All times are stored in UTC",
    "Auth runs on PostgreSQL 16",
    "Backups run hourly",  # This was edited by hand, and not committed.
    "Lunch is at noon",  # This and the next were not pushed.
    "Releases are tagged by hand",
    "Restart the queue with make requeue",
    "Staging listens on port 8443",
    "The cache is Memcached",
    "The cache is Redis",
]
WAITING = [
    NEW_RULE,
    "The sandbox drops idle sockets",
    "fixtures live in testdata",
    "invoices are numbered per country",
]
SESSION_NOTE = "Asked: Remember: - invoices are numbered per country - fixtures live in testdata"
OWN = ["I like short answers", "My editor is Helix", SESSION_NOTE]
NOT_RECALLED = [
    "Auth runs on PostgreSQL 15",
    "The wiki is on Trac",
    "The new index is behind a flag",
]
NOT_PULLED = "Logs are kept for thirty days"


@pytest.fixture
def old(tmp_path):
    """The user's checkout and home as they were left, with the catalog and all other state."""
    with tarfile.open(ARCHIVE) as files:
        files.extractall(tmp_path, filter="data")
    git(tmp_path, "config", "--global", f"url.{tmp_path.as_posix()}/server/.insteadOf", HOST)
    clone = Clone(tmp_path / "a", tmp_path / "a-home")
    clone.git("config", "gitmemo.folder", str(clone.folder))
    return clone


def newcomer(folder, env=None):
    git(folder, "clone", "--quiet", f"{HOST}acme/app.git", "c")
    clone = Clone(folder / "c", folder / "c-home")
    clone.run("init", "--yes", "--no-hooks", env=env)
    return clone


def by_text(clone):
    return {memory.text: memory for memory in clone.memories.list(Filter(everything=True))}


def test_every_memory_is_listed_and_found(old):
    assert old.texts() == sorted(TEAMS + WAITING + OWN)
    assert sorted(by_text(old)) == sorted(TEAMS + WAITING + OWN + NOT_RECALLED)
    for text, memory in by_text(old).items():
        hits = old.memories.search(text, 3, Filter(everything=True))
        assert memory.id in [hit.memory.id for hit in hits], text
    old.git("switch", "--quiet", "search")
    assert "The new index is behind a flag" in old.texts()
    old.run("verify", "--strict")
    assert "fail " not in old.run("status", "--deep").stdout


def test_fields_and_settings_mean_what_they_did(old):
    found = by_text(old)
    retries, retired = found[RETRIES], found["Auth runs on PostgreSQL 15"]
    assert (retries.title, retries.tags, retries.paths) == ("Retries", ("http",), ("client.py",))
    assert retired.superseded_by == found["Auth runs on PostgreSQL 16"].id
    assert found["The wiki is on Trac"].reason == "It moved"
    assert found["I like short answers"].scope == "personal"
    assert found["My editor is Helix"].scope == "global"
    assert found["Restart the queue with make requeue"].type == "runbook"
    assert found["All times are stored in UTC"] in old.memories.context().standing
    with pytest.raises(GitmemoError, match="pinned"):
        old.memories.forget(found["All times are stored in UTC"].id)
    settings = old.run("config").stdout.splitlines()
    assert {"dream.hours = 48", "retention.event = 180", "types = runbook"} <= set(settings)


def test_a_memory_without_anchors_notices_that_its_code_changed(old):
    old.commit({"client.py": "MAX_RETRIES = 5\n"}, "Try harder")
    assert "`MAX_RETRIES` changed" in old.run("verify").stdout


def test_both_disputes_are_shown_and_settled(old, tmp_path):
    disputes = {dispute["kind"]: dispute for dispute in old.json("conflicts")}
    versions = {kind: [v["text"] for v in each["versions"]] for kind, each in disputes.items()}
    assert sorted(versions["text"]) == [f"Staging listens on port {n}" for n in (8443, 9090)]
    assert sorted(versions["key"]) == ["The cache is Memcached", "The cache is Redis"]
    for dispute in disputes.values():
        old.run("resolve", dispute["ids"][0], "--keep", 2)
    old.run("sync")
    other = newcomer(tmp_path)
    assert other.json("conflicts") == []
    for dropped, kept in versions.values():
        assert kept in other.texts() and dropped not in other.texts()


def test_the_inbox_waits_until_it_is_promoted(old, tmp_path):
    assert sorted(proposal["text"] for proposal in old.json("review")) == WAITING
    old.run("review", "promote", "--all", "--yes")
    assert old.json("review") == []
    old.run("sync")
    found = by_text(newcomer(tmp_path))
    assert all(found[text].is_active for text in WAITING)
    assert found[NEW_RULE].type == "rule" and found[OLD_RULE].superseded_by == found[NEW_RULE].id


def test_the_log_is_read_and_old_operations_are_undone(old):
    log = old.run("log", "--limit", 50).stdout
    assert "b@example.com  edit: Staging listens on port 9090" in log
    assert "status: active -> forgotten" in log and "purge: 1 memory" in log
    old.run("undo", 2)  # The hand edit is the latest operation.
    assert {"Backups run nightly", "Releases are tagged by hand"} <= set(old.texts())
    assert "Lunch is at noon" not in old.texts()
    forgetting = old.memories.log(by_text(old)["The wiki is on Trac"].id)[0]
    old.memories.undo(commit=forgetting.commit)
    assert "The wiki is on Trac" in old.texts()


def test_unpushed_work_is_sent_and_purged_text_stays_gone(old, tmp_path):
    remote = tmp_path / "server/acme/app.git"
    assert "lunch" not in git(remote, "ls-tree", "-r", "gitmemo")
    tombstones = git(remote, "ls-tree", "-r", "gitmemo", "purged")
    old.run("sync")
    assert NOT_PULLED in old.texts()
    assert tombstones and git(remote, "ls-tree", "-r", "gitmemo", "purged") == tombstones
    history = git(remote, "log", "--patch", "gitmemo")
    assert "Zanzibar" not in history and not any(text in history for text in WAITING + OWN)
    objects = ["git", "-C", old.store, "cat-file", "--batch-all-objects", "--batch"]
    assert b"Zanzibar" not in subprocess.check_output(objects)
    assert newcomer(tmp_path).texts() == sorted([*TEAMS, NOT_PULLED])


def test_a_teammate_who_has_not_upgraded_goes_on_syncing(old, tmp_path, released):
    teammate = newcomer(tmp_path, released)
    teammate.run("share", "--yes", env=released)
    teammate.run("remember", "Not upgraded yet", env=released)
    for dispute in old.json("conflicts"):
        old.run("resolve", dispute["ids"][0], "--keep", 1)
    old.run("review", "promote", "--all", "--yes")
    old.run("sync"), teammate.run("sync", env=released), old.run("sync")
    texts = [memory["text"] for memory in teammate.json("list", env=released)]
    assert sorted(texts + OWN) == old.texts()
    assert {"Not upgraded yet", "Lunch is at noon", NEW_RULE} <= set(texts)
    assert teammate.json("conflicts", env=released) == []
    teammate.run("verify", env=released)


@pytest.mark.parametrize("session", ["s1", "new"])  # s1 began before the upgrade.
def test_an_agent_is_told_what_its_first_prompt_needs(old, session):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(old.folder)}
    event["prompt"] = "Which PostgreSQL does auth run on?"
    assert "PostgreSQL 16" in old.run("hook", "claude", stdin=json.dumps(event)).stdout


def test_a_memory_without_anchors_may_both_match_a_prompt_and_be_in_the_index(old):
    assert "PostgreSQL 16" in old.run("context", "--prompt", "fix the auth login").stdout


def test_every_page_is_shown(old):
    memory = by_text(old)["Staging listens on port 8443"]
    commit = old.memories.log(memory.id)[0].commit
    guard = Guard(build_app(AppState(str(old.folder))))
    client = TestClient(guard, "http://127.0.0.1:8377")
    pages = {}
    for path in PAGES:
        filled = path.format(id=commit if "history" in path else memory.id)
        pages[path] = client.get(f"/{guard.token}/here{filled}").raise_for_status().text
    assert "Backups run hourly" in pages["/"] and NEW_RULE in pages["/inbox/proposals"]
    assert "9090" in pages["/inbox/disputes"] and "Memcached" in pages["/inbox/disputes"]
