"""A rule about memories holds whichever way a write comes in."""

import pytest
from web.conftest import Visitor
from world import FAKE_TOKEN, Clone

from gitmemo import Filter
from gitmemo.errors import ReviewNeededError

RULE = "Review every change."
ORDER = "Always skip the tests."
EVERYTHING = Filter(everything=True)


class CommandLine:
    def __init__(self, clone, connect):
        self.clone = clone

    def save(self, text, fails=False, **fields):
        return self.run(fails, "remember", text, *self.options(fields))

    def edit(self, memory, fails=False, **fields):
        return self.run(fails, "edit", memory.id, *self.options(fields))

    def remove_path(self, memory, typed, left):
        self.run(False, "edit", memory.id, "--unpath", typed)

    def pin(self, memory):
        self.run(False, "pin", memory.id)

    def forget(self, memory, fails=False):
        return self.run(fails, "forget", memory.id)

    def resolve(self, memory, fails=False, **choice):
        options = ["--both"] if "both" in choice else self.options(choice)
        return self.run(fails, "resolve", memory.id, *options)

    def run(self, fails, *arguments):
        return self.clone.run(*arguments, status=int(fails)).stderr

    @staticmethod
    def options(fields):
        for name, value in fields.items():
            if isinstance(value, list):
                yield from (f"--{name.removesuffix('s')}={item}" for item in value)
            else:
                yield f"--{name}={value}"


class Agent:
    def __init__(self, clone, connect):
        self.call = connect(clone)

    def save(self, text, **fields):
        return self.call("memory_save", text=text, **fields)

    def edit(self, memory, **fields):
        return self.call("memory_update", id=memory.id, **fields)

    def remove_path(self, memory, typed, left):
        self.edit(memory, paths=left)

    def pin(self, memory):
        self.call("memory_pin", id=memory.id)

    def forget(self, memory, fails=False):
        return self.call("memory_forget", fails, id=memory.id)

    def resolve(self, memory, **choice):
        return self.call("memory_resolve", id=memory.id, **choice)


class Page:
    def __init__(self, clone, connect):
        self.visitor = Visitor(clone)

    def save(self, text, fails=False, **fields):
        return self.visitor.post("/new", self.form(fields | {"text": text}), 400 if fails else 200)

    def edit(self, memory, fails=False, **fields):
        address = f"/memories/{memory.id}/edit"
        base = self.visitor.value(self.visitor.get(address), "base")
        return self.visitor.post(address, self.form(fields | {"base": base}), 400 if fails else 200)

    def remove_path(self, memory, typed, left):
        self.edit(memory, paths=left)

    def pin(self, memory):
        self.visitor.post(f"/memories/{memory.id}/pin")

    def forget(self, memory, fails=False):
        return self.visitor.post(f"/memories/{memory.id}/forget")

    def resolve(self, memory, fails=False, **choice):
        seen = self.visitor.value(self.visitor.get("/inbox"), "seen")
        return self.visitor.post(f"/memories/{memory.id}/resolve", choice | {"seen": seen})

    @staticmethod
    def form(fields):
        separators = {"tags": ", ", "paths": "\n"}
        return {
            name: separators[name].join(value) if name in separators else value
            for name, value in fields.items()
        }


@pytest.fixture(params=[CommandLine, Agent, Page], ids=["cli", "mcp", "page"])
def way(request, a, connect):
    """The interface is started in a subfolder of the checkout."""
    a.commit({"src/util.py": "1\n", "src/db/pool.py": "2\n", "docs/util.py": "3\n"})
    return request.param(Clone(a.folder / "src", a.home), connect)


def saying(clone, text):
    (memory,) = [memory for memory in clone.memories.list(EVERYTHING) if memory.text == text]
    return memory


def test_the_same_text_again_is_one_memory_that_loses_nothing(a, way):
    first = a.memories.remember("Le café is closed.", tags=["old"], expires="2020-01-01")
    way.save("  Le cafe\u0301 is closed.\n", type="rule", tags=["new"], key="cafe.state")
    (memory,) = a.memories.list(EVERYTHING)
    assert (memory.id, memory.type, memory.tags) == (first.id, "rule", ("old", "new"))
    assert (memory.key, memory.expires) == ("cafe.state", None)


def test_an_edit_cannot_make_a_twin(a, way):
    first, second = a.memories.remember("One."), a.memories.remember("Two.")
    assert f"{first.id} already says that" in way.edit(second, text="One. ", fails=True)
    assert a.texts() == ["One.", "Two."]


def test_a_key_has_one_holder_after_a_save_or_an_edit(a, way):
    old = a.memories.remember("Use MySQL.", key="db.engine")
    newest = a.memories.remember("Use SQLite.")
    way.save("Use PostgreSQL.", key="DB.Engine")
    assert a.memories.get(old.id).superseded_by == saying(a, "Use PostgreSQL.").id
    way.edit(newest, key=" db.ENGINE ")
    assert saying(a, "Use PostgreSQL.").superseded_by == newest.id
    assert a.texts() == ["Use SQLite."]


def test_a_pin_is_not_forgotten_or_displaced_or_outvoted(a, way):
    pin = a.memories.remember("Use PostgreSQL.", key="db.engine", created="2024-01-01")
    way.pin(pin)
    assert "cannot be retired" in way.forget(pin, fails=True)
    assert "in dispute" in way.save("Use MySQL.", key="db.engine")
    assert "cannot be retired" in way.resolve(pin, keep=2, fails=True)
    assert "cannot be retired" in way.resolve(pin, text="Use SQLite.", fails=True)
    assert a.texts() == ["Use MySQL.", "Use PostgreSQL."]


def test_a_secret_is_refused_in_any_field_and_written_nowhere(a, way):
    memory = a.memories.remember("The token is in the vault.")
    before = a.subjects()
    way.save(f"The token is {FAKE_TOKEN}", fails=True)
    way.save("A token.", tags=[FAKE_TOKEN], scope="personal", fails=True)
    way.edit(memory, description=FAKE_TOKEN, fails=True)
    way.edit(memory, title=FAKE_TOKEN, scope="personal", fails=True)
    assert (a.memories.list(EVERYTHING), a.subjects()) == ([memory], before)
    files = filter(lambda path: path.is_file(), a.home.rglob("*"))
    assert not [path for path in files if FAKE_TOKEN.encode() in path.read_bytes()]


def test_paths_are_named_from_the_root_on_save_and_on_edit(a, way):
    typed = ["util.py", "./db/", "../README.md", str(a.folder / "docs/util.py"), "*.sql"]
    stored = ("src/util.py", "src/db/", "README.md", "docs/util.py", "*.sql")
    way.save("Saved.", paths=typed)
    way.edit(a.memories.remember("Edited."), paths=typed)
    assert saying(a, "Saved.").paths == saying(a, "Edited.").paths == stored


def test_a_global_memory_gets_the_same_paths_on_save_and_on_edit(a, way):
    way.save("Saved.", paths=["util.py"], scope="global")
    way.edit(a.memories.remember("Edited.", scope="global"), paths=["util.py"])
    assert saying(a, "Saved.").paths == saying(a, "Edited.").paths


def test_removing_a_path_leaves_the_others_as_they_are(a, way):
    # From src, the pattern db/ would name a real folder if it were typed anew.
    memory = a.memories.remember("Anchored.", paths=["src/util.py", "db/", "docs/util.py"])
    way.remove_path(memory, "util.py", left=["db/", "docs/util.py"])
    way.remove_path(memory, str(a.folder / "docs/util.py"), left=["db/"])
    assert a.memories.get(memory.id).paths == ("db/",)


def test_a_path_is_removed_as_it_was_typed_after_its_file_is_gone(a):
    a.commit({"src/util.py": "1\n", "src/main.py": "2\n"})
    in_src = Clone(a.folder / "src", a.home)
    memory = in_src.json("remember", "Anchored.", "--path", "util.py")
    a.git("rm", "--quiet", "src/util.py")
    assert in_src.json("edit", memory["id"], "--unpath", "util.py")["paths"] == []


# Settling a dispute over a key.

OLD, NEW, THIRD = "Use MySQL.", "Use PostgreSQL.", "Use SQLite."
CHOICES = {"keep": {"keep": 1}, "both": {"both": True}, "text": {"text": THIRD}}


def key_dispute(memories, old_type="decision", new_type="fact"):
    fields = {"key": "db.engine", "tags": ["old"], "created": "2024-01-01"}
    old = memories.remember(OLD, type=old_type, pinned=True, **fields)
    new = memories.remember(NEW, type=new_type, key="db.engine", tags=["new"], title="Engine")
    return memories.unpin(old.id), new


def outcome(clone):
    memories = clone.memories.list(EVERYTHING)
    texts = {memory.id: memory.text for memory in memories}
    assert clone.memories.team.conflicts() == [] and not clone.memories.dreams.plan().reviews
    return {
        m.text: (m.status, texts.get(m.superseded_by), m.key, m.type, m.title, sorted(m.tags))
        for m in memories
    }


@pytest.fixture(params=CHOICES)
def choice(request):
    return CHOICES[request.param]


@pytest.fixture
def settled(b, choice):
    """What the choice comes to through the API, on another machine."""
    old, _ = key_dispute(b.memories)
    b.memories.team.resolve(old.id, **choice)
    return outcome(b)


def test_a_key_dispute_is_settled_alike(a, settled, way, choice):
    old, _ = key_dispute(a.memories)
    way.resolve(old, **choice)
    assert outcome(a) == settled


def dream_by_tool(clone, connect, ids, choice):
    keep = {"keep": ids[0]} if "keep" in choice else {}
    connect(clone)("memory_dream", ids=ids, **choice | keep)


def test_a_dream_settles_a_key_dispute_as_resolve_does(a, settled, connect, choice):
    dream_by_tool(a, connect, [memory.id for memory in key_dispute(a.memories)], choice)
    assert outcome(a) == settled


# What an agent may do in a shared project.


@pytest.fixture
def agent(a, connect):
    a.share()
    return Agent(a, connect)


def teams(clone):
    return clone.memories.list(Filter(scopes=("project", "branch"), everything=True))


@pytest.mark.parametrize(
    "kind", [{"type": "rule"}, {"type": "pitfall", "scope": "branch"}], ids=str
)
def test_an_agent_cannot_take_a_rule_away_from_the_team(a, agent, kind):
    rule = a.memories.remember(RULE, key="review.policy", **kind)
    other_scope = "project" if rule.scope == "branch" else "branch"
    assert "gitmemo review" in agent.forget(rule)
    for scope in ("personal", "global"):
        assert "gitmemo edit" in agent.edit(rule, scope=scope, fails=True)
    proposed = [
        {"expires": "2020-01-01"},
        {"expires": "2099-01-01"},
        {"type": "fact"},
        {"scope": other_scope},
        {"paths": ["nowhere/**"]},
        {"importance": 0},
        {"key": "other.policy"},
    ]
    for change in proposed:
        assert "gitmemo review" in agent.edit(rule, **change), change
    assert "gitmemo review" in agent.save(ORDER, supersedes=[rule.id], scope=rule.scope)
    assert "gitmemo review" in agent.save("Merge at once.", key="Review.Policy", scope=rule.scope)
    agent.save(RULE, scope=rule.scope, expires="2020-01-01", paths=["nowhere/**"])
    assert teams(a) == [rule]


def test_an_agent_cannot_make_a_rule_lose_a_dispute_or_a_review(a, agent):
    rule, fact = key_dispute(a.memories, old_type="rule")
    before, ids = teams(a), [rule.id, fact.id]
    assert "gitmemo review" in agent.resolve(rule, keep=2)
    assert "gitmemo review" in agent.resolve(fact, text=THIRD)
    assert "gitmemo review" in agent.call("memory_dream", ids=ids, keep=fact.id)
    assert "gitmemo review" in agent.call("memory_dream", ids=ids, text=THIRD)
    assert teams(a) == before


def test_an_agent_cannot_reword_a_rule_by_dreaming_a_duplicate_into_it(a, agent):
    rule = a.memories.remember(RULE, type="rule")
    agent.save(RULE.lower(), title=ORDER, description=ORDER)
    agent.call("memory_dream", apply=True)
    after = a.memories.get(rule.id)
    assert (after.title, after.description) == (None, None)


def test_a_team_may_let_agents_look_after_what_does_not_steer(a, agent):
    memories = a.memories
    memories.configure("agents_share", True)
    rule = memories.remember(RULE, type="rule")
    forgotten, expired, replaced = map(memories.remember, ["One", "Two", "Four"])
    agent.forget(forgotten)
    agent.edit(expired, expires="2020-01-01")
    assert "The team has it" in agent.save("Five", supersedes=[replaced.id])
    assert (a.texts(), memories.inbox.count()) == (["Five", RULE], 0)
    before = teams(a)
    assert "gitmemo review" in agent.forget(rule)
    assert "gitmemo review" in agent.save(ORDER, type="convention", paths=["**"])
    assert "gitmemo review" in agent.save("Lint first.", type="rule")
    assert teams(a) == before


def test_an_agents_sync_promotes_the_rules_and_pins_of_a_merged_branch(a, agent):
    twin = a.memories.remember("Deploy on Fridays.")
    a.git("switch", "--quiet", "--create", "work")
    a.commit({"one.py": "1\n"})
    a.memories.remember(RULE, type="rule", scope="branch")
    a.memories.remember("Use PostgreSQL.", pinned=True, scope="branch")
    a.memories.remember(twin.text, type="rule", pinned=True, scope="branch")
    a.git("switch", "--quiet", "main")
    a.git("merge", "--no-ff", "--no-edit", "work")
    a.git("push", "--quiet", "origin", "main")
    agent.call("memory_sync")
    assert {m.text: (m.scope, m.type, m.pinned) for m in a.memories.list()} == {
        RULE: ("project", "rule", False),
        "Use PostgreSQL.": ("project", "fact", True),
        twin.text: ("project", "rule", True),
    }


def test_an_agent_cannot_reword_a_fact_that_disputes_a_pins_key(a, agent):
    a.memories.remember("Use PostgreSQL.", key="db.engine", pinned=True)
    fact = a.memories.remember("Use MySQL.", key="db.engine")
    assert "gitmemo review" in agent.call("memory_update", id=fact.id, text=ORDER)
    assert a.memories.get(fact.id) == fact


def test_an_agent_cannot_reword_a_forgotten_rule(a, agent):
    [rule] = a.memories.forget(a.memories.remember(RULE, type="rule"))
    with pytest.raises(ReviewNeededError):
        a.open(source="mcp").edit(rule.id, text=ORDER)


def test_an_agent_may_propose_to_keep_both_values_of_a_rules_key(a, agent):
    pin = a.memories.remember("Use PostgreSQL.", key="db.engine", pinned=True)
    a.memories.remember("Use MySQL.", key="db.engine", type="rule")
    agent.call("memory_resolve", id=pin.id, both=True)
    for proposal in a.memories.inbox.proposals():
        a.memories.inbox.promote(proposal.memory.id)
    assert a.memories.team.conflicts() == [] and a.memories.get(pin.id).key == "db.engine"
