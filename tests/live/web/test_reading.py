"""What the page lists, counts and credits is true."""

import json
import random

from playwright.sync_api import expect


def test_the_pages_of_a_search_have_every_match_once(page, url, a, tmp_path):
    chance, words = random.Random(1), ["deploy", "cache", "queue", "slow", "token", "build"]
    texts = [f"{' '.join(chance.choices(words, k=chance.randint(1, 9)))} n{n}" for n in range(300)]
    notes = (json.dumps({"text": text, "importance": chance.random()}) for text in texts)
    (tmp_path / "notes.jsonl").write_text("\n".join(notes))
    a.run("import", tmp_path / "notes.jsonl")
    page.goto(f"{url}here/?q=deploy+cache")
    found = page.locator(".row .prose").all_inner_texts()
    while page.get_by_role("link", name="Next").count():
        with page.expect_navigation():
            page.keyboard.press("]")
        found += page.locator(".row .prose").all_inner_texts()
    assert sorted(found) == sorted(text for text in texts if "deploy" in text or "cache" in text)


def test_the_counts_follow_the_chosen_filter_whatever_the_letter_case(page, url, a):
    a.memories.remember("One", type="rule", tags=["Auth"])
    a.memories.remember("Two", type="rule", tags=["auth"])
    a.memories.remember("Three", tags=["auth"], pinned=True)
    page.goto(f"{url}here/")
    filters = page.get_by_role("navigation", name="Filters").get_by_role("link")
    tag, pinned = filters.filter(has_text="auth"), filters.filter(has_text="pinned")
    expect(tag.locator("small")).to_have_text(["3"])
    expect(pinned.locator("small")).to_have_text(["1"])
    filters.filter(has_text="rule").click()
    expect(tag.locator("small")).to_have_text(["2"])
    expect(pinned).to_have_count(0)
    tag.click()
    expect(page.get_by_title("Remove this filter")).to_have_count(2)
    expect(page.locator(".row")).to_have_count(2)


def test_a_memory_that_moved_offers_no_restore_and_leads_to_its_copy(page, url, a):
    a.memories.edit(a.memories.remember("Use tabs").id, scope="personal")
    page.goto(f"{url}here/?status=forgotten")
    expect(page.locator(".row")).to_contain_text("moved to the personal store")
    expect(page.get_by_role("button", name="Restore")).to_have_count(0)
    page.get_by_text("Use tabs").click()
    expect(page.locator(".facts")).to_contain_text("scopepersonal")


def test_a_merged_edit_is_credited_to_its_author_and_not_to_the_sync(shared, page, url, a, b):
    note = a.memories.remember("One\nTwo\nThree\nFour")
    a.memories.sync(), b.memories.sync()
    a.memories.edit(note.id, text="Mine\nTwo\nThree\nFour")
    b.memories.edit(note.id, text="One\nTwo\nThree\nTheirs")
    b.memories.sync()
    page.goto(f"{url}here/settings")
    page.get_by_role("button", name="Sync now").click()
    expect(page.locator(".sync-state")).to_contain_text("In sync")
    page.goto(f"{url}here/history")
    rows = page.locator(".timeline > li")
    expect(rows.locator(".diff ins")).to_have_count(2)
    expect(rows.filter(has_text="b@example.com").locator("ins")).to_have_text("Theirs")
    expect(rows.first).not_to_contain_text("sync")
