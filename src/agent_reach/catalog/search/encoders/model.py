"""A sentence encoder on ONNX Runtime."""

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from agent_reach.catalog.search.encoders.files import prepared_folder

MAX_TOKENS = 128


class EmbeddingModel:
    """A tokenizer and an ONNX session, which turn one text into a unit vector. It runs in the worker."""

    def __init__(self, source: str) -> None:
        folder = prepared_folder(source)
        self.identity = folder.name
        self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self._first_token = (folder / "pooling").read_text() == "first"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are for calls
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(folder / "graph.onnx", options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        if self._inputs == ["words"]:  # a graph that `bert.py` built
            self._words = np.load(folder / "words.npy", mmap_mode="r")
            self._scales = np.load(folder / "scales.npy")

    def embed(self, text: str) -> np.ndarray:
        ids = np.array(self._tokenizer.encode(text, padding=None, truncation=Truncation(MAX_TOKENS)).ids, np.int64)
        if self._inputs == ["words"]:
            feed = {"words": self._words[ids] * self._scales[ids, None]}
        else:
            usual = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            feed = {name: usual[name][None] for name in self._inputs}
        states = self._session.run(None, feed)[0]
        states = states.reshape(-1, states.shape[-1])
        vector = states[0] if self._first_token else states.mean(axis=0)
        return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-9), np.float32)
