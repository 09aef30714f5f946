"""These functions read the files of commits."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from sys import intern
from typing import NamedTuple

from gitmemo.errors import GitError
from gitmemo.git.run import Git, split_records
from gitmemo.model.memory_file import MAX_FILE_BYTES

# This stands for "no commit" in either object format. Give git only what `for_git` makes of it.
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_EMPTY_TREES = {
    "sha1": EMPTY_TREE,
    "sha256": "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}
REGULAR = "100644"
_MAX_PATHS_AS_ARGUMENTS = 100  # Windows allows a command 32,000 characters.
_USUAL_PATH = re.compile(r"memories/[a-z0-9]/[a-z0-9-]{1,200}\.md")
_REFUSED_ON_WINDOWS = frozenset('\\:"<>|?*')

BRANCH = "gitmemo"
BRANCH_REF = f"refs/heads/{BRANCH}"


class Entry(NamedTuple):
    """An Entry is a file in a commit. Only a regular file within the size limit has content."""

    mode: str
    oid: str
    content: bytes | None = None

    @property
    def is_regular(self) -> bool:
        return self.mode.startswith("100")


# A change to a file is new content, a file that git already has, or None for a deletion.
FileContent = bytes | Entry | None


def format_of(git: Git) -> str:
    """Return a store's object format, "sha1" or "sha256". This works even where git does not."""
    with suppress(FileNotFoundError), open(f"{git.folder}/.git/config", "rb") as config:
        if re.search(rb"(?im)^\s*objectformat\s*=\s*sha256", config.read()):
            return "sha256"
    return "sha1"


def id_length(git: Git) -> int:
    """Return how many hex digits the id of an object has in a store."""
    return len(for_git(git, EMPTY_TREE))


def for_git(git: Git, commit: str) -> str:
    """Return `commit`, or the store's own empty tree in place of EMPTY_TREE."""
    return _EMPTY_TREES[format_of(git)] if commit == EMPTY_TREE else commit


def list_files(git: Git, commit: str, paths: Collection[str] | None = None) -> dict[str, Entry]:
    """Return what `read_files` does, but with no contents."""
    return _listing(git, commit, paths, with_sizes=False)[0]


def read_files(git: Git, commit: str, paths: Collection[str] | None = None) -> dict[str, Entry]:
    """Return those of `paths` that `commit` has, or all of its files."""
    # Sizes cost a look at each blob, so they are listed only if every file listed is wanted.
    with_sizes = paths is None or bool(as_arguments(paths))
    entries, sizes = _listing(git, commit, paths, with_sizes)
    if not with_sizes:
        sizes = blob_sizes(git, {entry.oid for entry in entries.values()})
    contents = _read_sized(git, sizes, MAX_FILE_BYTES)
    for path, entry in entries.items():
        if entry.is_regular:
            entries[path] = Entry(entry.mode, entry.oid, contents.get(entry.oid))
    return entries


def read_blobs(git: Git, oids: Collection[str], limit: int = MAX_FILE_BYTES) -> dict[str, bytes]:
    """Return the content of each blob of at most `limit` bytes."""
    return _read_sized(git, blob_sizes(git, oids), limit)


def with_contents(git: Git, entries: Collection[Entry]) -> Iterator[Entry]:
    """Yield each entry with its content, which is read only then."""
    sizes = blob_sizes(git, {entry.oid for entry in entries})

    def has_content(entry: Entry) -> bool:
        return entry.is_regular and entry.oid in sizes and sizes[entry.oid] <= MAX_FILE_BYTES

    contents = contents_of(git, [entry.oid for entry in entries if has_content(entry)])
    for entry in entries:
        yield Entry(entry.mode, entry.oid, next(contents) if has_content(entry) else None)


def contents_of(git: Git, oids: Sequence[str]) -> Iterator[bytes]:
    """Yield each blob as git prints it. One process reads all, since it caches their deltas."""
    if not oids:
        return
    with git.start("cat-file", "--batch-command", "--buffer") as process:
        assert process.stdin and process.stdout
        # git answers nothing before "flush", so neither side can block the other.
        with suppress(BrokenPipeError):
            process.stdin.writelines(f"contents {oid}\n".encode() for oid in oids)
            process.stdin.write(b"flush\n")
            process.stdin.close()
        for oid in oids:
            size = process.stdout.readline().rstrip().rpartition(b" ")[2]
            content = process.stdout.read(int(size)) if size.isdigit() else None
            if content is None or process.stdout.read(1) != b"\n":
                raise GitError(f"git cannot read the object {oid} in {git.folder}")
            yield content


def as_arguments(paths: Collection[str]) -> Collection[str]:
    """Return the paths if git can be limited to them, and otherwise none, so that it lists all."""
    return paths if len(paths) <= _MAX_PATHS_AS_ARGUMENTS and all(map(is_safe_path, paths)) else ()


def blobs_in(git: Git, tip: str, excluded: Sequence[str]) -> dict[str, str]:
    """Return a path for each blob that `tip` reaches and `excluded` does not, even in merges."""
    options = ("--objects", "--filter=object:type=blob")
    listing = git.text("rev-list", *options, tip, "--not", *(for_git(git, c) for c in excluded))
    return dict(line.split(" ", 1) for line in listing.split("\n") if " " in line)


def changed_paths(git: Git, old: str, new: str) -> set[str]:
    if old == new:
        return set()
    options = ("-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none")
    return set(split_records(git.run("diff-tree", *options, for_git(git, old), for_git(git, new))))


def resolve(git: Git, revision: str) -> str | None:
    return git.ask("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")


def merge_base(git: Git, first: str, *others: str) -> str:
    """Return the merge base of `first` and a merge of the `others`, or else the empty tree."""
    return git.ask("merge-base", first, *others) or EMPTY_TREE


def is_ancestor(git: Git, old: str, new: str) -> bool:
    return old in (new, EMPTY_TREE) or git.ask("merge-base", "--is-ancestor", old, new) is not None


def is_safe_path(path: str) -> bool:
    """Return whether a path stays inside the store on any system, and clear of its own names."""
    if _USUAL_PATH.fullmatch(path):  # A pull asks this several times of every file.
        return True
    parts = path.lower().split("/")
    takes_folder_name = parts[0] == "memories" and len(path) <= len("memories/x")
    takes_settings_name = parts[0] == "gitmemo.yaml" and path != "gitmemo.yaml"
    return (
        path.isprintable()
        and not takes_folder_name
        and not takes_settings_name
        and _REFUSED_ON_WINDOWS.isdisjoint(path)
        and len(path.encode()) < 250
        and not any(part.rstrip(". ") in ("", ".git", "git~1") for part in parts)
    )


def all_folders_of(paths: Iterable[str]) -> set[str]:
    return {folder for path in paths for folder in folders_of(path)}


def folders_of(path: str) -> list[str]:
    """Return the folders that lead to `path`, the outermost first."""
    return [path[:position] for position, character in enumerate(path) if character == "/"]


def blob_sizes(git: Git, oids: Collection[str]) -> dict[str, int]:
    """Return the size of each of `oids` that is a blob which git has."""
    if not oids:
        return {}
    listing = git.text("cat-file", "--batch-check", "--buffer", stdin="\n".join(oids).encode())
    described = (line.split() for line in listing.splitlines())
    return {words[0]: int(words[2]) for words in described if words[1] == "blob"}


def commit_sizes(git: Git, commits: Collection[str]) -> list[int]:
    options = ("--batch-check=%(objectsize)", "--buffer")
    return list(map(int, git.run("cat-file", *options, stdin="\n".join(commits).encode()).split()))


def _listing(
    git: Git, commit: str, paths: Collection[str] | None, with_sizes: bool
) -> tuple[dict[str, Entry], dict[str, int]]:
    """Return the entries by path, and the sizes by blob id."""
    entries: dict[str, Entry] = {}
    sizes: dict[str, int] = {}
    if commit == EMPTY_TREE or (paths is not None and not paths):
        return entries, sizes
    wanted = None if paths is None else set(paths)
    options = ["-r", "-z", "--long"] if with_sizes else ["-r", "-z"]
    listing = git.run("ls-tree", *options, commit, "--", *as_arguments(paths or ()))
    for record in split_records(listing):
        description, _, path = record.partition("\t")
        if wanted is None or path in wanted:
            mode, _, oid, *size = description.split()
            entries[path] = Entry(intern(mode), oid)
            if size and size[0].isdecimal():
                sizes[oid] = int(size[0])
    return entries, sizes


def _read_sized(git: Git, sizes: Mapping[str, int], limit: int) -> dict[str, bytes]:
    oids = [oid for oid, size in sizes.items() if size <= limit]
    return dict(zip(oids, contents_of(git, oids), strict=True))
