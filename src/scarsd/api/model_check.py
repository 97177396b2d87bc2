"""`doctor --models`: each model is called from a process of the worker's, since only that may import litellm."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scarsd.api.doctor import Diagnosis
from scarsd.contracts.base import SetupError
from scarsd.contracts.examination import Examination
from scarsd.contracts.settings import Model, Role
from scarsd.execution.environment import worker_environment
from scarsd.settings.files import load
from scarsd.settings.resolve import require_keys, resolve_models
from scarsd.views.text import spend
from scarsd.workspace.git.repository import Repository

_SUBJECT = "call"


def examine_models() -> Iterator[Diagnosis]:
    """A finding for each model that plays a role, as soon as it is known. One that cannot be tried stops no other."""
    try:
        settings = load(Repository.discover(Path.cwd())).settings
    except SetupError:
        yield Diagnosis(_SUBJECT, "skip", "needs settings")
        return
    ready: dict[str, Model] = {}
    for name in dict.fromkeys(name for role in Role for name in getattr(settings.roles, role)):
        alone = settings.model_copy(update={"roles": settings.roles.model_copy(update={"tdd": (name,)})})
        try:
            resolved = resolve_models(alone, [Role.TDD])
            require_keys(resolved, [Role.TDD], os.environ)
        except SetupError:
            yield Diagnosis(_SUBJECT, "skip", f"{name}: needs its settings and its key")
        else:
            ready[name] = resolved.models[name]
    if ready:
        yield from _examine(ready)


def _examine(models: dict[str, Model]) -> Iterator[Diagnosis]:
    command, pipe = [sys.executable, "-P", "-m", "scarsd.worker", "examine"], subprocess.PIPE
    # What a library prints can quote a key.
    with subprocess.Popen(
        command,
        cwd="/",
        env=worker_environment(Path.cwd()),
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
                    yield Diagnosis(_SUBJECT, "fail", f"{name}: the process that calls it died. Reinstall scarsd.")
                    return
                seen = Examination.model_validate_json(line)
                cost = f" ({spend(seen.usage)})" if seen.usage.tokens else ""
                yield Diagnosis(_SUBJECT, "ok" if seen.usable else "fail", f"{name}: {seen.text}{cost}")
        finally:
            process.kill()
