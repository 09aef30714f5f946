"""gitmemo and its peers, each behind the same few actions. A tool lacks those that it cannot do."""

import json
import shutil
import sys
from pathlib import Path

from harness import Project, write_notes


class Tool(Project):
    requirements = ()
    is_slow = False
    server = None  # Its MCP command, search tool, and that tool's arguments besides the query.

    def __init__(self, root, programs):
        super().__init__(root)
        self.programs = Path(programs)
        self.git("config", "--global", "user.name", "Bench")
        self.git("config", "--global", "user.email", "bench@example.com")

    def call(self, program, *arguments, stdin=""):
        return self.execute([str(self.programs / program), *map(str, arguments)], stdin)

    def event(self, name, session, prompt=""):
        fields = {"hook_event_name": name, "session_id": session, "source": "startup"}
        return json.dumps(fields | {"cwd": str(self.folder), "prompt": prompt})

    def write_markdown(self, folder, texts, header):
        folder.mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(texts):
            fields = header(f"note-{number}", json.dumps(text[:80]))
            (folder / f"note-{number}.md").write_text(f"---\n{fields}\n---\n{text}\n")


class Gitmemo(Tool):
    server = (("gitmemo", "mcp"), "memory_search", {"limit": 10})

    def prepare(self, texts):
        self.call("gitmemo", "init", "--no-hooks")
        write_notes(self.root / "notes.jsonl", [{"text": text} for text in texts])

    def import_committed(self):
        self.call("gitmemo", "import", self.root / "notes.jsonl")

    def finish_loading(self):
        self.call("gitmemo", "index")
        for number in range(10):
            self.call("gitmemo", "pin", "--new", f"Standing decision number {number}")

    def search(self, query):
        return self.call("gitmemo", "search", query)  # Ten hits, as the peers are asked for.

    def limited_search(self, query):
        return self.call("gitmemo", "search", query, "--limit", 10)

    def remember_committed(self, name, text):
        self.call("gitmemo", "remember", text)

    def session_start(self, session):
        return self.call("gitmemo", "hook", "claude", stdin=self.event("SessionStart", session))

    def prompt_hook(self, session, prompt):
        event = self.event("UserPromptSubmit", session, prompt)
        return self.call("gitmemo", "hook", "claude", stdin=event)


class Ctxmem(Tool):
    requirements = ("ctxmem[mcp]==2.2.0", "mcp<2")
    server = (("ctxmem-mcp",), "recall", {"limit": 10})

    def prepare(self, texts):
        self.call("ctxmem", "init")
        blank = {"ts": "2027-01-01T00:00:00", "type": "note", "branch": "main", "commit": ""}
        blank |= {"path": "", "file_hash": "", "tags": [], "supersedes": ""}
        rows = [
            blank | {"id": f"n{number}", "title": text[:80], "content": text}
            for number, text in enumerate(texts)
        ]
        write_notes(self.folder / ".ctxmem/memory.jsonl", rows)
        self.call("ctxmem", "sync")

    def search(self, query):
        return self.call("ctxmem", "recall", query, "--limit", 10)

    limited_search = search


class AgentMemoryGit(Tool):
    requirements = ("agent-memory-git==0.1.15",)

    def prepare(self, texts):
        self.call("mem", "init", self.home / "data")
        self.write_markdown(
            self.home / "data/staging/bulk",
            texts,
            lambda name, title: f"name: {name}\ntype: project\nscope: global\ndescription: {title}",
        )

    def import_committed(self):
        self.call("mem", "flush")

    def search(self, query):
        return self.call("mem", "search", *query.split(), "--limit", 10)

    def remember_committed(self, name, text):
        fields = ("--name", name, "--type", "project", "--scope", "global", "--description", text)
        self.call("mem", "add", *fields, text)

    def session_start(self, session):
        event = self.event("SessionStart", session)
        return self.call("mem", "hook", "session-start", "--tool", "claude-code", stdin=event)


class Markmem(Tool):
    requirements = ("markmem[mcp]==0.4.4", "mcp<2")
    server = (("python", "-m", "markmem.mcp_server"), "wiki_search", {"top_k": 10})

    def prepare(self, texts):
        self.repository = self.settings["MARKMEM_REPO"] = str(self.home / "wiki")
        self.call("markmem", "init", self.repository)
        blank = {
            "kind": "page",
            "type": "concept",
            "created": "2027-01-01",
            "updated": "2027-01-01",
        }
        rows = [
            blank
            | {"id": f"g/concept/n{number}", "title": text[:80], "summary": text, "body": text}
            for number, text in enumerate(texts)
        ]
        write_notes(self.root / "notes.jsonl", rows)

    def import_committed(self):
        self.call("markmem", "import", self.root / "notes.jsonl", "--repo", self.repository)

    def search(self, query):
        return self.call("markmem", "search", query, "-k", 10, "--repo", self.repository)

    def remember_committed(self, name, text):
        self.call("markmem", "ingest", text, "--repo", self.repository)


class Memgit(Tool):
    requirements = ("memgit==0.13.0",)
    server = (("memgit", "serve"), "search_memories", {"top_k": 10})
    _CONVERT = """
import datetime, json, sys
from memgit import toon
from memgit.models import Mnemonic
now = datetime.datetime.now(datetime.UTC)
notes = (Mnemonic("rf", f"n{n}", now, text) for n, text in enumerate(json.load(sys.stdin)))
print(*map(toon.serialize_mnemonic, notes), sep="\\n\\n")
"""

    def prepare(self, texts):
        self.call("memgit", "init")
        converted = self.call("python", "-c", self._CONVERT, stdin=json.dumps(texts))
        (self.root / "notes.toon").write_text(converted)
        self.call("memgit", "import", "toon-file", self.root / "notes.toon")

    def search(self, query):
        return self.call("memgit", "search", query)

    def session_start(self, session):
        return self.call("memgit", "resume", "--plain")

    def prompt_hook(self, session, prompt):
        event = self.event("UserPromptSubmit", session, prompt)
        return self.call("memgit", "hook", "prompt-recall", stdin=event)


class BasicMemory(Tool):
    requirements = ("basic-memory==0.24.1",)
    is_slow = True
    server = (("bm", "mcp"), "search_notes", {"search_type": "text", "page_size": 10})

    def prepare(self, texts):
        self.call("bm", "config", "set", "default_search_type", "text")
        self.write_markdown(
            self.home / "basic-memory/notes",
            texts,
            lambda name, title: f"title: {title}\ntype: note\npermalink: {name}",
        )
        self.call("bm", "reindex", "--search")

    def search(self, query):
        return self.call("bm", "tool", "search-notes", query)

    def session_start(self, session):
        event = self.event("SessionStart", session)
        return self.call("bm", "hook", "session-start", "--harness", "claude", stdin=event)


class Mem0(Tool):
    """A library, so its command is a short script. It gets the model that gitmemo uses."""

    requirements = ("mem0ai==2.2.1", "onnxruntime", "tokenizers<1")
    is_slow = True

    def prepare(self, texts):
        self.script = shutil.copy(Path(__file__).with_name("mem0_script.py"), self.root)
        self.call("python", self.script, "add", stdin=json.dumps(texts))

    def search(self, query):
        return self.call("python", self.script, "search", stdin=json.dumps(query))


OWN_PROGRAMS = Path(sys.executable).parent
PEERS = {
    "ctxmem": Ctxmem,
    "agent-memory-git": AgentMemoryGit,
    "markmem": Markmem,
    "memgit": Memgit,
    "basic-memory": BasicMemory,
    "mem0ai": Mem0,
}
