import gzip

import pytest

from agent_reach.channels.shared.content import is_binary

GBK = "名称,数量\r\n螺丝,42\r\n".encode("gbk")


@pytest.mark.parametrize(
    ("content", "media_type", "binary"),
    [
        (GBK, None, False),
        (GBK + b"\x1a", "application/x-sh", False),
        (b"\x1b[31m" + GBK, None, False),
        ("café\f\n".encode("cp1252"), None, False),
        ("name,qty".encode("utf-16-le"), None, False),
        ("name,qty".encode("utf-16-be"), None, False),
        ("货".encode("utf-32"), None, False),
        ("货\n".encode("utf-16-le"), "text/csv", False),
        (b"\xff\xd8\xff\xe0", "image/jpeg", True),
        (gzip.compress(GBK, mtime=0), None, True),
        (bytes(range(256)), "application/vnd.ms-excel", True),
        (bytes(64), None, True),
    ],
)
def test_text_in_another_encoding_is_told_from_binary_data(content, media_type, binary):
    assert is_binary(content, media_type) == binary
