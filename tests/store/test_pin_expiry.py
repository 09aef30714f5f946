"""A pin never expires, so it cannot be given an expiry."""

import json

import pytest

from gitmemo.errors import InvalidError

DATE = "2020-01-01"


@pytest.fixture
def old_pin(a, tmp_path):
    """An earlier version could store a pin with an expiry."""
    file = tmp_path / "old.jsonl"
    file.write_text(json.dumps({"text": "Code freeze", "pinned": True, "expires": DATE}))
    assert "is ignored" in a.run("import", str(file), "--yes").stderr
    return a.memories.list()[0]


def test_a_pin_is_given_no_expiry(a):
    memories = a.memories
    assert "never expires" in a.run("pin", "--new", "Freeze", "--expires", DATE, status=1).stderr
    pin, plain = memories.remember("A pin", pinned=True), memories.remember("No pin")
    for memory, fields in ((pin, {}), (pin, {"scope": "global"}), (plain, {"pinned": True})):
        with pytest.raises(InvalidError, match="never expires"):
            memories.edit(memory.id, expires=DATE, **fields)
    assert a.memories.list() == [plain, pin]


@pytest.mark.parametrize("by_twin", [False, True])
def test_pinning_lifts_an_expiry_and_undo_brings_it_back(a, by_twin):
    memory = a.memories.remember("Freeze", expires="2999-01-01")
    words = ["--new", "Freeze", "--expires", "2999-01-01"] if by_twin else [memory.id]
    assert "loses its expiry of 2999-01-01" in a.run("pin", *words).stderr
    assert (a.memories.get(memory.id).pinned, a.memories.get(memory.id).expires) == (True, None)
    a.memories.undo()
    assert a.memories.get(memory.id).expires == memory.expires


def test_a_stored_pin_with_an_expiry_syncs_and_can_be_edited(a, b, old_pin, shared):
    a.memories.sync(), b.memories.sync()
    edited = b.memories.edit(old_pin.id, text="Merge nothing")
    assert (edited.text, edited.pinned, edited.expires) == ("Merge nothing", True, old_pin.expires)
    assert b.memories.edit(old_pin.id, scope="global").scope == "global"


def test_dream_raises_it_and_keeping_it_lifts_the_expiry(a, old_pin):
    dreams = a.memories.dreams
    [review] = dreams.plan().reviews
    assert review.ids == (old_pin.id,) and f"expiry of {DATE} is ignored" in review.reason
    dreams.decide(review.ids, keep=old_pin.id)
    assert (a.memories.get(old_pin.id).expires, dreams.plan().reviews) == (None, [])
    a.memories.undo()
    assert a.memories.get(old_pin.id).expires == old_pin.expires
