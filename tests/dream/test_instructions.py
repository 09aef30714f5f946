FIRST = "Run the tests with uv run --frozen pytest, and never with pip."
SECOND = "Run the formatter with uv run --frozen ruff, and never with pip."


def test_the_sections_of_one_instruction_file_are_only_related(a):
    a.commit({"AGENTS.md": f"## Tests\n\n{FIRST}\n\n## Format\n\n{SECOND}\n"})
    a.run("import", "AGENTS.md")
    assert [review.kind for review in a.memories.dreams.plan().reviews] == ["related"]
    a.memories.remember("Run the tests with uv run pytest, or with pip", type="rule")
    assert a.memories.dreams.plan().likely_reviews


def test_the_instructions_of_two_folders_are_only_related_and_show_their_paths(a):
    a.commit({"AGENTS.md": FIRST, "web/AGENTS.md": SECOND})
    a.run("import", ".")
    assert [review.kind for review in a.memories.dreams.plan().reviews] == ["related"]
    assert "for web/**" in a.run("dream", "--dry-run", "--related").stdout


def test_another_tools_rule_for_some_of_the_files_is_put_up_for_review(a):
    rule = "Format Python files with {} before each commit, at a line length of 100."
    header = '---\nglobs: "**/*.py"\n---\n'
    a.commit(
        {"AGENTS.md": rule.format("black"), ".cursor/rules/a.mdc": header + rule.format("ruff")}
    )
    a.run("import", ".")
    assert [review.kind for review in a.memories.dreams.plan().reviews] == ["similar"]
