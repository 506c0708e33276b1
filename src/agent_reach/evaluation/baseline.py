"""An earlier run's scores, which a later run must not fall below."""

from pathlib import Path
from typing import Any

from agent_reach.config.documents import parse_json
from agent_reach.core.errors import ConfigError
from agent_reach.core.files import read_text
from agent_reach.core.model import within
from agent_reach.evaluation.scores import MODEL_SCORES, Scores, score


def read_baseline(path: Path) -> dict[str, float]:
    """The scores in a file that `eval --json` printed, or in one that a person wrote with some of them."""
    with within(str(path)):
        saved = parse_json(read_text(path))
        names = (*score([]), *MODEL_SCORES)
        scores = {name: saved[name] for name in names if isinstance(saved, dict) and saved.get(name) is not None}
        if not scores:
            raise ConfigError(f"holds none of {', '.join(names)}; save a baseline from `agent-reach eval FILE --json`")
        for name, value in scores.items():
            if type(value) not in (int, float) or not 0 <= value <= 1:
                raise ConfigError(f"{name}: must be a number from 0 to 1")
    return scores


def drops(scores: Scores, baseline: dict[str, float]) -> list[dict[str, Any]]:
    """The scores that fell below the baseline. One that the cases no longer measure counts too."""
    return [
        {"figure": name, "baseline": before, "now": now}
        for name, before in baseline.items()
        if (now := scores.get(name)) is None or now < round(before, 4)
    ]
