"""Calls each model for `doctor --models`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Model, Role, Settings
from scarsd.execution.model_checks import check_models
from scarsd.settings.resolve import require_keys, resolve_models
from scarsd.views.text import spend


def call_models(folder: Path, settings: Settings) -> Iterator[tuple[Literal["ok", "fail", "skip"], str]]:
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
    for name, seen in check_models("check-models", ready, folder):
        cost = f" ({spend(seen.usage)})" if seen.usage.tokens else ""
        yield ("ok" if seen.usable else "fail", f"{name}: {seen.text}{cost}")
