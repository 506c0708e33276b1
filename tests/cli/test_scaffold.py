import subprocess
import sys

import pytest


def run(folder, *command):
    return subprocess.run([sys.executable, "-m", *command], cwd=folder, capture_output=True, text=True)


def test_a_new_connector_passes_its_test_plugs_in_and_is_never_overwritten(tmp_path):
    made = run(tmp_path, "agent_reach", "init", "--connector", "item-query")
    tested = run(tmp_path, "pytest", "-q", "connectors/item-query")
    assert "2 passed" in tested.stdout, tested.stdout + made.stderr
    (tmp_path / "config.yaml").write_text(f"registry:\n{made.stdout.splitlines()[-1]}")
    assert "1 tool" in run(tmp_path, "agent_reach", "check").stdout
    (readme := tmp_path / "connectors/item-query/README.md").write_text("mine")
    assert run(tmp_path, "agent_reach", "init", "--connector", "item-query").returncode and readme.read_text() == "mine"


@pytest.mark.parametrize("name", ["../up", "reach_raw", ""])
def test_a_name_that_cannot_be_a_tools_is_refused(tmp_path, name):
    refused = run(tmp_path, "agent_reach", "init", "--connector", name)
    assert "cannot name a connector" in refused.stderr and not list(tmp_path.iterdir())
