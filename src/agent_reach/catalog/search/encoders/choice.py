"""Which encoders the configuration asks for."""

from pathlib import Path

from agent_reach.catalog.search.encoders import Encoder
from agent_reach.catalog.search.encoders.local import LocalEncoder
from agent_reach.catalog.search.encoders.remote import RemoteEncoder
from agent_reach.channels.base import Context
from agent_reach.config.settings import EmbeddingsEndpoint, SemanticRouter

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
#: Small, and clearly better between English queries and English tools. It is not loaded for a Chinese catalogue.
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"


def encoders_for(router: SemanticRouter, context: Context) -> list[Encoder]:
    if not router.enabled:
        return []
    if router.model is None:
        return [LocalEncoder(MULTILINGUAL), LocalEncoder(ENGLISH, english_only=True)]
    if isinstance(router.model, EmbeddingsEndpoint):
        return [RemoteEncoder(router.model, context.web, context.secrets)]
    folder = context.folder / Path(router.model).expanduser()
    return [LocalEncoder(str(folder) if folder.is_dir() else router.model)]
