"""Finds a model's files in a folder or on the hub, and converts them once."""

import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

_GRAPHS = ("model.onnx", "onnx/model_quantized.onnx", "onnx/model.onnx")
#: Part of each prepared folder's name. Raise it when the same weights would give other vectors.
_FORMAT = 1
Fetch = Callable[[str], Path | None]


def prepared_folder(source: str) -> Path:
    """A folder with `graph.onnx`, `tokenizer.json` and `pooling`. Once it is there, the hub is never asked again."""
    folder = Path(source)
    if folder.is_absolute():
        files = sorted(path for path in folder.rglob("*") if path.suffix in (".onnx", ".safetensors", ".json"))
        version = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        fetch: Fetch = lambda name: folder / name if (folder / name).is_file() else None  # noqa: E731
    else:
        version = []
        fetch = partial(_download, source)
    models = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "agent-reach", "models")
    ready = models / f"{folder.name}-{hashlib.sha256(repr((_FORMAT, source, version)).encode()).hexdigest()[:16]}"
    if not ready.exists():
        models.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=models) as scratch:
            draft = Path(scratch, "model")
            draft.mkdir()
            _prepare(fetch, draft)
            with suppress(OSError):  # another process may have got there first
                draft.rename(ready)
    return ready


def _prepare(fetch: Fetch, folder: Path) -> None:
    tokenizer = fetch("tokenizer.json")
    if tokenizer is None:
        raise ValueError("its tokenizer.json cannot be found or downloaded")
    shutil.copy(tokenizer, folder / "tokenizer.json")
    config = _settings(fetch("config.json"))
    pooling = _settings(fetch("1_Pooling/config.json"))
    (folder / "pooling").write_text("first" if pooling.get("pooling_mode_cls_token") else "mean")
    if config.get("model_type") == "bert" and (weights := fetch("model.safetensors")):
        from agent_reach.catalog.search.encoders.bert import convert

        convert(weights, config, folder)
    elif graph := next(filter(None, map(fetch, _GRAPHS)), None):
        shutil.copy(graph, folder / "graph.onnx")
    else:
        raise ValueError("it has neither a model.onnx nor a BERT encoder's model.safetensors")


def _settings(path: Path | None) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path else {}


def _download(repository: str, name: str) -> Path | None:
    """The hub's client shows the progress bar."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)  # the gateway gives the one warning
    try:
        return Path(hf_hub_download(repository, name))
    except EntryNotFoundError:
        return None
