import pytest
from world import FAKE_TOKEN

from gitmemo.errors import SecretError
from gitmemo.model import secrets
from gitmemo.model.memory import derived_id

RANDOM = "q7Zt9LmP" + "2xVb8Rk4" + "Wn5cJd3H"
CHOSEN = "Maple" + "#Harbor42"
CARD = "4539" + "148803436467"
SSN = "536-22" + "-8714"


@pytest.mark.parametrize(
    "secret",
    [
        FAKE_TOKEN,
        "AKIA" + "Q" * 16,
        "sk-" + "ant-api03-" + "x1" * 20,
        "xoxb" + "-1234567890-abcdef",
        "glpat" + "-" + "z9" * 10,
        "dckr" + "_pat_" + RANDOM,
        "123498765" + ":AA" + RANDOM + "aB3dE6gH9",
        "-----BEGIN RSA " + "PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_credentials_are_redacted(secret):
    assert secrets.redact(f"Use {secret} here") == "Use [redacted] here"


@pytest.mark.parametrize("value", [RANDOM, CHOSEN])
@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD={} ./run",
        "DB_PASSWORD_REPLICA={}",
        '{"clientSecret": "{}", "id": 1}',
        r"{\"api_key\": \"{}\"}",
        'let token: &str = "{}";',
        "<password>{}</password>",
        "- name: API_TOKEN\n  value: {}",
        'os.getenv("SECRET_KEY", "{}")',
        'smtp.login("bot", "{}")',
        "Server=db;Pwd={};Encrypt=true",
        "https://example.org/?access_token={}&page=2",
        "postgres://app:{}@db/x",
        "Authorization: Basic {}",
        "Cookie: lang=en; connect.sid={}; theme=dark",
        "deploy --password {} --fast",
        "mysql -u root -p{} shop",
        "curl -u 'ci:{}' https://example.org",
        "ALTER USER app IDENTIFIED BY '{}';",
        "The password for the staging database is {}.",
        "When it asks for a password, type {} and wait.",
        "Use {} as the password.",
        "Staging login: ops / {}",
        "| User | Password |\n|---|---|\n| ops | {} |",
        "İİİ 密码：{}",
        "The password on the lab server was changed to {} today.",
        "Our password, {}, still works.",
        "ldap_default_authtok = {}",
        "unzip -P {} rates.zip",
        "7za a -p{} logs.7z",
        "My .pgpass has db:5432:shop:app:{}",
        "wifiPsk = '{}'",
    ],
)
def test_a_value_in_the_place_of_a_credential_is_redacted(template, value):
    redacted = secrets.redact(template.replace("{}", value))
    assert redacted == template.replace("{}", "[redacted]")
    assert secrets.find(redacted) == []


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("ADMIN_PASSWORD=sunflowerfield", "sunflowerfield"),
        ('passphrase: "orbit lantern fudge"', "orbit lantern fudge"),
        ("Disk passphrase: orbit lantern fudge maple", "orbit lantern fudge maple"),
        ("Cron has BACKUP_PW=m4ple" + ".Tree at the top.", "m4ple" + ".Tree"),
        ("Log in with password mapleTree" + "_42 first.", "mapleTree" + "_42"),
        ("The archive opens with Maple" + "Tree42.", "Maple" + "Tree42"),
        (f"MAPS_KEY={RANDOM}", RANDOM),
        (f"The deploy token:\n```\n{RANDOM}\n```", RANDOM),
        (f"API_TOKEN=x-{RANDOM * 20}", "x-" + RANDOM * 20),
    ],
)
def test_plain_words_and_vague_names_count_where_the_rest_is_clear(text, value):
    assert [text[found.start : found.end] for found in secrets.find(text)] == [value]


@pytest.mark.parametrize(
    "template",
    [
        "The export authenticates through {} at night.",
        "The list syncs with {}.",
        'new SecretKeySpec("{}".getBytes(), "AES")',
        "Uploader: AKIA" + "Q" * 16 + ",{}",
        "---\nid: k3f5x2ab7q\nsource: {}\n---\nIt needs a token.\n",
    ],
)
def test_a_random_token_counts_where_the_words_around_it_suggest_a_credential(template):
    assert RANDOM not in secrets.redact(template.format(RANDOM))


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
        "password: ${{ secrets.DB_PASSWORD2 }}",
        "API_KEY=your-key-2024",
        "GITHUB_TOKEN=ghp" + "_" + "x" * 36,
        "secret: prod/payments/v2",
        "password = settings.db2.password",
        f"password: $2b$12${RANDOM}",
        f"public_key: {RANDOM}",
        f"api_key_id: {RANDOM}",
        f"next_page_token={RANDOM}",
        "The password is required, and the token is base64-encoded.",
        "PASSWORD_MIN_LENGTH=12",
        f"The OAuth client id is {RANDOM}.",
        f"Sign with the key whose fingerprint is {RANDOM}",
        f"The keys are listed in https://example.org/d/{RANDOM}/edit",
        f'"pubkey": "{RANDOM}"',
        f"---\nkey: billing\nauthor: dev@example.org\n---\nThe row {RANDOM} is broken.\n",
        "Rotate the token\n\nChange: 18a3f0c2d4e5b6a7-k3f9x2ab7q\ntext " + "3f2a9c1d8e7b6a50" * 4,
        "Passphrase is stored somewhere safe offline.",
        "let token = lexer.next_token()?;",
        "secret: '%env(APP_SECRET)%' and db.password=@@DB_PASSWORD@@",
        "login(email: String!, password: String!)",
        "Order ID number 583920174 was refunded.",
        "Rotate the password [memo:k3f9x2ab7q], but not the other password (k3f5x2ab7q).",
        "docker run --name mysql -p3306:3306 mysql && mkdir -p build/x86_64",
        "It starts with -----BEGIN RSA " + "PRIVATE KEY----- and has mode 600.",
        "Pay with 4242 4242 4242 4242 or 378282246310005.",
        f"Order id {CARD}, and {CARD[:-1]}8 with a wrong check digit",
        "After `aws login` you are `arn:aws:iam::210987654321:root`.",
        "The auth records are in Z08370291D00Y0HEA4OKX, beside the API key.",
        "An SSN looks like 123-45-6789.",
        "key: auth.oauth2.token\ntags: [password, s3]\ncommit: 3f2a9c1d07be\n"
        "session: 7c9e6679-7425-40de-944b-e07fc1f90ae7\nallowed_secrets: [k3f9x2ab7q]",
        "Memory: k3f9x2ab7q\nChange: 4539148803a36467\nAllow-Secret: k3f9x2ab7q",
    ],
)
def test_hashes_and_placeholders_pass(text):
    assert secrets.find(text) == []


def test_allowing_an_access_key_id_does_not_allow_its_secret_half():
    key_id = "AKIA" + "Q7ZT2LMP5XVB6RK4"
    found = secrets.find(f"Keys for the uploader: {key_id},{RANDOM}", secrets.fingerprints(key_id))
    assert [secret.fingerprint for secret in found] == [derived_id(RANDOM)]


def test_a_mark_allows_only_its_own_secret():
    other = FAKE_TOKEN[:-1] + "x"
    found = secrets.find(f"{FAKE_TOKEN}\n{other}", secrets.fingerprints(FAKE_TOKEN))
    assert [secret.line for secret in found] == [2]


def test_a_fingerprint_is_of_the_same_part_as_ever_but_the_whole_value_is_redacted():
    text = f"password={RANDOM}!tail"
    assert secrets.fingerprints(text) == (derived_id(RANDOM),)
    assert secrets.redact(text) == "password=[redacted]"
    assert secrets.redact(text, secrets.fingerprints(text)) == text


def test_the_name_of_a_json_field_counts():
    record = {"password": CHOSEN, "title": CHOSEN, "more": [{"pwd": CHOSEN}], "pinned": True}
    expected = {**record, "password": "[redacted]", "more": [{"pwd": "[redacted]"}]}
    assert secrets.redact(record) == expected


@pytest.mark.parametrize(
    ("template", "number", "kind"),
    [
        ("Charged {} twice", CARD, "card number"),
        ("Card {}, exp 04/29", "4539 1488 " + "0343 6467", "card number"),
        ("She read it over the phone: {}", CARD, "card number"),
        ("His ID number is {}.", "58392" + "0174", "national id number"),
        ("Rijksregisternummer {}", "71.03.28" + "-459.62", "national id number"),
        ("Personal identity code {}", "230471" + "-593K", "national id number"),
        ("Applicant {} called", SSN, "national id number"),
        ("Her passport number is {}.", "K482" + "91037", "national id number"),
    ],
)
def test_numbers_count_only_where_they_are_shared(template, number, kind):
    text = template.format(number)
    assert secrets.redact(text) == template.format("[redacted]")
    assert secrets.fingerprints(text) == (derived_id(number),)
    with pytest.raises(SecretError, match=kind) as refusal:
        secrets.refuse(text)
    assert "--scope personal" in refusal.value.hint and number not in str(refusal.value)
    assert secrets.redact([text], shared=False) == [text]
    secrets.refuse(text, shared=False)


@pytest.mark.parametrize("shared", [True, False])
def test_a_credential_is_refused_in_any_scope_and_named_before_a_number(shared):
    with pytest.raises(SecretError, match="password") as refusal:
        secrets.refuse(f"{SSN} has the password {CHOSEN}", shared=shared)
    assert "--scope" not in refusal.value.hint and CHOSEN not in str(refusal.value)


def test_a_count_of_passing_tests_is_no_password():
    assert secrets.redact("PASS: 1948 tests passing") == "PASS: 1948 tests passing"
    assert secrets.redact("PASS: 1948") == "PASS: [redacted]"
