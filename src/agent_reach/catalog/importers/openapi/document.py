"""An OpenAPI document, with the files that it refers to."""

import json
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin

from agent_reach.channels.shared.documents import DocumentLoader, OriginLoader, open_loader
from agent_reach.config.documents import parse_yaml
from agent_reach.config.syntax_hints import json_hint
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import exact_number, pointer_key
from agent_reach.core.messages import Translator
from agent_reach.web.pages import is_page

MAX_HOPS = 32


class OpenApiDocument:
    """A parsed OpenAPI document, which loads referenced files on demand and collects the import's warnings."""

    def __init__(self, loader: DocumentLoader, say: Translator) -> None:
        #: For what the import adds to descriptions.
        self.say = say
        self._loader = loader
        self.url = loader.location if isinstance(loader, OriginLoader) else None
        self.warnings: dict[str, None] = {}
        text, self._address = loader.read_main_text()
        self.root = self._parse(text, self._address)
        self._loaded: dict[str, Any] = {"": self.root}
        if not isinstance(self.root, dict) or not self.root.keys() & {"openapi", "swagger", "paths"}:
            raise ConfigError('is not an OpenAPI document: it has no "openapi" or "swagger" key')
        self.is_swagger = "swagger" in self.root

    @classmethod
    def open(cls, source: str, folder: Path, say: Translator, private: Collection[Path] = ()) -> "OpenApiDocument":
        """No reference may read what is `private`."""
        return cls(open_loader(source, folder, private=private), say)

    @property
    def files(self) -> set[Path]:
        return self._loader.files

    @property
    def served_from(self) -> str | None:
        """Its URL after any redirect."""
        return self.url and self._address

    def security_schemes(self) -> list[dict[str, Any]]:
        return list(self.named_security_schemes().values())

    def named_security_schemes(self) -> dict[str, dict[str, Any]]:
        declared = self.root.get("securityDefinitions") or self.resolve(self.root.get("components")).get(
            "securitySchemes"
        )
        return {str(name): self.resolve(each) for name, each in self.resolve(declared).items()}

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
                self._loaded[name] = None  # one that cannot be read is tried once
                self._loaded[name] = self._parse(*self._loader.read_text(name))
            if (part := self._loaded[name]) is None:
                return {}
            for step in map(pointer_key, pointer.split("/")[1:]):
                part = part[int(step) if isinstance(part, list) else step if step in part else unquote(step)]
        except (ConfigError, LookupError, TypeError, ValueError) as error:
            why = error if isinstance(error, ConfigError) else "there is no such part"
            shown = unquote(reference.removeprefix(urljoin(self._address, "."))).removesuffix("#")
            self.warn(f"$ref {shown} is not followed: {why}")
            return {}
        return part if isinstance(part, dict) else {}

    def _parse(self, text: str, address: str) -> Any:
        """Parses one file, and makes each `$ref` absolute so that it means the same wherever it is used."""
        if is_page(text[:4096].encode(errors="replace"), "html"):
            raise ConfigError("is a web page; give the JSON or YAML that the page shows, such as /openapi.json")
        try:
            is_json = text.lstrip().startswith("{")
            root = json.loads(text, strict=False, parse_float=_number) if is_json else parse_yaml(text, repeats=True)
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"is not valid JSON: {error}{json_hint(error)}") from None
        queue = [root]
        seen = set()
        for part in queue:
            if isinstance(part, dict | list) and id(part) not in seen:
                seen.add(id(part))
                queue += part.values() if isinstance(part, dict) else part
                if isinstance(part, dict) and isinstance(part.get("$ref"), str):
                    part["$ref"] = self._absolute(part["$ref"], address)
        return root

    def _absolute(self, reference: str, address: str) -> str:
        """The main document's own address is left out, since a URL's query may hold a key."""
        name, _, pointer = reference.partition("#")
        with suppress(ValueError):  # which reading it then reports
            name = urljoin(address, name.replace("\\", "/")) if name else address
        return f"{'' if name == self._address else name}#{pointer}"


def _number(text: str) -> float | Decimal:
    """Accepts an out-of-range number, which generators write for "no limit", so that the document still loads."""
    try:
        return exact_number(text)
    except ValueError:
        return float(text)
