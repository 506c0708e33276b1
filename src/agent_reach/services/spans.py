"""Exports calls and model turns as OpenTelemetry spans. It is imported only when an endpoint is set."""

import asyncio
import threading
import time
from typing import Any

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from agent_reach.core.action import Action
from agent_reach.core.ids import span_id_of, w3c_trace_id
from agent_reach.pipeline.runtime import Runtime
from agent_reach.results.redaction import mask_personal

#: How long a gateway that stops waits for the collector to take its last spans.
FLUSH_S = 3


class _PresetIds(RandomIdGenerator):
    """An id generator that returns the ids set on it.

    A span is created after its call has ended, and must have the ids that were already sent to the other system.
    """

    trace_id = ""
    span_id = ""

    def generate_trace_id(self) -> int:
        return int(self.trace_id, 16)

    def generate_span_id(self) -> int:
        return int(self.span_id, 16) if self.span_id else super().generate_span_id()


class Spans:
    """The OpenTelemetry exporter. It observes finished calls and model turns, and sends a span for each."""

    def __init__(self, runtime: Runtime) -> None:
        resource = Resource.create()
        if str(resource.attributes["service.name"]).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": "agent-reach"}))
        self._runtime = runtime
        self._ids = _PresetIds()
        self._provider = TracerProvider(resource=resource, id_generator=self._ids, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("agent_reach")
        runtime.exports_spans = True
        runtime.observers.append(self._on_call)
        runtime.journal.listeners.append(self._on_event)

    async def close(self) -> None:
        """Flushes for at most `FLUSH_S`, since the exporter would retry a collector that is down without a limit."""
        closing = threading.Thread(target=self._provider.shutdown, name="reach-spans", daemon=True)
        closing.start()
        await asyncio.to_thread(closing.join, FLUSH_S)

    def _on_call(self, action: Action) -> None:
        """Exports a span each time a call waits, is resolved or is repeated. Arguments and results are left out."""
        is_repeat = "replayed" in action.flags or "duplicate" in action.flags
        waits = action.status == "pending" or (action.status == "unknown" and action.task_id)
        is_main = not (is_repeat or waits or action.resolution)
        tool = mask_personal(action.tool)
        error_type = action.error["code"] if action.error else action.status
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.type": "extension",
            "gen_ai.tool.call.id": action.action_id,
            "gen_ai.agent.name": action.agent,
            "gen_ai.conversation.id": action.session and mask_personal(action.session),
            "user.name": action.user and mask_personal(action.user),
            "error.type": error_type if action.failed else None,
            "agent_reach.status": action.status,
            "agent_reach.flags": action.flags,
            "agent_reach.trace_id": action.trace_id,
        }
        parent = action.traceparent
        if action.origin and action.origin.startswith("act_"):
            parent = action.traceparent_below(action.origin)
        self._ids.trace_id = w3c_trace_id(action.trace_id)
        self._ids.span_id = span_id_of(action.action_id) if is_main else ""
        if is_repeat or action.resolution:
            end = time.time()
            took_ms = 0.0
        else:
            end = action.updated_at
            took_ms = action.latency_ms
        self._export(f"execute_tool {tool}", SpanKind.INTERNAL, parent, attributes, end, took_ms)

    def _on_event(self, trace_id: str, event: dict[str, Any]) -> None:
        model = self._runtime.snapshot.settings.model
        if event["type"] == "model_turn" and model:
            attributes = {
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": model.protocol,
                "gen_ai.request.model": event["model"],
                **{f"gen_ai.usage.{side}_tokens": count for side, count in event["tokens"].items()},
            }
            self._ids.trace_id = w3c_trace_id(trace_id)
            self._ids.span_id = ""
            self._export(f"chat {event['model']}", SpanKind.CLIENT, None, attributes, time.time(), event["latency_ms"])

    def _export(
        self, name: str, kind: SpanKind, parent: str | None, attributes: dict[str, Any], end: float, took_ms: float
    ) -> None:
        context = TraceContextTextMapPropagator().extract({"traceparent": parent} if parent else {}, Context())
        given = {key: value for key, value in attributes.items() if value not in (None, [])}
        span = self._tracer.start_span(name, context, kind, given, start_time=int(end * 1e9 - took_ms * 1e6))
        if "error.type" in given:
            span.set_status(StatusCode.ERROR)
        span.end(int(end * 1e9))
