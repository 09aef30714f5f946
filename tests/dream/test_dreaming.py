import pytest
from world import FAKE_TOKEN, git

from gitmemo.dream.plan import Decision
from gitmemo.errors import InvalidError, PinnedError, SecretError
from gitmemo.store.bulk import add_many

LONG_AGO = "2020-01-01T00:00:00Z"
PORT_80, PORT_8080 = "The proxy listens on port 80", "The proxy listens on port 8080"


def dream(clone):
    dreams = clone.memories.dreams
    return dreams.apply(dreams.plan())


def test_a_merge_keeps_all_that_either_had(a):
    memories = a.memories
    first = memories.remember("Don't cache the responses", tags=["a"], confidence=0.5)
    second = memories.remember(
        "**Do not** cache responses.", tags=["b"], paths=["api/**"], type="rule", confidence=0.4
    )
    memories.remember("do not cache responses", key="api.cache", expires="2999-01-01")
    dream(a)
    [kept] = a.memories.list()
    assert (kept.id, kept.type, kept.key, kept.expires) == (second.id, "rule", "api.cache", None)
    assert (set(kept.tags), kept.paths, kept.confidence) == ({"a", "b"}, ("api/**",), 1)
    assert a.memories.get(first.id).superseded_by == second.id


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"scope": "branch"}),
        ({}, {"scope": "personal"}),
        ({}, {"pinned": True}),
        ({}, {"type": "rule", "expires": "2999-01-01"}),
        ({"paths": ["api/old/a.py"]}, {"paths": ["api/**", "!api/old/**"]}),
        ({"key": "staging.cache"}, {"key": "production.cache"}),
        ({"title": "Staging"}, {"title": "Production"}),
    ],
)
def test_the_same_words_are_not_always_one_memory(a, first, second):
    a.memories.remember("Caching is on", **first)
    a.memories.remember("caching is on.", **second)
    assert a.memories.dreams.plan().merges == []


def test_what_is_pruned(a):
    a.commit({"billing/invoices.py": ""})
    memories = a.memories
    memories.configure("retention.event", 30)
    pruned = [
        memories.remember("Was fixing login", type="session_state", created=LONG_AGO),
        memories.remember("The outage", type="event", created=LONG_AGO),
        memories.remember("Code freeze", expires=LONG_AGO),
        memories.remember("Tests are probably good", confidence=0.2),
    ]
    memories.remember("Was fixing logout", type="session_state")
    memories.remember("An old pin", type="session_state", created=LONG_AGO, pinned=True)
    memories.remember("An old fact", created=LONG_AGO)
    memories.remember("Be careful", type="rule", confidence=0.1)
    memories.remember("Perhaps it is slow", confidence=0.3)
    for text in ("Maybe an invoice rounds", "See retry_count", "Perhaps Redis drops them"):
        memories.remember(text, confidence=0.1)
    for text in ("Redis may be full", "可能订单服务会超时", "Возможно, сервис заказов падает"):
        memories.remember(text, confidence=0.1)
    assert {line.memory.id for line in dream(a).done} == {memory.id for memory in pruned}


def test_one_commit_a_store_explains_each_change_and_undo_reverts_them(a):
    memories = a.memories
    twins = [memories.remember(text) for text in ("Use the linter", "use a linter")]
    expired = memories.remember("Code freeze", expires=LONG_AGO)
    note = memories.remember("Was here", type="session_state", created=LONG_AGO)
    commits = len(a.subjects())

    assert "- " + expired.id in a.run("dream", "--dry-run").stdout
    assert "Add --yes" in a.run("dream", status=1).stderr
    assert len(a.subjects()) == commits

    made = a.json("dream", "--yes")
    assert sorted(made["merges"][0]["ids"]) == sorted(twin.id for twin in twins)
    message = git(a.store, "log", "-1", "--format=%B")
    assert message.startswith("dream: 1 merge, 1 prune")
    assert f"{expired.id} pruned, expired on 2020-01-01" in message
    assert "Was here" not in message
    assert a.json("dream", "--yes") == {"merges": [], "reviews": [], "prunes": []}
    assert len(a.subjects()) == commits + 1

    a.memories.undo()
    assert all(a.memories.get(memory.id).is_active for memory in (*twins, expired, note))


def test_a_memory_that_changed_after_the_plan_is_skipped(a):
    memories = a.memories
    memories.remember("Use the linter")
    twin = memories.remember("use a linter")
    expired = memories.remember("Code freeze", expires=LONG_AGO)
    gone = memories.remember("Holiday", expires=LONG_AGO)
    plan = memories.dreams.plan()
    a.memories.edit(twin.id, text="Use a formatter")
    a.memories.pin(expired.id)
    outcome = memories.dreams.apply(plan)
    assert [line.memory.id for line in outcome.done] == [gone.id]
    assert len(outcome.skipped) == 2
    assert a.texts() == ["Code freeze", "Use a formatter", "Use the linter"]


def test_the_newer_and_more_confident_memory_is_suggested(a):
    memories = a.memories
    old = memories.remember(PORT_80, created=LONG_AGO)
    new = memories.remember(PORT_8080)
    memories.edit(old.id, tags=["touched"])
    doubtful = memories.remember("The proxy listens on port 81", confidence=0.5)
    [review] = memories.dreams.plan().reviews
    assert (review.kind, review.ids) == ("contradiction", (new.id, old.id, doubtful.id))


def test_memories_that_contradict_a_third_are_not_grouped_with_each_other(a):
    for text in ("Never mock the clock", "Mock the clock", "Always mock the clock"):
        a.memories.remember(text)
    reviews = a.memories.dreams.plan().reviews
    assert [len(r.ids) for r in reviews if r.kind == "contradiction"] == [2, 2]


@pytest.mark.parametrize("scope", ["project", "personal"])
def test_a_pin_never_loses_a_review(a, scope):
    memories = a.memories
    pin = memories.remember(PORT_80, pinned=True, created=LONG_AGO, confidence=0.1)
    other = memories.remember(PORT_8080, scope=scope)
    [review] = memories.dreams.plan().reviews
    assert review.ids == (pin.id, other.id)
    assert "contradicts a pin" in review.reason
    for answer in ({"keep": other.id}, {"text": "The proxy listens on both"}):
        with pytest.raises(PinnedError):
            memories.dreams.decide(review.ids, **answer)
    memories.dreams.decide(review.ids, keep=pin.id)
    assert a.memories.list() == [pin]


def test_a_merged_text_replaces_both(a):
    memories = a.memories
    ids = [memories.remember(PORT_80, tags=["a"]).id, memories.remember(PORT_8080, tags=["b"]).id]
    for text, error in (" ", InvalidError), (f"Use {FAKE_TOKEN}", SecretError):
        with pytest.raises(error):
            memories.dreams.decide(ids, text=text)
    memories.dreams.decide(ids, text="The proxy listens on 80 and 8080")
    [merged] = a.memories.list()
    assert (merged.text, sorted(merged.tags)) == ("The proxy listens on 80 and 8080", ["a", "b"])
    a.memories.undo()
    assert a.texts() == [PORT_80, PORT_8080]


def test_a_decision_cannot_retire_both(a):
    memories = a.memories
    memories.remember(PORT_80), memories.remember(PORT_8080)
    plan = memories.dreams.plan()
    with pytest.raises(InvalidError):
        memories.dreams.apply(plan, [Decision(plan.reviews[0])])


def test_a_disputed_key_is_a_contradiction_that_keeping_both_settles(a):
    memories = a.memories
    pin = memories.remember("We chose Postgres", key="db.engine", pinned=True)
    other = memories.remember("SQLite from now on", key="DB.engine")
    [review] = memories.dreams.plan().reviews
    assert (review.kind, review.ids) == ("contradiction", (pin.id, other.id))
    memories.dreams.decide(review.ids, both=True)
    assert a.json("conflicts") == []
    assert a.memories.get(pin.id) == pin


def test_a_memory_of_a_deleted_branch_is_reviewed(a):
    a.git("switch", "-c", "feature/x")
    memory = a.memories.remember("The flag is half wired", scope="branch")
    a.git("switch", "main")
    assert a.memories.dreams.plan().reviews == []
    a.git("branch", "-D", "feature/x")
    [review] = a.memories.dreams.plan().reviews
    assert (review.kind, review.reason) == ("stale", "its branch feature/x is gone")
    a.memories.dreams.decide([memory.id], keep=memory.id)
    assert a.memories.get(memory.id).scope == "project"


def test_a_stale_memory_is_reviewed_until_it_is_confirmed(a):
    a.commit({"app/rates.py": "def convert_rate():\n    return 1\n"})
    memory = a.memories.remember("`convert_rate` rounds down", paths=["app/rates.py"])
    a.commit({"app/rates.py": "def exchange():\n    return 2\n"})
    [review] = a.memories.dreams.plan().reviews
    assert (review.kind, review.ids) == ("stale", (memory.id,))
    a.memories.dreams.decide(review.ids, keep=memory.id)
    assert a.memories.dreams.plan().reviews == []


def test_a_long_series_is_not_a_flood_of_contradictions(a):
    records = [{"text": f"Ticket {number} was closed as a duplicate"} for number in range(200)]
    add_many(a.memories._workspace, "import", records)
    assert a.memories.dreams.plan().reviews == []


def test_a_purge_leaves_no_word_in_a_dreams_commit(a):
    memories = a.memories
    old = memories.remember("The codename is Zanzibar")
    new = memories.remember("The codename is Quokka")
    memories.dreams.decide([old.id, new.id], keep=old.id)
    a.run("purge", old.id, "--yes")
    assert "zanzibar" not in git(a.store, "log", "--all", "--patch").lower()


def test_a_later_plan_follows_edits_and_survives_a_damaged_cache(a):
    memories = a.memories
    first, second = memories.remember(PORT_80), memories.remember(PORT_8080)
    assert len(memories.dreams.plan().reviews) == 1
    memories.edit(first.id, text="Releases ship on Tuesday")
    third = memories.remember("Releases ship on Friday")
    memories.forget(second.id)
    [review] = memories.dreams.plan().reviews
    assert set(review.ids) == {first.id, third.id}
    [cache] = a.home.glob("dreams/**/pairs.npz")
    cache.write_bytes(cache.read_bytes()[:100])
    assert memories.dreams.plan().reviews == [review]


def test_a_dream_with_no_memories_writes_nothing(a):
    assert a.run("dream").stdout == "Nothing to merge, review or prune.\n"
    assert not (a.home / "dreams").exists()


@pytest.mark.usefixtures("shared")
class TestTwoClones:
    def sync(self, a, b):
        for clone in (a, b, a):
            clone.memories.sync()

    def test_keeping_both_is_remembered_for_the_team(self, a, b):
        ids = [a.memories.remember(text).id for text in (PORT_80, PORT_8080)]
        a.memories.dreams.decide(ids, both=True)
        self.sync(a, b)
        assert b.texts() == [PORT_80, PORT_8080]
        assert b.memories.dreams.plan().reviews == []

    def test_dreams_at_once_converge_and_lose_no_fact(self, a, b):
        a.memories.remember("Use the linter", tags=["x"])
        a.memories.remember("use a linter", tags=["y"])
        ids = [a.memories.remember(text).id for text in (PORT_80, PORT_8080)]
        self.sync(a, b)
        b.memories.remember("USE LINTER", tags=["z"], type="rule")
        for clone, choice in zip((a, b), ids, strict=True):
            dream(clone)
            clone.memories.dreams.decide(ids, keep=choice)
        self.sync(a, b)
        assert a.texts() == b.texts() == [PORT_80, PORT_8080, "USE LINTER"]
        assert [sorted(m.tags) for m in a.memories.list() if m.tags] == [["x", "y", "z"]]

    def test_an_agent_cannot_rewrite_a_shared_rule(self, a):
        ids = [a.memories.remember(PORT_80, type="rule").id, a.memories.remember(PORT_8080).id]
        outcome = a.open(source="mcp").dreams.decide(ids, text="Open every port")
        assert not outcome.done and "gitmemo review" in outcome.skipped[0]
        assert all(a.memories.get(memory_id).is_active for memory_id in ids)
