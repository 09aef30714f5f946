"""What counts as a change to a definition, in each language."""

import pytest

from gitmemo.code.files import outline_of

PYTHON = """
LIMIT = 10

class Client:
    @retry
    def send(self, body, tries=3):
        if body and not tries:
            log('sending', body)
        return (body + 1) * tries
"""
PYTHON_RESTYLED = '''
import typing as t

LIMIT: int = (
    10  # At most.
)


class Client:
    """A client."""

    @t.overload
    def send(self, body: int) -> int: ...

    @retry
    def send(
        self,
        body: "bytes | None",
        tries: int = 3,
    ) -> int:
        """Send it."""
        # Say so first.
        if (body and not tries):
          log("send" "ing", t.cast(str, body),)
        return ((body + 1) *
            tries)
'''
SCRIPT = """
export const LIMIT = 10
export class Client {
  send(body, tries = 3) { return [1, 2].map(x => post('a', x + tries)) }
}
"""
SCRIPT_RESTYLED = """
/** The most. */
export const LIMIT = 10;
export class Client {
    // Sends it.
    send(body, tries = 3,) {
        return [1, 2,].map((x) => post("a", x + tries));
    }
}
"""
TYPED = SCRIPT_RESTYLED.replace("send(body,", "send<T>(body: T[],").replace("(x)", "(x: number)")
GO = """package a
const LIMIT = 10
func (c *Client) send(tries int) int { return post("a", tries+3) }
"""
GO_RESTYLED = """package a

// LIMIT is the most.
const LIMIT = 10

// send sends.
func (c *Client) send(
\ttries int,
) int {
\treturn post("a", tries + 3) // Once more.
}
"""
RUST = """const LIMIT: u8 = 10;
impl Client { pub fn send(&self, tries: u8) -> u8 { post("a", tries+3) } }
"""
RUST_RESTYLED = """/// The most.
const LIMIT: u8 = 10;
impl Client {
    /// Sends it.
    #[inline]
    pub fn send(
        &self,
        tries: u8,
    ) -> u8 {
        post("a", tries + 3) /* Once more. */
    }
}
"""
JAVA = """class Limits { static final int LIMIT = 10; }
class Client { public int send(int tries) { return post("a", tries+3); } }
"""
JAVA_RESTYLED = """class Limits {
    /** The most. */
    static final int LIMIT = 10;
}
class Client {
    @Override
    public int send(@Positive int tries)
    {
        // Once more.
        return post("a", tries + 3);
    }
}
"""
SOURCES = {
    "a.py": (PYTHON, PYTHON_RESTYLED),
    "a.js": (SCRIPT, SCRIPT_RESTYLED),
    "a.ts": (SCRIPT, TYPED.replace("x + tries", "(x as number) + tries!")),
    "a.tsx": (SCRIPT, TYPED),
    "a.go": (GO, GO_RESTYLED),
    "a.rs": (RUST, RUST_RESTYLED),
    "a.java": (JAVA, JAVA_RESTYLED),
}


def prints(file, text):
    outline = outline_of(file, text)
    limit = "Limits.LIMIT" if file == "a.java" else "LIMIT"
    return outline.fingerprint(limit), outline.fingerprint("Client.send")


@pytest.mark.parametrize("file", SOURCES)
def test_formatting_comments_and_annotations_are_no_change(file):
    plain, restyled = SOURCES[file]
    assert None not in prints(file, plain)
    assert prints(file, plain) == prints(file, restyled) == prints(file, f"\ufeff{plain}")


@pytest.mark.parametrize("file", SOURCES)
def test_a_change_shows_in_its_own_definition_alone(file):
    source = SOURCES[file][0]
    limit, send = prints(file, source)
    new_limit, same_send = prints(file, source.replace("10", "20"))
    same_limit, new_send = prints(file, source.replace("3", "4"))
    assert (same_limit, same_send) == (limit, send)
    assert new_limit != limit and new_send != send


def test_fingerprints_are_stored_so_they_never_change_for_the_same_code():
    assert {file: prints(file, SOURCES[file][0])[1] for file in SOURCES} == {
        "a.py": "5c6ec1a7",
        "a.js": "23ee1163",
        "a.ts": "23ee1163",
        "a.tsx": "23ee1163",
        "a.go": "17d80dce",
        "a.rs": "f5a89b47",
        "a.java": "f7166776",
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(body + 1) * tries", "body + 1 * tries"),
        ("        return", "            return"),
        ("    @retry\n", ""),
        ("log('sending', body)", "log"),
        ("log('sending', body)", "log(('sending', body))"),
        ("'sending'", "'Sending'"),
        ("        if body", '        """.. deprecated:: 2.0"""\n        if body'),
    ],
)
def test_a_change_of_meaning_counts_however_small(old, new):
    assert prints("a.py", PYTHON.replace(old, new))[1] != prints("a.py", PYTHON)[1]


@pytest.mark.parametrize(
    ("file", "before", "mark"),
    [
        ("a.ts", "  send(", "  /** @deprecated */\n"),
        ("a.go", "func (", "// Deprecated: use post.\n"),
        ("a.rs", "pub fn", '#[deprecated(note = "x")] '),
        ("a.java", "public int", "@Deprecated "),
    ],
)
def test_a_deprecation_counts_though_it_is_a_comment(file, before, mark):
    source = SOURCES[file][0]
    assert prints(file, source.replace(before, mark + before))[1] != prints(file, source)[1]


def test_a_type_consists_of_its_annotations():
    source = "export interface Options { port: number }"
    changed = source.replace("number", "string")
    assert outline_of("a.ts", source).fingerprint("Options") != outline_of(
        "a.ts", changed
    ).fingerprint("Options")


@pytest.mark.parametrize(
    ("file", "name", "plain", "restyled"),
    [
        (
            "a.toml",
            "db.ports",
            "[db]\nports = [80, 81]\nx = 1",
            "[db] # Ours\nx = 2\nports = [\n  80,\n  81,\n]",
        ),
        (
            "a.yml",
            "db.ports",
            "db:\n  ports:\n  - 80\n  x: 1",
            "db:\n    # Ours\n    ports:\n        - '80'\n    x: 2",
        ),
        (
            "a.json",
            "db.port",
            '{\n "db": {\n  "port":80\n }\n}',
            '{\n\t"db": {\n\t\t"port": 80,\n\t\t"x": 2\n\t}\n}',
        ),
        (".env.example", "PORT", "PORT=80\nX=1", "# Ours\nX=2\nPORT = 80"),
        (
            "Makefile",
            "serve",
            "serve:\n\trun -p 80\nx:\n\ta",
            "x:\n\tb\n\n# Serve\nserve:\n\trun  -p 80",
        ),
        (
            "a.rb",
            "(listen)",
            "def listen\n  bind 80\nend\nx",
            "y\n# Ours\ndef listen\n    bind 80 # Here\nend",
        ),
    ],
)
def test_other_files_go_by_matching_lines(file, name, plain, restyled):
    texts = (plain, restyled, plain.replace("80", "90"))
    first, same, other = (outline_of(file, text).fingerprint(name) for text in texts)
    assert first is not None and first == same != other


def test_very_deep_or_broken_code_is_no_error():
    assert outline_of("a.py", "X = " + " + ".join(["1"] * 5000)).fingerprint("X")
    assert outline_of("a.py", "def f(:\n  )\n\nY = 1\n").fingerprint("Z") is None


@pytest.mark.parametrize(
    ("file", "name", "first", "second"),
    [
        ("a.py", "A", "class A():\n  x = 1.50", "@final\nclass A:\n  x = 1.5"),
        ("a.py", "X", "X = f'{a+1}'", 'X = f"{a + 1}"'),
        ("a.js", "o", "const o = {'a': 1}", "const o = { a: 1 };"),
        ("a.ts", "T", "type T = 'a' | 'b'", "type T =\n  | 'a'\n  | 'b';"),
        ("a.JSON", "a.b", '{"a":{"c":1,"b":["x,}"]}}', '{\n"a": {\n"b": [\n"x,}"\n]\n}\n}'),
        ("a.go", "N", "package p\nconst N = 1\n", "package p\nconst (\nN = 1\nM = 2\n)\n"),
        ("a.rs", "f", "fn f(){let a=m(|x| x);}", "fn f(){#[allow(x)] let a: u8=m(|x| { x });}"),
        ("a.java", "A.f", "class A{void f(){}}", 'class A{@SuppressWarnings("x") void f(){}}'),
    ],
)
def test_what_formatters_and_checkers_add_is_no_change(file, name, first, second):
    old, new = (outline_of(file, text).fingerprint(name) for text in (first, second))
    assert old == new is not None


@pytest.mark.parametrize(
    ("file", "name", "first", "second"),
    [
        ("a.py", "X", "X = f'{a}'", "X = '{a}'"),
        ("a.py", "X", "X = b'a'", "X = 'a'"),
        ("a.py", "X", "X = r'\\n'", "X = '\\n'"),
        ("a.js", "x", "const x = `${a}`", "const x = '${a}'"),
        ("a.ts", "C.m", "class C {\n@Guard(Admin)\nm() {}\n}", "class C {\nm() {}\n}"),
        ("a.rs", "f", "#[cfg(unix)]\nfn f() {}", "#[cfg(windows)]\nfn f() {}"),
        ("a.toml", "run", 'run = "lint /*.py"', 'run = "lint /*.js"'),
    ],
)
def test_prefixes_decorators_and_quoted_text_count(file, name, first, second):
    assert outline_of(file, first).fingerprint(name) != outline_of(file, second).fingerprint(name)
