"""In long code, only what a memory speaks of counts as a change."""

import pytest

CODE = """class Uploader:
    timeout = 30

    def close(self):
        self.pool.drain()


def upload(file, bucket):
    log("starting", file)
    if file.size > bucket.limit:
        return None
    for attempt in range(3):
        body = compress(file, "gzip")
        bucket.put(body)
    return body
"""
UPLOAD = "`upload` compresses, and gives up on a file whose size is over the limit"


def is_marked(clone, text, old, new, paths=()):
    clone.commit({"up.py": CODE, "app.toml": "[server]\nhost = db1\nport = 80\n"})
    clone.memories.remember(text, paths=paths)
    files = {name: (clone.folder / name).read_text() for name in ("up.py", "app.toml")}
    assert any(old in content for content in files.values())
    clone.commit({name: content.replace(old, new) for name, content in files.items()})
    return bool(clone.memories.recall.stale())


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (UPLOAD, "file.size > bucket.limit", "not file.size > bucket.limit"),
        (UPLOAD, 'compress(file, "gzip")', "file"),
        (UPLOAD, '"gzip"', '"zstd"'),
        (UPLOAD, "range(3)", "range(5)"),
        (UPLOAD, "return None", "raise Full"),
        (UPLOAD, "    log(", "    warn(DeprecationWarning)\n    log("),
        ("`upload` sends a file with no checksum", "put(body)", "put(body, checksum(body))"),
        ("`upload` is slow", "put(body)", "send(body)"),
        ("An `Uploader` has a timeout of half a minute", "30", "60"),
        ("The host is set in app.toml", "db1", "db2"),
    ],
)
def test_a_change_to_what_it_says_is_marked(a, text, old, new):
    assert is_marked(a, text, old, new)


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (UPLOAD, "bucket.put(body)", "bucket.send(body)"),
        (UPLOAD, "attempt", "turn"),
        ("An `Uploader` has a timeout of half a minute", "drain()", "drain(wait=True)"),
        ("The host is set in app.toml", "80", "81"),
    ],
)
def test_a_change_elsewhere_is_not(a, text, old, new):
    assert not is_marked(a, text, old, new)


def test_a_function_that_is_only_described_is_found_among_the_paths(a):
    text = "Files are compressed with gzip before they go to the bucket"
    assert is_marked(a, text, '"gzip"', '"zstd"', paths=["up.py"])


def test_whoever_changes_a_named_function_is_asked_about_any_change(a):
    assert not is_marked(a, UPLOAD, "bucket.put(body)", "bucket.send(body)")
    assert [stale.memory.text for stale in a.memories.touched_by("HEAD~")] == [UPLOAD]
    a.memories.recall.confirm(a.memories.list()[0].id)
    assert a.memories.touched_by("HEAD~") == []
