import json

import pytest


@pytest.fixture
def imported(upstream, open_reach, tmp_path):
    """Opens a gateway on a document whose one operation, `op`, is at /api and needs no yes."""

    async def start(
        operation, *, method="post", path="", version="3.0.3", entry=None, credentials=None, settings=None, **more
    ):
        key = "swagger" if version == "2.0" else "openapi"
        paths = {f"/api{path}": {method: {"operationId": "op", **operation}}}
        (tmp_path / "api.json").write_text(json.dumps({key: version, "paths": paths, **more}))
        upstream.answer("api", {})
        source = {
            "openapi": "api.json",
            "base_url": upstream.url,
            "overrides": {"op": {"gate": "none"}},
            **(entry or {}),
        }
        return await open_reach(source, credentials=credentials, **(settings or {}))

    return start
