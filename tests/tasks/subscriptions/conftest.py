from functools import partial

import pytest

from support.subscribing import Feed, Node


@pytest.fixture
def node(tmp_path, upstream):
    """`async with node(*triggers, **settings)`. Several in one test share a store."""
    return partial(Node, tmp_path, upstream)


@pytest.fixture
def feed():
    server = Feed()
    yield server
    server.close()
