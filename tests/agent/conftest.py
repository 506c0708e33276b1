import pytest

from support.model import Model


@pytest.fixture(params=["openai", "anthropic"])
def protocol(request):
    return request.param


@pytest.fixture
def talk(upstream, open_reach):
    """`await talk(turns, *tools, **model settings)` gives the library and its scripted model."""

    async def start(turns, *tools, protocol="openai", note="the notes so far", settings=None, **keys):
        model = Model(upstream, *turns, protocol=protocol, note=note)
        return await open_reach(*tools, model=model.settings(**keys), **(settings or {})), model

    return start
