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
    reach, seen = await files(), set()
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
    plain, chinese = await files(), await files(encoding="gbk")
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
