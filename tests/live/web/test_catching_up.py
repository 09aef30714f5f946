import pytest
from playwright.sync_api import expect


@pytest.fixture
def a_week_away(a, b, shared, monkeypatch):
    """The teammate has changed a pin and contradicted another, and nothing of it is fetched."""
    pin = a.memories.remember("Deploy from main", type="rule", pinned=True)
    a.memories.remember("The API runs on port 80", pinned=True)
    a.memories.sync(), b.memories.sync()
    a.memories.mark_read(a.memories.news())
    b.memories.edit(pin.id, text="Deploy from a tag")
    b.memories.inbox.promote(b.open(source="mcp").remember("The API runs on port 81").id)
    b.memories.sync()
    monkeypatch.setenv("GITMEMO_SYNC_AUTO", "1")


def test_opening_the_page_fetches_and_leads_with_the_news(a_week_away, page, url, a):
    page.goto(url)
    headings = ["Changes to standing memories 1", "Contradictions 1", "Changes since"]
    expect(page.locator("main h2")).to_contain_text(headings)
    standing = page.locator(".timeline li").first
    expect(standing).to_contain_text("b@example.com")
    expect(standing.locator("ins")).to_have_text("a tag")
    expect(page.locator("li", has_text="port 81")).to_contain_text("proposed by an agent")
    expect(page.locator(".sync-state")).to_contain_text("In sync")
    expect(page.get_by_role("link", name="Inbox 1")).to_be_visible()

    a.open(source="hook").edit(a.memories.list()[0].id, title="Meanwhile")
    page.get_by_role("button", name="Mark as read").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was marked")
    page.get_by_role("button", name="Mark as read").click()
    expect(page.locator("main h2")).to_have_text(["Contradictions 1"])
    expect(page.get_by_role("img", name="unread")).to_have_count(0)


def test_history_expands_in_place_and_filters(page, url, a, tmp_path):
    (tmp_path / "notes.jsonl").write_text("".join(f'{{"text": "N {n}"}}\n' for n in range(60)))
    a.run("import", tmp_path / "notes.jsonl")
    a.open(source="mcp").remember("Start " + "word " * 200 + "finish", title="Long", type="event")
    page.goto(f"{url}here/history")
    long, imported = page.locator(".timeline > li").nth(0), page.locator(".timeline > li").nth(1)
    assert "finish" not in long.inner_text()
    long.get_by_title("Show the rest").click()
    assert long.inner_text().count("Long") == 1 and "word finish" in long.inner_text()
    for more in ("57 more", "40 more"):
        imported.get_by_text(more, exact=True).click()
    expect(imported.locator(".change")).to_have_count(60)
    text = imported.locator(".diff").last.inner_text()
    imported.locator(".diff").last.click()
    expect(page.locator(".prose")).to_have_text(text)

    page.goto(f"{url}here/history")
    page.get_by_label("Made by").select_option("agents")
    expect(page.locator(".timeline > li")).to_have_count(1)
    expect(page.locator("figcaption")).to_contain_text("1 change in")
    page.get_by_label("To", exact=True).fill("2020-01-01")
    expect(page.get_by_text("No change matches")).to_be_visible()


def test_a_change_is_undone_once_from_two_tabs(page, url, a):
    a.memories.remember("Use tabs")
    second = page.context.new_page()
    for tab in (page, second):
        tab.goto(f"{url}here/history")
    for tab, words in ((page, "Undid"), (second, "undone already")):
        tab.get_by_role("button", name="Undo").click()
        expect(tab.locator(".toast:visible")).to_contain_text(words)
    expect(second.locator("li.undone")).to_contain_text("Use tabs")


def test_a_list_is_not_changed_under_its_reader(a_week_away, page, url):
    page.goto(f"{url}here/")
    expect(page.get_by_text("have changed since this was shown")).to_be_visible()
    expect(page.locator("#total")).to_contain_text("2 memories")
    page.get_by_role("link", name="Reload").click()
    expect(page.locator(".row")).to_have_count(3)
