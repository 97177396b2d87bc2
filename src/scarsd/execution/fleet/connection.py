"""Reaching Temporal, and saying what is wrong when it cannot be reached."""

import asyncio
import logging
import os
import re
from datetime import timedelta
from functools import cache
from pathlib import Path

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Fleet
from scarsd.contracts.text import printable
from scarsd.execution.fleet.messages import NodeIdentity

RPC_TIMEOUT = timedelta(seconds=10)
_DENIED = (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED)
_INVALID = (
    RPCStatusCode.INVALID_ARGUMENT,
    RPCStatusCode.OUT_OF_RANGE,
    RPCStatusCode.ALREADY_EXISTS,
    RPCStatusCode.DATA_LOSS,
)
_NOT_READY = (RPCStatusCode.NOT_FOUND, RPCStatusCode.FAILED_PRECONDITION, RPCStatusCode.UNIMPLEMENTED)


class Unreachable(SetupError):
    """Temporal does not answer. Trying again may help."""


class NotReady(SetupError):
    """Temporal says no, as it may for a moment while it starts or fails over. If that lasts, waiting will not help."""


async def connect(fleet: Fleet, root: Path, identity: str) -> Client:
    """Connect, and check the key and the namespace. Paths in the settings are relative to `root`."""
    assert fleet.address
    tls, key = _tls(fleet, root), _api_key(fleet)
    try:
        async with asyncio.timeout(RPC_TIMEOUT.total_seconds()):
            client = await Client.connect(
                fleet.address, namespace=fleet.namespace, api_key=key, tls=tls, identity=identity, runtime=_runtime()
            )
        await nodes(client, fleet.queue)
    except RPCError as error:
        if error.status is RPCStatusCode.NOT_FOUND:
            raise SetupError(
                f"Temporal at {fleet.address} has no namespace {fleet.namespace}. "
                "Create it, or correct fleet.namespace."
            ) from None
        raise explained(fleet, error) from None
    except (RuntimeError, ValueError, TimeoutError) as error:
        raise explained(fleet, error) from None
    return client


async def nodes(client: Client, queue: str) -> list[NodeIdentity]:
    """List each node's latest process. Nodes are found by their workflow polls, which go on while they are busy."""
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    described = await client.workflow_service.describe_task_queue(request, retry=True, timeout=RPC_TIMEOUT)
    found = filter(None, (NodeIdentity.of(poller.identity) for poller in described.pollers))
    latest = {each.queue: each for each in sorted(found, key=lambda each: each.life)}
    return sorted(latest.values(), key=lambda each: each.name)


def is_unknown(error: RPCError) -> bool:
    """Whether the server has no such workflow or activity. A starting server lacks only the namespace."""
    return error.status is RPCStatusCode.NOT_FOUND and "namespace" not in error.message.lower()


def is_permanent(error: RPCError) -> bool:
    """Whether the same request would always get the same answer."""
    return error.status in (*_DENIED, *_INVALID)


def explained(fleet: Fleet, error: Exception) -> SetupError:
    message = str(error)
    if key := os.environ.get(fleet.api_key_env or "", "").strip():
        message = message.replace(key, "[key]")
    # The SDK's text is a nest of Rust's errors, with the cause innermost.
    quoted = re.findall(r'"([^"]+)"|(Invalid\w+\([\w ]+|AlertReceived\(\w+)', message)
    cause = printable("".join(quoted[-1]).replace("(", ": ") if quoted else message or "no answer")[:200]
    status = getattr(error, "status", None)
    if status in _DENIED or re.search("Unauthenticated|PermissionDenied", message):
        return SetupError(
            f"Temporal at {fleet.address} refuses this client ({cause}). "
            f"Check fleet.api_key_env or fleet.tls_cert, and their rights in the namespace {fleet.namespace}."
        )
    if status in (*_INVALID, *_NOT_READY):
        return (SetupError if status in _INVALID else NotReady)(
            f"Temporal at {fleet.address} refuses a request ({cause}). Check that the namespace {fleet.namespace} "
            "exists and is active, and check fleet.queue and the server's version. Then run again."
        )
    tls = "fleet.tls_ca and the other TLS settings" if fleet.uses_tls else "set fleet.tls if it needs TLS"
    return (NotReady if re.search("InvalidCertificate|AlertReceived", message) else Unreachable)(
        f"Temporal at {fleet.address} cannot be reached ({cause}). Start it, or check fleet.address, and {tls}."
    )


def _api_key(fleet: Fleet) -> str | None:
    if fleet.api_key_env is None:
        return None
    if not (key := os.environ.get(fleet.api_key_env, "").strip()):
        raise SetupError(f"{fleet.api_key_env} is not set. Export Temporal's API key, or remove fleet.api_key_env.")
    if not (key.isascii() and key.isprintable()):
        raise SetupError(f"{fleet.api_key_env} holds a character that no key has. Export the key again.")
    return key


def _tls(fleet: Fleet, root: Path) -> TLSConfig | bool:
    def read(setting: str, name: str | None) -> bytes | None:
        if name is None:
            return None
        path = root / os.path.expanduser(name)  # noqa: PTH111 (Path's raises on ~nobody)
        try:
            content = path.read_bytes()
        except OSError as error:
            raise SetupError(f"fleet.{setting}: {path}: {error.strerror}. Name a PEM file on this machine.") from None
        if b"-----BEGIN" not in content:
            raise SetupError(f"fleet.{setting}: {path} is not a PEM file. Convert it with openssl, or name another.")
        return content

    if not fleet.uses_tls:
        return False
    return TLSConfig(
        server_root_ca_cert=read("tls_ca", fleet.tls_ca),
        client_cert=read("tls_cert", fleet.tls_cert),
        client_private_key=read("tls_key", fleet.tls_key),
        domain=fleet.tls_server_name,
    )


@cache
def _runtime() -> Runtime:
    """Make a runtime that logs nothing. The SDK would print each retry over the live view and into `--json`."""
    logger = logging.getLogger("temporalio")
    logger.addHandler(logging.NullHandler())
    logger.propagate = False
    return Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)
