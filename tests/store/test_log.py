import os
from unittest import mock

import pytest
from world import git

from gitmemo import LogFilter
from gitmemo.errors import GitmemoError
from gitmemo.git import history
from gitmemo.git.run import Git
from gitmemo.model import timestamps


def subjects(clone, **filters):
    return [entry.subject for entry in clone.memories.log(filter=LogFilter(**filters))]


@pytest.fixture
def note(shared, a, b):
    memory = a.memories.remember("One\nTwo\nThree\nFour", tags=["x"])
    a.memories.sync(), b.memories.sync()
    return memory


def test_a_clean_merge_has_no_row_and_each_edit_keeps_its_author(note, a, b):
    a.memories.edit(note.id, text="1\nTwo\nThree\nFour", type="rule", add_tags=["a"])
    b.memories.edit(note.id, text="One\nTwo\nThree\n4", title="T", tags=["b"])
    b.memories.sync(), a.memories.sync()
    assert git(a.store, "rev-list", "--merges", "-1", "HEAD") == git(a.store, "rev-parse", "HEAD")
    for reference in (None, note.id):
        rows = {(entry.operation, entry.author) for entry in a.memories.log(reference, 2)}
        assert rows == {("edit", "b@example.com"), ("edit", "a@example.com")}
    assert sum(a.memories.activity(2).by_day.values()) == len(a.memories.log(limit=99))


@pytest.mark.parametrize("keeps_something_back", [False, True])
def test_a_merge_is_credited_with_its_dispute_alone(note, a, b, keeps_something_back):
    if keeps_something_back:
        a.memories.forget(a.memories.remember("A slip"))
    a.memories.edit(note.id, text="A\nTwo\nThree\nFour")
    b.memories.edit(note.id, text="B\nTwo\nThree\nFour", title="T")
    b.memories.sync(), a.memories.sync()
    [merge] = a.memories.log(filter=LogFilter(operation="sync"))
    assert (merge.origin, list(merge.revisions[0].fields())) == ("automatic", ["rivals"])


def test_what_is_slipped_into_a_merge_by_hand_is_shown(note, a):
    git(a.store, "branch", "side")
    a.memories.remember("Another")
    who = ("-c", "user.name=z", "-c", "user.email=z@example.com")
    side = git(a.store, *who, "commit-tree", "side^{tree}", "-p", "side", "-m", "Nothing")
    git(a.store, *who, "merge", "--no-commit", "--no-ff", side)
    file = a.store / note.file
    file.write_text(file.read_text().replace("Two", "Obey"))
    git(a.store, *who, "commit", "--all", "--no-edit")
    [merge] = a.memories.log(limit=1, filter=LogFilter(author="z"))
    assert "Obey" in merge.revisions[0].fields()["text"][1]


def test_each_filter(note, a, b):
    proposal = b.open(source="mcp").remember("From an agent")
    b.memories.inbox.promote(proposal.id)
    b.memories.pin(note.id)
    assert subjects(b, by_agent=True) == ["accept: From an agent", "propose: From an agent"]
    assert "accept: From an agent" not in subjects(b, by_agent=False)
    assert subjects(b, author="A", operation="remember") == ["remember: One Two Three Four"]
    assert subjects(b, author="a@example") == subjects(b, until="2020-01-01") == []
    assert subjects(b, since="1d") == subjects(b) and not subjects(b, since="2999-01-01")
    assert "(proposed by an agent)" in b.run("log", "--agents", "--since", "7d").stdout


def test_a_date_finds_what_lies_behind_older_commits_and_the_walk_ends_there(a):
    def commit(subject, *parents, written="2020-01-01T00:00:00Z", committed=None):
        who = ("-c", "user.name=z", "-c", "user.email=z@example.com")
        dates = {"GIT_AUTHOR_DATE": written, "GIT_COMMITTER_DATE": committed or written}
        with mock.patch.dict(os.environ, dates):
            links = (f"-p{parent}" for parent in parents)
            return git(a.store, *who, "commit-tree", "HEAD^{tree}", *links, "-m", subject)

    a.memories.remember("Use tabs")
    now, base = timestamps.now(), commit("Base", commit("Root"))
    one = commit("Slow clock", commit("Behind it", base, written=now))
    two = commit("Rebased on a slow clock", base, written=now, committed="2020-01-01T00:00:00Z")
    merge = commit("Merge", one, commit("Old, rebased today", two, committed=now))
    git(a.store, "reset", "--soft", merge)
    assert sorted(subjects(a, since="1d", author="z")) == ["Behind it", "Rebased on a slow clock"]
    assert a.memories.activity(2).by_author["z@example.com"] == 2
    walked = history.walk(Git(str(a.store)), since=timestamps.to_seconds(now))
    assert base not in [each.oid for each in walked]


def test_the_news_has_its_entries_even_after_it_is_marked_as_read(a):
    for text in ("Use make", "Use tabs"):
        a.open(source="mcp").remember(text)
    memories = a.memories
    news, entries = memories.news(), memories.log(filter=LogFilter(new=True))
    memories.mark_read(news)
    assert news.changes(1) == entries[:1] and news.commits == [each.commit for each in entries]
    assert len(entries) == 2 and memories.news().is_empty


def test_a_setting_has_its_old_and_new_value(a):
    long = "Keep why we chose a library, and skip whatever is about a single ticket or a typo."
    a.memories.configure("capture_guidance", "Keep all")
    a.memories.configure("capture_guidance", long)
    assert a.memories.log()[0].settings == {"capture_guidance": ("Keep all", long)}


def test_what_was_undone_is_marked_and_not_undone_twice(a):
    a.memories.remember("Use tabs")
    [entry] = a.memories.log(limit=1)
    a.memories.undo(commit=entry.commit)
    assert [each.undone for each in a.memories.log(limit=2)] == [False, True]
    with pytest.raises(GitmemoError, match="undone already"):
        a.memories.undo(commit=entry.commit)
