"""A new user's first hour with a real Gitea, and no tuning."""

import base64
import json
import re

import pytest

from agent_reach import Reach
from support.gitea import OWNER, running_gitea
from support.process import cli

REPOSITORY = {"owner": OWNER, "repo": "garden"}
PLANTS = [f"Water bed {n} of the garden" for n in range(1, 43)]
GUIDE = "".join(f"第{n}步：浇水。\n" for n in range(600))


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        server.api.post("/user/repos", json={"name": "garden", "auto_init": True}).raise_for_status()
        content = base64.b64encode(GUIDE.encode()).decode()
        server.api.post(f"/repos/{OWNER}/garden/contents/docs/guide.txt", json={"content": content}).raise_for_status()
        for title in PLANTS:
            server.api.post(f"/repos/{OWNER}/garden/issues", json={"title": title}).raise_for_status()
        yield server


@pytest.fixture(scope="module")
def folder(gitea, tmp_path_factory):
    folder = tmp_path_factory.mktemp("newcomer")
    done = cli("init", "--openapi", f"{gitea.url}/swagger.v1.json", cwd=folder)
    assert done.returncode == 0, done.stderr
    with (folder / ".env").open("a") as file:
        file.write(f"\nAPI_TOKEN={gitea.token}\n")
    return folder


@pytest.fixture
async def reach(folder):
    async with Reach.from_config(folder / "config.yaml") as opened:
        yield opened


def last_arguments(summary, after):
    return json.loads(summary.rpartition(after)[2].splitlines()[0])


def test_a_write_waits_for_a_yes_and_is_then_done_once(gitea, folder):
    comment = json.dumps({**REPOSITORY, "index": 3, "body": "已浇水"})
    held = json.loads(cli("call", "issueCreateComment", comment, "--json", cwd=folder).stdout)
    comments = f"/repos/{OWNER}/garden/issues/3/comments"
    assert (held["status"], gitea.api.get(comments).json()) == ("pending", [])
    assert cli("approve", held["action_id"], cwd=folder).returncode == 0
    assert [each["body"] for each in gitea.api.get(comments).json()] == ["已浇水"]


async def test_pages_lead_through_every_issue(reach):
    first = await reach.call("issueListIssues", REPOSITORY)
    assert ("30 of 42" in first.summary, "partial" in first.flags) == (True, True)
    second = await reach.call(
        "issueListIssues", {**REPOSITORY, **last_arguments(first.summary, "repeat the call with")}
    )
    assert "last page" in second.summary
    assert re.findall(r"Water bed \d+ of the garden", first.summary + second.summary) == PLANTS[::-1]


async def test_a_record_shows_its_own_fields(reach):
    summary = (await reach.call("repoGet", REPOSITORY)).summary
    assert all(fact in summary for fact in ("name: garden", "open_issues_count: 42", f'"login":"{OWNER}"'))


async def test_a_file_is_read_to_its_end(reach):
    action = await reach.call("repoGetRawFile", {**REPOSITORY, "filepath": "docs/guide.txt"})
    read = action.summary
    while "truncated" in action.flags:
        action = await reach.call("reach_raw", last_arguments(action.summary, "reach_raw"))
        read += action.summary
    assert re.findall("第.*", read) == GUIDE.split()


async def test_a_file_is_written_and_read_as_text(reach):
    place = {**REPOSITORY, "filepath": "docs/seeds.txt"}
    held = await reach.call("repoCreateFile", {**place, "content": "text:番茄和豆子"})
    assert (await reach.decide(held.action_id, approve=True)).status == "ok"
    assert (await reach.call("repoGetRawFile", place)).summary == "番茄和豆子"
    assert "番茄和豆子" in (await reach.call("repoGetContents", place)).summary


async def test_administration_and_credentials_wait_for_a_person(reach):
    action = await reach.call("repoGetRunnerRegistrationToken", REPOSITORY)
    assert (action.status, action.risk) == ("pending", "dangerous")
