"""A reply is read in the encoding that it names, and one that cannot be read says so."""

import pytest

from support.upstream import Answer

SITE = "杭州镕三号库"


def xml(declared, site=SITE):
    return f'<?xml version="1.0" encoding="{declared}"?><site>{site}</site>'


@pytest.fixture
def read(open_reach, upstream):
    async def call(body, media_type, **settings):
        tool = upstream.tool("read", Answer(body, headers={"Content-Type": media_type}))
        return await (await open_reach(tool, **settings)).call("read", {})

    return call


@pytest.mark.parametrize(
    ("text", "codec", "media_type"),
    [
        (xml("GBK"), "gbk", "application/xml"),
        (xml("gb2312", "𠀀"), "gb18030", "text/plain"),
        ("\r\n" + xml("x-gbk").replace('"', "'"), "gbk", "application/atom+xml"),
        (xml("ISO-8859-1", "Ã©"), "latin-1", "text/xml"),
        (xml("Windows-31J", "倉庫①"), "cp932", None),
        (xml("UTF-16BE"), "utf-16-be", "text/xml"),
        (xml("utf-16"), "utf-8", "text/xml"),
        (xml("GBK"), "utf-8", "text/xml; charset=utf-8"),
        (xml("GBK"), "utf-8-sig", "text/xml; charset=gbk"),
        (xml("UTF-16"), "utf-16", "application/xml; charset=utf-8"),
        (SITE, "utf-16", "text/csv"),
        (SITE, "utf-16-le", "text/csv; charset=utf-16"),
        (SITE, "utf-32", "text/csv; charset=utf-32"),
    ],
)
async def test_a_mark_wins_over_the_charset_and_that_over_the_declaration(read, text, codec, media_type):
    action = await read(text.encode(codec), media_type)
    assert (action.output, action.warnings) == (text, [])


async def test_json_in_utf_16_is_data(read):
    assert (await read('{"名": 1}'.encode("utf-16"), "application/json")).output == {"名": 1}


@pytest.mark.parametrize(
    ("body", "media_type", "cause"),
    [
        (SITE.encode("gbk"), "text/csv", "not UTF-8 text"),
        ("qty".encode("utf-16-le"), "text/plain", "UTF-16 without a byte-order mark"),
        (SITE.encode("utf-32"), "text/plain", "UTF-32LE"),
        (xml("Klingon").encode(), "text/xml", 'unknown encoding "Klingon"'),
        (b"qty", "text/plain; charset=zlib", 'unknown encoding "zlib"'),
    ],
)
async def test_a_body_that_cannot_be_decoded_says_why(read, body, media_type, cause):
    action = await read(body, media_type)
    assert action.output is None
    assert cause in action.summary and "Done" not in action.summary


async def test_the_cause_is_told_in_chinese(read):
    assert "不是 UTF-8 文本" in (await read(SITE.encode("gbk"), "text/csv", language="zh")).summary
