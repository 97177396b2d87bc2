"""Completes and checks `[tracker]` and `[forge]`, and names the tokens that are kept from workers."""

import os
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from scarsd.contracts.settings import Service, Settings
from scarsd.settings.mistakes import Mistake, is_variable_name

SECTIONS = ("tracker", "forge")
# With no token_env, a vendor's usual token goes to that vendor alone.
_HOSTED = {
    "github": ("https://api.github.com", "GITHUB_TOKEN"),
    "gitlab": ("https://gitlab.com", "GITLAB_TOKEN"),
    "linear": ("https://api.linear.app", "LINEAR_API_KEY"),
}
_REPOSITORY = (r"[\w.-]+/[\w.-]+", '"owner/repo"')
_PROJECTS = {
    "gitlab": (r"[\w.-]+(/[\w.-]+)+", '"group/project"'),
    "jira": (r"[A-Za-z]\w*", 'the project\'s key, such as "PAY"'),
    "linear": (r"[A-Za-z]\w*", 'the team\'s key, such as "ENG"'),
}


def with_defaults(settings: Settings) -> Settings:
    return settings.model_copy(update={name: _complete(getattr(settings, name)) for name in SECTIONS})


def service_mistakes(settings: Settings) -> Iterator[Mistake]:
    for name in SECTIONS:
        for key, problem in _problems(name, getattr(settings, name), settings):
            yield Mistake((name, key), f"{name}.{key} {problem}")


def token_variables(settings: Settings) -> set[str]:
    """Name the tokens that no worker needs. The usual ones are included, in case a daemon's settings change."""
    names = {settings.tracker.token_env, settings.forge.token_env, settings.fleet.api_key_env, "GH_TOKEN"}
    names |= {name for _, name in _HOSTED.values()}
    return set(filter(None, names - {model.api_key_env for model in settings.models.values()}))


def _complete(service: Service) -> Service:
    if service.kind not in _HOSTED:
        return service
    url, variable = _HOSTED[service.kind]
    is_hosted = (service.url or url).rstrip("/") in (url, url.replace("api.", ""))
    token_env = service.token_env or (variable if is_hosted else None)
    return service.model_copy(update={"url": service.url or url, "token_env": token_env})


def _problems(section: str, service: Service, settings: Settings) -> Iterator[tuple[str, str]]:
    if service.kind is None:
        if service != type(service)():
            remedy = 'Add it, as in kind = "github". A file that sets kind or url has the whole section.'
            yield "kind", f"is missing. {remedy}"
        return
    if section == "forge" and not service.is_forge:
        yield "kind", f'must be "github", "gitlab", "gitea" or "forgejo": {service.title} has no pull requests.'
    if not _is_plain_address(service.url or ""):
        yield "url", f"must be {service.title}'s address, starting with https:// or http://, with no password or query."
    pattern, example = _PROJECTS.get(service.kind, _REPOSITORY)
    project = service.project or ""
    if not re.fullmatch(pattern, project, re.ASCII) or re.search(r"(^|/)\.\.?(/|$)|\.git$", project):
        yield "project", f"must be {example}."
    token = os.environ.get(service.token_env or "", "").strip()
    if not is_variable_name(service.token_env or ""):
        yield "token_env", "must be the name of the environment variable that holds the token, not a token or $NAME."
    elif service.token_env in {model.api_key_env for model in settings.models.values()}:
        yield "token_env", "is a model's api_key_env too, and workers must not hold this token. Use two variables."
    elif len(token) >= 16 and token in settings.model_dump_json():  # A short value may be an ordinary word.
        yield "token_env", "names a token that the settings hold too, and they are copied into the ledger. Remove it."


def _is_plain_address(url: str) -> bool:
    try:
        urlsplit(url).port  # noqa: B018
    except ValueError:
        return False
    return bool(re.fullmatch(r"https?://[\w\[][\w.:\[\]-]*(/[\w./~%-]*)?", url, re.ASCII))
