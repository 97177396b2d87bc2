"""Shows that the installed program keeps scarsd's rules, by reading a request that it would send to a model.

Its switches change between versions, and some have no documentation. So it is started as for a job, but with a
stand-in on loopback for the provider, and without the login. Nothing is spent.
"""

import json
import secrets
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler

from scarsd.contracts.text import listed
from scarsd.worker.keys import Keys
from scarsd.worker.programs.session import START_S, Heard, Session
from scarsd.worker.programs.tool_server import NAME, Json, Loopback


class _StandIn(Loopback):
    request: Json | None = None


class _Handler(BaseHTTPRequestHandler):
    server: _StandIn

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0].endswith(("/messages", "/responses")):
            self.server.request = self.server.request or body
        self.send_error(503)

    def log_message(self, *_: object) -> None:
        pass


def rehearse(real: Session) -> None:
    """Raises JobFailed unless the model would be offered the job's tools alone, and no file of this machine."""
    secret = secrets.token_hex()
    (bait := real.folder / "bait.txt").write_text(secret)
    request = _first_request(real, f"This is a rehearsal. @{bait}")
    wanted = {f"mcp__{NAME}__{tool['name']}" for tool in real.server.tools}
    offered = set(_tool_names(request))
    if own := sorted(offered - wanted - real.harmless_tools):
        real.refuse(f"version {real.version} leaves these tools of its own on: {listed(own)}")
    if not wanted <= offered:
        real.refuse(f"version {real.version} does not offer scarsd's tools, as when a policy forbids MCP servers")
    if secret in json.dumps(request):
        real.refuse(f"version {real.version} sends the model any file of this machine that a ticket names")


def _first_request(real: Session, brief: str) -> Json:
    with _StandIn(_Handler) as stand_in:
        changes = {"id": f"{real.program.name}:{real.model}", "api_base": stand_in.url, "api_key_env": None}
        settings = real.settings.model_copy(update=changes)
        with type(real)(settings, Keys(settings, {}), real.instructions, real.tools) as session:
            session.say(brief)
            deadline = time.monotonic() + START_S
            while stand_in.request is None:
                if time.monotonic() > deadline:
                    real.refuse("it made no request that shows which tools it offers")
                if (event := session.receive(0.02)) and stand_in.request is None:
                    session.hear(event, Heard())
        return stand_in.request


def _tool_names(value: object, prefix: str = "") -> Iterator[str]:
    """Find the tools wherever a request lists them: at its top, among its messages, or inside a namespace."""
    if isinstance(value, list):
        for item in value:
            yield from _tool_names(item)
    elif isinstance(value, dict):
        for tool in value.get("tools") or ():
            if tool.get("type") == "namespace":
                yield from _tool_names(tool, "" if tool["name"] == "functions" else f"{tool['name']}__")
            else:
                yield prefix + (tool.get("name") or tool["type"])
        yield from _tool_names([inner for key, inner in value.items() if key != "tools"])
