import shutil

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize(
    ("choice", "texts"),
    [
        ("theirs", ["Use port 443"]),
        ("both", ["Use port 443", "Use port 8080"]),
        ("new", ["Use either port"]),
    ],
)
@pytest.mark.core
def test_sync_brings_a_dispute_and_the_inbox_settles_it(page, url, a, b, shared, choice, texts):
    memory = a.memories.remember("Use port 80")
    a.memories.sync()
    b.memories.sync()
    a.memories.edit(memory.id, text="Use port 8080")
    b.memories.edit(memory.id, text="Use port 443")
    b.memories.sync()
    page.goto(f"{url}here/settings")
    expect(page.locator(".sync-state")).to_contain_text("1 ahead")
    page.get_by_role("button", name="Sync now").click()
    expect(page.locator(".sync-state")).to_contain_text("In sync")
    page.get_by_role("link", name="Inbox 1").click()
    if choice == "theirs":
        page.locator(".versions section", has_text="443").get_by_role("button").first.click()
    elif choice == "both":
        page.get_by_role("button", name="Keep both").click()
    else:
        page.get_by_text("Reword this one").first.click()
        page.get_by_label("New wording").first.fill("Use either port")
        page.get_by_role("button", name="Settle with this").first.click()
    expect(page.get_by_text("No disputes")).to_be_visible()
    assert a.texts() == texts


def test_a_failed_sync_is_explained(page, url, a, world):
    a.share()
    shutil.rmtree(world.remote)
    page.goto(f"{url}here/settings")
    page.get_by_role("button", name="Sync now").click()
    expect(page.locator(".sync-state")).to_contain_text("Sync failed")
    expect(page.locator(".alert.error")).to_be_visible()


@pytest.mark.core
def test_captured_memories_are_promoted_kept_or_dropped(page, url, a):
    for text in ("For all", "For me", "For nobody"):
        a.open(source="capture").remember(
            text, scope="personal", extra={"proposed_scope": "project"}
        )
    page.goto(f"{url}here/inbox/proposals")
    for text, name in (("For all", "Promote"), ("For me", "Keep personal"), ("For nobody", "Drop")):
        page.locator(".row", has_text=text).get_by_role("button", name=name).click()
    expect(page.get_by_text("Nothing to promote")).to_be_visible()
    assert {m.text: m.scope for m in a.memories.list()} == {
        "For all": "project",
        "For me": "personal",
    }


@pytest.mark.core
def test_a_dream_does_only_what_was_accepted(page, url, a):
    memories = a.memories
    skipped = memories.remember("The office is closed", expires="2020-01-01")
    pruned = memories.remember("Lunch is late", expires="2020-01-01")
    for text in ("Use **tabs**", "Use tabs", "The API runs on port 80", "The API runs on port 81"):
        memories.remember(text)
    commits = len(a.subjects())
    page.goto(f"{url}here/inbox/dream")
    page.locator(".step", has_text="office").get_by_label("Skip").check()
    page.get_by_label("Rewrite").check()
    page.get_by_label("New text").fill("The API runs on both ports")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".toast:visible")).to_contain_text(
        ["1 merge, 1 prune, 1 decision", "Skipped 1"]
    )
    assert [a.memories.get(m.id).is_active for m in (skipped, pruned)] == [True, False]
    assert len(a.texts()) == 2 and "The API runs on both ports" in a.texts()
    assert len(a.subjects()) == commits + 1


def test_the_agent_view_shows_the_exact_context_and_why(page, url, a):
    a.memories.remember("Never edit <generated> clients", type="rule")
    a.memories.remember("Auth runs on PostgreSQL 16")
    prompt = "which PostgreSQL does auth run on?"
    page.goto(f"{url}here/agent")
    page.get_by_label("Prompt").fill(prompt)
    expect(page.locator(".note").last).to_contain_text("matched")
    expect(page.locator(".note").first).to_contain_text("rule")
    text = a.json("context", "--prompt", prompt)["text"]
    assert page.locator(".context").text_content() == text
    expect(page.locator(".budget")).to_contain_text(f"{len(text.encode())} of 9,000 bytes")
    page.get_by_label("Budget").fill("5")
    expect(page.get_by_role("alert")).to_contain_text("at least")


@pytest.fixture
def capture_is_not_overridden(monkeypatch):
    monkeypatch.delenv("GITMEMO_CAPTURE_AUTO")


def test_settings_are_saved(capture_is_not_overridden, page, url, a):
    before = a.memories.settings()
    page.goto(f"{url}here/settings")
    expect(page.get_by_label("dream.auto")).to_be_disabled()  # The tests' environment sets it.
    page.get_by_label("capture.auto").uncheck()
    page.locator("[name='dream.hours']").fill("48")
    page.locator("[name='retention.event']").fill("180")
    page.get_by_label("capture_guidance").fill("Keep decisions.\nSkip tickets.")
    page.get_by_role("button", name="Save settings").click()
    expect(page.locator(".toast:visible")).to_contain_text("Saved 4 settings")
    assert a.memories.settings() == before | {
        "capture.auto": False,
        "dream.hours": 48,
        "retention.event": 180,
        "capture_guidance": "Keep decisions.\nSkip tickets.",
    }
