import html
import json
import random
import re

import pytest

from gitmemo import Filter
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
    assert "used 1 time" in visitor.get("/")
    a.memories.recall.note_opened([unused])
    assert "unused here" not in visitor.get("/")


def test_the_agent_view_accounts_for_every_byte(visitor, a):
    a.memories.remember("Never edit the généré clients", type="rule")
    a.memories.remember("Auth runs on PostgreSQL 16")
    a.memories.remember("Lunch is at noon")
    prompt = "which PostgreSQL does auth run on?"
    context = a.memories.context(prompt)
    sizes = re.findall(r"(\d+) bytes?[.<]", visitor.get("/agent", prompt=prompt))
    assert [len(tier) for tier in (context.standing, context.recalled, context.listed)] == [1, 1, 1]
    assert sum(map(int, sizes[:4])) == len(context.text.encode())
    assert int(sizes[0]) == len(re.search("(?s)Standing:.*(?=Relevant:)", context.text)[0].encode())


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
    for path in visitor.pages(memory):
        page = visitor.get(path, q=markup, tag=markup, prompt=markup)
        assert "<i>" not in page, path


def test_outside_a_checkout_the_global_memories_are_shown(visitor_of, a, tmp_path):
    a.folder = tmp_path
    memory = a.memories.remember("I like tabs", scope="global")
    outside = visitor_of(a)
    for path in outside.pages(memory):
        outside.get(path)
    assert outside.listed() == [memory.id]


def test_an_error_names_the_next_command(visitor):
    assert "<code>gitmemo list --all</code>" in visitor.get("/memories/nothing", 404)


def test_a_large_store_is_listed_before_it_is_counted(visitor, a, tmp_path):
    (tmp_path / "notes.jsonl").write_text("".join(f'{{"text": "N {n}"}}\n' for n in range(501)))
    a.run("import", tmp_path / "notes.jsonl")
    assert "Count for the filters" in visitor.get("/")
    assert "501 memories" in visitor.get("/", recount=1)
    assert "Count for the filters" not in visitor.get("/", page=2)


def test_a_broken_file_is_named_and_hides_nothing(visitor, a):
    memory = a.memories.remember("Use tabs")
    (a.store / "memories" / "broken.md").write_text('---\ntitle: "a "b" c"\n---\nText\n')
    page = visitor.get("/")
    assert "broken.md" in page and memory.id in page


def test_the_pages_of_a_search_have_every_match_once(visitor, a, tmp_path):
    chance, words = random.Random(1), ["deploy", "cache", "queue", "slow", "token", "build"]
    notes = [
        {"text": f"{' '.join(chance.choices(words, k=chance.randint(1, 9)))} n{n}"}
        | {"importance": chance.random()}
        for n in range(300)
    ]
    (tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, notes)))
    a.run("import", tmp_path / "notes.jsonl")
    matching = [m.id for m in a.memories.list() if re.search("deploy|cache", m.text)]
    pages = range(1, (len(matching) + PAGE_SIZE - 1) // PAGE_SIZE + 1)
    found = [id_ for number in pages for id_ in visitor.listed(page=number, q="deploy cache")]
    assert sorted(found) == sorted(matching)


@pytest.mark.parametrize(
    "query", [{}, {"type": "rule"}, {"tag": "AUTH"}, {"status": "any", "author": "dev"}]
)
def test_each_count_is_what_its_link_gives(visitor, a, query):
    memories = a.memories
    memories.remember("One", type="rule", tags=["Auth", "auth"], author="Dev@a.example")
    memories.remember("Two", tags=["auth", "Größe"], author="dev@a.example", pinned=True)
    memories.remember("Three", tags=["GRÖSSE"], author="dev", scope="personal")
    memories.remember("Four", tags=["auth"], author="dev@b.example", expires="2020-01-01")
    memories.forget(memories.remember("Five", type="rule", tags=["AUTH"]))
    rail = visitor.get("/", **query).partition('id="filters"')[2]
    links = re.findall(r'<a href="(\?[^"]*)">\s*<span[^>]*>[^<]*</span>\s*<small>(\d+)', rail)
    assert len(links) > 3
    for link, count in links:
        rows = visitor.get("/" + html.unescape(link)).count("<article")
        assert rows == int(count), link
    assert rail.count("<span>auth</span>") + rail.count("<span>Auth</span>") <= 1


def test_a_common_tag_is_found_like_a_rare_one(a, tmp_path):
    notes = [{"text": f"N {n}", "tags": ["rare" if n < 2 else "Common"]} for n in range(1600)]
    (tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, notes)))
    a.run("import", tmp_path / "notes.jsonl")
    memories = a.memories
    memories.edit(memories.list(Filter(tags=("rare",)))[0].id, tags=["common"])
    assert [memories.count(Filter(tags=(tag,))) for tag in ("rare", "common")] == [1, 1599]
    assert len(memories.search("N", 5, Filter(tags=("common",)))) == 5


def test_an_uncommitted_edit_shows_at_once_with_its_diff(visitor, a):
    code = "def send_with_retry(request, attempts=3):\n    return request.send(attempts)\n"
    a.commit({"net.py": code})
    memory = a.memories.remember("`send_with_retry` makes 3 attempts")
    assert visitor.listed(stale="yes") == []
    (a.folder / "net.py").write_text(code.replace("=3", "=5"))
    assert visitor.listed(stale="yes") == [memory.id]
    page = visitor.get(f"/memories/{memory.id}")
    assert "<del>def send_with_retry(request, attempts=3):" in page
    assert "<ins>def send_with_retry(request, attempts=5):" in page

    (a.folder / "net.py").write_text(code.replace("=3", "=7"))
    form = {name: visitor.value(page, name) for name in ("seen", "code")}
    assert "changed meanwhile" in visitor.post(f"/memories/{memory.id}/confirm", form)
    assert a.memories.get(memory.id) == memory


def test_the_diff_is_found_for_code_that_was_committed_after_the_memory(a):
    code = "def send_with_retry(request, attempts=3):\n    return request.send(attempts)\n"
    (a.folder / "net.py").write_text(code)
    memory = a.memories.remember("`send_with_retry` makes 3 attempts")
    for text in (code, code.replace("=3", "=4"), latest := code.replace("=3", "=5")):
        a.commit({"net.py": text})
    [change] = a.memories.recall.evidence(memory)
    assert change == ("net.py", "send_with_retry", code.strip(), latest.strip())


def test_an_organisations_memory_is_marked_and_so_is_its_exception(visitor, a, world):
    a.share(world.bare("acme/org.git"), org=True)
    general = a.memories.remember("Use Python 3.11", scope="org", key="python")
    assert "overridden here" not in visitor.get("/")
    a.memories.remember("Use Python 3.13", key="python")
    assert visitor.listed(scope="org") == [general.id]
    page = visitor.get("/", scope="org")
    assert ">organisation<" in page and "overridden here" in page
