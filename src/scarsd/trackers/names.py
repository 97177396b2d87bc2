"""A service's addresses, and the key that a ticket's name stands for. No request is made here."""

import re
from urllib.parse import unquote, urlsplit

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Service
from scarsd.contracts.text import printable

_API_PATHS = {
    "gitlab": "/api/v4",
    "gitea": "/api/v1",
    "forgejo": "/api/v1",
    "jira": "/rest/api/3",
    "linear": "/graphql",
}
# Only these are known to have their site one level up. Git sends the token there.
_VENDORS_API = re.compile(r"https://api\.(github\.com|[\w-]+\.ghe\.com|linear\.app)")
_NUMBER = "0*([1-9][0-9]{0,11})"
_KEY = "([A-Za-z][A-Za-z0-9_]{0,30}-[1-9][0-9]{0,11})"


def api_root(service: Service) -> str:
    url, path = (service.url or "").rstrip("/"), _API_PATHS.get(service.kind or "", "")
    return "https://api.github.com" if url == "https://github.com" else url.removesuffix(path) + path


def site(service: Service) -> str:
    """Return the address that browsers and git use."""
    root = api_root(service).removesuffix(_API_PATHS.get(service.kind or "", "/api/v3"))
    return root.replace("://api.", "://", 1) if _VENDORS_API.fullmatch(root) else root


def is_jira_gateway(service: Service) -> bool:
    """Whether Jira is reached at the address for scoped tokens, which does not show the site's own."""
    return service.kind == "jira" and "/ex/jira/" in api_root(service)


def is_url(name: str) -> bool:
    return bool(re.match("https?://", name, re.IGNORECASE))


def may_be_key(name: str) -> bool:
    """Whether any tracker could have a ticket of this name."""
    return is_url(name) or bool(re.fullmatch(rf"([\w./-]*#)?{_NUMBER}|{_KEY}", name))


def key_for(service: Service, name: str) -> str | None:
    """Map any name of a ticket to its key. An address that is not a ticket of this tracker is refused."""
    if is_url(name):
        return _key_in_url(service, name)
    if service.kind is None:
        return None
    if number := re.fullmatch(rf"(?:(?:{re.escape(service.project or '')})?#)?{_NUMBER}", name, re.IGNORECASE):
        return number[1] if service.is_forge else f"{service.project}-{number[1]}".upper()
    return name.upper() if not service.is_forge and re.fullmatch(_KEY, name) else None


def _key_in_url(service: Service, url: str) -> str:
    if service.kind is None:
        raise SetupError("A ticket's address needs a tracker, and none is set. Add [tracker] to scarsd.toml.")
    home, origin = site(service), _origin(url)
    if is_jira_gateway(service) and origin.endswith((".atlassian.net", ".jira.com")):
        home = origin  # Whether it is the right site is checked once the ticket has been read.
    if origin != _origin(home):
        raise SetupError(
            printable(f"That address is on {origin or 'no host'}, but the tracker is {home}, so nothing was sent. ")
            + "Give one of its tickets, or change [tracker] in scarsd.toml."
        )
    parts, prefix = urlsplit(url), re.escape(urlsplit(home).path)
    patterns = {
        "jira": rf"(?:.*/(?:browse|issues)/|.*[?&]selectedIssue=){_KEY}(?:[/?&].*)?",
        "linear": rf"/[^/]+/issue/{_KEY}[/?].*",
    }
    usual = rf"/{re.escape(service.project or '')}(?:/-)?/(?:issues|work_items)/{_NUMBER}/?\?.*"
    pattern = prefix + patterns.get(service.kind, usual)
    if found := re.fullmatch(pattern, f"{unquote(parts.path)}?{parts.query}", re.IGNORECASE):
        return found[1].upper()
    raise SetupError(
        printable(f"{origin}{parts.path} is not a ticket of {service.project}. ")
        + "Give an issue's address or key, or change tracker.project in scarsd.toml."
    )


def is_same_site(first: str, second: str) -> bool:
    return _origin(first) == _origin(second)


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url)
        port = "" if parts.port in (None, {"http": 80, "https": 443}[parts.scheme]) else f":{parts.port}"
    except ValueError:
        return ""
    return f"{parts.scheme}://{(parts.hostname or '').removeprefix('www.')}{port}"
