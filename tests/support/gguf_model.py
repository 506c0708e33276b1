"""A small chat model from the hub, converted once to llama.cpp's file format."""

import fcntl
import json
import os
import struct
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

from support.waiting import missing

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
#: Part of the file's name. Raise it when the conversion changes.
_FORMAT = 1


def model_file():
    """Once the file is there, the hub is never asked again."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "agent-reach-tests")
    folder.mkdir(parents=True, exist_ok=True)
    ready = folder / f"{Path(MODEL).name}-{_FORMAT}.gguf"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # pytest's workers arrive together
        if not ready.exists():
            draft = ready.with_suffix(".draft")
            _convert(draft)
            draft.rename(ready)
    return ready


def _download(name):
    try:
        return Path(hf_hub_download(MODEL, name))
    except OSError as error:
        return missing(f"{name} of {MODEL} ({type(error).__name__})")


def _convert(target):
    config = json.loads(_download("config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, config, json.loads(_download("tokenizer.json").read_bytes()))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for name, weights in _tensors(_download("model.safetensors")):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Rotary positions pair a head's two halves on the hub, and its neighbouring rows in llama.cpp.
            rows = np.arange(len(weights)).reshape(-1, 2, head_size // 2)
            weights = weights[rows.transpose(0, 2, 1).ravel()]
        new_name = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(new_name, weights)
        else:
            writer.add_tensor(new_name, gguf.quantize(weights, eight_bits), raw_dtype=eight_bits)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer, config, tokenizer):
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {each["content"] for each in tokenizer["added_tokens"]}
    merges = [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _tensors(path):
    """Reads a safetensors file of bfloat16, which NumPy lacks: each number is the upper half of a float32."""
    content = memoryview(path.read_bytes())
    (header_size,) = struct.unpack_from("<Q", content)
    header = json.loads(bytes(content[8 : 8 + header_size]))
    header.pop("__metadata__", None)
    data = content[8 + header_size :]
    for name, entry in header.items():
        assert entry["dtype"] == "BF16", name
        start, end = entry["data_offsets"]
        halves = np.frombuffer(data[start:end], "<u2")
        yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
