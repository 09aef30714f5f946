"""Dream raises close pairs for someone to judge, and remembers what was skipped."""

import pytest

from gitmemo.dream import pairs
from gitmemo.store.bulk import add_many

PORT_80, PORT_8080 = "The proxy listens on port 80", "The proxy listens on port 8080"
LOOSE = ("Invoices are rendered by the nightly worker", "Invoices are mailed by the billing team")


def kinds(clone):
    return [review.kind for review in clone.memories.dreams.plan().reviews]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"title": "Staging"}, {"title": "Production"}),
        ({"key": "staging.port"}, {"key": "production.port"}),
        ({"paths": ["staging/**"]}, {"paths": ["production/**"]}),
        ({"type": "event"}, {"type": "event"}),
    ],
)
def test_another_value_for_another_subject_is_only_similar(a, first, second):
    a.memories.remember(PORT_80, **first), a.memories.remember(PORT_8080, **second)
    assert kinds(a) == ["similar"]


def test_texts_that_differ_in_a_values_case_are_reviewed_and_not_merged(a):
    a.memories.remember("Pass strict True here"), a.memories.remember("pass strict true here")
    assert (a.memories.dreams.plan().merges, kinds(a)) == ([], ["similar"])


def test_a_shared_anchor_raises_a_loose_pair(a):
    (a.folder / "money.py").write_text("class Money:\n    def round(self):\n        return 1\n")
    for text in ("Halves go to the even neighbour in Money.round", "`Money.round` truncates"):
        a.memories.remember(text)
    [review] = a.memories.dreams.plan().reviews
    assert review.reason == "both are about Money.round"


def test_a_memory_is_raised_with_its_closest_though_that_has_many_closer_ones(a):
    topics = ("ports", "logs", "caching", "headers", "timeouts", "certificates", "limits")
    for topic in topics:
        a.memories.remember(f"The edge proxy has its settings in the ops repository, with {topic}")
    [old] = [memory for memory in a.memories.list() if "certificates" in memory.text]
    new = a.memories.remember("Vault issues certificates")
    assert {old.id, new.id} in [set(review.ids) for review in a.memories.dreams.plan().reviews]


def test_a_stale_memory_is_shown_with_its_correction_before_it_is_shown_alone(a):
    a.commit({"money.py": "def to_cents(amount):\n    return round(amount)\n"})
    a.memories.remember("Halves go to the even neighbour in `to_cents`")
    a.commit({"money.py": "def to_cents(amount):\n    return int(amount)\n"})
    a.open().remember("`to_cents` truncates")
    assert [review.kind for review in a.open().dreams.plan().reviews] == ["similar", "stale"]


def test_loose_pairs_are_for_programs_or_on_request(a):
    ids = [a.memories.remember(text).id for text in LOOSE]
    done = a.run("dream", "--dry-run")
    assert ids[0] not in done.stdout and done.stderr == "--related adds 1 loosely related pair.\n"
    assert ids[0] in a.run("dream", "--dry-run", "--related").stdout
    assert [review["kind"] for review in a.json("dream", "--dry-run")["reviews"]] == ["related"]


def test_a_denial_in_the_same_words_is_a_contradiction(a):
    a.memories.remember("The cache is cleared every night")
    a.memories.remember("The cache is not cleared every night")
    assert kinds(a) == ["contradiction"]


def test_a_part_of_the_plan_is_as_it_is_in_the_whole(a):
    dreams = a.memories.dreams
    twin = "the proxy listens on port 80."
    for text in (PORT_80, twin, PORT_8080, *LOOSE, "Money is in cents", "Money is in euros"):
        a.memories.remember(text)
    before_any_plan = dreams.contradictions()
    plan = dreams.plan()
    assert {review.kind for review in plan.reviews} == {"contradiction", "similar", "related"}
    assert dreams.plan(related=False) == plan._replace(reviews=plan.likely_reviews)
    assert before_any_plan == dreams.contradictions() == plan.contradictions
    dreams.skip(plan.contradictions)
    assert dreams.contradictions() == []


def test_the_winner_of_a_review_takes_no_words_from_the_loser(a):
    old = a.memories.remember("The proxy is nginx", title="Why nginx", tags=["ops"])
    new = a.memories.remember("The proxy is caddy, not nginx", expires="2999-01-01")
    a.memories.dreams.decide([old.id, new.id], keep=new.id)
    [kept] = a.memories.list()
    assert (kept.title, kept.tags, kept.expires) == (None, ("ops",), new.expires)


def test_the_winner_of_a_review_takes_no_paths_from_a_stale_loser(a):
    a.commit({"proxy.conf": "listen 80\n"})
    old = a.memories.remember("The proxy is nginx", paths=["proxy.conf"])
    a.git("rm", "proxy.conf"), a.git("commit", "--message", "Drop nginx")
    new = a.open().remember("The proxy is caddy, not nginx")
    a.open().dreams.decide([old.id, new.id], keep=new.id)
    assert a.open().get(new.id).paths == ()


def test_a_skipped_review_returns_on_request_or_when_a_memory_changes(a):
    dreams = a.memories.dreams
    old, _ = a.memories.remember(PORT_80), a.memories.remember(PORT_8080)
    [review] = dreams.plan().reviews
    dreams.skip([review])
    a.memories.remember("Releases ship on Tuesday")
    assert (dreams.plan().reviews, dreams.plan().skipped) == ([], 1)
    assert a.run("dream", "--dry-run").stderr == "--skipped brings back 1 skipped line.\n"
    assert old.id in a.run("dream", "--dry-run", "--skipped").stdout
    a.memories.edit(old.id, text="The proxy listens on port 81")
    assert kinds(a) == ["contradiction"]


def test_a_notice_counts_neither_skipped_nor_loose_pairs(a, monkeypatch):
    monkeypatch.setattr("gitmemo.dream.schedule.Schedule.is_due", True)
    dreams = a.memories.dreams
    for text in (PORT_80, PORT_8080, *LOOSE):
        a.memories.remember(text)
    dreams.dream_if_due()
    assert a.memories.take_news() == ["`gitmemo dream` has 1 review to decide."]
    dreams.skip(dreams.plan().likely_reviews)
    dreams.dream_if_due()
    assert a.memories.take_news() == []


def test_a_large_store_is_compared_only_where_it_changed(a, monkeypatch):
    monkeypatch.setattr(pairs, "_SMALL_STORE", 1)
    records = [{"text": text} for text in ("Releases ship on Tuesday", "Releases ship on Friday")]
    add_many(a.memories._workspace, "import", [{"text": PORT_80}, *records])
    [first] = a.memories.dreams.plan().reviews
    a.memories.forget(next(m for m in a.memories.list() if m.text == PORT_80))
    a.memories.remember("Money is stored in cents"), a.memories.remember("Money is stored in euros")
    totals = []
    reviews = a.memories.dreams.plan(lambda step, done, total: totals.append(total)).reviews
    assert (len(reviews), first in reviews, totals) == (2, True, [2, 2])
