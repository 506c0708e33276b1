"""How long a gRPC server asks its caller to wait."""

import re
from collections.abc import Iterable
from typing import Any

from google.protobuf.any_pb2 import Any as Packed
from google.protobuf.duration_pb2 import Duration
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from agent_reach.web.headers import retry_after

#: The numbers of `google.rpc.Status.details` and `google.rpc.RetryInfo.retry_delay`.
_DETAILS = 3
_RETRY_DELAY = 1


def retry_delay_in(trailers: Iterable[tuple[str, Any]]) -> float | None:
    """In seconds: the longest that gRPC's own pushback, a `google.rpc.RetryInfo` or a proxy's `Retry-After` names."""
    pauses: list[float | None] = []
    for name, value in trailers:
        if name == "grpc-retry-pushback-ms" and re.fullmatch(r"[0-9]{1,11}", str(value)):
            pauses.append(int(value) / 1000)
        elif name == "retry-after":
            pauses.append(retry_after({"Retry-After": value}))
        elif name == "grpc-status-details-bin":
            pauses += _retry_delays(value)
    return max((each for each in pauses if each is not None and each >= 0), default=None)


def _retry_delays(status: bytes) -> list[float]:
    try:
        details = map(Packed.FromString, _members(status, _DETAILS))
        infos = (each.value for each in details if each.TypeName() == "google.rpc.RetryInfo")
        delays = [Duration.FromString(delay) for info in infos for delay in _members(info, _RETRY_DELAY)]
    except DecodeError:
        return []
    return [each.seconds + each.nanos / 1e9 for each in delays]


def _members(message: bytes, number: int) -> list[bytes]:
    """Read by number, which spares a dependency on Google's generated classes."""
    fields: Any = UnknownFieldSet(Empty.FromString(message))
    return [each.data for each in fields if each.field_number == number and isinstance(each.data, bytes)]
