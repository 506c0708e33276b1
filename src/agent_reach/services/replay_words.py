"""A replay's findings as sentences."""

from collections.abc import Iterator
from typing import Any

from agent_reach.arguments.wording import brief
from agent_reach.core.messages import Translator

ADMITTED = "admitted"
MAX_QUOTED = 200


def told_difference(what: str, then: Any, now: Any, say: Translator) -> str:
    match what:
        case "admission":
            key = "now_refused" if then == ADMITTED else "now_admitted" if now == ADMITTED else "still_refused"
            return say(f"replay_{key}", then=then.partition(": ")[2], now=now.partition(": ")[2])
        case "args":
            return "\n".join(_argument_changes(then, now, say))
        case "risk" | "gate":
            then = say(f"console_{what}_{then}")
            now = say(f"console_{what}_{now}")
    return say(f"replay_change_{what}", then=then or say("replay_no_tool"), now=now)


def told_coverage(same: list[str], unjudged: dict[str, str], say: Translator) -> list[str]:
    """What was found unchanged, and then what was not judged, with one sentence for each reason."""

    def listed(facts: list[str]) -> str:
        return say("comma").join(say(f"replay_fact_{each}") for each in facts)

    sentences = [say("replay_judged", names=listed(same))] if same else []
    for why in dict.fromkeys(unjudged.values()):
        facts = [fact for fact, each in unjudged.items() if each == why]
        sentences.append(say("replay_unjudged", names=listed(facts), why=say(f"replay_why_{why}")))
    return sentences


def _argument_changes(then: dict[str, Any], now: dict[str, Any], say: Translator) -> Iterator[str]:
    for name in then | now:
        if name not in then or name not in now or then[name] != now[name]:
            kind = "added" if name not in then else "dropped" if name not in now else "changed"
            before = brief(then.get(name), MAX_QUOTED)
            yield say(f"replay_argument_{kind}", name=name, then=before, now=brief(now.get(name), MAX_QUOTED))
