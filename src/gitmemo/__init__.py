"""gitmemo is long-term memory for coding agents, kept in git and shared by a team.

This package's names are the public API. Each is imported when it is first used, because the client
that answers a hook in a few milliseconds lives in this package too.
"""

__version__ = "0.2.0"

TYPE_CHECKING = False  # Importing it from typing would take a tenth of a hook's time.
if TYPE_CHECKING:
    from gitmemo.agents.installer import FileEdit as FileEdit
    from gitmemo.api import Cache as Cache
    from gitmemo.api import Memories as Memories
    from gitmemo.api import Revision as Revision
    from gitmemo.code.evidence import CodeChange as CodeChange
    from gitmemo.dream.plan import Decision as Decision
    from gitmemo.dream.plan import Merge as Merge
    from gitmemo.dream.plan import Plan as Plan
    from gitmemo.dream.plan import Prune as Prune
    from gitmemo.dream.plan import Review as Review
    from gitmemo.dream.plan import plan_lines as plan_lines
    from gitmemo.dream.plan import review_lines as review_lines
    from gitmemo.dream.plan import summarise as summarise
    from gitmemo.environment import PACKAGE_FOLDER as PACKAGE_FOLDER
    from gitmemo.environment import SOCKET_FOLDER as SOCKET_FOLDER
    from gitmemo.environment import home_folder as home_folder
    from gitmemo.environment import is_nested as is_nested
    from gitmemo.environment import make_home as make_home
    from gitmemo.environment import shipped_text as shipped_text
    from gitmemo.environment import use_variables as use_variables
    from gitmemo.errors import GitmemoError as GitmemoError
    from gitmemo.failures import logged as logged
    from gitmemo.failures import report_crash as report_crash
    from gitmemo.formats.importing import ImportReport as ImportReport
    from gitmemo.formats.importing import Remark as Remark
    from gitmemo.hosts import HOST_NAMES as HOST_NAMES
    from gitmemo.hosts import host_named as host_named
    from gitmemo.hosts import sender_of as sender_of
    from gitmemo.hosts.config.files import Target as Target
    from gitmemo.hosts.host import Host as Host
    from gitmemo.hosts.host import Reply as Reply
    from gitmemo.model.filters import Filter as Filter
    from gitmemo.model.filters import LogFilter as LogFilter
    from gitmemo.model.memory import Memory as Memory
    from gitmemo.model.proposals import Proposal as Proposal
    from gitmemo.process import find_program as find_program
    from gitmemo.recall.hits import BUDGET as BUDGET
    from gitmemo.recall.hits import LEAST_BUDGET as LEAST_BUDGET
    from gitmemo.recall.hits import MOST_PAGED as MOST_PAGED
    from gitmemo.recall.hits import Hit as Hit
    from gitmemo.recall.overview import Facet as Facet
    from gitmemo.recall.overview import Stats as Stats
    from gitmemo.recall.overview import Week as Week
    from gitmemo.recall.quoting import entry as entry
    from gitmemo.recall.quoting import fence as fence
    from gitmemo.recall.quoting import quoted as quoted
    from gitmemo.recall.related import Related as Related
    from gitmemo.recall.staleness import Stale as Stale
    from gitmemo.settings import SETTINGS as SETTINGS
    from gitmemo.settings import variable_of as variable_of
    from gitmemo.status import Check as Check
    from gitmemo.store.log import Activity as Activity
    from gitmemo.store.log import LogEntry as LogEntry
    from gitmemo.store.log import MemoryChange as MemoryChange
    from gitmemo.store.merge import merged_file as merged_file
    from gitmemo.store.packing import pack as pack
    from gitmemo.store.remote import PullRequest as PullRequest
    from gitmemo.store.team_settings import TEAM_SETTINGS as TEAM_SETTINGS
    from gitmemo.store.verify import Finding as Finding
    from gitmemo.store.verify import Verdict as Verdict
    from gitmemo.store.verify import verify_folder as verify_folder
    from gitmemo.sync.announcements import StandingChange as StandingChange
    from gitmemo.sync.news import News as News
    from gitmemo.sync.preview import Preview as Preview
    from gitmemo.sync.projects import ProjectSummary as ProjectSummary
    from gitmemo.sync.share import SharePlan as SharePlan
    from gitmemo.sync.syncer import Recovery as Recovery
    from gitmemo.sync.syncer import SyncResult as SyncResult
    from gitmemo.sync.team import SyncState as SyncState
    from gitmemo.sync.withdrawing import Unmerged as Unmerged

_NAMES_BY_MODULE = {
    "agents.installer": ("FileEdit",),
    "api": ("Cache", "Memories", "Revision"),
    "code.evidence": ("CodeChange",),
    "dream.plan": (
        "Decision",
        "Merge",
        "Plan",
        "Prune",
        "Review",
        "plan_lines",
        "review_lines",
        "summarise",
    ),
    "environment": (
        "PACKAGE_FOLDER",
        "SOCKET_FOLDER",
        "home_folder",
        "is_nested",
        "make_home",
        "shipped_text",
        "use_variables",
    ),
    "errors": ("GitmemoError",),
    "failures": ("logged", "report_crash"),
    "formats.importing": ("ImportReport", "Remark"),
    "hosts": ("HOST_NAMES", "host_named", "sender_of"),
    "hosts.config.files": ("Target",),
    "hosts.host": ("Host", "Reply"),
    "process": ("find_program",),
    "model.filters": ("Filter", "LogFilter"),
    "model.memory": ("Memory",),
    "model.proposals": ("Proposal",),
    "recall.hits": ("BUDGET", "LEAST_BUDGET", "MOST_PAGED", "Hit"),
    "recall.overview": ("Facet", "Stats", "Week"),
    "recall.quoting": ("entry", "fence", "quoted"),
    "recall.related": ("Related",),
    "settings": ("SETTINGS", "variable_of"),
    "status": ("Check",),
    "store.log": ("Activity", "LogEntry", "MemoryChange"),
    "store.merge": ("merged_file",),
    "store.packing": ("pack",),
    "store.remote": ("PullRequest",),
    "store.team_settings": ("TEAM_SETTINGS",),
    "recall.staleness": ("Stale",),
    "store.verify": ("Finding", "Verdict", "verify_folder"),
    "sync.announcements": ("StandingChange",),
    "sync.news": ("News",),
    "sync.preview": ("Preview",),
    "sync.projects": ("ProjectSummary",),
    "sync.share": ("SharePlan",),
    "sync.syncer": ("Recovery", "SyncResult"),
    "sync.team": ("SyncState",),
    "sync.withdrawing": ("Unmerged",),
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'gitmemo' has no attribute {name!r}")
        return getattr(__import__(f"gitmemo.{_MODULES[name]}", fromlist=[name]), name)
