"""An OpenAPI document, with the files that it refers to."""

import json
import time
import urllib.request
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from agent_reach.config.documents import parse_yaml, read_text
from agent_reach.core.errors import ConfigError
from agent_reach.core.reply import MAX_REPLY

FETCH_TIMEOUT_S = 30
MAX_HOPS = 32


class Document:
    def __init__(self, text: str, path: Path | None = None, url: str | None = None) -> None:
        self.url, self._path = url, path
        self.warnings: dict[str, None] = {}
        self._loaded: dict[str, Any] = {}
        self.root = self._loaded[str(path or "")] = self._parse(text, path)
        if not isinstance(self.root, dict) or not self.root.keys() & {"openapi", "swagger", "paths"}:
            raise ConfigError('is not an OpenAPI document: it has no "openapi" or "swagger" key')
        self.is_swagger = "swagger" in self.root

    @classmethod
    def open(cls, source: str, folder: Path) -> "Document":
        if source.startswith(("http://", "https://")):
            return cls(_fetch(source), url=source)
        path = (folder / source).resolve()
        return cls(read_text(path), path)

    @property
    def files(self) -> list[Path]:
        return [Path(name) for name in self._loaded if name]

    def security_schemes(self) -> list[dict[str, Any]]:
        declared = self.root.get("securityDefinitions") or self.resolve(self.root.get("components")).get(
            "securitySchemes"
        )
        return [self.resolve(each) for each in self.resolve(declared).values()]

    def warn(self, text: str) -> None:
        self.warnings[text[:400]] = None

    def resolve(self, part: Any) -> dict[str, Any]:
        """The object, or what it refers to with its own keys on top. Empty where there is none."""
        for _ in range(MAX_HOPS):
            if not (isinstance(part, dict) and isinstance(part.get("$ref"), str)):
                return part if isinstance(part, dict) else {}
            part = {**self.target(part["$ref"]), **{key: value for key, value in part.items() if key != "$ref"}}
        return {}

    def target(self, reference: str) -> dict[str, Any]:
        name, _, pointer = reference.partition("#")
        try:
            if name not in self._loaded:
                if self._path is None or "://" in name:
                    raise ConfigError("only files beside a local document are read")
                self._loaded[name] = None  # one that cannot be read is tried once
                self._loaded[name] = self._parse(read_text(Path(name)), Path(name))
            part = self._loaded[name]
            for step in (each.replace("~1", "/").replace("~0", "~") for each in pointer.split("/")[1:]):
                part = part[int(step) if isinstance(part, list) else step if step in part else unquote(step)]
        except (ConfigError, LookupError, TypeError, ValueError) as error:
            why = error if isinstance(error, ConfigError) else "there is no such part"
            self.warn(f"$ref {reference.removeprefix(str(self._path or ''))} is not followed: {why}")
            return {}
        return part if isinstance(part, dict) else {}

    def _parse(self, text: str, path: Path | None) -> Any:
        """Every reference comes out with the absolute name of its file, so it means the same wherever it is used."""
        try:
            root = json.loads(text, strict=False) if text.lstrip().startswith("{") else parse_yaml(text, repeats=True)
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"is not valid JSON: {error}") from None
        queue, seen = [root], set()
        for part in queue:
            if isinstance(part, dict | list) and id(part) not in seen:
                seen.add(id(part))
                queue += part.values() if isinstance(part, dict) else part
                if path and isinstance(part, dict) and isinstance(part.get("$ref"), str) and "://" not in part["$ref"]:
                    name, _, pointer = part["$ref"].partition("#")
                    part["$ref"] = f"{(path.parent / unquote(name)).resolve() if name else path}#{pointer}"
        return root


def _fetch(url: str) -> str:
    deadline, body = time.monotonic() + FETCH_TIMEOUT_S, bytearray()
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=FETCH_TIMEOUT_S) as reply:
            while chunk := reply.read1(1 << 20):
                body += chunk
                if len(body) > MAX_REPLY or time.monotonic() > deadline:
                    raise ConfigError(
                        f"is larger than {MAX_REPLY >> 20} MiB, or took over {FETCH_TIMEOUT_S} s to fetch"
                    )
            return body.decode(reply.headers.get_content_charset("utf-8")).removeprefix("\ufeff")
    except (OSError, ValueError, LookupError, HTTPException) as error:
        raise ConfigError(f"cannot be fetched: {error}") from None
