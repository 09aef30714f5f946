"""This module downloads a local ONNX sentence model, and turns text into vectors with it."""

import functools
import os
import re
import threading
import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from gitmemo.environment import make_home
from gitmemo.errors import GitmemoError
from gitmemo.model.text import encodable, one_line
from gitmemo.recall.model_files import (
    MULTILINGUAL,
    OPTIMISED,
    PUBLISHED,
    TOKENIZER,
    folder_of,
    import_library,
    is_hub_name,
    weights_in,
)
from gitmemo.recall.terms import UNSPACED
from gitmemo.recall.vocabulary import MAX_TOKENS, file_pieces, vocabulary_in
from gitmemo.settings import SETTINGS

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

Vectors = NDArray[np.float32]

# Raise it whenever a text's passages or vectors are made differently.
_VERSION = 2
_OTHER_ALPHABETS = "\u0370-\u0dff\u10a0-\u10ff"
_UNRELATED = (
    "The build cache is cleared every night.",
    "Her violin needs a new string.",
    "Which river is the longest?",
    "Passwords are hashed with a salt.",
)
_USUAL_COSINE = 0.1


class Pin(NamedTuple):
    """A Pin names the exact files of a model that gitmemo itself proposes."""

    revision: str
    weights: str
    weights_sha256: str
    tokenizer_sha256: str


PINS = {
    SETTINGS["search.model"].default: Pin(
        revision="751bff37182d3f1213fa05d7196b954e230abad9",
        weights="onnx/model_quantized.onnx",
        weights_sha256="afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        tokenizer_sha256="da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    ),
    MULTILINGUAL: Pin(
        revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        weights="onnx/model_quint8_avx2.onnx",
        weights_sha256="98a01d88b7de996cdea58c32ca71208c09968d143798814b2ea09d3439dc334f",
        tokenizer_sha256="2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
    ),
}


class EmbedderError(GitmemoError):
    """The model's files cannot be used."""


class Embedder:
    """An Embedder is a loaded model. Threads may share it."""

    def __init__(self, folder: str, weights: str) -> None:
        # Each takes tens of milliseconds outside Python, so the two load side by side.
        opened: list[Any] = []
        opening = threading.Thread(target=_open_into, args=[opened, weights])
        opening.start()
        try:
            self._vocabulary = vocabulary_in(folder)
        finally:
            opening.join()
        [self._session] = opened
        if isinstance(self._session, Exception):
            raise self._session
        self._inputs = [node.name for node in self._session.get_inputs()]
        identity = f"{_VERSION} {os.path.basename(folder)} {os.path.getsize(weights)}"
        self.name = f"{crc32(os.fsencode(identity)):08x}"

    def readable(self, text: str) -> str:
        """Remove the scripts that the model does not know, since it finds all such text alike."""
        if text.isascii():
            return text
        text = unicodedata.normalize("NFKC", encodable(text))
        return re.sub(f"[{self._unread_scripts}]+", " ", text) if self._unread_scripts else text

    def embed(self, text: str, weigh: Callable[[str], float] | None = None) -> Vectors:
        """Return a unit vector, or zeros if nothing is readable. `weigh` stresses some words.

        Texts are never batched: a quantised model's result depends on the rest of the batch.
        """
        text = self.readable(text)
        tokenizer, model_ids = self._vocabulary.tokenizer_for(text)
        ids = np.array([[model_ids[own] for own in tokenizer.encode(text).ids]], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        tokens = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        weights = _token_weights(tokenizer, text, weigh) if weigh else []
        if len(weights) != len(tokens):
            weights = [1] * len(tokens)
        pooled: Vectors = np.array(weights, np.float32) @ tokens
        return unit(pooled) if any(map(str.isalnum, text)) else np.zeros_like(pooled)

    def baseline(self) -> float:
        """Return how much more alike than usual this model finds unrelated texts."""
        vectors = np.array([self.embed(text) for text in _UNRELATED])
        cosines = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
        return max(0.0, min(0.9, float(cosines.mean()) - _USUAL_COSINE))

    @property
    def is_english_only(self) -> bool:
        return bool(self._unread_scripts)

    @functools.cached_property
    def _unread_scripts(self) -> str:
        """An English vocabulary lacks most Chinese characters, and spells Russian by the letter."""
        chinese, russian = "数据库", "работа"
        tokenizer, _ = self._vocabulary.tokenizer_for(f"{chinese} {russian}")
        restored = tokenizer.decode(tokenizer.encode(chinese)).replace(" ", "")
        pieces = len(tokenizer.encode(russian, add_special_tokens=False))
        unread = "" if restored == chinese else UNSPACED
        if pieces > len(russian) / 2:
            unread += _OTHER_ALPHABETS
        return unread


@functools.lru_cache(maxsize=1)
def load(folder: str) -> Embedder:
    try:
        return Embedder(folder, weights_in(folder) or "")
    except Exception as error:  # Neither library's errors have a narrower common base.
        message = f"The model in {folder} cannot be loaded: {one_line(str(error), 200)}"
        raise EmbedderError(message, "Run `gitmemo index`.") from None


def download(home: str, model: str) -> None:
    """Put the model in its folder, whole or not at all. The hub's client shows the progress."""
    import shutil
    import tempfile

    folder = folder_of(home, model)
    if not is_hub_name(model):
        raise GitmemoError(
            f"{folder} does not hold a working {TOKENIZER} and model.onnx.",
            "Set search.model to such a folder, or to a name on the Hugging Face Hub.",
        )
    tokenizer, weights = _fetch_files(model)
    make_home(home)
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        shutil.copyfile(tokenizer, os.path.join(staging, TOKENIZER))
        _optimise(weights, os.path.join(staging, OPTIMISED))
        try:
            file_pieces(staging)
        except (ValueError, LookupError, TypeError) as error:
            raise EmbedderError(f"{tokenizer} is no usable tokenizer: {error}") from None
        # The tokenizer goes last, since it marks the folder as whole.
        for name in sorted(os.listdir(staging), key=lambda name: name == TOKENIZER):
            os.replace(os.path.join(staging, name), os.path.join(folder, name))


def unit(vectors: Vectors) -> Vectors:
    """Scale each vector, in place, to a length of 1."""
    vectors /= np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), 1e-9)[..., None]
    return vectors


def _token_weights(
    tokenizer: "CompiledTokenizer", text: str, weigh: Callable[[str], float]
) -> list[float]:
    weights = []
    for word in text.split()[:MAX_TOKENS]:
        if pieces := len(tokenizer.encode(word, add_special_tokens=False)):
            weights += [weigh(word) / pieces**0.5] * pieces
    return [0, *weights, 0]  # The tokens that mark the start and the end weigh nothing.


def _optimise(weights: str, target: str) -> None:
    """Save a rewritten copy of the graph, since rewriting it would slow every load."""
    try:
        _open_session(weights, save_as=target)
    except Exception as error:
        raise EmbedderError(f"{weights} is no usable model: {one_line(str(error), 200)}") from None


def _open_into(opened: list[Any], weights: str) -> None:
    """Hand over the session or its error. A Future would, but is slow to import."""
    try:
        opened.append(_open_session(weights))
    except Exception as error:
        opened.append(error)


def _open_session(weights: str, save_as: str = "") -> Any:
    onnxruntime = import_library("onnxruntime")
    levels = onnxruntime.GraphOptimizationLevel
    is_optimised = os.path.basename(weights) == OPTIMISED
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = (
        levels.ORT_DISABLE_ALL if is_optimised else levels.ORT_ENABLE_EXTENDED
    )
    options.optimized_model_filepath = save_as
    options.log_severity_level = 4
    options.intra_op_num_threads = 1  # Its threads and numpy's would spin against each other.
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


def _fetch_files(model: str) -> tuple[str, str]:
    """Download a model's tokenizer and weights, and return their paths in the client's cache."""
    if (pin := PINS.get(model)) is None:
        return _fetch(model, (TOKENIZER,)), _fetch(model, PUBLISHED)
    return (
        _fetch_checked(model, TOKENIZER, pin.revision, pin.tokenizer_sha256),
        _fetch_checked(model, pin.weights, pin.revision, pin.weights_sha256),
    )


def _fetch_checked(model: str, name: str, revision: str, sha256: str) -> str:
    import hashlib

    path = _fetch(model, (name,), revision)
    with open(path, "rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != sha256:
        raise GitmemoError(
            f"{name} of {model} has the wrong SHA-256 checksum, so nothing was installed.",
            f"Delete {os.path.realpath(path)}, and run `gitmemo index` again.",
        )
    return path


def _fetch(model: str, names: tuple[str, ...], revision: str | None = None) -> str:
    """Download the first of these files that the model has, and return its path."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # noqa: TID251
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError

    name, *others = names
    try:
        return hf_hub_download(model, name, revision=revision)
    except Exception as error:  # The client lets its transport's own errors through.
        # A mirror's 404 lacks the hub's header, so the client wraps it as it does an outage.
        answers = (each for each in (error, error.__cause__) if isinstance(each, HfHubHTTPError))
        if others and any(answer.response.status_code == 404 for answer in answers):
            return _fetch(model, tuple(others), revision)
        raise GitmemoError(
            f"Could not download {name} of {model}: {one_line(str(error), 200)}",
            "Search runs on keywords. Run `gitmemo index` again, or set search.model to a folder.",
        ) from None
