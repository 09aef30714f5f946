"""The pure merge. The numbers are the cases of docs/merging.md; case 10 is about files."""

import pytest
from histories import EXPORT, PureClone, check_merge

from gitmemo.model.memory import Memory, Rival, type_of
from gitmemo.model.merge import merge_all, merge_lines

X, Y, Z = (Memory(name, f"{name} one\n{name} two", f"{name}.md", author="me") for name in "xyz")


def merge(base, ours, theirs):
    """By id. It must not matter which side is ours."""
    base, ours, theirs = ({memory.id: memory for memory in side} for side in (base, ours, theirs))
    merged = merge_all(base, ours, theirs)
    assert merged == merge_all(base, theirs, ours)
    return merged


def early(memory, **fields):
    return memory._replace(**fields).revising(memory, "ann", "2027-01-01T00:00:00Z")


def late(memory, **fields):
    return memory._replace(**fields).revising(memory, "bob", "2027-01-02T00:00:00Z")


def versions(memory):
    return {Rival(memory.text, memory.writer), *memory.rivals}


def test_case_1_different_memories_both_change():
    ours, theirs = early(X, pinned=True), late(Y, title="T")
    assert merge([X, Y], [ours, Y, Z], [X, theirs]) == {"x": ours, "y": theirs, "z": Z}


def test_case_1_different_fields_both_change():
    ours, theirs = early(X, pinned=True, extra={"a": 1}), late(X, title="T", extra={"b": 2})
    merged = merge([X], [ours], [theirs])["x"]
    assert (merged.pinned, merged.title, merged.extra) == (True, "T", {"a": 1, "b": 2})


@pytest.mark.parametrize("field", ["tags", "paths", "resolved"])
def test_case_2_a_list_takes_additions_and_removals(field):
    base, ours, theirs = (X._replace(**{field: tuple(items)}) for items in ("abc", "bcd", "ace"))
    assert sorted(getattr(merge([base], [ours], [theirs])["x"], field)) == ["c", "d", "e"]


def test_case_2_rivals_are_a_list_too():
    old, new = Rival("old", "ann"), Rival("new", "bob")
    base, ours = X._replace(rivals=(old,)), X._replace(rivals=(old, new))
    assert merge([base], [ours], [X])["x"].rivals == (new,)


def test_case_3_the_later_value_stays_and_a_tie_has_one_answer():
    assert merge([X], [early(X, title="A")], [late(X, title="B")])["x"].title == "B"
    assert merge([X], [late(X, title="A")], [late(X, title="B")])["x"].title in "AB"


def test_case_3_status_successor_and_reason_move_together():
    ours, theirs = early(X.superseded("y", "why")), late(X.superseded("z"))
    merged = merge([X, Y, Z], [ours, Y, Z], [theirs, Y, Z])["x"]
    assert (merged.superseded_by, merged.reason) == ("z", None)


def test_case_3_forgotten_beats_a_later_superseded():
    merged = merge([X, Y], [early(X.forgotten("wrong")), Y], [late(X.superseded("y")), Y])["x"]
    assert (merged.status, merged.superseded_by, merged.reason) == ("forgotten", None, "wrong")


def test_case_3_a_scope_keeps_what_it_is_tied_to():
    base = X._replace(scope="session", project="p", session="s")
    ours = early(base, scope="global", project=None, session=None)
    merged = merge([base], [ours], [late(base, scope="personal", session=None)])["x"]
    assert (merged.scope, merged.project) == ("personal", "p")


def test_case_3_a_default_importance_follows_the_type():
    ours = early(X, type="rule", importance=type_of("rule").importance)
    theirs = late(X, type="custom", importance=type_of("custom").importance)
    assert merge([X], [ours], [theirs])["x"].importance == type_of("custom").importance


def test_case_4_neighbouring_lines_both_change():
    merged = merge([X], [early(X, text="ONE\nx two")], [late(X, text="x one\nTWO")])["x"]
    assert (merged.text, merged.rivals) == ("ONE\nTWO", ())


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        ("a b c", "a b c d", "z a b c", "z a b c d"),
        ("a b c", "a c", "a b C", "a C"),
        ("a b c", "a x b c", "a B c", "a x B c"),
        ("a b c", "A B c", "a B C", "A B C"),
        ("a b c", "a c", "a B c", None),
        ("a b", "a b x", "a b y", None),
        ("a b c d", "a d", "a b x c d", None),
    ],
)
def test_case_4_only_whole_lines_are_merged(base, ours, theirs, expected):
    base, ours, theirs = (text.replace(" ", "\n") for text in (base, ours, theirs))
    lines = expected and expected.replace(" ", "\n")
    assert merge_lines(base, ours, theirs) == merge_lines(base, theirs, ours) == lines


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("X one\nx two", "x ONE\nx two"),
        ("x one", "x two"),
        ("a" * 40_000 + "\nx two", "x one\n" + "b" * 40_000),
    ],
    ids=["one line", "nothing would be left", "too long together"],
)
def test_case_5_both_texts_stay_with_their_authors(ours, theirs):
    merged = merge([X], [early(X, text=ours)], [late(X, text=theirs)])["x"]
    assert (merged.text, merged.writer, merged.rivals) == (theirs, "bob", (Rival(ours, "ann"),))


def test_case_5_two_different_resolutions_are_a_dispute_again():
    base = X._replace(rivals=(Rival("other", "bob"),))
    ours = early(base, rivals=(), resolved=("1",))
    theirs = late(base, text="other", rivals=(), resolved=("2",))
    assert versions(merge([base], [ours], [theirs])["x"]) == {(X.text, "me"), ("other", "bob")}


RETIRED = {"forgot": [late(X.forgotten())], "superseded": [late(X.superseded("y"))], "deleted": []}


@pytest.mark.parametrize("retired", RETIRED)
@pytest.mark.parametrize(
    "need",
    [{"pinned": True}, {"text": "new"}, {"rivals": (Rival("r", "a"),)}, {"resolved": ("1",)}],
)
def test_case_6_a_memory_that_one_side_needs_stays_active(retired, need):
    merged = merge([X, Y], [*RETIRED[retired], Y], [early(X, **need), Y])["x"]
    assert merged._replace(updated=None) == early(X, **need)._replace(updated=None)


@pytest.mark.parametrize("retired", RETIRED)
@pytest.mark.parametrize("less", [{}, {"tags": ("t",)}, {"title": "T"}, {"key": "a.b"}])
def test_case_7_otherwise_it_stays_retired(retired, less):
    merged = merge([X, Y], [*RETIRED[retired], Y], [X._replace(**less), Y])["x"]
    assert not merged.is_active
    assert merged == merged._replace(**less)


def test_case_8_two_values_for_a_key_both_stay_active():
    old, one, two = (memory._replace(key="db.port") for memory in (X, Y, Z))
    merged = merge([old], [old.superseded("y"), one], [old.superseded("z"), two])
    assert [memory.id for memory in merged.values() if memory.is_active] == ["y", "z"]


def test_case_9_the_lowest_id_of_a_loop_becomes_active():
    merged = merge([X, Y], [X.superseded("y"), Y], [X, Y.superseded("x")])
    assert merged == {"x": X, "y": Y.superseded("x")}


def test_case_9_a_memory_whose_successor_was_forgotten_becomes_active():
    merged = merge([X, Y], [X.superseded("y"), Y], [X, Y.forgotten()])
    assert merged == {"x": X, "y": Y.forgotten()}


def test_case_9_a_chain_that_one_side_ended_on_purpose_stays():
    ours = [X.superseded("y"), Y.forgotten()]
    assert list(merge([X, Y], ours, [X, Y]).values()) == ours


def test_case_11_the_lowest_id_takes_all_that_its_twin_adds():
    one = X._replace(tags=("a",), expires="2030-01-01T00:00:00Z")
    twin = Y._replace(text=X.text, tags=("b",), paths=("src",), pinned=True)
    merged = merge([], [one], [twin])
    assert merged["x"] == X._replace(tags=("a", "b"), paths=("src",), pinned=True)
    assert (merged["y"].superseded_by, merged["y"].pinned) == ("x", False)


def test_case_11_one_text_in_two_namespaces_is_two_memories():
    twin = Y._replace(text=X.text, scope="branch", branch="topic")
    assert merge([], [X], [twin]) == {"x": X, "y": twin}


def test_a_memory_both_pinned_and_retired_becomes_active():
    assert merge([X], [X], [X.forgotten()._replace(pinned=True)])["x"].is_active


class Pair:
    """Two pure clones and their remote, for the shortest history that needs each finer rule."""

    def __init__(self, *memories):
        self.remote = {memory.id: memory for memory in memories}
        self.a, self.b = PureClone("a"), PureClone("b")
        self.bases = dict.fromkeys((self.a, self.b), self.remote)
        self.a.state = self.b.state = self.remote

    def do(self, clone, operation, *arguments):
        clone.do(operation, *(clone.state.get(str(word), word) for word in arguments))

    def sync(self, *clones):
        for clone in clones or (self.a, self.b, self.a):
            base, ours = self.bases[clone], clone.state
            clone.pull(base, self.remote, with_plain_git=False)
            check_merge(base, ours, self.remote, clone.state)
            self.remote = self.bases[clone] = clone.state

    def active(self):
        return sorted(memory.id for memory in self.remote.values() if memory.is_active)

    def edit_one_line_on_both(self):
        self.do(self.a, "edit", "x", {"text": "A"})
        self.do(self.b, "edit", "x", {"text": "B"})


def test_history_1_deleting_a_pinned_file_retires_nothing():
    pinned = X._replace(pinned=True)
    assert merge([pinned], [], [pinned]) == {"x": pinned}


@pytest.mark.parametrize("retire", ["forget", "delete_file"], ids=["history_2", "history_3"])
def test_an_idle_clone_of_the_same_export_does_not_undo_a_forget(retire):
    pair, (unpinned, pinned) = Pair(), EXPORT
    pair.do(pair.a, "import_export"), pair.do(pair.b, "import_export")
    pair.do(pair.a, retire, unpinned)
    pair.sync()
    assert pair.active() == [pinned]


def test_history_4_two_choices_of_text_both_survive():
    pair = Pair(X)
    pair.edit_one_line_on_both(), pair.sync()
    pair.do(pair.a, "resolve", "x", {"keep": 1}, "1")
    pair.do(pair.b, "resolve", "x", {"keep": 2}, "2")
    pair.sync()
    assert {version.text for version in versions(pair.remote["x"])} == {"A", "B"}


def test_history_5_two_choices_for_a_key_both_survive():
    pair = Pair(X._replace(key="k"), Y._replace(key="k"))
    pair.do(pair.a, "resolve", "x", {"keep": 1}, "1")
    pair.do(pair.b, "resolve", "y", {"keep": 2}, "2")
    pair.sync()
    assert pair.active() == ["x", "y"]


def test_history_6_a_forget_does_not_hide_a_rival_that_it_never_saw():
    pair = Pair(X)
    pair.a.now = "2030-01-01T00:00:00Z"
    pair.edit_one_line_on_both(), pair.sync(pair.a)
    pair.do(pair.a, "forget", "x")
    pair.sync(pair.b, pair.a)
    assert (pair.active(), pair.remote["x"].rivals) == (["x"], (Rival("B", "b"),))


def test_history_7_mending_a_loop_does_not_revive_an_old_value():
    pair = Pair(X.superseded("y"), Y, Z)
    pair.do(pair.a, "supersede", "y", "z"), pair.do(pair.b, "supersede", "z", "y")
    pair.sync()
    assert pair.active() == ["y"]


def test_history_8_mending_a_chain_does_not_undo_a_forget():
    pair = Pair(X, Y)
    pair.b.now = "2030-01-01T00:00:00Z"
    pair.do(pair.a, "supersede", "y", "x"), pair.do(pair.a, "forget", "x")
    pair.do(pair.b, "supersede", "x", "y")
    pair.sync()
    assert pair.remote["x"].status == "forgotten"
