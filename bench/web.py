"""Each page of `gitmemo ui` beside the API call behind it.

Pages are fetched over HTTP from a real server.
Times are CPU time, git's included, since the server and its client share this process.
"""

import http.client
import resource
import statistics
import threading
import time
from collections import defaultdict
from urllib.parse import urlsplit

from harness import print_table, read_notes, scratch_project, sizes_parser

from gitmemo import Filter, LogFilter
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


def cases(memories):
    """Each page's name, its address, and the API call behind it. A list marks what is stale."""

    def listed(*arguments, **options):
        return lambda: memories.recall.stale(memories.list(*arguments, limit=SHOWN, **options))

    def news():
        found = memories.news()
        return found.standing, found.changes(10)

    one = memories.list(limit=1)[0].id
    by_agents = LogFilter(by_agent=True)
    return [
        ("what's new", "news", news),
        ("list", "", listed()),
        ("list, page 200", "?page=200", listed(skip=199 * PAGE_SIZE)),
        ("list, by a rare tag", "?tag=rare", listed(Filter(tags=("rare",)))),
        ("list, by a common tag", "?tag=common", listed(Filter(tags=("common",)))),
        ("search", f"?q={QUERY}", lambda: memories.search(QUERY, SHOWN)),
        ("search, page 2", f"?q={QUERY}&page=2", lambda: memories.search(QUERY, SHOWN, skip=25)),
        ("one memory", f"memories/{one}", lambda: memories.log(one, SHOWN)),
        ("history", "history", lambda: memories.log(None, SHOWN)),
        ("history, filtered", "history?by=agents", lambda: memories.log(filter=by_agents)),
        ("disputes", "inbox/disputes", memories.team.conflicts),
        ("proposals", "inbox/proposals", memories.inbox.proposals),
        ("dream, once planned", "inbox/dream", None),
        ("agent view", f"agent?prompt={QUERY}", lambda: memories.context(QUERY, explain=True)),
        ("settings", "settings", lambda: (memories.settings(), memories.team.states())),
        ("list, after a write", "", listed()),
        ("its counts, after a write", "?recount=1", None),
        ("dream, after a write", "inbox/dream", memories.dreams.plan),
    ]


def fill(project, notes):
    """Make a shared store with tags, proposals and disputes."""
    project.load([note | {"tags": ["common"] * (n % 2)} for n, note in enumerate(notes)])
    project.git("init", "--quiet", "--bare", str(project.root / "memories.git"))
    project.run("share", project.root / "memories.git", "--yes")
    memories, agent = project.open(), project.open(source="mcp")
    for number in range(30):
        memories.remember(f"Note {number} on retries", tags=["rare"] * (number < 3))
        agent.remember(f"Proposal {number} on queues")
    for number in range(5):
        memories.remember(f"Keep {number} backups", key=f"backups.{number}", pinned=True)
        memories.remember(f"Keep {number} copies", key=f"backups.{number}")
    return memories


def measure(notes):
    with scratch_project() as project:
        project.settings["GITMEMO_SEARCH_MEANING"] = "0"  # The quicker call is the harder test.
        memories = fill(project, notes)
        browser = Browser(project.folder)
        browser.get("here/?recount=2")
        for name, path, call in cases(memories):
            times = defaultdict(list)
            for run in range(3 if "dream" in name else RUNS):
                if "write" in name:
                    memories.remember(f"Written before run {run} of {name}")
                times["page"].append(milliseconds(browser.get, f"here/{path}"))
                times["api"].append(milliseconds(call) if call else 0)
            page, api = map(statistics.median, times.values())
            yield name, f"{api:,.1f}" if call else "", f"{page:,.1f}"


def main():
    options = sizes_parser(__doc__).parse_args()
    header = ["Page", *(name for n in options.sizes for name in (f"{n:,}: API call", "Page"))]
    columns = [list(measure(read_notes(options.notes, n, options.bytes))) for n in options.sizes]
    rows = zip(*columns, strict=True)
    print_table(header, [[row[0][0], *(x for cell in row for x in cell[1:])] for row in rows])


if __name__ == "__main__":
    main()
