"""Each page of `gitmemo ui` beside the API call behind it.

    python bench/web.py NOTES.jsonl[.gz] [SIZE ...]

A page should cost at most twice that call, plus rendering. Pages are fetched over HTTP from a real
server. "Rendering" is the time in the templates, plus that of a request that does nothing.
Times are CPU time, git's included, since the server and its client share this process.
"""

import http.client
import resource
import statistics
import sys
import threading
import time
from collections import defaultdict
from urllib.parse import urlsplit

from harness import print_table, read_notes, scratch_project

from gitmemo.model.filters import Filter
from gitmemo.web import request
from gitmemo.web.app import Server
from gitmemo.web.request import PAGE_SIZE

RUNS = 21
SHOWN = PAGE_SIZE + 1  # A page asks for one more, to know whether there is a next page.
QUERY = "retry a failed request"


def cpu_milliseconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (time.process_time() + children.ru_utime + children.ru_stime) * 1000


def milliseconds(action, *arguments):
    start = cpu_milliseconds()
    action(*arguments)
    return cpu_milliseconds() - start


class Browser:
    def __init__(self, folder):
        server = Server(str(folder), 0)
        threading.Thread(target=server.run, daemon=True).start()
        self.address = urlsplit(server.url)
        self.connection = http.client.HTTPConnection(self.address.netloc)

    def get(self, path):
        self.connection.close()  # The server drops an idle connection.
        self.connection.request("GET", self.address.path + path.replace(" ", "+"))
        answer = self.connection.getresponse()
        answer.read()
        assert answer.status < 400, path


class TemplateClock:
    def __init__(self):
        self.render, request.render = request.render, self
        self.last = 0

    def __call__(self, template, context):
        _ = context["request"].sidebar  # The sidebar reads the store, which is not rendering.
        start = cpu_milliseconds()
        page = self.render(template, context)
        self.last = cpu_milliseconds() - start
        return page


def cases(memories):
    """Each page's name, its address, and the API call behind it. A list marks what is stale."""

    def listed(*arguments, **options):
        return lambda: memories.recall.stale(memories.list(*arguments, limit=SHOWN, **options))

    one, tagged = memories.list(limit=1)[0].id, Filter(tags=("rare",))
    return [
        ("list", "", listed()),
        ("list, after a write", "", listed()),
        ("list, page 200", "?page=200", listed(skip=199 * PAGE_SIZE)),
        ("list, by a rare tag", "?tag=rare", listed(tagged)),
        ("search", f"?q={QUERY}", lambda: memories.search(QUERY, SHOWN)),
        ("one memory", f"memories/{one}", lambda: memories.log(one, SHOWN)),
        ("history", "history", lambda: memories.log(None, SHOWN)),
        ("disputes", "inbox", memories.team.conflicts),
        ("agent view", f"agent?prompt={QUERY}", lambda: memories.context(QUERY, explain=True)),
    ]


def measure(notes, clock):
    with scratch_project() as project:
        project.settings["GITMEMO_SEARCH_MEANING"] = "0"  # The quicker call is the harder test.
        project.load(notes)
        memories = project.open()
        for number in range(30):
            memories.remember(f"Note {number} on retries", tags=["rare"] * (number < 3))
        browser = Browser(project.folder)
        browser.get("here/?recount=1")
        for name, path, call in cases(memories):
            times = defaultdict(list)
            for run in range(RUNS):
                if "write" in name:
                    memories.remember(f"Written before run {run}")
                times["api"].append(milliseconds(call))
                times["page"].append(milliseconds(browser.get, f"here/{path}"))
                times["rendering"].append(clock.last + milliseconds(browser.get, ""))
            api, page, rendering = map(statistics.median, times.values())
            figures = (f"{figure:.1f}" for figure in (api, rendering, page))
            yield f"{len(notes):,}", name, *figures, f"{page / (2 * api + rendering):.2f}"


def main(path, *sizes):
    clock = TemplateClock()
    header = ("Memories", "Page", "API ms", "Rendering ms", "Page ms", "Page / (2 API + rendering)")
    counts = map(int, sizes or (10_000, 100_000))
    print_table(header, [row for n in counts for row in measure(read_notes(path, n), clock)])


if __name__ == "__main__":
    main(*sys.argv[1:])
