import threading

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from support.people import FOR_MEI, write_config
from support.process import cli
from support.upstream import Answer
from support.waiting import soon


async def test_a_calls_span_is_the_parent_that_the_other_system_sees(open_reach, upstream, monkeypatch):
    upstream.answer("v1", Answer(b""))
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", upstream.url)
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "20")
    reach = await open_reach(upstream.tool("look"), upstream.write("pay", Answer(status=400), exists="look"))
    await reach.decide((await reach.call("pay", trace_id="any name", **FOR_MEI)).action_id, approve=True, user="mei")

    def exported():
        batches = (ExportTraceServiceRequest.FromString(each.body) for each in upstream.got("v1"))
        spans = [span for batch in batches for span in batch.resource_spans[0].scope_spans[0].spans]
        return len(spans) == 4 and spans

    look, waiting, _, paid = await soon(exported)
    assert upstream.got("pay")[0].headers["traceparent"] == f"00-{paid.trace_id.hex()}-{paid.span_id.hex()}-01"
    assert (look.parent_span_id, waiting.trace_id) == (paid.span_id, paid.trace_id)
    facts = {each.key: each.value.string_value for each in paid.attributes}
    assert (paid.name, facts["gen_ai.tool.name"], facts["error.type"]) == ("execute_tool pay", "pay", "400")


async def test_nothing_is_added_when_it_is_off(open_reach, upstream):
    await (await open_reach(upstream.tool("look"))).call("look")
    assert "traceparent" not in upstream.received[0].headers


def test_a_command_does_not_wait_out_a_silent_collector(upstream, tmp_path):
    upstream.answer("v1", Answer(b"", after=(release := threading.Event())))
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": upstream.url, "OTEL_EXPORTER_OTLP_TIMEOUT": "20"}
    done = cli("call", "look", "--config", write_config(tmp_path, [upstream.tool("look")]), env=env)
    release.set()
    assert (done.returncode, done.stderr, len(upstream.got("v1"))) == (0, "", 1)  # the exporter never timed out
