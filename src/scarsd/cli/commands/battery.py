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
    import json
    import math

    from scarsd.battery.preparation import Request, prepare
    from scarsd.battery.report import report
    from scarsd.battery.running import Battery
    from scarsd.cli.terminal.scorecard import Bar, print_forecast, print_report
    from scarsd.cli.terminal.screen import new_console
    from scarsd.contracts.base import SetupError

    if vet and (critic or repeats or fresh or dry_run or max_usd is not None):
        raise SetupError("--vet calls no model, so it goes only with --cases, --only, --dir and --json.")
    if max_usd is not None and not 0 < max_usd < math.inf:
        raise SetupError("--max-usd must be more than 0. Give it in dollars, as in --max-usd 5.")
    request = Request(critic or (), cases, only or (), repeats, folder, max_usd, vet_only=vet)
    run = Battery(prepare(Path.cwd(), request), fresh=fresh)
    forecasts = run.forecasts()
    console = new_console(stderr=as_json)
    print_forecast(console, run.programme, forecasts)
    if not dry_run:
        if run.pending:
            run.programme.require_keys()
        with Bar(console) as bar:
            run.run(jobs, bar)
    found = report(run, forecasts)
    if as_json:
        print(json.dumps(found.model_dump(mode="json"), indent=2))
    elif not dry_run:
        print_report(console, found)
    raise typer.Exit(0 if dry_run or found.complete else 4)
