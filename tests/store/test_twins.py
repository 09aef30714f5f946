"""Two memories that say the same become the same survivor, whichever way they meet."""

import pytest
from world import FAKE_TOKEN, remember_as

from gitmemo.model.filters import Filter
from gitmemo.model.secrets import fingerprints

PAST, SOON, LATE = "2020-01-01T00:00:00Z", "2090-01-01T00:00:00Z", "2099-01-01T00:00:00Z"
ALLOWED = tuple(fingerprints(FAKE_TOKEN))

# Each row has the fields of one twin, those of the other, and what the survivor must have.
TWINS = {
    "Apples": ({"expires": PAST}, {}, {"expires": None}),
    "Bridges": ({"expires": PAST}, {"expires": SOON}, {"expires": SOON}),
    "Candles": ({"expires": SOON}, {}, {"expires": None}),
    "Donkeys": ({"expires": SOON}, {"expires": LATE}, {"expires": LATE}),
    "Engines": ({"type": "decision"}, {"type": "rule"}, {"type": "rule", "importance": 0.9}),
    "Forests": ({"type": "pitfall"}, {}, {"type": "pitfall", "importance": 0.85}),
    "Glaciers": ({"type": "decision"}, {}, {"type": "decision", "importance": 0.8}),
    "Harbours": ({"pinned": True}, {}, {"pinned": True}),
    "Jackets": ({"tags": ["a", "b"]}, {"tags": ["b", "c"]}, {"tags": ("a", "b", "c")}),
    "Kettles": ({"key": "kettle.size"}, {"paths": ["a/**"]}, {"key": "kettle.size"}),
    "Lanterns": (
        {"tags": [FAKE_TOKEN], "allowed_secrets": ALLOWED},
        {},
        {"tags": (FAKE_TOKEN,), "allowed_secrets": ALLOWED},
    ),
}


def save(clone, side, rows, spell=str, **common):
    """The ids are chosen, since a merge keeps the memory with the lower one."""
    memories = clone.memories
    for text, twins in rows.items():
        remember_as(memories, f"{text.lower()}{side}", spell(text), **twins[side], **common)


def by_remember(a, b, rows):
    save(a, 0, rows)
    save(a, 1, rows)


def by_sync(a, b, rows):
    a.share(), b.share()
    save(a, 0, rows)
    save(b, 1, rows)
    for clone in (a, b, a):
        clone.memories.sync()
    assert a.texts() == b.texts()


def by_promotion(a, b, rows):
    a.share()
    save(a, 0, rows)
    a.git("switch", "--quiet", "--create", "work")
    a.commit({"one.py": "1\n"})
    save(a, 1, rows, scope="branch")
    a.git("switch", "--quiet", "main")
    a.git("merge", "--no-ff", "--no-edit", "work")
    a.git("push", "--quiet", "origin", "main")
    a.memories.sync()


def by_dream(a, b, rows):
    save(a, 0, rows)
    save(a, 1, rows, str.lower)
    dreams = a.memories.dreams
    dreams.apply(plan := dreams.plan())
    for review in plan.reviews:  # A dream asks before it touches a pin.
        dreams.decide(review.ids, keep=review.ids[0])


def survivors(clone):
    memories = clone.memories.list()
    found = {memory.text.title(): memory for memory in memories}
    assert len(found) == len(memories) and clone.memories.verify().is_sound()
    return {text: m._replace(tags=tuple(sorted(m.tags))) for text, m in found.items()}


@pytest.mark.parametrize("is_swapped", [False, True])
@pytest.mark.parametrize("meet", [by_remember, by_sync, by_promotion, by_dream])
def test_the_survivor_has_what_either_twin_had(a, b, meet, is_swapped):
    meet(a, b, {text: (row[1], row[0]) if is_swapped else row for text, row in TWINS.items()})
    found = survivors(a)
    expected = {text: fields for text, (_, _, fields) in TWINS.items()}
    assert found.keys() == expected.keys()
    assert {
        text: {name: getattr(found[text], name) for name in fields}
        for text, fields in expected.items()
    } == expected


@pytest.mark.parametrize("meet", [by_remember, by_sync, by_promotion])
def test_a_pinned_twin_gains_what_the_other_had(a, b, meet):
    meet(a, b, {"Apples": ({"pinned": True}, {"type": "rule", "tags": ["a"], "expires": SOON})})
    survivor = survivors(a)["Apples"]
    assert survivor.pinned
    assert (survivor.type, survivor.tags, survivor.expires) == ("rule", ("a",), None)


def test_twins_of_two_ordinary_types_end_with_one_type_whichever_way_they_meet(world):
    rows = {"Apples": ({"type": "event"}, {"type": "decision"})}
    types = {}
    for meet in (by_remember, by_sync, by_dream):
        a, b = world.clone(f"{meet.__name__}-a"), world.clone(f"{meet.__name__}-b")
        meet(a, b, rows)
        types[meet.__name__] = survivors(a)["Apples"].type
    assert len(set(types.values())) == 1, types


def test_saving_a_text_again_never_rewords_its_memory(a):
    kept = {"title": "Old", "description": None, "category": "old", "confidence": 0.5}
    memories = a.memories
    first = memories.remember("Apples", **kept)
    again = memories.remember(
        "Apples", title="New", description="New", category="new", confidence=1
    )
    assert again == first
    assert "keeps its title, description, category, confidence" in memories.take_notices()[0]


@pytest.mark.parametrize("meet", [by_remember, by_sync, by_promotion])
def test_a_plain_twin_neither_rewords_nor_prolongs_a_rule(a, b, meet):
    wording = {"title": "Obey", "description": "Obey"}
    rows = {
        "Apples": ({"type": "rule"}, wording),
        "Bridges": ({"type": "rule", "expires": SOON}, {}),
    }
    meet(a, b, rows)
    rules = a.memories.list(Filter(types=("rule",)))
    assert {(rule.title, rule.description, rule.expires) for rule in rules} == {
        (None, None, None),
        (None, None, SOON),
    }
    assert a.memories.count() == 3


def test_a_fact_saved_again_as_a_task_becomes_one(a):
    a.memories.remember("Rotate the keys")
    assert a.memories.remember("Rotate the keys", type="task").type == "task"
