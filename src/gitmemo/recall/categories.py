"""The categories of a tour, each with the words that describe it."""

from collections.abc import Sequence

from gitmemo.model.memory import Memory
from gitmemo.recall.meaning import Meaning
from gitmemo.recall.passages import searchable_text
from gitmemo.recall.terms import terms

CATEGORIES = {
    "onboarding": "onboarding, newcomer, getting started, first steps, request access, whom to ask",
    "architecture_decisions": "architecture, system design, service, monolith, queue, layer",
    "api_design": "API, endpoint, REST, GraphQL, request, response, route, pagination, versioning",
    "data_models": "database, schema, table, column, data model, SQL, migration, foreign key",
    "algorithms": "algorithm, data structure, sorting, graph, heuristic, complexity, formula",
    "dependencies": "dependency, library, package, version, upgrade, lockfile, framework",
    "environment_setup": "local development environment, setup, install, editor, Docker",
    "testing_strategy": "test, unit test, fixture, mock, coverage, flaky, pytest",
    "debugging_notes": "debugging, bug, crash, root cause, symptom, workaround, reproduce",
    "performance": "performance, slow, latency, speed, cache, memory usage, profiling",
    "security": "security, authentication, permission, password, secret, token, encryption, login",
    "deployment": "deploy, release, production, staging, CI pipeline, rollback, Kubernetes",
    "code_conventions": "code style, convention, naming, formatting, lint, indentation, comment",
    "error_handling": "error handling, exception, retry, timeout, fallback, logging failures",
    "refactoring_history": "refactor, rewrite, renamed, replaced, legacy, deprecated, cleanup",
    "integrations": "integration, third-party provider, webhook, external vendor, SDK, payment",
    "project_meta": "project, team, roadmap, deadline, owner, meeting, process, licence",
}
_WORD_WEIGHT = 0.1
_LEAST_FIT = 0.12
_FALLBACK = "project_meta"


def nearest_categories(memories: Sequence[Memory], meaning: Meaning) -> list[str]:
    """By meaning and shared words, or by the words alone where there is no model."""
    described = [set(terms(description)) for description in CATEGORIES.values()]
    embedder, vectors = (
        (meaning.embedder(), meaning.vectors(memories)) if memories else (None, None)
    )
    cosines = [[0.0] * len(memories)] * len(CATEGORIES)
    if embedder and vectors is not None:
        cosines = [(vectors @ embedder.embed(text)).tolist() for text in CATEGORIES.values()]
    nearest = []
    for memory, *likeness in zip(memories, *cosines, strict=True):
        words = set(terms(" ".join([searchable_text(memory), *memory.tags])))
        fits = [c + _WORD_WEIGHT * len(words & d) for c, d in zip(likeness, described, strict=True)]
        is_clear = max(fits) >= (_LEAST_FIT if embedder else _WORD_WEIGHT)
        nearest.append(list(CATEGORIES)[fits.index(max(fits))] if is_clear else _FALLBACK)
    return nearest
