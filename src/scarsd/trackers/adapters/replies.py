"""Reading a service's reply for what went wrong. The five services say the same few things in their own ways."""

import json
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from urllib.parse import parse_qsl

from scarsd.contracts.settings import Service
from scarsd.contracts.text import printable
from scarsd.trackers.errors import BadToken, Forbidden, NotFound, RequestRejected, ServiceError, Throttled, Unavailable
from scarsd.trackers.names import is_jira_gateway, site

_REASON_FIELDS = ("message", "error", "error_description", "errorMessages", "errors", "scope")
_RESET_HEADERS = ("x-ratelimit-reset", "ratelimit-reset", "x-ratelimit-requests-reset")
_USUAL_WAIT_S = 60.0


@dataclass(frozen=True)
class HttpReply:
    status: int
    headers: Mapping[str, str]
    text: str
    size: int
    next_link: str | None
    had_token: bool

    @property
    def next_query(self) -> dict[str, str] | None:
        if self.next_link:
            return dict(parse_qsl(self.next_link.partition("?")[2]))
        return {"page": page} if (page := self.headers.get("x-next-page")) else None


def error_for(reply: HttpReply, service: Service, what: str) -> ServiceError | None:
    status, title, variable = _meant_status(reply, service), service.title, service.token_env
    if 200 <= status < 300:
        return None
    problem = f"Could not {what}: {title} answered {reply.status}{_reason(reply)}."
    if (wait := throttled_for(reply)) is not None and status < 500:
        minutes = math.ceil(wait / 60)
        return Throttled(f"{problem} The rate limit of {variable} is used up. Try again in {minutes} min.", wait)
    if status >= 500 or status == 408:
        return Unavailable(f"{problem} Try again later.", wait or _USUAL_WAIT_S)
    if status in (404, 410) or not reply.had_token:
        return NotFound(f"{problem} It does not exist, or the token in {variable} may not see it.")
    if status == 401:
        return BadToken(f"{problem} The token in {variable} has expired or is not valid. {_new_token(service)}")
    if status == 403:
        needed = reply.headers.get("x-accepted-github-permissions")
        return Forbidden(
            f"{problem} The token in {variable} lacks a permission. Grant it{f': {needed}' if needed else ''}."
        )
    return RequestRejected(problem)


def _new_token(service: Service) -> str:
    if service.kind != "jira":
        return "Export a new one."
    if is_jira_gateway(service):
        return "Export a new one, as EMAIL:TOKEN, with the scopes read:jira-work and read:jira-user."
    return (
        "Export a new one, as EMAIL:TOKEN. A token with scopes, such as a service account's, works only with "
        f'url = "https://api.atlassian.com/ex/jira/CLOUD_ID". {site(service)}/_edge/tenant_info shows the id.'
    )


def throttled_for(reply: HttpReply) -> float | None:
    """How many seconds the service asks for, if it asks for any."""
    headers = reply.headers
    is_limit = (
        reply.status == 429
        or (reply.status == 403 and (headers.get("x-ratelimit-remaining") == "0" or "rate limit" in reply.text.lower()))
        or (reply.status == 400 and "RATELIMITED" in reply.text)
    )
    if reply.status < 400 or not (is_limit or "retry-after" in headers):
        return None
    now = time.time()
    with suppress(KeyError, ValueError):
        after = headers["retry-after"]
        return max(1.0, int(after) if after.isdigit() else parsedate_to_datetime(after).timestamp() - now)
    # GitHub sends the hourly limit's reset with its other limits too, which pass much sooner.
    if headers.get("x-ratelimit-remaining", "0") == "0":
        # Linear limits both requests and their complexity, and sends the reset of each.
        has_requests = headers.get("x-ratelimit-requests-remaining", "0") != "0"
        for name in ("x-ratelimit-complexity-reset",) if has_requests else _RESET_HEADERS:
            if (reset := headers.get(name, "")).isdigit():
                is_milliseconds = len(reset) > 11
                return max(1.0, int(reset[:13]) / (1000 if is_milliseconds else 1) - now + 1)
    return _USUAL_WAIT_S


def _meant_status(reply: HttpReply, service: Service) -> int:
    # Jira goes on as an anonymous user, who finds nothing.
    if reply.headers.get("x-seraph-loginreason", "").startswith(("AUTHENTICATED_FAILED", "AUTHENTICATION_DENIED")):
        return 401
    if service.kind != "linear" or reply.status not in (200, 400):
        return reply.status
    if not (errors := json.dumps(_body(reply).get("errors") or None).lower().removeprefix("null")):
        return reply.status
    signs = {"ratelimited": 429, "authentication": 401, "forbidden": 403, "not found": 404}
    signs |= dict.fromkeys(("internal", "lock timeout", "network error"), 500)
    return next((status for sign, status in signs.items() if sign in errors), 400)


def _reason(reply: HttpReply) -> str:
    words = " ".join(printable("; ".join(dict.fromkeys(_reasons(_body(reply))))).split())
    return f" ({words[:300].rstrip('.')})" if words else ""


def _reasons(value: object) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _reasons(item)
    elif isinstance(value, dict):
        yield from _reasons([value[name] for name in _REASON_FIELDS if name in value] or list(value.values()))


def _body(reply: HttpReply) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(body := json.loads(reply.text), dict):
            return body
    return {}
