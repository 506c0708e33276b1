import pytest

from agent_reach.core.jsontext import encode
from agent_reach.results.as_file import reply_as_file

GBK_XML = '<?xml version="1.0" encoding="GBK"?><名>螺丝</名>'


@pytest.mark.parametrize(
    ("data", "content_type", "name", "content"),
    [
        ({"a": 1}, None, "r.json", b'{"a":1}'),
        ("ok", "application/json", "r.json", b'"ok"'),
        ("one column", "text/csv", "r.csv", None),
        ("<feed/>", "application/atom+xml", "r.xml", None),
        ("alert(1)", "text/javascript", "r.txt", None),
        ("名称\n螺丝", "text/csv; charset=gbk", "r.csv", "名称\n螺丝".encode("gbk")),
        ("朱镕基", "text/csv; charset=gb2312", "r.csv", "朱镕基".encode("gbk")),
        ("{}\n{}\n", "application/x-ndjson", "r.ndjson", None),
        ("螺丝", "text/csv; charset=ascii", "r.csv", "螺丝".encode("utf-8-sig")),
        (GBK_XML, None, "r.xml", GBK_XML.encode("gbk")),
        ('sku,note\r\n1,"a,\nb"\r\n', None, "r.csv", None),
        ("<!DOCTYPE html><p>Down", None, "r.html", None),
        ("Done, thanks.\nBye, now.", None, "r.txt", None),
    ],
)
def test_a_reply_is_saved_as_what_it_was(data, content_type, name, content):
    file = reply_as_file("r", encode(data), content_type)
    assert (file.name, file.content) == (name, content or data.encode())
