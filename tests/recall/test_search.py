import subprocess
import sys

import pytest

from gitmemo import Filter, GitmemoError
from gitmemo.api import Cache

FINDABLE = {
    "getUserById returns null for guests": ["getUserById", "getuserbyid", "get_user_by_id", "user"],
    "The entry point is app.py": ["app.py", "APP.PY"],
    "Run pre-commit before pushing": ["pre-commit", "pushed"],
    "The engine is written in C++": ["C++", "wrote"],
    "The editor plugin uses C#": ["c#"],
    "Le café ferme à midi": ["cafe", "CAFÉ", "cafe\u0301"],
    "今天讨论了部署方案": ["部署", "怎么部署？"],
    "データベースの移行は金曜日です": ["データベース", "移行", "ﾃﾞｰﾀ"],
    "배포는 금요일에 하지 않는다": ["배포", "금요일"],
    "Пароли хранятся в хранилище": ["пароль", "ПАРОЛЯМИ"],
    "Launch day 🚀": ["🚀"],
}


def texts(hits):
    return [hit.memory.text for hit in hits]


def test_identifiers_and_scripts_are_found(load):
    memories = load(*FINDABLE)
    for text, queries in FINDABLE.items():
        for query in queries:
            assert texts(memories.search(query))[:1] == [text], query
    assert texts(memories.search("C")) == []


def test_no_query_is_a_syntax_error(load):
    memories = load("Use tabs")
    for query in ['"', "a AND", "NEAR(", "x*", "-", "terms:x", "^", "'; --", "\0", "\udcff", "|"]:
        assert memories.search(query) == []
    assert texts(memories.search("tabs " + "x " * 100_000)) == ["Use tabs"]


def test_title_tags_and_key_are_searched(load):
    memories = load(
        {"text": "Sixteen", "title": "Postgres", "tags": ["storage"], "key": "db.major"}
    )
    assert [len(memories.search(word)) for word in ("postgres", "storage", "major")] == [1, 1, 1]


def test_words_in_order_beat_the_same_words_apart(load):
    memories = load("The cache of the build server", "The server build cache of the")
    assert texts(memories.search("build cache"))[0] == "The server build cache of the"


def test_a_long_memory_is_matched_by_its_passage(load, a):
    filler = "Nothing of note happened on that day at all. " * 30
    memories = load(f"{filler}The signing certificate expires in March. {filler}")
    (hit,) = memories.search("certificate")
    assert "certificate" in hit.best_passage and len(hit.best_passage) < 600


@pytest.mark.parametrize(
    "weaker", [{"importance": 0.1}, {"confidence": 0.2}, {"created": "2019-01-01"}], ids=str
)
def test_importance_confidence_and_age_order_equal_matches(load, weaker):
    memories = load("Deploy from tower red", {"text": "Deploy from tower blue", **weaker})
    assert texts(memories.search("deploy")) == ["Deploy from tower red", "Deploy from tower blue"]
    assert texts(memories.search("blue deploy"))[0] == "Deploy from tower blue"


def test_a_type_without_a_half_life_does_not_age(load):
    memories = load({"text": "Use UTC", "type": "decision", "created": "2010-01-01"})
    assert memories.search("utc")[0].parts["age"] == 0


def test_term_counts_are_pooled_over_both_stores(load):
    memories = load(*(f"Service {n} logs to disk" for n in range(30)), "Rotate keys in the vault")
    memories.remember("Service notes are mine", scope="personal")
    assert texts(memories.search("service vault"))[0] == "Rotate keys in the vault"


def test_an_id_or_a_citation_is_looked_up(load):
    memories = load("Other")
    memory = memories.remember("Use tabs")
    for query in (memory.id, memory.id[:7], memory.citation, f"what is {memory.citation} about"):
        assert texts(memories.search(query)) == ["Use tabs"]
    assert texts(memories.search(memory.id, filter=Filter(types=("fact",)))) == ["Use tabs"]
    assert memories.search(memory.id, filter=Filter(types=("rule",))) == []


def test_no_query_lists_the_most_important_recent_ones(load):
    old = {"text": "Old fact", "created": "2015-01-01"}
    memories = load(old, "New fact", {"text": "A decision", "type": "decision"})
    assert texts(memories.search("")) == ["A decision", "New fact", "Old fact"]


def test_the_index_follows_edits_retirement_and_other_processes(load, a):
    memories = load("Unrelated")
    memory = memories.remember("Use tabs")
    assert len(memories.search("tabs")) == 1
    a.run("edit", memory.id, "--text", "Use spaces")
    assert (memories.search("tabs"), texts(memories.search("spaces"))) == ([], ["Use spaces"])
    memories.forget(memory.id)
    assert memories.search("spaces") == []
    assert len(memories.search("spaces", filter=Filter(everything=True))) == 1


def test_a_narrower_key_shadows_a_wider_one(load):
    memories = load({"text": "The port is 80", "key": "web.port"})
    memories.remember("The port is 8080", key="web.port", scope="personal")
    assert texts(memories.search("port")) == ["The port is 8080"]


def test_a_filter_finds_what_many_better_matches_would_hide(load):
    task = {"text": "One day we should look at the cache and many other things", "type": "task"}
    memories = load(task, *(f"Cache {n}" for n in range(80)))
    assert texts(memories.search("cache", 3, Filter(types=("task",)))) == [task["text"]]


def test_a_half_typed_word_is_completed(load):
    memories = load("Kubernetes runs it")
    assert len(memories.search(memories.recall.completed("kube"))) == 1
    assert memories.recall.completed("zebra") == "zebra"


def test_the_limit_must_be_positive(load):
    with pytest.raises(GitmemoError, match="at least 1"):
        load("Use tabs").search("tabs", 0)


def test_a_cache_changes_no_result(load, a):
    here, cache = load("Use tabs", "Use spaces").search("use tabs"), Cache()
    assert [a.open(cache=cache).search("use tabs") for _ in range(2)] == [here, here]


def test_search_by_keywords_loads_nothing_heavy(load, a):
    load("Use tabs")
    program = (
        "import sys, gitmemo; m = gitmemo.Memories.open(); m.search('tabs'); m.context('tabs');"
        "print(*{'numpy', 'onnxruntime', 'pathspec', 'yaml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=a.folder).strip() == b""


def test_explain_gives_parts_that_add_up(load, a):
    load("Use tabs")
    (hit,) = a.json("search", "tabs", "--explain")
    assert sum(hit["explain"]["parts"].values()) == pytest.approx(hit["score"], abs=0.001)
    assert "words +" in a.run("search", "tabs", "--explain").stdout
