"""Speaks the protocol: lists the tools, checks a call's arguments, and words its result."""

import inspect
import itertools
import json
from pathlib import Path

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from scarsd import __version__
from scarsd.api.arguments import bad_arguments
from scarsd.contracts.base import Frozen, SetupError, correctable, explain
from scarsd.contracts.text import printable
from scarsd.mcp.arguments import Check, Diff, Run, Status
from scarsd.mcp.jobs import Jobs
from scarsd.mcp.tools import Call, Reply
from scarsd.views.text import one_line

_INSTRUCTIONS = (
    "scarsd proves changes by running the project's tests. Call `check` before you say that work is done. "
    "A result whose status is `running` has `ask_again`, the call that waits for it. "
    "A status of `waiting` needs a person: tell them `question`, and the commands in `next`. "
    "Approving, rejecting, closing and waiving are theirs, so do not run those commands yourself."
)
_READS = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
# Each is the method of `Call` with its name.
_TOOLS: dict[str, tuple[type[Frozen], types.ToolAnnotations]] = {
    "check": (Check, types.ToolAnnotations(destructive_hint=False)),
    "run": (Run, types.ToolAnnotations()),
    "status": (Status, _READS),
    "diff": (Diff, _READS),
}


async def serve(folder: Path, jobs: Jobs) -> None:
    """Serve until the client closes standard input."""
    server = build_server(folder, jobs)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def build_server(folder: Path, jobs: Jobs) -> Server[object]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(name, *tool) for name, tool in _TOOLS.items()])

    async def call_tool(
        context: ServerRequestContext[object], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        steps, client = itertools.count(1), context.session.client_params

        async def report(line: str) -> None:
            await context.session.report_progress(next(steps), None, printable(line))

        agent = f"agent {one_line(client.client_info.name, 60) if client else ''}".strip()
        try:
            reply = await _dispatch(Call(folder, jobs, agent, report), request)
        except Exception as error:
            if (cause := correctable(error)) is None:
                raise
            return types.CallToolResult(content=[types.TextContent(text=printable(explain(cause)))], is_error=True)
        if isinstance(reply, str):
            return types.CallToolResult(content=[types.TextContent(text=reply)])
        # Some clients show the model only the text, and some only the structure.
        text = json.dumps(reply, ensure_ascii=False)
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=reply)

    return Server(
        "scarsd", version=__version__, instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


def _describe(name: str, arguments: type[Frozen], hints: types.ToolAnnotations) -> types.Tool:
    schema = {key: value for key, value in arguments.model_json_schema().items() if key not in ("title", "description")}
    return types.Tool(name=name, description=inspect.getdoc(arguments), input_schema=schema, annotations=hints)


async def _dispatch(call: Call, request: types.CallToolRequestParams) -> Reply | str:
    if request.name not in _TOOLS:
        raise SetupError(f"There is no tool {request.name}. Choose from {', '.join(_TOOLS)}.")
    arguments, _ = _TOOLS[request.name]
    try:
        given = arguments.model_validate(request.arguments or {})
    except ValidationError as error:
        raise bad_arguments(request.name, error, list(arguments.model_fields)) from None
    reply: Reply | str = await getattr(call, request.name)(given)
    return reply
