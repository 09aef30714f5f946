import pytest

from gitmemo.recall.language import are_largely_foreign


@pytest.mark.parametrize(
    ("text", "is_foreign"),
    [
        ("배포는 `make deploy` 로 한다", True),
        ("先运行数据库迁移", True),
        ("Пароли хранятся в Vault", True),
        ("Der Cache wird jede Nacht geleert", True),
        ("Hasła są przechowywane w skarbcu", True),
        ("pnpm, Postgres 16, port 8443", False),
        ("ls -la /usr/bin; du -sh; ps aux; man tar", False),
        ("José and Zoë own the café service", False),
        ("🚀 → ✅", False),
    ],
)
def test_a_language_is_told_from_terse_english(text, is_foreign):
    assert are_largely_foreign([text] * 3) == is_foreign


def test_a_few_foreign_notes_are_not_enough():
    assert not are_largely_foreign(["先运行数据库迁移"])
    assert not are_largely_foreign(["先运行数据库迁移", "Use tabs", "Use UTC"])
