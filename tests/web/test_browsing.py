import json

import pytest

from gitmemo.web.app import PAGES
from gitmemo.web.request import PAGE_SIZE


def test_each_filter_narrows_the_list_and_the_search(visitor, a):
    a.commit({"app.py": "x = 1\n"})
    memories = a.memories
    memories.remember("A plain note")
    gone = memories.forget(memories.remember("A forgotten note"))[0]
    expected = {
        ("type", "rule"): memories.remember("A rule note", type="rule"),
        ("scope", "personal"): memories.remember("An own note", scope="personal"),
        ("tag", "c++ & co"): memories.remember("A tagged note", tags=["c++ & co"]),
        ("author", "z@example.com"): memories.remember("Their note", author="z@example.com"),
        ("pinned", "yes"): memories.remember("A pinned note", pinned=True),
        ("stale", "yes"): memories.remember("An anchored note", paths=["app.py"]),
        ("status", "forgotten"): gone,
    }
    a.git("rm", "app.py")
    a.commit({})
    for (name, value), memory in expected.items():
        assert visitor.listed(**{name: value}) == [memory.id]
        assert visitor.listed(**{name: value}, q="note") == [memory.id]
    assert (len(visitor.listed()), len(visitor.listed(status="any"))) == (7, 8)


def test_the_page_shows_use_and_the_index(visitor, a):
    used, unused = map(a.memories.remember, ("A read note", "An idle note"))
    a.memories.recall.note_opened([used])
    assert visitor.listed(unused="yes") == [unused.id]
    assert "given 0, opened 1, cited 0" in visitor.get(f"/memories/{used.id}")
    assert "Listed, one line each" in visitor.get("/agent")


@pytest.mark.parametrize("words", ["", "note"])
def test_pages_show_each_memory_once(visitor, a, tmp_path, words):
    notes = [{"text": f"note {n}", "scope": ("project", "personal")[n % 2]} for n in range(60)]
    (tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, notes)))
    a.run("import", tmp_path / "notes.jsonl")
    pages = [visitor.listed(page=number, q=words) for number in (1, 2, 3)]
    assert len(pages[0]) == PAGE_SIZE
    assert sorted(id_ for page in pages for id_ in page) == sorted(m.id for m in a.memories.list())


@pytest.mark.parametrize("page", ["0", "-1", "x", "²", "9" * 30])
def test_a_bad_page_number_is_the_first_page(visitor, a, page):
    memory = a.memories.remember("Use tabs")
    assert visitor.listed(page=page) == [memory.id]


def test_every_field_stays_text_on_every_page(visitor, a):
    markup = '"><i>`x`'
    names = ("title", "description", "category", "key", "tags", "paths", "author")
    memory = a.memories.remember(
        markup, type="rule", extra={markup: markup}, **dict.fromkeys(names, markup)
    )
    a.memories.remember(f"{markup} too", key=f"{markup}2", pinned=True)
    a.memories.remember(f"{markup} again", key=f"{markup}2")
    a.memories.remember(
        markup, scope="personal", extra={"proposed_scope": "project", "amends": [memory.id]}
    )
    a.memories.edit(memory.id, text=f"{markup}{markup}")
    a.memories.configure("capture_guidance", f"</textarea>{markup}")
    for path in PAGES:
        page = visitor.get(path.format(id=memory.id), q=markup, tag=markup, prompt=markup)
        assert "<i>" not in page, path


def test_outside_a_checkout_the_global_memories_are_shown(visitor, a, tmp_path):
    memory = a.memories.remember("I like tabs", scope="global")
    a.folder = tmp_path
    outside = type(visitor)(a)
    for path in PAGES:
        outside.get(path.format(id=memory.id))
    assert outside.listed() == [memory.id]


def test_an_error_names_the_next_command(visitor):
    assert "<code>gitmemo list --all</code>" in visitor.get("/memories/nothing", 404)


def test_a_large_store_is_listed_before_it_is_counted(visitor, a, tmp_path):
    (tmp_path / "notes.jsonl").write_text("".join(f'{{"text": "N {n}"}}\n' for n in range(501)))
    a.run("import", tmp_path / "notes.jsonl")
    assert "Update the counts" in visitor.get("/")
    assert "501 memories" in visitor.get("/", recount=1)
    assert "Update the counts" not in visitor.get("/", page=2)


def test_a_broken_file_is_named_and_hides_nothing(visitor, a):
    memory = a.memories.remember("Use tabs")
    (a.store / "memories" / "broken.md").write_text('---\ntitle: "a "b" c"\n---\nText\n')
    page = visitor.get("/")
    assert "broken.md" in page and memory.id in page
