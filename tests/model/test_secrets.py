import pytest
from world import FAKE_TOKEN

from gitmemo.model import secrets


@pytest.mark.parametrize(
    "secret",
    [
        FAKE_TOKEN,
        "AKIA" + "Q" * 16,
        "sk-" + "ant-api03-" + "x1" * 20,
        "xoxb" + "-1234567890-abcdef",
        "glpat" + "-" + "z9" * 10,
        "-----BEGIN RSA " + "PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_credentials_are_redacted(secret):
    assert secrets.redact(f"Use {secret} here") == "Use [redacted] here"


@pytest.mark.parametrize(
    "template", ["postgres://app:{}@db/x", "API_KEY={}", 'password: "{}"', "Bearer {}abcdefgh"]
)
def test_a_value_in_the_place_of_a_credential_is_redacted(template):
    assert "q7Zt" not in secrets.redact(template.format("q7Zt9LmP2xVb8Rk4"))


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b",
        "The token is read from GITHUB_TOKEN",
        "postgres://user:password@localhost and postgres://postgres:postgres@db",
        "https://user:${TOKEN}@example.com",
        "smb://user[:password]@host/share",
        "token = generateAccessToken2(user)",
        "Use the task-management-and-scheduling-service",
    ],
)
def test_hashes_and_placeholders_pass(text):
    assert secrets.find(text) == []


def test_a_mark_allows_only_its_own_secret():
    other = FAKE_TOKEN[:-1] + "x"
    found = secrets.find(f"{FAKE_TOKEN}\n{other}", secrets.fingerprints(FAKE_TOKEN))
    assert [secret.line for secret in found] == [2]
