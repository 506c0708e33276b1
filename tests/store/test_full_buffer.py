"""While the store is away, plain records may be dropped, but no audit record is."""

from agent_reach.app.gateway import Gateway
from agent_reach.config.loader import load_config
from agent_reach.core.call import Call
from agent_reach.core.jsontext import decode
from agent_reach.store.audit import Audit
from agent_reach.store.write_buffer import MAX_BYTES
from support.line import Line
from support.people import write_config

MIB = 1 << 20


async def test_each_denial_that_was_answered_is_in_the_chain(tmp_path, upstream, postgres_url):
    line = Line(f"{postgres_url}?sslmode=disable")
    tools = [upstream.tool("payroll", permission={"required_roles": ["finance"]})]
    async with Gateway(load_config(write_config(tmp_path, tools, store=line.url))) as gateway:
        mei = gateway.snapshot.directory.caller("mei")

        async def call(tool, size):
            return (await gateway.call(Call(tool, {"text": "x" * size}, mei))).status

        line.cut()
        for _ in range(MAX_BYTES // (8 * MIB) + 2):
            await call("no_such_tool", 8 * MIB)
        answers = [await call("payroll", 1)]
        while answers[-1] == "denied":
            answers.append(await call("payroll", 8 * MIB))
        line.restore()
        await gateway.runtime.journal.buffer.flush()
        await gateway.runtime.journal.buffer.flush()
        statuses = [decode(each).get("status") async for each in Audit(gateway.database).export()]
    assert answers[-1] == "error" and statuses.count("denied") == len(answers) - 1 > 1
