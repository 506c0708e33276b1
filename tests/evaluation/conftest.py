import pytest
from typer.testing import CliRunner

from agent_reach.cli import app
from support.people import write_config

TOOLS = [
    {"name": "weather", "description": "Forecast rain and temperature. 天气预报", "aliases": ["sky"]},
    {"name": "stock", "description": "Count units in the warehouse"},
    {"name": "salary", "description": "Show a payslip", "permission": {"required_roles": ["finance"]}},
]


@pytest.fixture
def command(tmp_path):
    def run(*words, code=0):
        words = [*map(str, words), "--config", str(write_config(tmp_path, TOOLS))]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run
