import pytest

from support.model import Model


@pytest.fixture(params=["openai", "responses", "anthropic"])
def protocol(request):
    return request.param


@pytest.fixture
def talk(upstream, open_reach):
    """`await talk(turns, *tools, **model settings)` gives the library and its scripted model."""

    async def start(turns, *tools, protocol="openai", note="the notes so far", thought=None, settings=None, **keys):
        model = Model(upstream, *turns, protocol=protocol, note=note, thought=thought)
        return await open_reach(*tools, model=model.settings(**keys), **(settings or {})), model

    return start


@pytest.fixture(params=["plain", "streamed"])
def say(request):
    """`await say(reach, message)` gives the Chat, which the model's server is asked to stream or not."""

    async def send(reach, message, **keys):
        if request.param == "plain":
            return await reach.chat(message, **keys)
        return [event async for event in reach.chat_stream(message, **keys)][-1].data

    return send
