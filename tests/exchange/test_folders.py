"""Whatever a folder holds is imported or reported, and links between its notes still lead on."""

import os
from pathlib import Path

import pytest

NOTE = "---\nname: {}\ndescription: How we ship\ntype: project\n---\n{}\n"


def skipped(a, report):
    return {os.path.relpath(each.file, a.folder): each.reason for each in report.skipped}


def suggested(clone):
    return {Path(p).relative_to(clone.folder).as_posix() for p in clone.memories.exchange.sources()}


def test_a_checkout_without_instructions_gives_its_notes_and_no_boilerplate(a, bring):
    boilerplate = [
        *("LICENSE.md", "LICENSE-MIT.txt", "CODE_OF_CONDUCT.md", "requirements-dev.txt"),
        *(".github/ISSUE_TEMPLATE/bug.md", ".github/pull_request_template.md"),
        *(".claude/skills/gitmemo-pin/SKILL.md", ".claude/skills/react/AGENTS.md"),
        *(".claude/commands/ship.md", "adr/adr-template.md"),
    ]
    notes = ["docs/license-server.md", "docs/templates.md"]
    report = bring({name: name for name in boilerplate + notes})
    assert a.texts() == ["An app.", *notes] and skipped(a, report).keys() >= set(boilerplate)
    assert [memory.text for memory in bring({}, "LICENSE.md").added] == ["LICENSE.md"]


def test_a_monorepo_gives_and_names_every_instruction_file(a, b, bring):
    wanted = ["api/AGENTS.md", "web/CLAUDE.local.md", "web/.clinerules/a.md", "x/y/z/GEMINI.md"]
    others = ["README.md", "docs/agents.md", "venv/lib/AGENTS.md", "docs/adr/0001-a.md"]
    others += ["web/.clinerules/hooks/TaskStart", "web/.clinerules/logo.png"]
    report = bring({name: name for name in wanted + others} | {".gitignore": "venv\n*.local.md"})
    assert a.texts() == sorted(wanted)
    assert skipped(a, report).keys() == {".", "docs/agents.md", *others[-2:]}
    assert "2 other Markdown files" in skipped(a, report)["."]
    assert suggested(a) == {"docs/adr"}
    for name in wanted:
        assert "." not in suggested(b)
        (b.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (b.folder / name).write_text(name)
    assert suggested(b) == {"."}


@pytest.mark.posix
def test_only_what_has_text_that_nobody_imported_is_suggested(a, b, shared, bring):
    a.push_code({"CLAUDE.md": "@docs/rules.md\n", "docs/rules.md": "Use uv.", "AGENTS.md": "Hi."})
    (a.folder / "GEMINI.md").symlink_to("AGENTS.md")
    assert suggested(a) == {"AGENTS.md", "docs/rules.md"}
    bring({}, "AGENTS.md")
    a.memories.sync(), b.memories.sync(), b.git("pull")
    assert suggested(b) == {"docs/rules.md"}


def test_a_link_is_followed_inside_the_checkout_and_reported_outside_it(a, bring, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/note.md").write_text("Outside")
    a.commit({"shared/logs.md": "Inside", ".claude/rules/own.md": "Own"})
    links = {"file.md": tmp_path / "outside/note.md", "folder": tmp_path / "outside"}
    links |= {"gone.md": "nowhere", "inside": "../../shared", "loop": "."}
    for name, target in links.items():
        (a.folder / ".claude/rules" / name).symlink_to(target)
    (a.folder / "AGENTS.md").symlink_to(tmp_path / "outside/note.md")
    reasons = skipped(a, bring({}))
    assert a.texts() == ["Inside", "Own"]
    assert "does not exist" in reasons[".claude/rules/gone.md"]
    for name in ("AGENTS.md", ".claude/rules/file.md", ".claude/rules/folder"):
        assert "outside the folder" in reasons[name]
    [named] = bring({}, ".claude/rules/folder").added
    assert (named.text, named.scope) == ("Outside", "personal")


def test_a_folder_that_is_too_deep_costs_no_other(a, bring):
    report = bring({"n/a.md": "Near", "n/" + "d/" * 60 + "b.md": "Far"}, "n")
    assert a.texts() == ["Near"] and "50 folders deep" in report.skipped[0].reason


def test_an_included_file_is_reported_only_if_it_is_left_out(bring):
    files = {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "Be brief."}
    assert "AGENTS.md" in bring(files, "CLAUDE.md").skipped[0].reason
    assert bring({}, *files).skipped == []


@pytest.mark.parametrize(
    ("link", "written"),
    [
        ("[[ship_it]]", "ship_it"),
        ("[[Ship-It#Fridays|this]]", "Ship-It"),
        ("[[Shipping]]", "Shipping"),
        ("[[ops/ship_it]]", "ops/ship_it"),
        ("[this](ops/ship_it.md#fridays)", "ops/ship_it.md"),
        ("[this][1]\n\n[1]: ./ops/ship%5Fit.md", "./ops/ship%5Fit.md"),
    ],
)
def test_a_link_leads_to_the_memory_of_its_note(a, bring, link, written):
    text = f"`[[ship it]]` [[nothing]] {link}"
    files = {"n/a.md": f"---\ndate: 2020-01-01\n---\n{text}", "n/ops/ship_it.md": "# Shipping\nGo"}
    source, target = bring(files, "n").added
    assert source.text == text and source.extra["links"] == {written: target.citation}
    assert source.updated == "2020-01-01T00:00:00Z"
    bring({}, "n/a.md")
    assert a.memories.get(source.id) == source
    [reworded] = bring({"n/ops/ship_it.md": "# Shipping\nWait"}, "n").added
    assert a.memories.get(source.id).extra["links"] == {written: reworded.citation}


def test_what_the_index_says_of_a_note_is_kept_if_it_is_news(a, bring):
    index = "- [A](a.md) — frozen until May\n- [B](b.md): how we ship\n\n# Never deploy by hand\n"
    files = {"m/MEMORY.md": index, "m/a.md": NOTE.format("a", "A"), "m/b.md": NOTE.format("b", "B")}
    report = bring(files, "m")
    described = [memory.description for memory in report.added]
    assert described == ["How we ship — frozen until May", "How we ship"]
    assert [each.line for each in report.skipped] == [4]
    assert [each.line for each in bring({}, "m/MEMORY.md").skipped] == [4, 1, 2]


@pytest.mark.parametrize("at_once", [True, False])
def test_a_note_with_anothers_body_is_reported(bring, at_once):
    files = {f"m/{name}.md": NOTE.format(name, "Ask Ann first.") for name in ("billing", "dns")}
    if not at_once:
        bring(files, "m/billing.md")
    [warning] = bring(files, "m" if at_once else "m/dns.md").warnings
    assert warning.file.endswith("dns.md") and "same text" in warning.reason


def test_ignored_json_lines_in_a_folder_are_personal(bring):
    files = {".gitignore": "dump.jsonl\n", "notes/dump.jsonl": '{"text": "A private row"}\n'}
    files["notes/LICENSE-THIRD-PARTY.md"] = "Permission is granted."
    assert [memory.scope for memory in bring(files, "notes").added] == ["personal"]


def test_one_files_name_does_not_change_how_the_others_are_read(bring):
    files = {"pk/MEMORY.md": "# Notes\n\nI like tea.", "pk/AGENTS.md": "Always run the tests."}
    files |= {"pk/adr/0001-x.md": "# X\n\nStatus: rejected", "pk/memory.json": '{"a": 1}'}
    added = {memory.type: memory.status for memory in bring(files, "pk").added}
    assert added == {"fact": "active", "rule": "active", "decision": "forgotten"}


def test_a_pointers_long_label_and_its_second_line_go_with_the_note(bring):
    index = "- [The proxy must use port 8443](c.md) — ask\n  Dana first\n- Tea at four\n"
    tea, note = bring({"m/MEMORY.md": index, "m/c.md": "About the proxy."}, "m").added
    assert note.description == "The proxy must use port 8443; ask Dana first"
    assert tea.text == "- Tea at four"


def test_json_under_another_name_may_begin_with_much_else(bring):
    rows = '[{"metadata": {"note": "%s"}, "memory": "Likes tea"}]' % ("x " * 3000)
    assert [memory.text for memory in bring({"m.out": rows}, "m.out").added] == ["Likes tea"]
