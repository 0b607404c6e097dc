"""Calls to the coordinator, with the retries and messages of client/connection.cc."""

import ssl
import time
import uuid
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import grpc
from google.protobuf.message import Message

from temper._endpoint import Endpoint
from temper._errors import TemperError, Unavailable, Unimplemented, error_of

VERSION = version("temper-client")
# How long a call that waits keeps trying, so that it outlasts a restart of the coordinator.
PATIENCE_SECONDS = 60.0

_CALL_SECONDS = 30
_RETRY_SECONDS = 2
_AWAY = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.DEADLINE_EXCEEDED)
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", 32 << 20),
    ("grpc.enable_http_proxy", 0),  # A web proxy must not be handed the token.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.keepalive_time_ms", 30_000),  # Notices a peer that vanished.
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.use_local_subchannel_pool", 1),
]

Reply = TypeVar("Reply", bound=Message)


class Connection:
    """One channel to a coordinator. Thread-safe."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.address = endpoint.address
        self._metadata = (("authorization", f"Bearer {endpoint.token}"),)
        if self.address.startswith("tls://"):
            credentials = grpc.ssl_channel_credentials(endpoint.authority or _system_authority())
            target = self.address.removeprefix("tls://")
            self._channel = grpc.secure_channel(target, credentials, _CHANNEL_OPTIONS)
        else:
            self._channel = grpc.insecure_channel(self.address, _CHANNEL_OPTIONS)

    def close(self) -> None:
        self._channel.close()

    def call(self, request: Message, reply: type[Reply], patience: float = 0) -> Reply:
        """Makes the call of client_service.proto that takes `request`.

        A mutating call gets a request id, which makes it idempotent, and is retried if its reply
        is lost. Any call is retried for `patience` seconds, and backs off when rate limited.
        """
        name = request.DESCRIPTOR.name.removesuffix("Request")
        method: grpc.UnaryUnaryMultiCallable[bytes, Reply] = self._channel.unary_unary(
            f"/temper.v1.ClientService/{name}", response_deserializer=reply.FromString
        )
        if hasattr(request, "request_id"):
            request.request_id = uuid.uuid4().hex
            patience = max(patience, _RETRY_SECONDS)
        payload = request.SerializeToString()
        first_failure = None
        while True:
            try:
                return method(payload, timeout=_CALL_SECONDS, metadata=self._metadata)
            except grpc.RpcError as error:
                code, message = error.code(), error.details() or ""
            if code == grpc.StatusCode.RESOURCE_EXHAUSTED and message.startswith("too many calls"):
                patience = max(patience, _RETRY_SECONDS)
            elif code not in _AWAY:
                raise self._explain(code, message)
            first_failure = first_failure or time.monotonic()
            if time.monotonic() - first_failure >= patience:
                raise self._explain(code, message)
            time.sleep(0.2)

    def _explain(self, code: grpc.StatusCode, message: str) -> TemperError:
        if code == grpc.StatusCode.UNIMPLEMENTED:
            return Unimplemented(
                f"the coordinator at {self.address} is too old for this; install Temper "
                f"{VERSION} there"
            )
        if code != grpc.StatusCode.UNAVAILABLE:
            return error_of(code, message)
        if "Connection refused" in message:
            hint = "is `temper up` running?"
        elif self.address.startswith("tls://"):
            hint = "does it serve TLS under that name, and does TEMPER_CA vouch for it?"
        else:
            hint = "is `temper up` running? If it serves TLS, start TEMPER_SERVER with tls://"
        return Unavailable(f"cannot reach the coordinator at {self.address}; {hint} ({message})")


def _system_authority() -> bytes | None:
    """The CLI trusts the system's certificates, while grpcio would trust only its own list."""
    file = ssl.get_default_verify_paths().cafile
    return Path(file).read_bytes() if file else None
