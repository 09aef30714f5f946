import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitmemo.hosts.config.entries import APPEND
from gitmemo.hosts.config.jsonc import JsonDocument

LENIENT = "comments and trailing commas"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{}", '{\n  "new": [\n    1\n  ]\n}'),
        ('{"a": 1}', '{"a": 1, "new": [1]}'),
        ('{\n\t"a": 1\n}', '{\n\t"a": 1,\n\t"new": [\n\t\t1\n\t]\n}'),
        ('{\n "a": 1 // why\n}', '{\n "a": 1, // why\n "new": [\n  1\n ]\n}'),
        ('{\n "a": 1,\n /* end */\n}', '{\n "a": 1,\n /* end */\n "new": [\n  1\n ],\n}'),
        ('{"url": "http://x/*,}"}', '{"url": "http://x/*,}", "new": [1]}'),
        ('{\n "new": [\n  0 // zero\n ]\n}', '{\n "new": [\n  0, // zero\n  1\n ]\n}'),
    ],
)
def test_an_item_is_added_in_the_style_of_the_file_and_leaves_no_trace(before, after):
    document = JsonDocument(before, LENIENT)
    document.put(("new", APPEND), 1)
    assert document.text == after

    document.delete(("new", len(document.data["new"]) - 1))
    assert document.text == before


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{\n "x": 1,\n // mine\n "a": 2\n}', '{\n // mine\n "a": 2\n}'),
        ('{"a": 2, // mine\n "x": 1}', '{"a": 2 // mine\n }'),
        ('{"x": 1 /* mine */, "a": 2}', '{ /* mine */ "a": 2}'),
    ],
)
def test_deleting_keeps_the_comments_around_it(before, after):
    document = JsonDocument(before, LENIENT)
    document.delete(("x",))
    assert document.text == after


values = st.recursive(
    st.none() | st.integers() | st.text('a/*",]}\\\né'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('k"/'), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.dictionaries(st.text("ab"), values), values, st.sampled_from([None, 1, 4, "\t"]))
def test_any_document_takes_a_value_and_gives_it_back(data, value, indent):
    text = json.dumps(data, indent=indent)
    document = JsonDocument(text, LENIENT)
    document.put(("outer", "inner"), value)
    assert json.loads(document.text) == {**data, "outer": {"inner": value}}

    document.delete(("outer", "inner"))
    assert document.text == text
