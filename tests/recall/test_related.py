"""The reply to a save shows the closest memories, and how to supersede one."""

import json

import pytest

from gitmemo.recall.embeddings import Embeddings

PORT_80, PORT_8080 = "The proxy listens on port 80", "The proxy listens on port 8080"
CENTS, DECIMALS = "Money amounts are integer cents", "Keep prices as decimals in dollars"
ROUND = "3f2a9c1d src/money.py#Money.round"


def related(memories, text, **fields):
    return [each.memory.text for each in memories.recall.related(memories.remember(text, **fields))]


def test_remember_shows_a_command_that_supersedes(a):
    old = a.memories.remember(PORT_80, title="Proxy", created="2020-01-02")
    a.memories.remember("Releases ship on Tuesday")
    heading, line, advice = a.run("remember", PORT_8080).stderr.splitlines()
    assert (heading, line) == ("Closest memories:", f"  {old.id}  [Proxy] {PORT_80}  (2020-01-02)")
    a.run(*advice.partition("gitmemo ")[2].replace("ID", old.id).split())
    new = a.memories.list()[0]
    assert (new.text, a.memories.get(old.id).superseded_by) == (PORT_8080, new.id)


def test_a_new_pin_shows_the_closest_too(a):
    old = a.memories.remember(PORT_80)
    assert old.id in a.run("pin", "--new", PORT_8080).stderr


def test_json_comes_without_remarks(a):
    a.memories.remember(PORT_80)
    done = a.run("remember", PORT_8080, "--json")
    assert (json.loads(done.stdout)["text"], done.stderr) == (PORT_8080, "")


@pytest.mark.parametrize(
    ("fields", "verb"), [({"pinned": True}, "unpin"), ({"scope": "global"}, "forget")]
)
def test_what_cannot_be_superseded_has_another_remedy(a, fields, verb):
    old = a.memories.remember(PORT_80, **fields)
    said = a.run("remember", PORT_8080).stderr
    assert f"gitmemo {verb} {old.id}" in said and "--supersedes" not in said


def test_a_loose_match_is_shown_without_advice_to_retire_it(a):
    old = a.memories.remember("The proxy listens on port 80 in every test", pinned=True)
    said = a.run("remember", "Each proxy must be nginx, built without modules").stderr
    assert old.id in said and "unpin" not in said


def test_among_few_memories_a_common_word_makes_none_close(model, load):
    memories = load("Timestamps are kept in UTC at all times", "Tests need Docker")
    assert related(memories, "The client retries three times") == []


def test_only_the_closest_few_live_memories_are_shown(a):
    memories = a.memories
    memories.forget(memories.remember(PORT_80))
    memories.remember(f"{PORT_80} today", type="session_state")
    assert related(memories, PORT_8080) == []
    for name in ("staging", "production", "the office", "the lab", "the cloud"):
        memories.remember(f"The proxy listens on port 81 in {name}")
    assert len(related(memories, "The proxy listens on port 82")) == 5
    assert related(memories, "Releases ship on Tuesday") == []


def test_a_shared_anchor_is_enough_but_a_shared_file_is_not(a):
    memories = a.memories
    memories.remember("Halves go to the even neighbour", anchors=[ROUND])
    memories.remember("This module has no imports", anchors=["11111111 src/money.py#"])
    anchors = ["99999999 src/money.py#Money.round", "22222222 src/money.py#"]
    [found] = memories.recall.related(memories.remember("It always truncates", anchors=anchors))
    assert (found.memory.text, found.shared) == ("Halves go to the even neighbour", ["Money.round"])


@pytest.mark.parametrize(
    ("earlier", "later", "shown"),
    [
        ("Money.round?", "Money.round", "Money.round"),
        ("(digits)?", "(digits)", "digits"),
    ],
)
def test_anchors_of_any_form_on_one_definition_are_shared(a, earlier, later, shown):
    a.memories.remember(
        "Halves go to the even neighbour", anchors=[f"11111111/33333333 (a)/m.py#{earlier}"]
    )
    saved = a.memories.remember("It always truncates", anchors=[f"22222222 (a)/m.py#{later}"])
    assert [each.shared for each in a.memories.recall.related(saved)] == [[shown]]


def test_a_short_correction_finds_a_long_note(a):
    filler = " ".join(f"step{number}" for number in range(150))
    old = a.memories.remember(f"The proxy is nginx. {filler}")
    assert related(a.memories, "The proxy moved from nginx to caddy") == [old.text]


def test_meaning_finds_a_correction_that_shares_no_word(model, load, a):
    memories = load(CENTS, PORT_80)
    assert CENTS in a.run("remember", DECIMALS).stderr
    assert related(memories, "Giraffes sleep standing up") == []


def test_texts_that_the_model_cannot_read_are_compared_by_words(model, load):
    memories = load("API 部署前必须先运行数据库迁移", "API 的密码保存在保险库里")
    assert related(memories, "API 部署之后再运行数据库迁移") == ["API 部署前必须先运行数据库迁移"]


def test_an_english_model_has_no_say_on_another_language(model, load, a, monkeypatch):
    memories = load("Die Heizung wird nicht vor sechs Uhr eingeschaltet, auch wenn es kalt ist")
    saved = memories.remember(
        "Im Winter läuft die Heizung schon ab fünf Uhr, und nicht erst um sechs"
    )
    [with_model] = memories.recall.related(saved)
    monkeypatch.setenv("GITMEMO_SEARCH_MEANING", "0")
    assert a.memories.recall.related(saved) == [with_model]


def test_a_command_loads_the_model_only_when_in_doubt(model, a, monkeypatch):
    loads, embedder = [], Embeddings.embedder
    monkeypatch.setattr(Embeddings, "embedder", lambda self: loads.append(1) or embedder(self))
    assert related(a.open(source="cli"), PORT_80) == []
    assert related(a.open(source="cli"), PORT_8080) == [PORT_80]
    assert not loads
    assert related(a.open(source="cli"), CENTS) == []
    assert loads


def test_dream_raises_what_a_save_shows(model, load):
    memories = load(CENTS, PORT_80, DECIMALS, "Giraffes sleep standing up")
    [review] = memories.dreams.plan().reviews
    assert {memory.text for memory in review.memories} == {CENTS, DECIMALS}
