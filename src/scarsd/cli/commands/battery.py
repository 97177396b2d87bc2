"""`scarsd battery`."""

from pathlib import Path
from typing import Annotated

import typer


def battery(
    critic: Annotated[
        list[str] | None, typer.Option(metavar="MODEL", help="A model to try. Repeat it. Default: roles.critic.")
    ] = None,
    cases: Annotated[Path | None, typer.Option(metavar="DIR", help="Your own cases, instead of scarsd's.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this case, file or kind of defect. Takes a glob.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1000, help="Trials a case. Default: enough for 15 of a kind.")
    ] = None,
    jobs: Annotated[int, typer.Option(metavar="N", min=1, max=64, help="How many critics work at once.")] = 4,
    max_usd: Annotated[float | None, typer.Option(metavar="N", help="Start no trial once this much is spent.")] = None,
    folder: Annotated[
        Path | None, typer.Option("--dir", metavar="FOLDER", help="Where results are kept. Default: ~/.local/state.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Forget these critics' results on these cases.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the estimated cost, and stop.")] = False,
    vet: Annotated[bool, typer.Option("--vet", help="Only prove the cases and check their labels. No key.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object.")] = False,
) -> None:
    """Measure which model should be the critic."""
    import signal

    import trio

    from scarsd.api.battery import run_battery
    from scarsd.battery.case_files import SHIPPED
    from scarsd.battery.scores import BatteryReport
    from scarsd.cli.terminal.scorecard import ProgressBar, print_report
    from scarsd.cli.terminal.screen import new_console, print_json
    from scarsd.contracts.base import SetupError

    if vet and (critic or repeats or fresh or dry_run or max_usd is not None):
        raise SetupError("--vet calls no model, so it goes only with --cases, --only, --dir and --json.")
    console = new_console(stderr=as_json)

    async def run_until_signalled() -> BatteryReport:
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals, ProgressBar(console) as bar:
            return await run_battery(
                Path.cwd(),
                critics=critic or (),
                cases=cases or SHIPPED,
                only=only or (),
                repeats=repeats,
                results=folder,
                max_usd=max_usd,
                jobs=jobs,
                fresh=fresh,
                dry_run=dry_run,
                vet_only=vet,
                progress=bar,
                stop_requested=lambda: anext(signals),
            )

    report = trio.run(run_until_signalled)
    if as_json:
        print_json(report)
    elif not dry_run:
        print_report(console, report)
    raise typer.Exit(0 if dry_run or report.complete else 4)
