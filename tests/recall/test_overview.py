def test_a_tour_by_type_puts_rules_first_and_leaves_out_session_notes(load, a):
    load(
        "A fact", {"text": "A rule", "type": "rule"}, {"text": "Was here", "type": "session_state"}
    )
    assert [section["name"] for section in a.json("tour")] == ["rule", "fact"]


def test_a_tour_by_category_works_without_the_model(load, a):
    load("Mock the clock in each unit test", "Zebras keep to their queue")
    lines = a.run("tour", "--by", "category").stdout.split("\n")
    assert (lines[0], lines[3]) == ("testing_strategy (1)", "other (1)")


def test_stats(load, a):
    old = {"text": "Old", "created": "2001-01-01", "author": "bo@example.com", "tags": ["x"]}
    memories = load(old, {"text": "New", "type": "rule", "pinned": True, "scope": "global"})
    memories.forget(memories.remember("Gone").id)
    assert a.json("stats") == {
        "total": 2,
        "pinned": 1,
        "by_type": {"fact": 1, "rule": 1},
        "by_scope": {"project": 1, "global": 1},
        "by_author": {"bo@example.com": 1, "a@example.com": 1},
        "by_tag": {"x": 1},
        "by_age": {"under a week": 1, "older": 1},
        "by_status": {"active": 2, "forgotten": 1},
        "by_use": {"given": 0, "opened": 0, "cited": 0, "unused": 2},
    }


def test_the_weekly_digest_leaves_out_earlier_work(a, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: 1_600_000_000)
        _, edited, dropped = map(a.memories.remember, ("Kept", "Edited", "Dropped"))
    a.memories.edit(edited.id, text="Edited again")
    a.memories.forget(dropped.id)
    a.memories.remember("Added")
    week = a.json("stats", "--weekly")
    texts = [[memory["text"] for memory in week[name]] for name in ("added", "changed", "retired")]
    assert texts == [["Added"], ["Edited again"], ["Dropped"]]
    assert week["by_operation"] == {"edit": 1, "forget": 1, "remember": 1}


def test_a_slow_clock_hides_no_commit_of_the_week(a, monkeypatch):
    a.memories.remember("Recent")
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: 1_600_000_000)
        a.memories.remember("Misdated")
    assert a.memories.recall.weekly().by_operation["remember"] == 1


def test_an_empty_project_has_an_empty_overview(a):
    recall = a.memories.recall
    assert (recall.tour("category"), recall.stats().total, recall.weekly().commits) == ([], 0, 0)
