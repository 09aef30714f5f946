"""An imported rule applies where and when it did for its own agent."""

import re

import pytest

from gitmemo.store.bulk import add_many

ALWAYS = "---\nalwaysApply: true\nglobs: *.py\n---\n"
ITEMS = [f"- Touch the table number {n} from a migration" for n in range(12)]
LIST = "## Data\n\nNever do these:\n\n" + "\n".join(ITEMS)


def sections(count, size):
    return "".join(f"## Part {n}\n\n{'word ' * (size // 5)}\n\n" for n in range(count))


@pytest.mark.parametrize(
    ("name", "header", "kind", "paths"),
    [
        ("CLAUDE.md", "", "rule", ()),
        (".claude/CLAUDE.md", "", "rule", ()),
        (".claude/rules/a.md", "", "rule", ()),
        (".cursorrules", "", "rule", ()),
        (".clinerules/a.md", "", "rule", ()),
        (".github/copilot-instructions.md", "", "rule", ()),
        (".github/instructions/a.instructions.md", '---\napplyTo: "**"\n---\n', "rule", ("**",)),
        (".cursor/rules/a.mdc", ALWAYS, "rule", ()),
        (".cursor/rules/a.mdc", "---\ndescription: For releases\n---\n", "convention", ()),
        ("memory-bank/progress.md", "", "task", ()),
        ("web/AGENTS.md", "", "rule", ("web/**",)),
        (".github/workflows/AGENTS.md", "", "rule", (".github/workflows/**",)),
        ("app/[id]/AGENTS.md", "", "rule", ("app/[id]",)),
        ("web/.claude/CLAUDE.md", "", "rule", ("web/**",)),
        ("web/.clinerules", "", "rule", ("web/**",)),
        ("web/.cursor/rules/a.mdc", ALWAYS, "rule", ("web/**",)),
        (
            "web/.cursor/rules/ui/a.mdc",
            "---\nglobs: *.ts, src/**, web/e2e/**, !*.d.ts\n---\n",
            "rule",
            ("web/**/*.ts", "web/src/**", "web/e2e/**", "!web/**/*.d.ts"),
        ),
        (
            ".cursor/rules/a.mdc",
            "---\nglobs: {api,ui/{a, b/{c,d}}}/**, *.md\n---\n",
            "rule",
            ("api/**", "ui/a/**", "ui/b/c/**", "ui/b/d/**", "*.md"),
        ),
    ],
)
def test_reach(bring, name, header, kind, paths):
    [memory] = bring({name: f"{header}Be brief."}).added
    assert (memory.type, memory.paths) == (kind, paths)


@pytest.mark.parametrize("globs", ["{a,b" * 2000, "{a,b}" * 40, "{a," * 1500 + "}" * 1500])
def test_globs_past_the_limits_cost_only_their_file(bring, globs):
    report = bring({".cursor/rules/a.mdc": f"---\nglobs: x{globs}\n---\nA", "AGENTS.md": "B"})
    assert [memory.text for memory in report.added] == ["B"]
    assert "globs" in report.skipped[0].reason


@pytest.mark.parametrize(
    ("name", "header"),
    [
        (".cursor/rules/a.mdc", "---\ndescription:\nglobs:\nalwaysApply: false\n---\n"),
        (".github/instructions/a.instructions.md", ""),
        (".clinerules/a.md", "---\npaths: []\n---\n"),
        (".clinerules/workflows/release.md", ""),
    ],
)
def test_a_manual_rule_comes_only_when_it_is_named(bring, name, header):
    report = bring({name: f"{header}Drop the database.", "AGENTS.md": "Be brief."})
    assert [memory.text for memory in report.added] == ["Be brief."]
    assert report.skipped[0].file.endswith(name)
    assert [(memory.type, memory.paths) for memory in bring({}, name).added] == [("reference", ())]


def test_rules_stay_on_in_the_order_of_their_file_while_they_fit(a, bring):
    a.memories.remember("An earlier pitfall " * 50, type="pitfall")
    report = bring({"AGENTS.md": sections(30, 400)})
    kinds = [memory.type for memory in report.added]
    fitting = kinds.count("rule")
    assert 5 < fitting < 15 and kinds == ["rule"] * fitting + ["convention"] * (30 - fitting)
    assert f"no room for {30 - fitting} rules" in report.warnings[0].reason
    context = a.memories.context()
    assert re.findall(r"## Part (\d+)", context.text) == [str(n) for n in range(fitting)]
    assert len(context.standing) == fitting + 1
    commits = a.subjects()
    assert bring({}).added == [] and a.subjects() == commits


def test_always_apply_is_never_given_up(bring):
    report = bring({"AGENTS.md": "Be brief.", ".cursor/rules/a.mdc": ALWAYS + sections(30, 400)})
    assert [memory.type for memory in report.added] == ["convention"] + ["rule"] * 30


def test_a_long_list_becomes_titled_rules_that_keep_their_introduction(a, bring):
    code = "\n\n```sh\nmake check\n```"
    *rules, rest = bring({"AGENTS.md": f"{LIST}{code}\n\nAsk if unsure."}).added
    expected = [f"## Data\n\nNever do these:\n\n{item}" for item in ITEMS]
    assert [rule.text for rule in rules] == [*expected[:-1], expected[-1] + code]
    assert [rule.title for rule in rules] == [item[2:] for item in ITEMS]
    assert rest.text == "## Data\n\nAsk if unsure."
    assert a.memories.exchange.changed_sources() == []


def test_a_rules_title_is_its_whole_first_clause_or_shows_that_it_is_cut(a, bring):
    wrapped = "- Keep every migration reversible, unless it only\n  adds an index. Ask first."
    endless = "- Name " + "each and every thing " * 10
    bold = "- **Editing `skills/**` does nothing** until you reseed"
    *_, first, second, third = bring({"AGENTS.md": f"{LIST}\n{wrapped}\n{endless}\n{bold}"}).added
    assert third.title == "Editing `skills/**` does nothing"
    assert first.title == "Keep every migration reversible, unless it only adds an index"
    assert second.title.endswith("…")
    told = a.memories.context().text
    assert told.count("Keep every migration") == told.count("Name each") == 1


@pytest.mark.parametrize(
    "item", ["{0}. Run the script for stage {0} and wait", "- Library {0}"], ids=["steps", "names"]
)
def test_other_long_lists_stay_whole(bring, item):
    text = "## Release\n\n" + "\n".join(item.format(n) for n in range(1, 15))
    assert [memory.text for memory in bring({"AGENTS.md": text}).added] == [text]


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_list_that_came_in_whole_does_not_come_again(a, bring, is_forgotten):
    earlier = {"text": LIST, "type": "convention", "source": "instructions"}
    [(_, whole, _)] = add_many(a.memories._workspace, "import", [earlier])
    if is_forgotten:
        a.memories.forget(whole.id)
    assert bring({"AGENTS.md": LIST}).added == []
    found = [(memory.id, memory.type) for memory in a.memories.list()]
    assert found == ([] if is_forgotten else [(whole.id, "rule")])


@pytest.mark.parametrize("at_once", [True, False])
def test_a_rule_that_two_packages_have_applies_to_both(a, bring, at_once):
    files = {"api/AGENTS.md": "No any.", "web/AGENTS.md": "No any."}
    for paths in [files] if at_once else [[name] for name in (*files, *files)]:
        bring(files, *paths)
    assert [set(memory.paths) for memory in a.memories.list()] == [{"api/**", "web/**"}]
    bring({"api/AGENTS.md": "Use tabs."}, "api/AGENTS.md")
    assert a.texts() == ["No any.", "Use tabs."]
    bring({})
    assert {memory.paths for memory in a.memories.list()} == {("api/**",), ("web/**",)}
    bring({"web/AGENTS.md": "Use tabs."})
    assert a.texts() == ["Use tabs."]


def test_a_rule_follows_its_globs_until_a_person_changes_them(a, bring):
    def with_globs(globs):
        return bring({".cursor/rules/a.mdc": f"---\nglobs: {globs}\n---\nNo any."})

    [rule] = with_globs("api/**").added
    with_globs("web/**")
    assert a.memories.get(rule.id).paths == ("web/**",)
    a.memories.edit(rule.id, paths=["mine/**"])
    assert with_globs("web/**").warnings == []
    assert "was edited" in with_globs("other/**").warnings[0].reason
    assert a.memories.get(rule.id).paths == ("mine/**",)


def test_a_teammates_import_moves_the_same_rule(a, b, bring):
    name = ".cursor/rules/a.mdc"
    bring({name: "---\nglobs: api/**\n---\nNo any."})
    a.share(), b.share()
    b.commit({name: "---\nglobs: web/**\n---\nNo any."})
    b.memories.exchange.import_path(b.folder / name)
    assert [memory.paths for memory in b.memories.list()] == [("web/**",)]


@pytest.mark.parametrize(
    ("introduction", "count", "padding"),
    [
        ("Never do any of these:\n\n(See the March postmortem.)", 10, ""),
        ("**Never do these:**", 9, " and again" * 40),
        ("Never do what follows." + " It went wrong before." * 12, 30, " and again" * 10),
    ],
)
def test_no_item_is_parted_from_the_words_that_forbid_it(bring, introduction, count, padding):
    items = [f"- Run migration {n} directly against production{padding}" for n in range(count)]
    text = "\n".join([f"## Production\n\nSome history.\n\n{introduction}\n", *items])
    with_items = [m for m in bring({"AGENTS.md": text}).added if "Run migration" in m.text]
    assert len(with_items) > 1 and all(introduction in memory.text for memory in with_items)
    assert sum(memory.text.count("Run migration") for memory in with_items) == count


def test_a_nested_rule_that_only_leaves_files_out_stays_in_its_package(bring):
    rule = '---\nglobs: "!**/*.test.ts"\n---\nExport no defaults.\n'
    [memory] = bring({"web/.cursor/rules/exports.mdc": rule}).added
    assert memory.paths == ("web/**", "!web/**/*.test.ts")


def test_a_pattern_that_never_matches_is_told_of(a):
    a.commit({".cursor/rules/a.mdc": "---\nglobs: **/*/**/*.*.*\n---\nName files in lower case"})
    done = a.run("import", ".")
    assert "never matches" in done.stdout + done.stderr and len(a.texts()) == 1


def test_init_passes_over_an_include_that_cannot_be_looked_up(a):
    a.commit({"CLAUDE.md": f"@{'x' * 300}.md\n", "AGENTS.md": "Name files in lower case"})
    assert "import AGENTS.md" in a.run("init", "--no-share").stderr
