import json

import pytest
from world import git

from gitmemo import Filter, GitmemoError
from gitmemo.model.filters import predicate

RECORDS = (
    {"text": "Note A", "type": "decision", "tags": ["db", "auth"], "created": "2026-01-10 12:00"},
    {"text": "Note B", "author": "bo@example.com", "pinned": True, "created": "2026-02-01"},
    {
        "text": "Note C",
        "scope": "personal",
        "tags": ["db", "база"],
        "confidence": 0.4,
        "sprint": "12",
    },
    {"text": "Note D", "scope": "branch", "branch": "feature", "paths": ["src/**"]},
    {"text": "Note E", "expires": "2020-01-01", "category": "security"},
)


def letters(memories):
    return "".join(sorted(memory.text[-1] for memory in memories))


def test_each_filter_chooses_the_same_in_list_and_search(load):
    memories = load(*RECORDS)
    memories.forget(memories.remember("Note F").id)
    for fields, expected in [
        ({}, "ABC"),
        ({"types": ("decision", "task")}, "A"),
        ({"tags": ("DB",)}, "AC"),
        ({"tags": ("db", "auth")}, "A"),
        ({"scopes": ("personal",)}, "C"),
        ({"author": "bo"}, "B"),
        ({"author": "Bo@example.com"}, "B"),
        ({"author": "b"}, ""),
        ({"pinned": False}, "AC"),
        ({"branch": "feature"}, "D"),
        ({"paths": ("src/x.py",), "everything": True}, "D"),
        ({"until": "2026-01-10"}, "A"),
        ({"since": "2026-01-11", "until": "1 Feb 2026"}, "B"),
        ({"since": "1d"}, "C"),
        ({"statuses": ("expired", "forgotten")}, "EF"),
        ({"everything": True}, "ABCDEF"),
        ({"where": {"user_id": "bo@example.com"}}, "B"),
        ({"where": {"OR": [{"type": "decision"}, {"confidence": {"lt": 0.5}}]}}, "AC"),
        ({"where": {"AND": [{"tags": "db"}, {"NOT": [{"scope": "personal"}]}]}}, "A"),
        ({"where": {"created_at": {"gte": "2026-01-10T15:00+02:00", "lt": "2026-03-01"}}}, "B"),
        ({"where": {"metadata": {"sprint": 12, "type": {"ne": "task"}}}}, "C"),
        ({"where": {"metadata": {"pinned": True}}}, "B"),
        ({"where": {"categories": {"in": ["security"]}}, "everything": True}, "E"),
        ({"where": {"keywords": {"icontains": "NOTE a"}}}, "A"),
        ({"where": {"app_id": "acme/app"}}, "ABC"),
        ({"where": {"app_id": {"ne": "acme/app"}}}, ""),
        ({"where": {"OR": [{"status": "forgotten"}, {"status": "expired"}]}}, "EF"),
        ({"where": {"status": "active"}}, "ABC"),
        ({"tags": ("БАЗА", "db")}, "C"),
    ]:
        chosen = Filter(**fields)
        assert letters(memories.list(chosen)) == expected, fields
        assert letters(hit.memory for hit in memories.search("note", 10, chosen)) == expected, (
            fields
        )


@pytest.mark.parametrize(
    "where",
    [[], {"colour": 1}, {"type": {"like": 1}}, {"AND": [1]}, {"created_at": "soon"}],
    ids=str,
)
def test_a_bad_json_filter_is_refused(where):
    with pytest.raises(GitmemoError):
        predicate(where)


def test_filters_on_the_command_line(load, a):
    load(*RECORDS)
    where = json.dumps({"metadata": {"type": "decision"}})
    assert [m["text"] for m in a.json("forget", "--all", "--filter", where, "--yes")] == ["Note A"]
    assert [m["text"] for m in a.json("list", "--status", "forgotten")] == ["Note A"]
    assert "--filter" in a.run("list", "--filter", "{", status=2).stderr
    assert "not a date" in a.run("search", "x", "--since", "1/2/3", status=2).stderr


def test_all_projects(load, a, monkeypatch):
    load("Note A")
    monkeypatch.setenv("GITMEMO_PROJECT", "example.com/acme/other")
    memories = load("Note B", {"text": "Note C", "scope": "personal"})
    monkeypatch.delenv("GITMEMO_PROJECT")
    memories, everywhere = a.memories, Filter(all_projects=True)
    assert letters(memories.list(Filter(everything=True))) == "A"
    found = {hit.memory.text: hit.memory for hit in memories.search("note", 10, everywhere)}
    assert letters(found.values()) == "ABC"
    assert found["Note B"].project == "example.com/acme/other"
    memories.forget(found["Note B"], found["Note C"])
    assert letters(memories.list(everywhere)) == "A"


def test_as_of_a_commit(a):
    memories = a.memories
    memory = memories.remember("The port is 80")
    then = Filter(as_of=git(a.store, "rev-parse", "--short=8", "HEAD"))
    memories.edit(memory.id, text="The port is 81")
    memories.remember("The other port is 82")
    assert [hit.memory.text for hit in memories.search("port", 5, then)] == ["The port is 80"]
    assert len(memories.search("port")) == 2
    assert memories.list(Filter(as_of="2001-01-01")) == []
    with pytest.raises(GitmemoError, match="neither a date nor a commit"):
        memories.list(Filter(as_of="--all"))


def test_as_of_a_date_sees_every_teammate_before_they_merged(a, b, shared, monkeypatch):
    def remember(clone, text, seconds):
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda: seconds)
            clone.memories.remember(text)

    day, start = 86400, 1_577_836_800  # 2020-01-01.
    remember(a, "Note A", start)
    remember(b, "Note B", start + 1)
    remember(a, "Note C", start + 2 * day)
    a.memories.sync()
    b.memories.sync()
    assert letters(b.memories.list(Filter(as_of="2020-01-01"))) == "AB"


def test_pages_and_counts(load):
    workspace = load(*RECORDS)._workspace
    assert letters(workspace.select(Filter(), limit=1, skip=1)) == "B"
    assert workspace.count(Filter(tags=("db",))) == 2
