from contextlib import contextmanager

from support.faults import Local


@contextmanager
def command(folder):
    scripts = {None: 'echo "$1"', "hangs": "sleep 60", "dies": "kill -9 $$"}
    commands = {fault: ["sh", "-c", script, "sh", "{text}"] for fault, script in scripts.items()}
    commands["down"] = [str(folder / "absent"), "{text}"]
    yield Local({fault: {"channel": "cli", "command": words} for fault, words in commands.items()})


CASES = {"cli": command}
