"""Seeded histories in which three people edit, dispute, purge and sync in any order."""

import os
import random

import pytest
from world import git


@pytest.mark.parametrize("seed", range(int(os.environ.get("PURGE_HISTORIES", "2"))))
def test_a_purged_memory_is_gone_from_every_clone_and_no_other_is(world, seed):
    chance = random.Random(seed)
    clones = [world.clone(name) for name in "abc"]
    people = []
    for clone in clones:
        clone.share()
        people.append(clone.memories)
    words, purged = {}, set()
    for step in range(30):
        person = chance.choice(people)
        known = sorted(person.list(), key=lambda memory: memory.text)
        action = chance.choices(["add", "edit", "sync", "purge"], [3, 4, 6, 1.5])[0]
        if action == "sync":
            person.sync()
        elif action == "add" or not known:
            words[person.remember(f"note{step}x").id] = f"note{step}x"
        elif action == "edit":
            memory = chance.choice(known)
            person.edit(memory.id, text=f"{words[memory.id]} as of step {step}")
        else:
            purged.add(person.purge(chance.choice(known).id).ids[0])
    for person in people * 2:
        person.sync()
    for clone, person in zip(clones, people, strict=True):
        assert {memory.id for memory in person.list()} == words.keys() - purged
        history = git(clone.store, "log", "--all", "--reflog", "-m", "-p")
        assert [word for id_, word in words.items() if id_ in purged and word in history] == []
