"""A decision applies to what the page showed, and the page says what came of it."""

import json

import pytest
from playwright.sync_api import expect
from world import git


@pytest.fixture
def rule_and_rival(a, b, shared):
    """A rule and a teammate's titled fact hold one key."""
    rule = a.memories.remember("Use port 80", type="rule", key="port", paths=["a/**"], tags=["x"])
    b.memories.remember("It is 8080", key="port", title="For now", expires="2099-01-01")
    b.memories.sync(), a.memories.sync()
    return rule


def propose(clone, text, **fields):
    return clone.open(source="mcp").remember(text, **fields)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def toasts(page):
    return page.locator(".toast:visible")


def test_a_promotion_that_was_undone_stays_private(shared, page, url, a, world):
    propose(a, "My own trick")
    page.goto(f"{url}here/inbox/proposals")
    press(page, "Promote")
    expect(toasts(page)).to_contain_text(["Promoted"])
    page.goto(f"{url}here/history")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page.locator(".timeline > li").first, "Undo")
    expect(toasts(page)).to_contain_text(["Undid"])
    page.goto(f"{url}here/inbox/proposals")
    press(page, "Keep personal")
    expect(toasts(page)).to_contain_text(["yours alone"])
    a.memories.remember("For all")
    page.goto(f"{url}here/settings")
    press(page, "Sync now")
    expect(toasts(page)).to_contain_text(["Synced"])
    sent = git(world.remote, "log", "--all", "--patch")
    assert "For all" in sent and "trick" not in sent


def test_a_reworded_version_keeps_its_own_fields(rule_and_rival, page, url, a):
    page.goto(f"{url}here/inbox/disputes")
    expect(page.locator("section", has_text="It is 8080")).to_contain_text("For now")
    version = page.locator(".versions section", has=page.locator(".type-rule"))
    version.get_by_text("Reword this one").click()
    expect(version.get_by_label("New wording")).to_have_value("Use port 80")
    version.get_by_label("New wording").fill("Always use port 80")
    press(version, "Settle with this")
    expect(page.get_by_text("No disputes")).to_be_visible()
    [kept] = a.memories.list()
    assert (kept.text, kept.type, kept.key) == ("Always use port 80", "rule", "port")
    assert (kept.paths, kept.tags, kept.title, kept.expires) == (("a/**",), ("x",), None, None)


def test_a_key_is_settled_while_its_holders_text_is_in_dispute(rule_and_rival, page, url, a, b):
    b.memories.sync()
    for clone, port in ((b, 81), (a, 82)):
        clone.memories.edit(rule_and_rival.id, text=f"Use port {port}")
    b.memories.sync(), a.memories.sync()
    page.goto(f"{url}here/inbox/disputes")
    press(page.locator(".case", has_text="2 values for"), "Keep both")
    expect(toasts(page)).to_contain_text(["Settled"])
    expect(page.locator(".case h2")).to_have_text(["The same lines were edited"])


def test_a_proposal_is_not_promoted_over_a_line_that_arrived_meanwhile(shared, page, url, a, b):
    rule = b.memories.remember("Use tabs", type="rule")
    b.memories.sync(), a.memories.sync()
    propose(a, "Use spaces", supersedes=[rule.id])
    page.goto(f"{url}here/inbox/proposals")
    b.memories.edit(rule.id, text="Use tabs\nExcept in YAML")
    b.memories.sync(), a.memories.sync()
    press(page, "Promote")
    expect(toasts(page)).to_contain_text(["changed meanwhile"])
    expect(page.locator(".row")).to_contain_text("Except in YAML")
    assert a.memories.get(rule.id).is_active


def test_a_proposal_says_what_a_pin_does_to_it(shared, page, url, a):
    a.memories.remember("Use port 80", key="port", pinned=True)
    old = a.memories.remember("Use tabs")
    propose(a, "Use port 81", key="port"), propose(a, "Use spaces", supersedes=[old.id])
    a.memories.pin(old.id)
    page.goto(f"{url}here/inbox/proposals")
    disputing, barred = (page.locator(".row", has_text=text) for text in ("port 81", "spaces"))
    expect(disputing).to_contain_text("in dispute with the pinned fact")
    expect(barred).to_contain_text("cannot replace the pinned fact")
    press(barred, f"Unpin {old.id} first")
    for row in (barred, disputing):
        press(row, "Promote")
        expect(row).to_have_count(0)
    assert a.texts() == ["Use port 80", "Use port 81", "Use spaces"]
    expect(page.get_by_role("link", name="Disputes 1")).to_be_visible()


def test_a_clone_that_only_pulls_promotes_the_last_page_and_says_so(page, url, a, b):
    b.share()
    a.run("init", "--no-hooks")
    agent = a.open(source="mcp")
    for number in range(26):
        agent.remember(f"Proposal {number}")
    page.goto(f"{url}here/inbox/proposals?page=2")
    press(page, "Promote")
    expect(toasts(page).filter(has_text="only pulls")).to_be_visible()
    expect(page.locator(".row")).to_have_count(25)
    expect(page.get_by_role("link", name="Proposals 25")).to_be_visible()


def test_dream_shows_titles_and_follows_the_retention_that_was_saved(page, url, a, tmp_path):
    old = {"created": "2020-01-01T00:00:00Z", "updated": "2020-01-01T00:00:00Z"}
    rows = [{"text": kind, "type": kind, **old} for kind in ("session_state", "compact_summary")]
    (tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    a.run("import", tmp_path / "notes.jsonl")
    a.memories.remember("The proxy listens on port 80", title="Ingress")
    a.memories.remember("The proxy listens on port 8080")
    page.goto(f"{url}here/inbox/dream")
    expect(page.locator(".case strong")).to_have_text(["Ingress"])
    expect(page.locator(".case .type")).to_have_text(["fact", "fact"])
    expect(page.locator(".step", has_text="session_state")).to_be_visible()

    page.goto(f"{url}here/settings")
    page.locator("[name='retention.session_state']").fill("never")
    page.locator("[name='retention.compact_summary']").fill("7")
    press(page, "Save settings")
    expect(toasts(page)).to_contain_text(["Saved 2 settings"])
    page.goto(f"{url}here/inbox/dream")
    expect(page.locator(".step .diff")).to_have_text(["compact_summary"])


def test_taking_a_key_says_what_it_retires(page, url, a):
    first = a.memories.remember("Port 80", key="port")
    page.goto(f"{url}here/new")
    page.locator("[name=text]").fill("Port 81")
    page.get_by_text("More fields").click()
    page.locator("[name=key]").fill("port")
    press(page, "Remember")
    expect(toasts(page).filter(has_text=f"That retires {first.id}")).to_contain_text("Port 80")
    page.goto(f"{url}here/memories/{first.id}")
    press(page, "Restore")
    expect(toasts(page).filter(has_text="That retires")).to_contain_text("Port 81")
    assert a.texts() == ["Port 80"]
