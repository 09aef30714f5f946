"""Where the embedding model is kept, and fetching it. Only `download` uses the network."""

import os
import re

from gitmemo.state import MODELS

TOKENIZER = "tokenizer.json"
OPTIMISED = "optimised.onnx"
PUBLISHED = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


def folder_of(home: str, model: str) -> str:
    """`model` is a folder, or the name of a model on the Hugging Face Hub."""
    if is_hub_name(model):
        return MODELS.path(model.replace("/", "--"), home=home)
    return os.path.join(home, os.path.expanduser(model))


def weights_in(folder: str) -> str | None:
    """The ONNX file, if the folder holds a whole model."""
    paths = (os.path.join(folder, name) for name in (OPTIMISED, *PUBLISHED))
    has_tokenizer = os.path.isfile(os.path.join(folder, TOKENIZER))
    return next(filter(os.path.isfile, paths), None) if has_tokenizer else None


def is_hub_name(model: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model) is not None
