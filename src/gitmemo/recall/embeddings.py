"""Looking after search by meaning: the model, the backlog of vectors, and their health."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING

from gitmemo import background
from gitmemo.checks import Check
from gitmemo.errors import BusyError, GitmemoError
from gitmemo.model.memory import Memory
from gitmemo.model.text import plural
from gitmemo.recall import model_files
from gitmemo.store.lock import file_lock
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

if TYPE_CHECKING:
    from gitmemo.recall.embedder import Embedder, Vectors

Progress = Callable[[int, int], None]  # Called with how many are done, of how many.

_BY_KEYWORDS = "by keywords only"


def vector_folder(store: Store) -> str:
    return store.state.path("vectors")


class Embeddings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @property
    def is_on(self) -> bool:
        return bool(self._workspace.settings["search.meaning"])

    @property
    def model(self) -> str:
        return str(self._workspace.settings["search.model"])

    @property
    def folder(self) -> str | None:
        """The model's folder, if it is there to be used."""
        if not self.is_on:
            return None
        folder = model_files.folder_of(self._workspace.home, self.model)
        return folder if model_files.weights_in(folder) else None

    def embedder(self) -> Embedder | None:
        """Loads numpy and the model into this process. None if there is no working model."""
        if (folder := self.folder) is None:
            return None
        from gitmemo.recall.embedder import EmbedderError, load

        try:
            return load(folder)
        except EmbedderError as error:
            self._workspace.notify(str(error))
            return None

    def fetch(self) -> None:
        """Download the model, unless it is switched off or a working copy is here."""
        from gitmemo.recall.embedder import EmbedderError, download, load

        with suppress(EmbedderError):
            if not self.is_on or ((folder := self.folder) and load(folder)):
                return
        download(self._workspace.home, self.model)

    def embed_backlog(self, progress: Progress | None = None, alone: bool = False) -> int:
        """Give every memory its vectors. Returns how many had none.

        `alone` leaves out a store that another such call is already working on.
        """
        from gitmemo.recall.keywords import Keywords
        from gitmemo.recall.vectors import VectorCache

        embedder, embedded = self.embedder(), 0
        for store in self._workspace.refresh() if embedder else ():
            assert embedder
            with suppress(BusyError), file_lock(_lock(store), 0) if alone else nullcontext():
                keywords, cache = (
                    Keywords(store.catalog),
                    VectorCache(vector_folder(store), embedder),
                )
                embedded += len(cache.backlog(store.catalog))
                cache.catch_up(store.catalog, progress=progress)
                cache.prune(keywords.contents())
        return embedded

    def embed_in_background(self) -> None:
        with suppress(BusyError):
            for store in self._workspace.existing_stores:
                with file_lock(_lock(store), 0):
                    pass
            background.start(self._workspace.checkout.folder, "index", "--background")

    def vectors(
        self, memories: Sequence[Memory], progress: Progress | None = None
    ) -> Vectors | None:
        """A unit row for each stored memory, or zeros where the model can read none of it."""
        if (embedder := self.embedder()) is None:
            return None
        import numpy as np

        from gitmemo.recall.vectors import VectorCache

        rows_of: dict[Store, list[int]] = {}
        for row, memory in enumerate(memories):
            rows_of.setdefault(self._workspace.store_of(memory), []).append(row)
        matrix = np.zeros((len(memories), len(embedder.embed(""))), np.float32)
        for store, rows in rows_of.items():
            cache = VectorCache(vector_folder(store), embedder)
            matrix[rows] = cache.wholes([memories[row] for row in rows], progress)
        return matrix

    def check(self) -> Check:
        if not self.is_on:
            return Check("search", "pass", f"{_BY_KEYWORDS}: search.meaning is off.")
        if (folder := self.folder) is None:
            detail = f"{_BY_KEYWORDS}: the model {self.model} is not here."
            return Check("search", "warn", detail, "Run `gitmemo index`.")
        try:
            waiting = self._backlog(folder)
        except GitmemoError as error:
            return Check("search", "fail", f"{_BY_KEYWORDS}. {error.message}", error.hint)
        detail = f"by keywords and meaning, with {self.model}."
        if waiting:
            detail += f" {plural(waiting)} not yet embedded."
        return Check("search", "pass", detail, "Run `gitmemo index`." if waiting else "")

    def _backlog(self, folder: str) -> int:
        from gitmemo.recall.embedder import load
        from gitmemo.recall.keywords import follow
        from gitmemo.recall.vectors import VectorCache

        embedder, waiting = load(folder), 0
        for store in self._workspace.refresh():
            follow(store.catalog)
            waiting += len(VectorCache(vector_folder(store), embedder).backlog(store.catalog))
        return waiting


def _lock(store: Store) -> str:
    return os.path.join(store.folder, ".git", "gitmemo-index")
