"""Builds an int8 ONNX graph from a BERT encoder's safetensors weights, so that no torch is needed.

The graph takes one text's word vectors, with no padding. A text's embedding then never depends on its neighbours in a
batch, and the word table, which is most of the model, stays on disk until a word is used.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_WORDS = "embeddings.word_embeddings.weight"


def convert(weights: Path, config: dict[str, Any], folder: Path) -> None:
    """Writes `graph.onnx`, `words.npy` and `scales.npy`. Raises ValueError for another architecture."""
    if config.get("model_type") != "bert" or config.get("hidden_act", "gelu") != "gelu":
        raise ValueError(
            f'its architecture is {config.get("model_type")}, and only "bert" can be read from safetensors'
        )
    with safe_open(weights, "numpy") as file:
        names = file.keys()
        prefix = next(name for name in names if name.endswith(_WORDS)).removesuffix(_WORDS)
        words = file.get_slice(prefix + _WORDS)
        rows = words.get_shape()[0]
        parts = [_quantise(words[start : min(start + 8192, rows)], 127) for start in range(0, rows, 8192)]
        np.save(folder / "words.npy", np.concatenate([values for values, _ in parts]))
        np.save(folder / "scales.npy", np.concatenate([scales for _, scales in parts]))
        graph = _GraphBuilder(lambda name: file.get_tensor(prefix + name).astype(np.float32), config)
        onnx.save(graph.model(), folder / "graph.onnx")


def _quantise(rows: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row as small integers, and its scale."""
    scales = np.maximum(np.abs(rows).max(axis=1).astype(np.float32), 1e-12) / top
    return np.round(rows / scales[:, None]).astype(np.int8), scales


class _GraphBuilder:
    """Builds the ONNX graph of a BERT encoder from its weights, node by node."""

    def __init__(self, weight: Any, config: dict[str, Any]) -> None:
        self._weight = weight
        self._config = config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        weight = self._weight
        width = self._config["hidden_size"]
        places = weight("embeddings.position_embeddings.weight") + weight("embeddings.token_type_embeddings.weight")[0]
        length = self._op("Shape", "words", start=0, end=1)
        state = self._op("Add", "words", self._op("Slice", places, np.array([0]), length))
        state = self._normalise(state, "embeddings.LayerNorm")
        for layer in range(self._config["num_hidden_layers"]):
            state = self._layer(state, f"encoder.layer.{layer}")
        ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["tokens", width]) for name in ("words", state)]
        graph = helper.make_graph(self._nodes, "encoder", ends[:1], ends[1:], self._constants)
        return helper.make_model(
            graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        )

    def _layer(self, state: str, name: str) -> str:
        heads = self._config["num_attention_heads"]
        width = self._config["hidden_size"]

        def by_head(part: str, order: list[int]) -> str:
            projected = self._dense(state, f"{name}.attention.self.{part}")
            return self._op(
                "Transpose", self._op("Reshape", projected, np.array([-1, heads, width // heads])), perm=order
            )

        scores = self._op("MatMul", by_head("query", [1, 0, 2]), by_head("key", [1, 2, 0]))
        attention = self._op("Softmax", self._op("Mul", scores, np.array((width // heads) ** -0.5, np.float32)))
        mixed = self._op("Transpose", self._op("MatMul", attention, by_head("value", [1, 0, 2])), perm=[1, 0, 2])
        attended = self._dense(self._op("Reshape", mixed, np.array([-1, width])), f"{name}.attention.output.dense")
        state = self._normalise(self._op("Add", state, attended), f"{name}.attention.output.LayerNorm")
        inner = self._op("Gelu", self._dense(state, f"{name}.intermediate.dense"))
        return self._normalise(
            self._op("Add", state, self._dense(inner, f"{name}.output.dense")), f"{name}.output.LayerNorm"
        )

    def _dense(self, state: str, name: str) -> str:
        # Seven bits, since eight overflow on processors without VNNI.
        values, scales = _quantise(self._weight(f"{name}.weight"), 63)
        zeros = np.zeros(len(scales), np.int8)
        bias = self._weight(f"{name}.bias")
        return self._op("DynamicQuantizeMatMul", state, values.T.copy(), scales, zeros, bias, domain="com.microsoft")

    def _normalise(self, state: str, name: str) -> str:
        scale = self._weight(f"{name}.weight")
        shift = self._weight(f"{name}.bias")
        return self._op("LayerNormalization", state, scale, shift, epsilon=self._config.get("layer_norm_eps", 1e-12))

    def _op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Adds a node, and gives the name of its output."""
        names = []
        for each in inputs:
            if not isinstance(each, str):
                self._constants.append(numpy_helper.from_array(each, f"constant{len(self._constants)}"))
            names.append(each if isinstance(each, str) else self._constants[-1].name)
        self._nodes.append(helper.make_node(kind, names, [f"value{len(self._nodes)}"], **attributes))
        return str(self._nodes[-1].output[0])
