"""The tools that a model can call. Each type is a tool's arguments, and its descriptions are read by the model."""

from typing import Literal

from pydantic import Field

from scarsd.contracts.base import Frozen, SetupError
from scarsd.contracts.record import Record, output_limit
from scarsd.contracts.results import RESULT_OF, Decline, Job, Result, Retraction
from scarsd.contracts.settings import Role
from scarsd.contracts.text import clipped, counted, printable
from scarsd.worker.errors import BadCall, ToolError
from scarsd.worker.model.replies import ToolCall
from scarsd.worker.tools.edit import TextFile, numbered, syntax_error
from scarsd.worker.tools.edit_scope import EditScope
from scarsd.worker.tools.schemas import parse_arguments, tool_name, tool_schema
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.two_shells import TwoShells

FILE_LIMIT = 5_000_000
_LINE_LIMIT = 2_000
_PATH = Field(min_length=1, description="From the repository's root.")


class Bash(Frozen):
    """Run a command in a new shell at the repository's root. Files last between commands; `cd`, variables and
    background processes do not. There is no terminal, and long output is cut in the middle."""

    tool: Literal["bash"] = "bash"
    command: str = Field(min_length=1)
    base: bool = Field(
        default=False,
        description="True runs it on the old code: a throwaway checkout of the base commit, at the same path and "
        "with the same /tmp. Files last there too, but never reach your own checkout.",
    )


class Read(Frozen):
    """Show a text file, or part of it, with line numbers."""

    tool: Literal["read"] = "read"
    path: str = _PATH
    start: int = Field(default=1, ge=0, description="The first line to show, counted from 1.")
    end: int | None = Field(default=None, ge=-1, description="The last line to show.")


class Write(Frozen):
    """Create a file, with any folders that it needs, or replace all of its text."""

    tool: Literal["write"] = "write"
    path: str = _PATH
    content: str


class Edit(Frozen):
    """Replace one piece of a file's text."""

    tool: Literal["edit"] = "edit"
    path: str = _PATH
    old: str = Field(description="The text to replace, without line numbers. It must be in exactly one place.")
    new: str


Arguments = Bash | Read | Write | Edit | Result
_AUTHOR_TOOLS: tuple[type[Arguments], ...] = (Write, Edit, Retraction)
TOOLS_OF: dict[Job, tuple[type[Arguments], ...]] = {
    job: (Bash, Read, *(_AUTHOR_TOOLS if job.role is Role.TDD else ()), Decline, RESULT_OF[job]) for job in Job
}


class Toolbox:
    """Runs one job's tools, always through the sandbox."""

    def __init__(self, record: Record, repo: Repository, shells: TwoShells) -> None:
        self._tools = {tool_name(arguments): arguments for arguments in TOOLS_OF[record.job]}
        self._shells, self._shell = shells, shells.own
        self._scope = EditScope(record, repo)
        self._command_s = record.allowance.command_s
        self._output_limit = output_limit(record.model)
        self.schemas = [tool_schema(arguments) for arguments in self._tools.values()]
        self.result_tool = tool_name(RESULT_OF[record.job])

    def use(self, call: ToolCall, *, after_error: bool) -> str | Result:
        """Run a call, and return its output or result. `after_error` says that a call of the same reply failed."""
        if call.tool not in self._tools:
            raise BadCall(f"There is no tool {call.tool}. The tools are: {', '.join(self._tools)}.")
        if call.defect:
            raise BadCall(call.defect)
        arguments = parse_arguments(self._tools[call.tool], call.arguments, self._shell.workdir)
        try:
            match arguments:
                case Bash():
                    return self._bash(arguments)
                case Read():
                    return self._read(arguments)
                case Write():
                    return self._write(arguments)
                case Edit():
                    return self._edit(arguments)
        except OSError as error:
            raise ToolError(str(error)) from None
        if after_error:
            raise BadCall("Nothing was handed in, since an earlier call of this reply failed. See to that first.")
        self._scope.check(arguments)
        return arguments

    def _bash(self, bash: Bash) -> str:
        if "\0" in bash.command:
            raise BadCall("command: it holds a NUL character. Write that as an escape.")
        try:
            completed = self._shells.run(bash.command, self._command_s, limit=self._output_limit, on_base=bash.base)
        except SetupError as error:
            if bash.base:  # The job can go on without the old code.
                raise ToolError(f"The base commit cannot be used: {error}") from None
            raise
        output = printable(completed.output).rstrip("\n") or "[no output]"
        if completed.over_limit:
            return f"{output}\n[killed, because {completed.over_limit}: run something smaller]"
        if completed.exit_code is None:
            return f"{output}\n[killed after {self._command_s:g} s: run something smaller]"
        return f"{output}\n[exit status {completed.exit_code}]"

    def _read(self, read: Read) -> str:
        if "\0" in read.path:
            raise BadCall("path: it holds a NUL character.")
        try:
            lines = self._open(read.path).lines
        except OSError as error:
            if read.path.startswith("/"):
                raise BadCall(f"path: {error}. Give a path from the repository's root.") from None
            raise
        if not lines:
            return "[empty file]"
        first = max(read.start, 1)
        wanted = lines[first - 1 : read.end if read.end and read.end > 0 else None]
        if not wanted:
            raise ToolError(f"No line is in that range. The file has {counted(len(lines), 'line')}.")
        shown, room = [], self._output_limit
        for line in wanted:
            shown.append(clipped(line, _LINE_LIMIT))
            room -= len(shown[-1]) + len("1000\t\n")
            if room <= 0:
                break
        text = numbered(shown, first)
        if len(shown) < len(wanted):
            text += f"\n[cut: the file has {len(lines)} lines. Go on with start={first + len(shown)}]"
        return text

    def _write(self, write: Write) -> str:
        path = self._scope.writable(write.path)
        try:
            content = self._open(path).rewritten(write.content)
        except (OSError, ToolError):  # There is no old file, or none whose form the new text can take.
            content = write.content.encode()
        return self._save(path, content, "Wrote")

    def _edit(self, edit: Edit) -> str:
        path = self._scope.writable(edit.path)
        return self._save(path, self._open(path).edited(edit.old, edit.new), "Edited")

    def _open(self, path: str) -> TextFile:
        content = self._shell.read_file(path, FILE_LIMIT + 1)
        if len(content) > FILE_LIMIT:
            raise ToolError(f"{path} is over {FILE_LIMIT:,} bytes. Use bash for it.")
        return TextFile.decode(content)

    def _save(self, path: str, content: bytes, verb: str) -> str:
        self._shell.write_file(path, content)
        if error := syntax_error(path, content):
            return f"{verb} {path}, but it does not seem to parse: {error}"
        return f"{verb} {path}."
