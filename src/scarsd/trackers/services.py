"""Opening the tracker or the forge that the settings name. httpx is imported only then."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Service
from scarsd.trackers.errors import BadToken
from scarsd.trackers.protocols import Forge, Tracker

if TYPE_CHECKING:
    from scarsd.trackers.adapters.forge import ForgeAdapter


def open_tracker(service: Service, environ: Mapping[str, str] = os.environ) -> Tracker:
    """Open `settings.tracker` without making a request. Close it after use."""
    match service.kind:
        case None:
            raise SetupError("No tracker is set. Add [tracker] to scarsd.toml, with kind and project.")
        case "jira":
            from scarsd.trackers.adapters.jira import Jira

            return Jira(service, require_token(service, environ))
        case "linear":
            from scarsd.trackers.adapters.linear import Linear

            return Linear(service, require_token(service, environ))
        case _:
            return _forge_adapter(service, environ)


def open_forge(service: Service, environ: Mapping[str, str] = os.environ) -> Forge:
    """Open `settings.forge_in_use` without making a request. Close it after use."""
    if not service.is_forge:
        raise SetupError("No forge is set. Add [forge] to scarsd.toml, with kind and project.")
    return _forge_adapter(service, environ)


def _forge_adapter(service: Service, environ: Mapping[str, str]) -> "ForgeAdapter":
    from scarsd.trackers.adapters.gitea import Gitea
    from scarsd.trackers.adapters.github import GitHub
    from scarsd.trackers.adapters.gitlab import GitLab

    token = require_token(service, environ)
    if service.kind == "github":
        return GitHub(service, token)
    return GitLab(service, token) if service.kind == "gitlab" else Gitea(service, token)


def require_token(service: Service, environ: Mapping[str, str] = os.environ) -> str:
    variable = service.token_env
    if not (token := environ.get(variable or "", "").strip()):
        form = ", as EMAIL:TOKEN" if service.kind == "jira" else ""
        raise BadToken(f"{variable} is not set. Export a token for {service.title} in it{form}.")
    # An HTTP library would refuse it, and quote it.
    if not (token.isascii() and token.isprintable()):
        raise BadToken(f"{variable} holds a line break or a character that no token has. Export the token again.")
    return token
