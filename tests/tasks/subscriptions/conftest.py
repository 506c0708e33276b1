from contextlib import closing
from functools import partial

import pytest

from support.mail import certify
from support.subscribing import Feed, Node


@pytest.fixture
def node(tmp_path, upstream):
    """`async with node(*triggers, **settings)`. Several in one test share a store."""
    return partial(Node, tmp_path, upstream)


@pytest.fixture
def feed():
    with closing(Feed()) as server:
        yield server


@pytest.fixture
def secure_feed(tmp_path):
    """Its authority is in `ca.pem`, beside the configuration."""
    with closing(Feed(certify(tmp_path))) as server:
        yield server
