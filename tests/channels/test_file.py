import asyncio
import os

import pytest


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def files(open_reach, root):
    def tool(operation, keys):
        execution = {"channel": "file", "root": "root", "operation": operation, **keys}
        return {"name": operation, "gate": "none", "execution": execution}

    return lambda **keys: open_reach(*(tool(each, keys) for each in ("read", "list", "write")))


async def test_what_is_written_is_listed_and_read(files, root):
    reach = await files()
    written = await reach.call("write", {"path": "新/说明.txt", "content": "你好\r\n"})
    assert written.output == {"path": "新/说明.txt", "size": 8}
    assert (await reach.call("read", {"path": "新/说明.txt"})).output == "你好\r\n"
    assert [(row["name"], row["type"]) for row in (await reach.call("list")).output] == [("新", "folder")]
    assert [(row["name"], row["size"]) for row in (await reach.call("list", {"path": "新"})).output] == [
        ("说明.txt", 8)
    ]


async def test_no_path_or_link_leads_out(files, root, tmp_path):
    (outside := tmp_path / "root-other").mkdir()
    (outside / "a").write_text("hidden")
    for name, target in {"file": outside / "a", "folder": outside, "dangling": outside / "new"}.items():
        (root / name).symlink_to(target)
    reach = await files()
    for path in ["../root-other/a", str(outside / "a"), "file", "folder", "folder/a", "folder/b/c", "dangling", "a\0"]:
        for operation in ("read", "list", "write"):
            assert (await reach.call(operation, {"path": path, "content": "x"})).status == "param_error", path
    assert (await reach.call("list")).output == []
    assert [(each.name, each.read_text()) for each in outside.iterdir()] == [("a", "hidden")]


async def test_a_link_within_is_followed_and_the_mode_is_kept(files, root):
    (root / "real").touch(0o640)
    (root / "link").symlink_to(root / "real")
    await (await files()).call("write", {"path": "link", "content": "new"})
    assert ((root / "real").read_text(), (root / "real").stat().st_mode & 0o777) == ("new", 0o640)
    assert sorted(each.name for each in root.iterdir()) == ["link", "real"] and (root / "link").is_symlink()


async def test_the_gateways_own_files_are_out_of_reach(files):
    reach = await files(root=".")
    for path in ("config.yaml", ".reach/secret.key"):
        for operation in ("read", "write"):
            assert (await reach.call(operation, {"path": path, "content": "x"})).status == "param_error"
    assert [row["name"] for row in (await reach.call("list")).output] == ["root"]


async def test_a_reader_never_sees_half_a_write(files, root):
    reach = await files()
    seen = set()
    (root / "a").write_text("0" * 200_000)
    writes = asyncio.gather(*(reach.call("write", {"path": "a", "content": n * 200_000}) for n in "12345"))
    while not writes.done():
        text = (root / "a").read_text()
        seen.add((len(text), len(set(text))))
        await asyncio.sleep(0)
    assert (seen, {each.status for each in await writes}) == ({(200_000, 1)}, {"ok"})


async def test_encodings_and_binary_files(files, root):
    (root / "bom.csv").write_text("货", "utf-8-sig")
    (root / "a.png").write_bytes(b"\x89PNG\0")
    plain = await files()
    chinese = await files(encoding="gbk")
    assert (await plain.call("read", {"path": "bom.csv"})).output == "货"
    await chinese.call("write", {"path": "old.txt", "content": "货"})
    assert (root / "old.txt").read_bytes() == "货".encode("gbk")
    assert (await chinese.call("read", {"path": "old.txt"})).output == "货"
    assert (await chinese.call("write", {"path": "old.txt", "content": "😀"})).status == "param_error"
    assert "not utf-8 text" in (await plain.call("read", {"path": "old.txt"})).summary
    picture = await plain.call("read", {"path": "a.png"})
    assert (picture.artifacts[0]["media_type"], await plain.artifact(picture.action_id)) == ("image/png", b"\x89PNG\0")


async def test_what_cannot_be_read_says_why(files, root):
    os.mkfifo(root / "pipe")
    (root / "loop").symlink_to("loop")
    with (root / "huge").open("wb") as file:
        file.truncate(33 << 20)
    reach = await files()
    for path, code in {"absent": "not_found", "pipe": "not_a_file", "loop": "not_a_file", "huge": "too_large"}.items():
        action = await reach.call("read", {"path": path})
        assert (action.error["code"], str(root) in action.summary) == (code, False)
    for args in ({}, {"path": "", "content": "x"}, {"path": "a"}, {"path": "a/", "content": "x"}):
        assert (await reach.call("write", args)).status == "param_error"


def xml(declared):
    return f'<?xml version="1.0" encoding="{declared}"?><货/>'


@pytest.mark.parametrize(
    ("text", "content", "keys"),
    [
        ("货,1", "\ufeff货,1".encode("utf-16-le"), {}),
        ("货,1", "\ufeff货,1".encode("utf-16-be"), {}),
        ("货,1", "货,1".encode("utf-8-sig"), {"encoding": "gbk"}),
        ("货,1", "货,1".encode("utf-32"), {"encoding": "utf-32"}),
        (xml("GBK"), xml("GBK").encode("gbk"), {}),
        (xml("UTF-8"), xml("UTF-8").encode(), {"encoding": "gbk"}),
    ],
)
async def test_a_file_is_read_in_the_encoding_that_it_names(files, root, text, content, keys):
    (root / "a").write_bytes(content)
    assert (await (await files(**keys)).call("read", {"path": "a"})).output == text


async def test_text_that_cannot_be_read_is_an_error_that_names_the_encoding(files, root):
    gbk = "螺丝,42\n".encode("gbk")
    cases = {
        **dict.fromkeys(["a.csv", "a.txt", "a.json", "a.sql", "a.unheard-of", "README"], (gbk, "not utf-8 text")),
        "wide.log": ("name,42".encode("utf-16-le"), "UTF-16 without a byte-order mark"),
        "cut": ("螺丝".encode("utf-16")[:-1], "UTF-16LE"),
        "wider": ("\ufeff螺丝".encode("utf-32-be"), "UTF-32BE"),
        "wider.txt": ("\ufeff螺丝".encode("utf-32-le"), "UTF-32LE"),
        "a.xml": (xml("Big5").encode() + b"\xff", "not Big5 text"),
    }
    reach = await files()
    for name, (content, cause) in cases.items():
        (root / name).write_bytes(content)
        action = await reach.call("read", {"path": name})
        assert action.status == "error" and cause in action.summary, action.summary


async def test_an_empty_or_binary_file_is_told_as_such(files, root):
    (root / "empty.txt").touch()
    (root / "core").write_bytes(bytes(range(256)))
    reach = await files()
    empty = await reach.call("read", {"path": "empty.txt"})
    binary = await reach.call("read", {"path": "core"})
    assert (empty.status, empty.output, empty.summary) == ("ok", "", "empty.txt is empty.")
    assert binary.summary.startswith("core is not utf-8 text, so it is kept as a file.")
    assert await reach.artifact(binary.action_id) == bytes(range(256))


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("keys", [{}, {"encoding": "utf-16"}, {"encoding": "gb18030"}])
async def test_a_rewrite_keeps_the_mark_and_its_encoding(files, root, codec, keys):
    (root / "a").write_bytes("\ufeff旧".encode(codec))
    reach = await files(**keys)
    for content in ("新", "\ufeff新"):
        written = await reach.call("write", {"path": "a", "content": content})
        assert (root / "a").read_bytes() == "\ufeff新".encode(codec)
        assert written.output["size"] == (root / "a").stat().st_size


@pytest.mark.parametrize(
    ("content", "keys", "written"),
    [
        ("货", {}, "货".encode()),
        ("\ufeff货", {}, "货".encode("utf-8-sig")),
        ("\ufeff货", {"encoding": "utf-8-sig"}, "货".encode("utf-8-sig")),
        (xml("GBK"), {}, xml("GBK").encode("gbk")),
        (xml("UTF-16"), {}, xml("UTF-16").encode("utf-16")),
        (xml("UTF-8"), {"encoding": "gbk"}, xml("UTF-8").encode()),
        (xml("UTF-8"), {"encoding": "utf-8-sig"}, xml("UTF-8").encode("utf-8-sig")),
    ],
)
async def test_a_new_file_is_written_as_it_or_the_tool_declares(files, root, content, keys, written):
    await (await files(**keys)).call("write", {"path": "a", "content": content})
    assert (root / "a").read_bytes() == written


async def test_xml_is_not_written_in_an_encoding_that_it_does_not_declare(files, root):
    old = "\ufeff<old/>".encode("utf-16-be")
    (root / "marked").write_bytes(old)
    reach = await files()
    for path, declared in [("marked", "GBK"), ("new", "ISO-8859-1"), ("new", "Klingon")]:
        action = await reach.call("write", {"path": path, "content": xml(declared)})
        assert action.status == "param_error" and declared in action.summary
    assert [each.read_bytes() for each in root.iterdir()] == [old]
    await reach.call("write", {"path": "marked", "content": xml("UTF-16")})
    assert (root / "marked").read_bytes() == f"\ufeff{xml('UTF-16')}".encode("utf-16-be")
