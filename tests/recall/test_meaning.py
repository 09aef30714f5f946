import shutil

import pytest

from gitmemo import Filter, process
from gitmemo.recall.embedder import Embedder

NOTES = (
    "Money amounts are stored as integer cents",
    "The staging server listens on port 8443",
    "Login tokens expire after 15 minutes",
    "We use pnpm, not npm, in the web folder",
)


@pytest.fixture
def embedded(monkeypatch):
    """The texts that the model is given."""
    texts, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda e, t, *w: texts.append(t) or embed(e, t, *w))
    return texts


def search_check(memories):
    return next(check for check in memories.checks() if check.name == "search")


def test_a_memory_is_found_without_any_shared_word(model, load):
    memories = load(*NOTES)
    assert memories.search("currency representation")[0].memory.text == NOTES[0]
    assert memories.search("giraffe") == []


def test_a_store_of_one_gates_well(model, load):
    memories = load("Use PostgreSQL 16 for the auth database")
    for prompt in ("which database?", "add a migration to the auth database"):
        assert memories.context(prompt).recalled, prompt
    for prompt in ("yes, go ahead", "use a dictionary here", "write a haiku", "make it blue"):
        assert memories.context(prompt).recalled == [], prompt


def test_scripts_that_the_model_cannot_read_are_not_all_alike(model, load):
    memories = load("部署前必须先运行数据库迁移", "Пароли хранятся в хранилище")
    assert memories.context("写一首关于秋天的诗").recalled == []
    assert memories.context("напиши стихотворение про осень").recalled == []
    assert len(memories.context("怎么部署？").recalled) == 1
    assert len(memories.context("где хранятся пароли?").recalled) == 1


def test_words_stand_in_for_the_part_of_a_query_that_the_model_cannot_read(model, load):
    memories = load("Redis 缓存每晚清空")
    query = "Redis 缓存"
    (hit,) = memories.search(query)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gitmemo.recall.scoring._MEANING_FROM_WORDS", 0)
        (plain,) = memories.search(query)
    assert 1 < hit.parts["words"] / plain.parts["words"] < 1.6


def test_only_new_content_is_embedded(model, a, b, shared, embedded):
    for text in NOTES:
        a.memories.remember(text)
    a.memories.sync()
    b.memories.sync()
    assert b.memories.recall.index() == len(NOTES)
    a.memories.pin(a.memories.list()[0].id)
    a.memories.remember("Images are resized on upload")
    a.memories.sync()
    b.memories.sync()
    embedded.clear()
    assert b.memories.recall.index() == 1
    assert embedded == ["Images are resized on upload"]


def test_a_hook_leaves_a_backlog_to_the_background(model, load, embedded, monkeypatch):
    started = []
    monkeypatch.setattr(process, "start_job", lambda *arguments: started.append(arguments))
    notes = (f"Invoice batch {n} is archived" for n in range(100))
    memories = load("The staging server listens on port 8443", *notes, source="hook")
    (recalled,) = memories.context("which port does the staging server listen on?").recalled
    assert "8443" in recalled.text
    assert len(embedded) < 15
    assert started[0][1:] == ("index", "--background")
    assert "not yet embedded" in search_check(memories).detail


def test_the_background_job_finishes_the_backlog(model, load, a):
    memories = load(*NOTES)
    a.run("index", "--background")
    assert memories.recall.index() == 0


def test_a_filter_applies_to_meaning_too(model, load):
    prices = (f"Prices in shop {n} are kept in euros" for n in range(30))
    memories = load({"text": NOTES[0], "type": "decision"}, *prices)
    (hit,) = memories.search("how are prices kept", filter=Filter(types=("decision",)))
    assert hit.memory.text == NOTES[0]


def test_vectors_and_neighbours(model, load):
    memories = load(*NOTES)
    memories.remember("Sessions time out after a quarter of an hour", scope="global")
    listed = memories.list()
    vectors = memories.recall.vectors(listed)
    assert (vectors**2).sum(1) == pytest.approx([1] * 5, abs=0.001)
    same, near, *_ = memories.recall.similar(NOTES[2])
    assert same.score == pytest.approx(1, abs=0.01)
    rows = [listed.index(hit.memory) for hit in (same, near)]
    assert near.memory.scope == "global"
    assert vectors[rows[0]] @ vectors[rows[1]] == pytest.approx(near.score, abs=0.01)


def test_without_the_model_search_uses_keywords_and_says_so(load, a, monkeypatch):
    monkeypatch.setenv("GITMEMO_SEARCH_MEANING", "1")
    memories = load(*NOTES)
    assert memories.search("staging")[0].memory.text == NOTES[1]
    assert memories.recall.vectors(memories.list()) is None
    assert "keywords only" in search_check(memories).detail
    assert not (a.home / "models").exists()
    failed = a.run("index", env={"HF_HUB_OFFLINE": "1", "HF_HOME": str(a.home / "hub")}, status=1)
    assert "Could not download" in failed.stderr


def test_a_broken_model_falls_back_on_keywords(model, load, tmp_path, monkeypatch):
    broken = tmp_path / "broken"
    broken.mkdir()
    shutil.copy(f"{model}/tokenizer.json", broken)
    (broken / "model.onnx").write_bytes(b"not a model")
    monkeypatch.setenv("GITMEMO_SEARCH_MODEL", str(broken))
    memories = load(*NOTES)
    assert memories.search("staging")[0].memory.text == NOTES[1]
    assert "cannot be loaded" in memories.take_notices()[0]
    assert search_check(memories).result == "fail"


def test_damaged_or_deleted_vectors_are_made_again(model, load, a):
    memories = load(*NOTES)
    memories.recall.index()
    (path,) = (a.store / ".git/gitmemo/vectors").iterdir()
    path.write_bytes(b"rubbish" * 1000)
    assert memories.search("currency representation")[0].memory.text == NOTES[0]
    shutil.rmtree(path.parent)
    assert memories.search("currency representation")[0].memory.text == NOTES[0]


def test_a_tour_guesses_categories_and_stores_none(model, load):
    memories = load(
        "Passwords are hashed with argon2",
        "Roll out to production only from a tag",
        {"text": "Ask Ana", "category": "people"},
    )
    sections = memories.recall.tour("category")
    assert [section.name for section in sections] == ["security", "deployment", "people"]
    assert sections[0].memories[0].category is None


def test_a_text_that_comes_back_after_a_pruning_is_embedded_again(model, load, a):
    server = load(*NOTES)
    memory = server.search("currency representation")[0].memory
    server.edit(memory.id, text="Something else")
    a.memories.recall.index()
    server.undo()
    server.search("currency representation")
    assert a.memories.search("currency representation")[0].memory.text == NOTES[0]
