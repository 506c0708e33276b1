"""A gRPC method's messages, from a descriptor set or the server's reflection."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError, EncodeError
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse

from agent_reach.core.errors import ConfigError, did_you_mean

MAX_FILES = 1000
_WELL_KNOWN = re.compile(r"google/protobuf/(\w+)\.proto")
Metadata = Sequence[tuple[str, str]]


class GrpcMethod:
    """A unary gRPC method, which converts its request from JSON and its response to JSON."""

    def __init__(self, files: Iterable[FileDescriptorProto], service: str, name: str) -> None:
        """Raises ValueError."""
        self._pool = _pool({file.name: file for file in files})
        try:
            methods = self._pool.FindServiceByName(service).methods_by_name
        except KeyError:
            raise ValueError(f'there is no service named "{service}"') from None
        if name not in methods:
            raise ValueError(f'{service} has no method named "{name}"{did_you_mean(name, methods)}')
        method = methods[name]
        if method.client_streaming or method.server_streaming:
            raise ValueError(f"{name} streams, and only unary methods can be called")
        self.input_type = method.input_type
        self._input = message_factory.GetMessageClass(method.input_type)
        self._output = message_factory.GetMessageClass(method.output_type)

    def encode(self, params: dict[str, Any]) -> bytes:
        """Raises ValueError."""
        try:
            return json_format.ParseDict(params, self._input(), descriptor_pool=self._pool).SerializeToString()
        except (json_format.Error, EncodeError, TypeError) as error:
            raise ValueError(" ".join(str(error).split())[:500]) from None

    def decode(self, content: bytes) -> Any:
        """Fields at their default are shown, since a code of 0 and an empty list are answers. Raises ValueError."""
        try:
            return json_format.MessageToDict(
                self._output.FromString(content),
                always_print_fields_with_no_presence=True,
                preserving_proto_field_name=True,
                descriptor_pool=self._pool,
            )
        except (json_format.Error, DecodeError, TypeError, RecursionError) as error:
            raise ValueError(str(error)[:500]) from None


def from_file(path: Path, service: str, name: str) -> GrpcMethod:
    try:
        return GrpcMethod(FileDescriptorSet.FromString(path.read_bytes()).file, service, name)
    except OSError as error:
        raise ConfigError(f"descriptor_set: {path} cannot be read: {error.strerror}") from None
    except DecodeError:
        advice = "make one with protoc --include_imports --descriptor_set_out"
        raise ConfigError(f"descriptor_set: {path.name} is not a descriptor set; {advice}") from None
    except ValueError as error:
        raise ConfigError(f"descriptor_set: {error}") from None


async def by_reflection(channel: grpc.aio.Channel, metadata: Metadata, service: str, name: str) -> GrpcMethod:
    """Raises ValueError or AioRpcError. Both versions of reflection have the same messages."""
    try:
        files = await _reflect(channel, metadata, "v1", service)
    except grpc.aio.AioRpcError as error:
        if error.code() != grpc.StatusCode.UNIMPLEMENTED:
            raise
        files = await _reflect(channel, metadata, "v1alpha", service)
    return GrpcMethod(files, service, name)


async def _reflect(
    channel: grpc.aio.Channel, metadata: Metadata, version: str, service: str
) -> list[FileDescriptorProto]:
    # One question a call. Writing to a stream that the server has already refused would hide its status.
    ask: Any = channel.unary_stream(f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
    files: dict[str, FileDescriptorProto] = {}
    question = ServerReflectionRequest(file_containing_symbol=service)
    asked = set[str]()
    while True:
        call = ask(question.SerializeToString(), metadata=metadata)
        try:
            async for content in call:
                found = ServerReflectionResponse.FromString(content).file_descriptor_response.file_descriptor_proto
                files |= {file.name: file for file in map(FileDescriptorProto.FromString, found)}
                if len(files) + len(asked) > MAX_FILES:
                    raise ValueError(f"it takes more than {MAX_FILES} files")
        except DecodeError as error:
            raise ValueError(str(error)) from None
        finally:
            call.cancel()
        lacking = {name for file in files.values() for name in file.dependency} - files.keys() - asked
        if not lacking:
            return list(files.values())
        name = lacking.pop()
        asked.add(name)
        question = ServerReflectionRequest(file_by_filename=name)


def _pool(files: dict[str, FileDescriptorProto]) -> Any:
    """A pool of its own, so that two servers may give one name different meanings."""
    pool = descriptor_pool.DescriptorPool()
    added = set()

    def add(name: str) -> None:
        if name not in added:
            added.add(name)
            file = files[name] if name in files else _well_known(name)
            for dependency in file.dependency:
                add(dependency)
            pool.Add(file)

    try:
        for name in files:
            add(name)
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None
    return pool


def _well_known(name: str) -> FileDescriptorProto:
    if known := _WELL_KNOWN.fullmatch(name):
        with suppress(ImportError):
            module = import_module(f"google.protobuf.{known[1]}_pb2")
            return FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
    raise ValueError(f"{name} is imported but not included; protoc adds it with --include_imports")
