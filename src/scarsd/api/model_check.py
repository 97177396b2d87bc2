"""Calls each model for `doctor --models`. A worker's process makes the calls, since only it may import litellm."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from scarsd.contracts.base import SetupError
from scarsd.contracts.model_check import ModelCheckResult
from scarsd.contracts.settings import Model, Role, Settings
from scarsd.execution.environment import worker_environment
from scarsd.settings.resolve import require_keys, resolve_models
from scarsd.views.text import spend

_Finding = tuple[Literal["ok", "fail", "skip"], str]


def call_models(folder: Path, settings: Settings) -> Iterator[_Finding]:
    """Yield a finding for each model that has a role. A model that cannot be called stops no other."""
    ready: dict[str, Model] = {}
    for name in dict.fromkeys(name for role in Role for name in getattr(settings.roles, role)):
        alone = settings.model_copy(update={"roles": settings.roles.model_copy(update={"tdd": (name,)})})
        try:
            resolved = resolve_models(alone, [Role.TDD])
            require_keys(resolved, [Role.TDD], os.environ)
        except SetupError:
            yield ("skip", f"{name}: needs its settings and its key")
        else:
            ready[name] = resolved.models[name]
    if ready:
        yield from _call(ready, worker_environment(folder))


def _call(models: dict[str, Model], env: dict[str, str]) -> Iterator[_Finding]:
    command, pipe = [sys.executable, "-P", "-m", "scarsd.worker", "check-models"], subprocess.PIPE
    # Standard error is dropped, because what a library prints there can quote a key.
    with subprocess.Popen(
        command,
        cwd="/",
        env=env,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        bufsize=0,
    ) as process:
        assert process.stdin
        assert process.stdout
        try:
            for name, model in models.items():
                with suppress(BrokenPipeError):
                    process.stdin.write(json.dumps([name, model.model_dump(mode="json")]).encode() + b"\n")
                if not (line := process.stdout.readline()):
                    yield ("fail", f"{name}: the process that calls it died. Reinstall scarsd.")
                    return
                seen = ModelCheckResult.model_validate_json(line)
                cost = f" ({spend(seen.usage)})" if seen.usage.tokens else ""
                yield ("ok" if seen.usable else "fail", f"{name}: {seen.text}{cost}")
        finally:
            process.kill()
