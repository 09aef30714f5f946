"""`add` or `search` with mem0, on a local embedding model and with no language model."""

import json
import os
import sys
from pathlib import Path

import numpy
import onnxruntime
from mem0 import Memory
from tokenizers import Tokenizer


class Embedder:
    def __init__(self, folder):
        self.tokenizer = Tokenizer.from_file(str(next(folder.rglob("tokenizer.json"))))
        self.tokenizer.no_padding()
        self.session = onnxruntime.InferenceSession(next(folder.rglob("*.onnx")))

    def embed(self, text, memory_action=None):
        ids = numpy.array([self.tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vector = self.session.run(None, inputs)[0][0].mean(axis=0)
        return (vector / numpy.linalg.norm(vector)).tolist()

    def embed_batch(self, texts, memory_action=None):
        return [self.embed(text) for text in texts]


# These two clients are built and never called.
unused = {
    "provider": "openai",
    "config": {"api_key": "unused", "openai_base_url": "http://[::1]:9"},
}
vectors = {"path": str(Path.home() / "vectors"), "on_disk": True, "embedding_model_dims": 384}
memory = Memory.from_config(
    {"vector_store": {"provider": "qdrant", "config": vectors}, "llm": unused, "embedder": unused}
)
memory.embedding_model = Embedder(Path(os.environ["GITMEMO_SEARCH_MODEL"]))
request = json.load(sys.stdin)
if sys.argv[1] == "add":
    memory.add([{"role": "user", "content": text} for text in request], user_id="u", infer=False)
else:
    print(json.dumps(memory.search(request, filters={"user_id": "u"}, top_k=10)))
memory.vector_store.client.close()
