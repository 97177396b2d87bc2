"""The MCP server through which a program calls a job's tools.

It runs nothing. The worker reads each call in the program's own output, runs it, and leaves the output here under the
call's id. MCP's SDK would bring an event loop and a web server into the worker, for three methods.
"""

import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from scarsd import __version__
from scarsd.worker.tools.schemas import Schema

# Not "scarsd", as users name `scarsd mcp`: Codex would merge the two entries.
NAME = "scarsd_job"
TOKEN_VARIABLE = "SCARSD_TOOLS_TOKEN"  # Not an argument, which every user of the machine could read.
Json = dict[str, Any]
_NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}
# Or Claude Code moves a long output to a file, which the model cannot read.
_WHOLE_OUTPUT = {"anthropic/maxResultSizeChars": 500_000}


class Loopback(ThreadingHTTPServer):
    """Serves on a free port for the length of a `with` block."""

    def __init__(self, handler: type[BaseHTTPRequestHandler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class ToolServer(Loopback):
    def __init__(self, tools: list[Schema], id_field: str) -> None:
        """`id_field` is where, in a call's `_meta`, the program puts the id that the model gave it."""
        super().__init__(_Handler)
        self.token = secrets.token_urlsafe()
        self.tools = [tool["function"] for tool in tools]
        self._id_field = id_field
        self.waiting: set[str] = set()
        """The ids of the calls that have come, and have no output yet."""
        self._outputs: dict[str, str] = {}
        self._answered = threading.Condition()

    def answer(self, call_id: str, output: str) -> None:
        with self._answered:
            self._outputs[call_id] = output
            self._answered.notify_all()

    def result(self, method: str, params: Json) -> Json | None:
        match method:
            case "initialize":
                about = {"name": NAME, "version": __version__}
                return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
            case "ping":
                return {}
            case "tools/list":
                return {"tools": [_listed(**tool) for tool in self.tools]}
            case "tools/call":
                output = self._output(params.get("_meta", {}).get(self._id_field, ""))
                return {"content": [{"type": "text", "text": output}]}
        return None

    def _output(self, call_id: str) -> str:
        with self._answered:
            self.waiting.add(call_id)
            self._answered.wait_for(lambda: call_id in self._outputs)
            self.waiting.discard(call_id)
            return self._outputs.pop(call_id)


def _listed(name: str, description: str, parameters: Schema) -> Json:
    return {"name": name, "description": description, "inputSchema": parameters, "_meta": _WHOLE_OUTPUT}


class _Handler(BaseHTTPRequestHandler):
    server: ToolServer

    def do_GET(self) -> None:
        self.send_error(405)  # The protocol's way to say that the server starts no messages of its own.

    def do_POST(self) -> None:
        if not secrets.compare_digest(self.headers.get("Authorization", ""), f"Bearer {self.server.token}"):
            self.send_error(403)
            return
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = b""
        if "id" in request:
            result = self.server.result(request["method"], request.get("params", {}))
            outcome = {"error": _NO_SUCH_METHOD} if result is None else {"result": result}
            body = json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}).encode()
        self.send_response_only(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
