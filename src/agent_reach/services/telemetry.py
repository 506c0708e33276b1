"""Turns the export of spans on. It stands apart from `spans.py`, so that OpenTelemetry is imported only if wanted."""

import logging
import os
from typing import TYPE_CHECKING

from agent_reach.core.errors import ConfigError, needing
from agent_reach.pipeline.runtime import Runtime

if TYPE_CHECKING:
    from agent_reach.services.spans import Spans

log = logging.getLogger("agent_reach")


def export_spans(runtime: Runtime) -> "Spans | None":
    """The exporter, for the gateway to close, if the standard variables ask for one."""
    wanted = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    refused = (
        os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true" or os.environ.get("OTEL_TRACES_EXPORTER") == "none"
    )
    if wanted and not refused:
        try:
            with needing("otel", "exporting spans"):
                from agent_reach.services.spans import Spans
            return Spans(runtime)
        except (ConfigError, ValueError) as error:  # the variables may be set for every program on the machine
            log.warning("no spans are exported: %s", error)
    return None
