import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gitmemo.errors import InvalidError
from gitmemo.model import fields, memory_file
from gitmemo.model.memory import Memory, Rival

PATH = "memories/k/note-k3f9x2ab7q.md"
BLANK = Memory("k3f9x2ab7q", "Some text", PATH)


def parse(header, body="Some text\n"):
    return memory_file.parse(PATH, f"---\n{header}\n---\n{body}".encode())


@pytest.mark.parametrize("typed", ["2026-05-26", "2026-13-45", "12:30", "012345", "no", "1.10"])
def test_text_fields_stay_as_typed_through_a_rewrite(typed):
    content = f"---\ntitle: {typed}\nown: {typed}\n---\nText\n".encode()
    memory = memory_file.parse(PATH, content)
    assert (memory.title, memory.extra) == (typed, {"own": typed})
    pinned = memory_file.rewrite(content, memory, memory._replace(pinned=True))
    assert f"title: {typed}\nown: {typed}\n".encode() in pinned
    assert memory_file.parse(PATH, pinned) == memory._replace(pinned=True)


def test_an_id_of_digits_stays_text():
    assert parse("id: 0123456").id == "0123456"


@pytest.mark.parametrize(
    "title", ["a: b", "fix #12", "*x", "[[y]]z", "a --- b", "no", "1e3", "0x1f", "~", "'", "é\x85"]
)
def test_titles_read_the_same_in_a_standard_reader(title):
    content = memory_file.render(BLANK._replace(title=title, tags=(title,)))
    standard = yaml.safe_load(content.decode().split("\n---\n")[0])
    assert (standard["title"], standard["tags"]) == (title, [title])
    assert memory_file.parse(PATH, content).title == title


texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(texts.filter(str.strip), texts, st.lists(texts, max_size=3), values)
def test_any_memory_survives_writing_and_rewriting(text, title, tags, unknown):
    given_fields = {"text": text, "title": title, "tags": tags, "own": unknown}
    memory = fields.build(given_fields | {"rivals": [Rival(text, title)]}, BLANK)
    assert memory_file.parse(PATH, memory_file.render(memory)) == memory
    commented = memory_file.render(BLANK).replace(b"type:", b"# why\ntype:")
    rewritten = memory_file.rewrite(commented, BLANK, memory)
    assert memory_file.parse(PATH, rewritten) == memory
    assert b"# why\n" in rewritten


@pytest.mark.parametrize(
    "saved",
    [
        lambda content: b"\xef\xbb\xbf" + content,
        lambda content: content.replace(b"\n", b"\r\n"),
        lambda content: b"\n\n" + content + b"\n\n",
        lambda content: content.rstrip(),
        lambda content: content.replace(b"---\n", b"---  \n\n"),
        lambda content: content.replace(b"type: rule", b"Type: Rule"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved):
    memory = fields.build({"type": "rule", "text": "One\nTwo"}, BLANK)
    content = saved(memory_file.render(memory))
    assert memory_file.parse(PATH, content) == memory
    changed = fields.build({"type": "fact", "pinned": True}, memory)
    rewritten = memory_file.rewrite(content, memory, changed)
    assert rewritten.count(b"---") == 2
    assert memory_file.parse(PATH, rewritten) == changed


def test_fences_and_indentation_in_the_body_are_text():
    for text in ("---\npinned: true\n---\nrest", "    indented\n\tcode  "):
        memory = memory_file.parse(PATH, memory_file.render(BLANK._replace(text=text)))
        assert (memory.text, memory.pinned) == (text, False)


@pytest.mark.parametrize(
    ("typed", "tags"),
    [
        ("[2017, no, 3.10, null]", ("2017", "no", "3.10", "null")),
        ("solo", ("solo",)),
        ("a, b", ("a", "b")),
        ("""'["a","b"]'""", ("a", "b")),
        ("", ()),
    ],
)
def test_tags_are_strings_as_spelled(typed, tags):
    assert parse(f"tags: {typed}").tags == tags


@pytest.mark.parametrize(
    "typed", ["2027-01-02", "2027/01/02", "2 January 2027", "Jan 2, 2027", "2027-01-02T01:00+01:00"]
)
def test_dates_in_other_spellings(typed):
    assert parse(f"created: {typed}").created == "2027-01-02T00:00:00Z"


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b'---\ntype: fact\ntitle: "a "b" c"\n---\nx', 3, "Invalid YAML"),
        (b"---\ntype: fact\nx", 1, "no closing"),
        (b"---\npinned: true\npinned: false\n---\nx", 3, "twice"),
        (b"---\na: &x [1]\nb: *x\n---\nx", 2, "aliases"),
        (b"---\na: " + b"[" * 16 + b"]" * 16 + b"\n---\nx", 2, "nested"),
        (b"---\na: " + b"[" * 50_000 + b"\n---\nx", 2, "nest"),
        (b"---\ntype: fact\ncreated: 01/02/2027\n---\nx", 3, "ambiguous"),
        (b"---\n\nconfidence: 7\n---\nx", 3, "0 to 1"),
        (b"# Title\n---\nid: abc\n---\nx", 2, "above the header"),
        (b"---\ntype: fact\n---\ncaf\xe9", 4, "UTF-8"),
        (b"---\ntype: fact\n---\n", 1, "empty"),
        (b"x" * 65537, 1, "64 KiB"),
        (b"x" * 300_000, 1, "256 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_names_its_line_and_cause(content, line, cause):
    with pytest.raises(InvalidError, match=cause) as refusal:
        memory_file.parse(PATH, content)
    assert refusal.value.line == line


def test_a_comment_outlives_the_field_that_it_follows():
    content = b'---\ntitle: "see #1"\npinned: true  # agreed on Monday\n---\nText\n'
    memory = memory_file.parse(PATH, content)
    unpinned = memory_file.rewrite(content, memory, memory._replace(pinned=False))
    assert memory_file.comments(unpinned) == ["# agreed on Monday"]
    assert not memory_file.parse(PATH, unpinned).pinned


@pytest.mark.parametrize("text", ["🚀", "部署", "C++", "http://x", "con", "a.", "../x", "é" * 300])
def test_paths_are_short_portable_and_inside_the_store(text):
    path = memory_file.new_path(BLANK._replace(text=text))
    assert path.isascii() and path == path.lower() and len(path) < 70
    assert memory_file.is_standard_path(path, BLANK.id)


def test_hand_made_files_whose_names_end_alike_get_different_ids():
    paths = ("memories/a-deployment.md", "memories/b-deployment.md")
    assert len({memory_file.parse(path, b"Text").id for path in paths}) == 2
