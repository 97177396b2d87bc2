"""A stand-in for a model: an OpenAI-compatible server on loopback that answers from a script.

    script = {"fix": [[bash("ls"), call("submit_fix", summary="Done")]]}
    with ScriptedServer(script) as server:
        model = server.model("author")

A script maps each job to its conversations, in the order in which workers begin them. The last one serves every
later worker too. A step of a conversation is a `ModelReply`, a `HttpFault`, or a function from the `Request` to either.
"""

import json
import re
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from scarsd.contracts.settings import Model

_Json = dict[str, Any]
_CALL_ID = re.compile(r"call_(\d+)_\d+_\d+")


@dataclass(frozen=True)
class ModelReply:
    """What the model says. `a + b` makes the calls of both in one reply."""

    text: str | None = None
    calls: tuple[tuple[str, str], ...] = ()  # Each is a tool and its arguments as sent, which need not be JSON.
    finish_reason: str | None = None
    message: _Json = field(default_factory=dict)  # Further fields of the message, such as `reasoning_content`.
    body: _Json = field(default_factory=dict)  # Replaces fields of the response, such as `usage` or `choices`.

    def __add__(self, other: "ModelReply") -> "ModelReply":
        return ModelReply(self.text or other.text, self.calls + other.calls)


@dataclass(frozen=True)
class HttpFault:
    """An HTTP error. With no status, the connection is dropped without an answer."""

    status: int | None
    message: str = "The script has a fault here."
    code: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    job: str
    conversation: int
    step: int
    body: _Json
    headers: Mapping[str, str]  # By lower-case name.
    at: float  # By `time.monotonic`.

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def messages(self) -> list[_Json]:
        return list(self.body["messages"])

    @property
    def text(self) -> str:
        """All that the model was told or has said."""
        return "\n".join(map(_text_of, self.messages))

    @property
    def last(self) -> str:
        """The latest message: the brief at first, and then what the previous step led to."""
        return _text_of(self.messages[-1])


ScriptStep = ModelReply | HttpFault | Callable[[Request], ModelReply | HttpFault]
Script = Mapping[str, Sequence[Sequence[ScriptStep]]]


def call(tool: str, /, **arguments: object) -> ModelReply:
    return ModelReply(calls=((tool, json.dumps(arguments)),))


def bash(command: str) -> ModelReply:
    return call("bash", command=command)


def write(path: str, content: str) -> ModelReply:
    return call("write", path=path, content=content)


def say(text: str) -> ModelReply:
    return ModelReply(text)


class ScriptedServer(ThreadingHTTPServer):
    """Serves for the length of a `with` block. `script` and `faults` may be changed meanwhile."""

    request_queue_size = 64

    def __init__(self, script: Script | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = dict(script or {})
        self.faults: dict[str, list[HttpFault]] = defaultdict(list)  # By model. Each is sent once, before any step.
        self.requests: list[Request] = []  # Those that reached the script.
        self.faulted: list[Request] = []  # Those that `faults` answered.
        self._begun: Counter[str] = Counter()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def model(self, name: str, **settings: Any) -> Model:
        """The settings that reach this server. It takes any name, and needs no key."""
        return Model(id=f"openai/{name}", api_base=self.url, **settings)

    def requests_for(self, job: str) -> list[Request]:
        return [request for request in self.requests if request.job == job]

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A worker that is stopped hangs up, but an error in a script must be seen.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def answer(self, body: _Json, headers: Mapping[str, str]) -> _Json | HttpFault:
        with self._lock:
            request = self._place(body, headers)
            if faults := self.faults.get(request.model):
                self.faulted.append(request)
                return faults.pop(0)
            self.requests.append(request)
            self._begun[request.job] += request.step == 0
        conversations = self.script.get(request.job) or [[]]
        steps = conversations[min(request.conversation, len(conversations) - 1)]
        step = steps[request.step] if request.step < len(steps) else call("decline", reason="The script ends here.")
        reply = step(request) if callable(step) else step
        return reply if isinstance(reply, HttpFault) else _completion(request, reply)

    def _place(self, body: _Json, headers: Mapping[str, str]) -> Request:
        """Find a request's place in the script from its own history, so that workers can run side by side."""
        tools = [tool["function"]["name"] for tool in body.get("tools", ())]
        job = next((tool.removeprefix("submit_") for tool in tools if tool.startswith("submit_")), "")
        replies = [message for message in body["messages"] if message["role"] == "assistant"]
        ids = (_CALL_ID.match(made["id"]) for reply in replies for made in reply.get("tool_calls") or ())
        # Prose carries no id, so a history with no call yet is taken for the conversation begun last.
        conversation = next((int(found[1]) for found in ids if found), self._begun[job] - bool(replies))
        return Request(job, conversation, len(replies), body, headers, time.monotonic())


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # Or each reply's body waits 40 ms for its headers to be acknowledged.

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        match self.server.answer(body, {name.lower(): value for name, value in self.headers.items()}):
            case HttpFault(status=int(status)) as fault:
                error = {"message": fault.message, "type": fault.code, "code": fault.code}
                self._respond(status, {"error": error}, fault.headers)
            case HttpFault():
                self.close_connection = True
            case completion if body.get("stream"):
                self._send(200, "text/event-stream", _as_stream(completion), {})
            case completion:
                self._respond(200, completion, {})

    def _respond(self, status: int, body: _Json, headers: Mapping[str, str]) -> None:
        self._send(status, "application/json", json.dumps(body), headers)

    def _send(self, status: int, content_type: str, text: str, headers: Mapping[str, str]) -> None:
        content = text.encode()
        self.send_response_only(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


def _completion(request: Request, reply: ModelReply) -> _Json:
    place = f"{request.conversation}_{request.step}"
    message: _Json = {"role": "assistant", "content": reply.text, **reply.message}
    if reply.calls:
        message["tool_calls"] = [
            {"id": f"call_{place}_{index}", "type": "function", "function": {"name": tool, "arguments": arguments}}
            for index, (tool, arguments) in enumerate(reply.calls)
        ]
    finish_reason = reply.finish_reason or ("tool_calls" if reply.calls else "stop")
    read, written = len(json.dumps(request.body)) // 4, len(json.dumps(message)) // 4
    return {
        "id": f"reply_{place}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        **reply.body,
    }


def _as_stream(completion: _Json) -> str:
    """The whole reply in one chunk."""
    choices = []
    for choice in completion["choices"]:
        delta = dict(choice["message"])
        if "tool_calls" in delta:
            delta["tool_calls"] = [made | {"index": index} for index, made in enumerate(delta["tool_calls"])]
        choices.append({"index": 0, "delta": delta, "finish_reason": choice["finish_reason"]})
    chunk = completion | {"object": "chat.completion.chunk", "choices": choices}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


def _text_of(message: _Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
