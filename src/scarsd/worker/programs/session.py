"""One headless run of a program, which reads and writes a line of JSON at a time. A subclass knows its dialect."""

import json
import os
import subprocess
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from shutil import which
from tempfile import TemporaryDirectory
from typing import ClassVar, Literal, NoReturn, Self

from scarsd.contracts.programs import Program
from scarsd.contracts.settings import Model
from scarsd.contracts.text import storable
from scarsd.worker.errors import JobFailed
from scarsd.worker.keys import Keys
from scarsd.worker.model.replies import ToolCall
from scarsd.worker.programs.tool_server import NAME, TOKEN_VARIABLE, Json, ToolServer
from scarsd.worker.strings import map_strings
from scarsd.worker.tools.schemas import Schema

START_S = 60
_SILENCE_S = 10
_TIDY_S = 1
_CHECK_IT = "Check that it works by itself, or update it."
_NOT_OURS = f"Only the tools of the {NAME} server work here. Call one by the full name that it was given to you with."


@dataclass
class Heard:
    """What a program has reported of the model's reply so far."""

    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    tokens: int = 0
    model: str | None = None
    summarised: bool = False  # The program has put a summary in place of the conversation so far.
    ended: Literal["reply", "turn"] | None = None  # After a turn, the program waits to be told something.

    def add_call(self, call_id: str, name: str, arguments: object, *, is_ours: bool) -> None:
        defect = None if is_ours else _NOT_OURS
        if not isinstance(arguments, dict):
            arguments, defect = {}, defect or "The arguments are not a valid JSON object. Send the call again."
        self.calls.append(ToolCall(call_id, name, arguments, defect))


class Session(ABC):
    """Entering it spends nothing, and finds `version` and `model`. The model is first asked by `say`."""

    program: ClassVar[Program]
    id_field: ClassVar[str]
    harmless_tools: ClassVar[frozenset[str]] = frozenset()
    """Tools of its own that cannot be turned off, and reach nothing but the tool server."""
    version: str
    model: str

    def __init__(self, settings: Model, keys: Keys, instructions: str, tools: list[Schema]) -> None:
        self.settings, self.keys, self.instructions, self.tools = settings, keys, instructions, tools
        self.key_variable = settings.api_key_env
        self.notes: list[str] = []
        self._reported: set[str] = set()
        self._events: SimpleQueue[bytes] = SimpleQueue()

    @abstractmethod
    def start(self) -> None:
        """Launch the program, and set `version` and `model`."""

    @abstractmethod
    def say(self, text: str, pictures: Sequence[bytes] = ()) -> None:
        """Begin a turn."""

    @abstractmethod
    def hear(self, event: Json, heard: Heard) -> None:
        """Add what one line of the program's output says. Raises JobFailed if the program has given up."""

    def __enter__(self) -> Self:
        if not (path := which(self.program.command)):
            remedy = f"Install it with `npm install -g {self.program.package}`, or choose another model."
            raise JobFailed(f"{self.program.command} is not on PATH. {remedy}", permanent=True)
        with ExitStack() as self._stack:
            self.folder = Path(self._stack.enter_context(TemporaryDirectory(prefix="scarsd-program-")))
            (self.folder / "empty").mkdir()
            self.server = self._stack.enter_context(ToolServer(self.tools, self.id_field))
            # The tool server must not be reached through a proxy.
            direct = f"{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')},127.0.0.1".lstrip(",")
            self.env = {**os.environ, TOKEN_VARIABLE: self.server.token, "NO_PROXY": direct, "no_proxy": direct}
            try:
                self.start()
            except OSError as error:
                raise JobFailed(f"{path} could not be started: {error}. {_CHECK_IT}") from None
            except (LookupError, TypeError, ValueError) as error:
                self.refuse(f"it did not answer as expected ({error!r})")
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def listen(self, heard: Heard, note: Callable[[str], None]) -> None:
        """Fill `heard` until the model has ended a reply, or the program a turn. `note` is told of retries."""
        while not heard.ended:
            waiting = set(self.server.waiting)
            if (event := self.receive(_SILENCE_S)) is not None:
                self.hear(map_strings(storable, event), heard)
                self._reported.update(call.id for call in heard.calls)
            elif any(call.id in self.server.waiting for call in heard.calls):
                return  # When a stream breaks after a call, a program may want that call's output before it asks again.
            elif waiting - self._reported:
                self.refuse("it called a tool without reporting the call")
            while self.notes:
                note(self.notes.pop(0))

    def output_of(self, *arguments: str) -> str:
        """Run one of the program's other commands."""
        command, folder = [self.program.command, *arguments], self.folder / "empty"
        try:
            return subprocess.check_output(
                command, cwd=folder, env=self.env, input="", stderr=subprocess.PIPE, text=True, timeout=START_S
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            why = self.gist(str(error.stderr or error))
            raise JobFailed(f"`{' '.join(command)}` failed: {why}. {_CHECK_IT}") from None

    def launch(self, *arguments: str) -> None:
        with (self.folder / "errors").open("wb") as errors:
            # A session of its own, so that a signal which a critic ignores does not reach its program.
            self._process = subprocess.Popen(
                [self.program.command, *arguments],
                cwd=self.folder / "empty",
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
        self._stack.callback(self._wait_for_end)
        # Its input closes when this block ends, or the worker is killed. Claude Code would go on without the worker.
        guard = ["/bin/sh", "-c", 'read _; kill -s KILL -- "-$0"', str(self._process.pid)]
        self._stack.enter_context(
            subprocess.Popen(guard, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0)
        )
        self._stack.callback(self._ask_to_end)
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, message: Json) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `receive` says why it has ended.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, seconds: float) -> Json | None:
        """Return the next line of output, or None if none comes in time."""
        try:
            line = self._events.get(timeout=seconds)
        except Empty:
            return None
        if not line:
            why = self.gist((self.folder / "errors").read_text(errors="replace"))
            raise JobFailed(f"{self.program.title} ended early: {why}. {_CHECK_IT}")
        return json.loads(line) if line.startswith(b"{") else {}

    def receive_at_start(self) -> Json:
        if (event := self.receive(START_S)) is None:
            raise JobFailed(f"{self.program.title} did not start in {START_S} s. {_CHECK_IT}")
        return event

    def refuse(self, because: str) -> NoReturn:
        """Give up on an installed version that cannot be shown to keep scarsd's rules."""
        remedy = "Update it and scarsd, or choose another model."
        raise JobFailed(f"{self.program.title} cannot be used: {because}. {remedy}", permanent=True) from None

    def fail(self, message: str, cause: Literal["login", "plan", "model"] | None) -> NoReturn:
        """Report that the model cannot be reached. No retry cures a known `cause`, so the pool's next takes over."""
        key = self.key_variable
        remedy = {
            "login": f"Check the key in {key}." if key else f"Sign in with `{self.program.sign_in}`, and run again.",
            "plan": "Run again when your plan allows, or add another model to the pool.",
            "model": f"Choose a model that your plan has, as {self.program.name}:MODEL.",
            None: "Run again later, or add another model to the pool.",
        }[cause]
        said = self.keys.hide_in_error(message).rstrip(". ")
        raise JobFailed(f"{self.program.title} said: {said}. {remedy}", permanent=cause is not None)

    def gist(self, errors: str) -> str:
        words = " ".join(errors.strip().splitlines()[-3:]).split()
        return self.keys.hide_in_error(" ".join(words))[-400:].rstrip(".") or "no reason"

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._events.put(line)
        self._events.put(b"")

    def _ask_to_end(self) -> None:
        """If it is only killed, Claude Code leaves its entry in the user's list of running sessions."""
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_TIDY_S)

    def _wait_for_end(self) -> None:
        assert self._process.stdin
        self._process.kill()  # In case its guard was killed first.
        self._process.wait()
        with suppress(BrokenPipeError):
            self._process.stdin.close()
