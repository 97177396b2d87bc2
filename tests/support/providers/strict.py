"""What the strict servers share: check a request, read the script's reply, and put it in the provider's form."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler

from scarsd.contracts.settings import Model
from scarsd.demo.scripted import HttpFault, ScriptedServer

TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
DROP = object()  # In a stream, where the connection is lost.


class Refusal(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def require(holds, message, status=400):
    if not holds:
        raise Refusal(message, status)


def only(fields, allowed, where):
    require(not (extra := sorted(set(fields) - set(allowed))), f"{where}: unknown fields {extra}")


def sign(*parts):
    return base64.b64encode(hashlib.sha256(json.dumps(parts).encode()).digest()).decode()


def schemas_in(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for each in inner + ([schema["items"]] if "items" in schema else []):
        yield from schemas_in(each)


def pieces(text):
    return [text[at : at + 16] for at in range(0, len(text), 16)]


def said(role, text):
    return {"role": role, "content": text}


def called(ids):
    return {"role": "assistant", "content": None, "tool_calls": [{"id": each} for each in ids]}


class StrictServer(ScriptedServer):
    """A subclass gives `check`, `read`, `write`, `events` and `error`. It reads only enough to follow the script."""

    model_id: str
    path: str
    key_header: str
    base_path = "/v1"
    stream_type = "text/event-stream"

    def __init__(self, script=None, *, key):
        super().__init__(script)
        self.RequestHandlerClass = _Handler
        self.url = self.url.removesuffix("/v1") + self.base_path
        self.key = key
        self.bodies = []  # As they were sent, whether or not they were refused.
        self.refusals = []
        self.streams = True  # If not, it answers whole whatever it is asked.
        self.mishaps = []  # Each turns the events of one stream into those that are sent.

    def model(self, name=None, **settings):
        return Model(id=name or self.model_id, api_base=self.url, **settings)

    def respond(self, path, body, headers):
        """A status, a body and headers."""
        try:
            require(re.fullmatch(self.path, path), f"Nothing is at {path}", 404)
            self.bodies.append(body)
            sent = headers.get(self.key_header, "").removeprefix("Bearer ")
            require(sent == self.key, f"Incorrect API key provided: {sent}", 401)
            self.check(body)
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            return refusal.status, self.error(HttpFault(refusal.status, str(refusal))), {}
        names, messages = self.read(body)
        tools = [{"function": {"name": name}} for name in names]
        answer = self.answer({"model": body.get("model", self.model_id), "tools": tools, "messages": messages}, headers)
        if isinstance(answer, HttpFault):
            return answer.status, self.error(answer), answer.headers
        return 200, self.write(body, answer["choices"][0]), {}

    def wants_stream(self, path, body):
        return body.get("stream")

    def frame(self, event):
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        return f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"

    def count(self, sent):
        return len(json.dumps(sent)) // 4


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, answer, extra = self.server.respond(self.path, body, headers)
        if status == 200 and self.server.streams and self.server.wants_stream(self.path, body):
            self._stream(self.server.events(body, answer))
            return
        content = json.dumps(answer).encode()
        self._begin(status, {"Content-Type": "application/json", "Content-Length": len(content), **extra})
        self.wfile.write(content)

    def _stream(self, events):
        if self.server.mishaps:
            events = self.server.mishaps.pop(0)(list(events))
        self._begin(200, {"Content-Type": self.server.stream_type, "Transfer-Encoding": "chunked"})
        for event in events:
            if event is DROP:
                self.close_connection = True
                return
            content = self.server.frame(event).encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(content), content))
        self.wfile.write(b"0\r\n\r\n")

    def _begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
