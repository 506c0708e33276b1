"""Where `init` takes an API to be. Nothing here connects to anything."""

import pytest

from agent_reach.catalog.importers.openapi.address import guess_address

LOCAL = "http://127.0.0.1:3000"


@pytest.mark.parametrize(
    ("listed", "address"),
    [
        ("https://api.shop.test/v1", "https://api.shop.test/v1"),
        ("http://api.shop.test/v1 https://api.shop.test/v1", "https://api.shop.test/v1"),
        ("//api.shop.test/v1", "https://api.shop.test/v1"),
        ("http://localhost:9000/v1 https://api.shop.test/v1", "http://localhost:9000/v1"),
        ("/v1", None),
        ("/v1 https://shop.test/v1", None),
        ("https://api.example.com/v1", None),
        ("https://your-domain.shop.test", None),
        ("https://{tenant}.shop.test/v1", None),
        ("http://localhost:port/v1", None),
    ],
)
def test_a_file_is_believed_unless_it_names_no_real_server(listed, address):
    assert guess_address(listed.split(), None, None, lambda _: False).url == address


@pytest.mark.parametrize(
    ("listed", "source", "address"),
    [
        ("/v1", f"{LOCAL}/api.json", f"{LOCAL}/v1"),
        ("v1", f"{LOCAL}/shop/api.json", f"{LOCAL}/shop/v1"),
        ("https://127.0.0.1:3000/v1 http://127.0.0.1:3000/v1", f"{LOCAL}/api.json", f"{LOCAL}/v1"),
        ("https://127.0.0.1:3000/v1", f"{LOCAL}/api.json", f"{LOCAL}/v1"),
        (f"https://api.shop.test/v2 {LOCAL}/v1", f"{LOCAL}/api.json", f"{LOCAL}/v1"),
        ("https://api.shop.test/v1", f"{LOCAL}/api.json", f"{LOCAL}/v1"),
        ("https://api.example.com/v1", f"{LOCAL}/api.json", LOCAL),
        ("http://localhost:8080/v1", f"{LOCAL}/api.json", f"{LOCAL}/v1"),
        # Something listens on 9000.
        ("http://localhost:9000/v1", f"{LOCAL}/api.json", "http://localhost:9000/v1"),
        ("http://localhost:9000/v1", f"{LOCAL}/v1/api.json", f"{LOCAL}/v1"),
        ("http://localhost:9000/v1", "https://shop.test/api.json", "https://shop.test/v1"),
        ("http://backend:8080/v1", "https://shop.test/api.json", "https://shop.test/v1"),
        ("http://shop.test/v1", "https://shop.test/api.json", "https://shop.test/v1"),
        ("https://shop.test/v1", "http://shop.test/api.json", "https://shop.test/v1"),
        ("https://shop.test/v1", "http://shop.test:3000/api.json", "http://shop.test:3000/v1"),
        ("https://api.shop.test/v1", "https://docs.shop.test/api.json", "https://api.shop.test/v1"),
        ("https://shop.test/v1", "https://staging.shop.test/v1/api.json", "https://staging.shop.test/v1"),
        ("https://vendor.test/v1", "https://git.company.test/api.json", None),
        ("https://vendor.co.uk/v1", "https://company.co.uk/api.json", None),
        # Redirects
        ("/v1", "http://shop.test/a > https://www.shop.test/a", "https://www.shop.test/v1"),
        ("/v1", "https://shop.test/a > http://shop.test/a", "https://shop.test/v1"),
        ("/v1", "https://shop.test/a > https://cdn.files.test/a", "https://shop.test/v1"),
    ],
)
def test_the_origin_that_served_a_document_wins_over_a_server_that_cannot_be_meant(listed, source, address):
    source, _, served_from = source.partition(" > ")
    assert guess_address(listed.split(), source, served_from or source, lambda url: url.port == 9000).url == address
