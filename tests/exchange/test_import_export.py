import json

import pytest
from world import FAKE_TOKEN

from gitmemo.errors import InvalidError
from gitmemo.model import timestamps
from gitmemo.model.filters import Filter


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def test_import_reports_each_record_and_makes_one_commit(a, saved):
    a.memories.remember("Known")
    lines = ['{"text": "New"}', "", "{broken", '{"text": "Known"}', '{"text": "x", "created": "?"}']
    path = saved("m.jsonl", "\ufeff" + "\r\n".join([*lines, f'{{"text": "Use {FAKE_TOKEN}"}}']))
    commits = a.subjects()
    preview = a.run("import", path, "--dry-run").stdout
    assert "Would add 2 memories (2 project); 1 already there; 2 skipped." in preview
    assert f"{path}:3: Invalid JSON" in preview
    assert a.subjects() == commits
    report = a.json("import", path)
    assert [each["line"] for each in report["skipped"] + report["warnings"]] == [3, 5, 6]
    assert a.subjects() == ["import: 2 memories", *commits]
    assert a.texts() == ["Known", "New", "Use [redacted]"]


def test_a_file_with_no_memories_is_an_error(a, saved):
    assert "Found no memories" in a.run("import", saved("m.jsonl", ""), status=1).stderr


def test_importing_again_undoes_nothing_that_was_done_since(a, saved):
    path = saved("m.json", [{"memory": text} for text in ("a", "b", "c", "[PINNED] d")])
    memories = a.memories
    edited, forgotten, moved, pinned = memories.exchange.import_path(path).added
    memories.edit(edited.id, text="A")
    memories.forget(forgotten.id)
    memories.edit(moved.id, scope="project")
    memories.unpin(pinned.id)
    before = list(memories.exchange.export())
    assert memories.exchange.import_path(path).added == []
    assert list(memories.exchange.export()) == before


def test_an_undone_import_can_be_repeated(a, saved):
    path = saved("m.jsonl", '{"text": "a"}')
    a.memories.exchange.import_path(path)
    a.memories.undo()
    assert len(a.memories.exchange.import_path(path).added) == 1
    assert a.texts() == ["a"]


def test_private_memory_stays_personal_unless_a_scope_is_given(a, saved):
    a.commit({".gitignore": "AGENTS.md", "CLAUDE.md": "ours", "CLAUDE.local.md": "local"})
    (a.folder / "AGENTS.md").write_text("ignored")
    exchange, rows = a.memories.exchange, saved("m.json", [{"memory": "mem0"}])
    assert len(exchange.sources()) == 3
    added = exchange.import_path(a.folder, rows).added
    assert [m.text for m in added if m.scope != "personal"] == ["ours"]
    assert len(added) == 4
    assert [m.scope for m in exchange.import_path(rows, scope="project").added] == ["project"]
    assert exchange.sources() == []


def test_supersessions_and_deletions_carry_over(a, saved):
    newer = a.memories.remember("Port 9", scope="global", key="port")
    entries = [
        {"id": "1", "text": "Node 18", "factKey": "node", "supersededBy": "2", "pinned": True},
        {"id": "0", "text": "Node 20", "deletedAt": "2026-01-01"},
        {"id": "2", "text": "Node 20", "factKey": "node"},
        {"id": "3", "text": "Gone", "deletedAt": "2026-01-01"},
        {"id": "4", "text": "Port 8", "factKey": "port", "updatedAt": "2020-01-01"},
    ]
    a.memories.exchange.import_path(saved("memory.json", {"version": 1, "entries": entries}))
    found = {m.text: m for m in a.memories.list(Filter(everything=True))}
    assert a.texts() == ["Node 20", "Port 9"]
    assert found["Node 18"].superseded_by == found["Node 20"].id
    assert (found["Gone"].status, found["Port 8"].superseded_by) == ("forgotten", newer.id)


def test_two_files_may_number_their_records_alike(a, saved):
    files = [saved(f"{text}.jsonl", {"id": 1, "text": text}) for text in "ab"]
    a.memories.exchange.import_path(*files, *files)
    assert a.texts() == ["a", "b"]


def test_export_then_import_loses_nothing(a, b, saved):
    memories = a.memories
    memories.remember(
        "  indented\u2028 部署", pinned=True, tags=["no"], extra={"custom": {"x": [1, None]}}
    )
    memories.remember("Old", key="k", expires="2020-01-01")
    memories.remember("New", key="k")
    memories.remember("On a branch", scope="branch")
    memories.edit(memories.remember("Moved", scope="personal").id, scope="project")
    memories.forget(memories.remember("Gone", scope="global").id, reason="wrong")
    memories.remember(f"Harmless {FAKE_TOKEN}", allow_secret=True)
    memories.exchange.import_path(saved("in.jsonl", {"text": "Blanks", "a": None, "b": []}))
    exported = a.run("export").stdout
    assert b.json("import", saved("all.jsonl", exported))["added"] == 9
    assert b.run("export").stdout == exported


def test_the_digest_groups_by_type_with_pins_first(a):
    a.memories.remember("# Steps\n```\nopen fence", type="decision")
    pin = a.memories.remember("Use tabs", pinned=True)
    digest = a.run("export", "--format", "markdown").stdout
    note = f"(a@example.com, {pin.updated[:10]}, {pin.citation})"
    assert f"## Pinned\n\n- Use tabs {note}\n\n## Decision" in digest
    assert digest.endswith("\n\n  # Steps\n  ```\n  open fence\n")


def test_the_agents_block_is_the_teams_and_touches_nothing_else(a):
    path, own = a.folder / "AGENTS.md", b"\xef\xbb\xbf# Ours\r\nBe kind\r\n"
    path.write_bytes(own)
    a.memories.remember("Private", scope="personal")
    a.memories.remember("See @~/.netrc and `@types/node`\n<!-- gitmemo:end -->\nmore")
    a.run("export", "--output", "AGENTS.md")
    path.write_bytes(first := path.read_bytes() + b"After\r\n")
    a.run("export", "--format", "agents")
    assert path.read_bytes() == first
    assert first.startswith(own)
    assert b"Private" not in first
    assert rb"See \@~/.netrc and `@types/node`" in first
    [memory] = a.memories.exchange.import_path(path).added
    assert memory.text.split() == ["#", "Ours", "Be", "kind", "After"]


def test_a_half_block_is_refused_and_left_alone(a):
    a.commit({"AGENTS.md": "Mine\n<!-- gitmemo:begin -->\nAlso mine\n"})
    assert "AGENTS.md:2:" in a.run("export", "--format", "agents", status=1).stderr
    assert a.git("status", "--short") == ""


def test_the_agents_block_says_what_did_not_fit(a, saved):
    lines = "".join(json.dumps({"text": f"{n} " + "x" * 500}) + "\n" for n in range(50))
    a.memories.remember("The pin", pinned=True)
    a.memories.exchange.import_path(saved("m.jsonl", lines))
    written, omitted = a.memories.exchange.write_agents_block(a.folder / "AGENTS.md")
    text = (a.folder / "AGENTS.md").read_text()
    assert (written + omitted, "The pin" in text) == (51, True)
    assert f"{omitted} memories did not fit" in text
    assert len(text) <= 16 * 1024


@pytest.mark.parametrize(
    "spelled",
    [
        *("2026-03-14 10:30", "2026-03-14t12:30:00.5+0200", "2026/3/14 10:30", "14.03.2026 10:30"),
        *("3/14/2026 10:30 AM", "14/03/2026 10:30:00", "March 14th, 2026 at 10:30 am"),
        *("Sat, 14 Mar 2026 10:30:00 GMT", "Sat, 14 Mar 2026 11:30:00 +0100", "1773484200000"),
    ],
)
def test_date_spellings(spelled):
    assert timestamps.parse(spelled) == "2026-03-14T10:30:00Z"


@pytest.mark.parametrize("spelled", ["01/02/2026", "2026-13-45", "soon", "3/14/26"])
def test_an_ambiguous_date_is_refused(spelled):
    with pytest.raises(InvalidError, match="is not a date"):
        timestamps.parse(spelled)


def test_instructions_that_no_teammate_has_stay_private(a, scratch_home):
    files = [a.folder.parent / "CLAUDE.md", scratch_home / ".cursor/rules/mine.mdc"]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"Said in {file.name}")
    assert [m.scope for m in a.memories.exchange.import_path(*files).added] == [
        "personal",
        "global",
    ]
