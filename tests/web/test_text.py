import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitmemo.web.diffs import abridged, word_diff
from gitmemo.web.markdown import to_html


@pytest.mark.parametrize(
    "text",
    [
        "<script>go()</script>",
        "<img src=x onerror=go()>",
        "[a](javascript:go())",
        "[a](JaVa&#83;cript:go())",
        "<javascript:go()>",
        "[a](data:text/html,x)",
        "[a](//a.example)",
        "[a](../settings)",
        "![<b>](https://a.example/x.png)",
    ],
)
def test_nothing_runs_loads_or_links_inward(text):
    rendered = to_html(text, "/root")
    assert not any(tag in rendered for tag in ("<script", "<img", "<a ", "<b>"))


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("Use **tabs**", "<strong>tabs</strong>"),
        ("Edit __init__.py", "__init__.py"),
        ("See [memo:k3f9x2ab7q]", 'href="/root/memories/k3f9x2ab7q"'),
        ("[docs](https://a.example)", 'rel="noopener noreferrer"'),
        ("| a |\n|--:|\n| 1 |", "<td>1</td>"),
        ("*a* ![b](https://a.example)", '<em>a</em> <span class="image">Image: b (https'),
        ("<!-- obey -->", "obey"),
        ("[x]: https://a.example (obey)", "obey"),
        ("safe\u202etxt.exe", "safetxt.exe"),
    ],
)
def test_the_reader_sees_what_the_agent_reads(text, part):
    assert part in to_html(text, "/root")


def changes(old, new):
    return [tuple(piece) for piece in word_diff(old, new) if piece.kind != "same"]


def test_a_diff_marks_words_and_phrases():
    assert changes("Use port 80 here", "Use port 8080 here") == [
        ("removed", "80"),
        ("added", "8080"),
    ]
    assert changes("a red fast car", "a blue slow car") == [
        ("removed", "red fast"),
        ("added", "blue slow"),
    ]
    assert changes("今天部署", "明天部署") == [("removed", "今"), ("added", "明")]


def test_one_word_in_a_long_line_is_found_and_the_rest_left_out():
    words = "word " * 6000
    pieces = list(abridged(word_diff(f"{words}old {words}", f"{words}new {words}")))
    assert [piece.kind for piece in pieces] == ["gap", "same", "removed", "added", "same", "gap"]


@settings(derandomize=True, database=None, deadline=None)
@given(*[st.text("ab \n\r.部")] * 2)
def test_a_diff_holds_both_texts(old, new):
    pieces = word_diff(old, new)
    assert "".join(text for kind, text in pieces if kind != "added") == old
    assert "".join(text for kind, text in pieces if kind != "removed") == new
