"""Where the embedding model is kept, and fetching it. Only `download` uses the network."""

import os
import re

from gitmemo.errors import GitmemoError
from gitmemo.model.text import one_line
from gitmemo.store.home import make_home

TOKENIZER = "tokenizer.json"
OPTIMISED = "optimised.onnx"
_PUBLISHED = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


def folder_of(home: str, model: str) -> str:
    """`model` is a folder, or the name of a model on the Hugging Face Hub."""
    if _is_hub_name(model):
        return os.path.join(home, "models", model.replace("/", "--"))
    return os.path.join(home, os.path.expanduser(model))


def weights_in(folder: str) -> str | None:
    """The ONNX file, if the folder holds a whole model."""
    paths = (os.path.join(folder, name) for name in (OPTIMISED, *_PUBLISHED))
    has_tokenizer = os.path.isfile(os.path.join(folder, TOKENIZER))
    return next(filter(os.path.isfile, paths), None) if has_tokenizer else None


def download(home: str, model: str) -> None:
    """Put the model in its folder, whole or not at all. The hub's client shows the progress."""
    import shutil
    import tempfile

    from gitmemo.recall.embedder import optimise

    folder = folder_of(home, model)
    if not _is_hub_name(model):
        raise GitmemoError(
            f"{folder} does not hold a working {TOKENIZER} and model.onnx.",
            "Set search.model to such a folder, or to a name on the Hugging Face Hub.",
        )
    tokenizer, weights = _fetch(model, (TOKENIZER,)), _fetch(model, _PUBLISHED)
    make_home(home)
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        shutil.copyfile(tokenizer, os.path.join(staging, TOKENIZER))
        optimise(weights, os.path.join(staging, OPTIMISED))
        for name in (OPTIMISED, TOKENIZER):
            os.replace(os.path.join(staging, name), os.path.join(folder, name))


def _fetch(model: str, names: tuple[str, ...]) -> str:
    """The first of these files that the model has."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    failures = []
    for name in names:
        try:
            return hf_hub_download(model, name)
        except Exception as error:  # The client lets its transport's own errors through.
            failures.append(error)
    raise GitmemoError(
        f"Could not download {names[0]} of {model}: {one_line(str(failures[0]), 200)}",
        "Search runs on keywords. Run `gitmemo index` again, or set search.model to a folder.",
    )


def _is_hub_name(model: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model) is not None
