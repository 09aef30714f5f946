import socket

import pytest
from playwright.sync_api import expect
from world import git


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.core
def test_a_memory_from_its_first_save_to_its_purge(page, url, a):
    page.goto(f"{url}here/")
    page.get_by_text("Write the first memory").click()
    page.locator("[name=text]").fill("Auth runs on **PostgreSQL 16**")
    page.get_by_label("Tags").fill("auth, db")
    press(page, "Remember")
    expect(page.locator(".prose").first).to_have_text("Auth runs on **PostgreSQL 16**")
    for name in ("Pin", "Unpin", "Forget"):
        press(page, name)
    page.locator(".toast:visible").get_by_role("button", name="Restore").click()
    expect(page.locator(".toast:visible")).to_contain_text("Restored")
    operations = [subject.partition(":")[0] for subject in a.subjects()[:5]]
    assert operations == ["restore", "forget", "unpin", "pin", "remember"]

    [memory] = a.memories.list()
    page.get_by_text("Purge from history").click()
    page.get_by_label("To confirm").fill("yes")
    press(page, "Purge for good")
    expect(page.locator(".toast:visible")).to_contain_text("nothing was purged")
    page.get_by_label("To confirm").fill(memory.id)
    press(page, "Purge for good")
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    assert "PostgreSQL" not in git(a.store, "log", "--all", "--patch")


@pytest.mark.core
def test_every_field_is_edited_in_one_commit_and_undone(page, url, a):
    memory = a.memories.remember("Use port 80 here")
    page.goto(f"{url}here/memories/{memory.id}/edit")
    page.get_by_text("More fields").click()
    words = {"text": "Use port 8080 here", "title": "T", "description": "D", "category": "C"}
    others = {"key": "k.k", "tags": "x, y", "paths": "a/**\nb", "expires": "2099-01-31"}
    for name, value in {**words, **others, "importance": "0.1", "confidence": "50%"}.items():
        page.locator(f"[name={name}]").fill(value)
    page.locator("[name=type]").select_option("rule")
    page.locator("[name=scope]").select_option("branch")
    page.get_by_label("Pinned").check()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("A pin never expires")
    page.get_by_label("Pinned").uncheck()
    press(page, "Save")
    expect(page.locator(".diff ins")).to_have_text("8080")
    saved = a.memories.get(memory.id)
    assert saved == memory._replace(
        **words,
        key="k.k",
        tags=("x", "y"),
        paths=("a/**", "b"),
        expires="2099-01-31T00:00:00Z",
        importance=0.1,
        confidence=0.5,
        type="rule",
        scope="branch",
        updated=saved.updated,
    )

    page.get_by_role("link", name="History", exact=True).click()
    expect(page.locator(".chart .busy")).not_to_have_count(0)
    page.get_by_role("button", name="Undo").first.click()
    expect(page.locator(".toast:visible")).to_contain_text("Undid")
    assert a.memories.get(memory.id)._replace(updated=memory.updated) == memory


def test_saving_over_a_newer_text_warns_first(page, url, a):
    memory = a.memories.remember("Use port 80")
    page.goto(f"{url}here/memories/{memory.id}/edit")
    page.locator("[name=text]").fill("Use port 443")
    a.memories.edit(memory.id, text="Use port 8080", tags=["theirs"])
    press(page, "Save")
    expect(page.locator("mark")).to_have_text(["8080", "443"])
    assert a.texts() == ["Use port 8080"]
    press(page, "Save")
    expect(page.locator(".toast:visible")).to_contain_text("Saved")
    assert [(m.text, m.tags) for m in a.memories.list()] == [("Use port 443", ("theirs",))]


@pytest.mark.core
def test_search_and_curate_by_keyboard(page, url, a):
    a.memories.remember("Deploy on Tuesdays")
    memory = a.memories.remember("Auth runs on PostgreSQL", type="decision")
    page.goto(f"{url}here/")
    page.keyboard.press("/")
    page.keyboard.type("postg")
    expect(page.locator(".row")).to_have_count(1)
    page.keyboard.type("resql")
    expect(page).to_have_url(f"{url}here/?q=postgresql")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("p")
    expect(page.locator(".row:focus")).to_contain_text("pinned")
    with page.expect_navigation():
        page.keyboard.press("e")
    page.locator("[name=text]").fill("Auth runs on SQLite")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    assert a.memories.get(memory.id).text == "Auth runs on SQLite"
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.type("gh")
    expect(page).to_have_url(f"{url}here/history")


def test_filters_stay_while_typing(page, url, a):
    a.memories.remember("Deploy on Tuesdays", type="rule")
    a.memories.remember("Deploy takes an hour")
    page.goto(f"{url}here/")
    page.get_by_role("navigation", name="Filters").get_by_text("rule").click()
    page.get_by_role("searchbox").fill("deploy")
    expect(page.locator(".summary")).to_contain_text("Best matches")
    expect(page.locator(".row .prose")).to_have_text(["Deploy on Tuesdays"])
    page.get_by_title("Remove this filter").click()
    expect(page.locator(".row")).to_have_count(2)


def test_a_large_store_gets_its_counts_and_pages(page, url, a, tmp_path):
    (tmp_path / "notes.jsonl").write_text("".join(f'{{"text": "N {n}"}}\n' for n in range(510)))
    a.run("import", tmp_path / "notes.jsonl")
    page.goto(f"{url}here/")
    expect(page.locator(".summary")).to_contain_text("510 memories")
    page.get_by_role("link", name="Next").click()
    page.locator(".row").last.get_by_role("button", name="Forget").click()
    expect(page.locator(".summary")).to_contain_text("509 memories")
    expect(page.locator(".toast:visible")).to_contain_text("Forgot")
    expect(page.get_by_text("Page 2")).to_be_in_viewport()


def test_a_stale_memory_is_confirmed(page, url, a):
    a.commit({"old.py": "x = 1\n"})
    memory = a.memories.remember("It sets x in old.py")
    a.git("mv", "old.py", "new.py")
    a.commit({})
    page.goto(f"{url}here/?stale=yes")
    page.get_by_text("It sets x").click()
    expect(page.locator(".facts")).to_contain_text("anchored toold.py")
    press(page, "Still true")
    expect(page.locator(".anchor")).to_have_text("new.py")
    assert a.memories.get(memory.id).paths == ("new.py",)


def test_another_project_is_opened_and_written_to(page, url, a):
    a.memories.remember("Of the app")
    other = {"GITMEMO_PROJECT": "example.com/acme/site"}
    a.run("remember", "Of the site", env=other)
    page.goto(f"{url}here/")
    page.get_by_title("Switch project").click()
    page.get_by_role("link", name="acme/site").click()
    expect(page.locator(".row .prose")).to_have_text(["Of the site"])
    press(page, "Pin")
    expect(page.locator(".row")).to_contain_text("pinned")
    assert a.json("list", env=other)[0]["pinned"]


@pytest.mark.core
def test_text_neither_runs_nor_loads(page, url, a):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        elsewhere = f"http://127.0.0.1:{listener.getsockname()[1]}/x.png"
        script = "<script>window.ran = true</script>"
        text = f"{script} [a](javascript:window.ran=true) ![b]({elsewhere}) <img src={elsewhere}>"
        memory = a.memories.remember(text, title=script, tags=[script], pinned=True)
        for path in ("", f"memories/{memory.id}", f"memories/{memory.id}/edit", "history", "agent"):
            page.goto(f"{url}here/{path}")
            assert page.locator("main :is(script, img, [href^=javascript])").count() == 0
            assert page.evaluate("window.ran") is None
        expect(page.locator(".prose")).to_contain_text(script)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_no_view_is_wider_than_a_phone(page, url, a):
    wide = "w" * 150
    fields = {"key": wide, "tags": [wide], "paths": [wide], "author": f"{wide}@example.com"}
    a.memories.remember(f"{wide}\n```\n{wide}\n```", pinned=True, **fields)
    memory = a.memories.remember(wide, **fields)
    page.set_viewport_size({"width": 360, "height": 640})
    own = [f"memories/{memory.id}{end}" for end in ("", "/edit", "/purge")]
    others = ("news", "inbox", "inbox/dream", "history", "agent", "settings", "projects")
    for path in ("", *own, *others):
        page.goto(f"{url}here/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_what_was_typed_stays_when_the_server_has_stopped(page, url, a):
    page.goto(f"{url}here/new")
    page.locator("[name=text]").fill("A long thought")
    page.route("**/*", lambda route: route.abort())
    page.get_by_role("button", name="Remember").click()
    expect(page.get_by_text("Copy what you typed")).to_be_visible()
    expect(page.locator("[name=text]")).to_have_value("A long thought")


def test_a_clash_keeps_the_other_lines_and_the_characters_are_the_agents(page, url, a):
    lines = ["2*60*1000", "src/**/*.py and tests/**/*.py", r"C:\Users\dev\.config", r"^\d+\.\d+$"]
    memory = a.memories.remember("\n".join(lines), tags=["#auth"])
    page.goto(f"{url}here/memories/{memory.id}/edit")
    a.memories.edit(memory.id, text="\n".join(["theirs", *lines[1:], "Their line"]))
    page.locator("[name=text]").fill("\n".join(["3*60*1000", *lines[1:]]))
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
    press(page, "Save")
    expect(page.locator(".toast:visible")).to_contain_text("Saved")
    expected = "\n".join(["3*60*1000", *lines[1:], "Their line"])
    assert page.locator(".prose").inner_text() == expected == a.memories.get(memory.id).text
    expect(page.locator(".tag")).to_have_text("#auth")


def test_keys_and_buttons_answer_on_a_pins_page(page, url, a):
    memory = a.memories.remember("Use tabs", type="rule", pinned=True)
    page.goto(f"{url}here/memories/{memory.id}")
    page.keyboard.press("f")
    expect(page.get_by_role("alert")).to_contain_text("Unpin it first")
    expect(page.get_by_text("Purge from history")).to_have_count(0)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.goto(f"{url}here/memories/{memory.id}")
    page.keyboard.press("n")
    expect(page.get_by_role("heading", name="New memory")).to_be_visible()

    page.goto(f"{url}here/?type=rule")
    page.get_by_role("link", name="Edit").click()
    page.get_by_role("link", name="Cancel").click()
    expect(page).to_have_url(f"{url}here/?type=rule")


def test_a_narrow_window_hides_nothing(page, url, a):
    a.share()
    for number in range(12):
        a.memories.remember(f"Note {number}")
    page.set_viewport_size({"width": 400, "height": 500})
    page.goto(f"{url}here/")
    expect(page.get_by_text("12 ahead")).to_be_in_viewport()
    page.locator("[data-key=Enter]").last.focus()
    for _ in range(10):
        page.keyboard.press("Shift+Tab")
        top = page.locator(":focus").bounding_box()["y"]
        assert top >= page.locator(".sidebar").bounding_box()["height"]

    page.goto(f"{url}here/settings")
    page.locator("[name='dream.hours']").fill("soon")
    press(page, "Save settings")
    expect(page.locator("[aria-invalid]")).to_have_value("soon")
    page.on("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Sync now").click(no_wait_after=True)
    expect(page.locator("main form[aria-busy]")).to_have_count(0)
    page.locator("[name='dream.hours']").fill("48")
    press(page, "Save settings")
    expect(page.locator(".toast:visible")).to_contain_text("Saved 1 setting")
