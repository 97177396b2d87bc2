"""`scarsd mcp`."""

import signal
from pathlib import Path


def mcp() -> None:
    """Serve check, run, status and diff to a coding agent, over MCP on standard input and output."""
    import trio

    from scarsd.cli.terminal.running import receive_signals
    from scarsd.execution.concurrency import beside
    from scarsd.mcp.jobs import Jobs, open_jobs
    from scarsd.mcp.server import serve

    async def end_on_signal(jobs: Jobs) -> None:
        with receive_signals() as signals:
            number = await anext(signals)
        await jobs.cancel_all()
        # A read of standard input cannot be cancelled, so returning would wait for the client.
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    async def main() -> None:
        async with open_jobs() as jobs, beside(lambda: end_on_signal(jobs)):
            await serve(Path.cwd(), jobs)

    trio.run(main)
