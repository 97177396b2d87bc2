"""`scarsd serve`."""

from pathlib import Path
from typing import Annotated

import typer


def serve(
    jobs: Annotated[int, typer.Option(metavar="N", min=1, help="How many workers run at once.")] = 4,
    max_usd: Annotated[float | None, typer.Option(metavar="N", help="The most to spend, over all tickets.")] = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run the tickets that maintainers label so.")
    ] = None,
    pr: Annotated[bool, typer.Option("--pr", help="Open a pull request for each labelled ticket.")] = False,
    base: Annotated[str | None, typer.Option(metavar="BRANCH", help="What labelled tickets start from.")] = None,
) -> None:
    """Drive every ticket that has work to do, until stopped."""
    import trio

    from scarsd.api import serve as api
    from scarsd.cli.terminal.running import receive_signals
    from scarsd.cli.terminal.screen import say

    trio.run(
        lambda: api.serve(
            Path.cwd(),
            jobs=jobs,
            max_usd=max_usd,
            label=label,
            pull=pr,
            base=base,
            notify=say,
            stop_requests=receive_signals,
        )
    )
