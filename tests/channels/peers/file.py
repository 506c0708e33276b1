from contextlib import contextmanager

from support.faults import MARKER, Local
from support.upstream import schema


@contextmanager
def write(folder):
    (folder / "there").mkdir()
    roots = {None: "there", "down": "absent"}
    yield Local(
        {fault: {"channel": "file", "operation": "write", "root": root} for fault, root in roots.items()},
        keys={"input_schema": schema(path="string", content="string")},
        args={"path": "note.txt", "content": MARKER},
    )


CASES = {"file": write}
