"""A real gRPC server on loopback, whose messages are built here rather than by protoc."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    field_mask_pb2,
    message_factory,
    struct_pb2,
    text_format,
    timestamp_pb2,
    wrappers_pb2,
)
from grpc_reflection.v1alpha import reflection

FILE = text_format.Parse(
    """
    name: "shop.proto" package: "shop" syntax: "proto3" dependency: "google/protobuf/timestamp.proto"
    dependency: "google/protobuf/field_mask.proto" dependency: "google/protobuf/struct.proto"
    dependency: "google/protobuf/wrappers.proto"
    message_type {
      name: "Payment"
      field { name: "total" number: 1 type: TYPE_DOUBLE }
      field { name: "weight" number: 2 type: TYPE_FLOAT }
      field { name: "cents" number: 3 type: TYPE_INT64 }
      field { name: "tip" number: 4 type: TYPE_MESSAGE type_name: ".google.protobuf.DoubleValue" }
      field { name: "extra" number: 5 type: TYPE_MESSAGE type_name: ".google.protobuf.Value" }
      field { name: "order_ids" number: 6 type: TYPE_INT32 label: LABEL_REPEATED }
    }
    message_type {
      name: "Order"
      field { name: "text" number: 1 type: TYPE_STRING }
      field { name: "unit_count" number: 2 type: TYPE_INT32 }
      field { name: "tags" number: 3 type: TYPE_STRING label: LABEL_REPEATED }
      field { name: "due" number: 4 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
      field { name: "payment" number: 5 type: TYPE_MESSAGE type_name: ".shop.Payment" }
      field { name: "update_mask" number: 6 type: TYPE_MESSAGE type_name: ".google.protobuf.FieldMask" }
    }
    service {
      name: "Orders"
      method { name: "Place" input_type: ".shop.Order" output_type: ".shop.Order" }
      method { name: "Watch" input_type: ".shop.Order" output_type: ".shop.Order" server_streaming: true }
    }""",
    descriptor_pb2.FileDescriptorProto(),
)
DESCRIPTOR_SET = descriptor_pb2.FileDescriptorSet(file=[FILE]).SerializeToString()
POOL = descriptor_pool.DescriptorPool()
for module in (timestamp_pb2, field_mask_pb2, struct_pb2, wrappers_pb2):
    POOL.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
POOL.Add(FILE)
Order = message_factory.GetMessageClass(POOL.FindMessageTypeByName("shop.Order"))


class Shop:
    """`Place` echoes its order, unless the text is a status's name, `hang` or `huge`."""

    def __init__(self, *, port=0, reflects=True, credentials=None):
        self.received = []
        self.release = threading.Event()
        #: What each answer carries.
        self.details = "库存不足"
        self.trailers = ()
        self._server = grpc.server(ThreadPoolExecutor(8))
        place = grpc.unary_unary_rpc_method_handler(self._place, Order.FromString, Order.SerializeToString)
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("shop.Orders", {"Place": place})])
        if reflects:
            reflection.enable_server_reflection(["shop.Orders"], self._server, POOL)
        address = f"127.0.0.1:{port}"
        add = self._server.add_secure_port if credentials else self._server.add_insecure_port
        self.port = add(address, credentials) if credentials else add(address)
        self._server.start()

    def _place(self, order, context):
        self.received.append({**dict(context.invocation_metadata()), "peer": context.peer()})
        context.set_trailing_metadata(self.trailers)
        if order.text in grpc.StatusCode.__members__:
            context.abort(grpc.StatusCode[order.text], self.details)
        if order.text == "hang":
            self.release.wait(30)
        return Order(text="x" * (33 << 20)) if order.text == "huge" else order

    def close(self):
        self.release.set()
        self._server.stop(None).wait()


def execution(port, scheme="grpc://", **keys):
    endpoint = f"{scheme}127.0.0.1:{port}"
    return {"channel": "rpc", "protocol": "grpc", "endpoint": endpoint, "method": "shop.Orders/Place", **keys}
