"""Has a worker's process try models outside a job, since only it may import litellm or start a program."""

import json
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from scarsd.contracts.base import SetupError
from scarsd.contracts.model_check import ModelCheckResult
from scarsd.contracts.settings import Model, Role, Settings
from scarsd.contracts.transcript import Usage
from scarsd.execution.environment import worker_environment
from scarsd.settings.resolve import named_pool, resolve_models


def check_models(
    how: Literal["check-models", "rehearse"], models: Mapping[str, Model], folder: Path
) -> Iterator[tuple[str, ModelCheckResult]]:
    if not models:
        return
    command, pipe = [sys.executable, "-P", "-m", "scarsd.worker", how], subprocess.PIPE
    # Standard error is dropped, because what a library prints there can quote a key.
    with subprocess.Popen(
        command, cwd="/", env=worker_environment(folder), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0
    ) as process:
        assert process.stdin
        assert process.stdout
        try:
            for name, model in models.items():
                with suppress(BrokenPipeError):
                    process.stdin.write(json.dumps([name, model.model_dump(mode="json")]).encode() + b"\n")
                if not (line := process.stdout.readline()):
                    died = "the process that calls it died. Reinstall scarsd."
                    yield name, ModelCheckResult(usable=False, text=died, usage=Usage())
                    return
                yield name, ModelCheckResult.model_validate_json(line)
        finally:
            process.kill()


def rehearse_programs(folder: Path, settings: Settings, roles: Collection[Role]) -> dict[str, ModelCheckResult]:
    """Refuse a program that is missing, or cannot be shown to keep the rules. Nothing is spent."""
    programs = {name: model for role in roles for name, model in named_pool(settings, role) if model.program}
    results = dict(check_models("rehearse", programs, folder))
    if problems := [f"{name}: {result.text}" for name, result in results.items() if not result.usable]:
        raise SetupError("\n".join(problems))
    return results


def with_models_named(settings: Settings, roles: Collection[Role], found: Mapping[str, ModelCheckResult]) -> Settings:
    """Name the model that each program will ask for. It then lasts for the run, and independence is judged by it."""
    if not found:
        return settings
    models = dict(settings.models)
    for name, result in found.items():
        program = models[name].program
        assert program
        models[name] = models[name].model_copy(update={"id": f"{program.name}:{result.asks_for}"})
    return resolve_models(settings.model_copy(update={"models": models}), roles)
