"""The HTTP client that every adapter shares. It is the only sender of a token, and sends it to one origin."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import cache
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from scarsd.contracts.settings import Service
from scarsd.contracts.text import storable
from scarsd.trackers.adapters.replies import HttpReply, error_for, throttled_for
from scarsd.trackers.errors import ServiceError, Unavailable

T = TypeVar("T")
Query = Mapping[str, str | int]

ATTEMPTS = 4
MAX_WAIT_S = 60
MAX_PAGES = 200
MAX_BYTES = 16 << 20
MAX_LOG_BYTES = 128 << 20
_MAX_REDIRECTS = 5
_DEADLINE_S = 120
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)


class Wire(BaseModel):
    """The part of a service's answer that scarsd reads."""

    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)


class Client:
    """Each `what` ends the sentence "Could not …", as in `read issue 553 of acme/shop`."""

    def __init__(self, service: Service, root: str, headers: Mapping[str, str], secrets: list[str]) -> None:
        self.sleep: Callable[[float], None] = time.sleep
        self.requests = 0
        self._service, self._root, self._headers = service, root, headers
        # A short value may be an ordinary word.
        self._secrets = sorted((secret for secret in secrets if len(secret) >= 12), key=len, reverse=True)
        try:
            self._url = httpx.URL(root)
            self._http = httpx.Client(timeout=httpx.Timeout(30, connect=10), headers={"User-Agent": "scarsd"})
        except (httpx.InvalidURL, ValueError, ImportError, OSError) as error:
            remedy = "Check the url in the settings, and any proxy or certificate variables."
            raise ServiceError(f"{root} cannot be used ({type(error).__name__}). {remedy}") from None

    def close(self) -> None:
        self._http.close()

    def hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[token]")
        return text

    def get(self, path: str, shape: type[T], what: str, query: Query | None = None) -> T:
        return self.parse(self.request("GET", path, what, query=query), shape, what)

    def send(self, method: str, path: str, body: object, shape: type[T], what: str, *, repeatable: bool = False) -> T:
        return self.parse(self.request(method, path, what, body=body, repeatable=repeatable), shape, what)

    def pages(self, path: str, shape: type[T], what: str, query: Query) -> Iterator[T]:
        """Yield each page. Only the query of a `Link` header is used, so that it cannot lead anywhere else."""
        for _ in self.page_numbers(what):
            reply = self.request("GET", path, what, query=query)
            yield self.parse(reply, shape, what)
            if (following := reply.next_query) is None:
                return
            query = {**query, **following}

    def items(self, path: str, shape: type[T], what: str, query: Query | None = None) -> Iterator[T]:
        for page in self.pages(path, list[shape], what, {"per_page": 100, **(query or {})}):  # type: ignore[valid-type]
            yield from page

    def page_numbers(self, what: str) -> Iterator[int]:
        """Count pages up to the limit and then fail, since the start of a list would pass for the whole."""
        yield from range(1, MAX_PAGES + 1)
        raise ServiceError(f"Could not {what}: {self._url.host} has over {MAX_PAGES} pages of it. Ask for less.")

    def tail(self, path: str, what: str, limit: int) -> str:
        """Fetch the end of a log. It may be kept on another host, which is not sent the token."""
        reply = self.request("GET", path, what, keep=4 * limit)
        if reply.size <= limit or (len(reply.text) <= limit and reply.size <= 4 * limit):
            return reply.text
        whole = f"the first {MAX_LOG_BYTES:,} bytes" if reply.size > MAX_LOG_BYTES else f"a log of {reply.size:,} bytes"
        return f"[The last {limit:,} characters of {whole}]\n{reply.text[-limit:]}"

    def download(self, address: str, hosts: Iterable[str], limit: int, *, with_token: bool) -> bytes:
        """Fetch a file, and stop once past `limit`. Neither it nor a redirect may lead away from `hosts`."""
        allowed = {_origin(httpx.URL(host)) for host in hosts}
        try:
            url = httpx.URL(address)
            for _ in range(_MAX_REDIRECTS + 1):
                if _origin(url) not in allowed or url.userinfo:
                    raise ServiceError(f"It is not on {self._service.title}'s own host. Attach it to the ticket.")
                self._http.cookies.clear()
                self.requests += with_token
                with self._http.stream("GET", url, headers=self._headers if with_token else {}) as response:
                    if response.next_request is None:
                        return _start_of(response.raise_for_status(), limit)
                    url, with_token = response.next_request.url, False
        except httpx.HTTPStatusError as error:
            raise ServiceError(f"{self._service.title} answered {error.response.status_code}.") from None
        except (httpx.RequestError, httpx.InvalidURL) as error:
            raise ServiceError(f"It could not be fetched ({type(error).__name__}).") from None
        raise ServiceError(f"{self._service.title} redirects without end.")

    def parse(self, reply: HttpReply, shape: type[T], what: str) -> T:
        try:
            # Through `json` first: it accepts the lone surrogates that pydantic's parser does not.
            text = storable(json.dumps(json.loads(reply.text), ensure_ascii=False))
            parsed: T = _adapter(shape).validate_json(text)  # type: ignore[arg-type]
        except (ValueError, RecursionError) as error:
            place = ".".join(map(str, error.errors()[0]["loc"])) if isinstance(error, ValidationError) else ""
            raise ServiceError(
                f"Could not {what}: {self._root} did not answer as {self._service.title}'s API does"
                f"{f' (at {place})' if place else ''}. Check kind and url in the settings."
            ) from None
        return parsed

    def request(
        self,
        method: str,
        path: str,
        what: str,
        *,
        query: Query | None = None,
        body: object = None,
        repeatable: bool = False,
        keep: int | None = None,
    ) -> HttpReply:
        """Send a request, with retries. A POST that may have arrived is not sent again, unless it is `repeatable`."""
        url = httpx.URL(self._root + path, params=query)
        content = None if body is None else self.hide(json.dumps(body)).encode()
        repeatable |= method != "POST"
        attempt = 0
        while True:
            attempt += 1
            wait = 2.0 ** (attempt - 2)
            try:
                reply = self._follow(method, url, content, keep, what)
            except httpx.RequestError as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise ServiceError(
                        f"Could not {what}: the certificate of {self._url.host} is not trusted ({error}). If your "
                        "company signs its own, set SSL_CERT_FILE to a PEM file that holds its authority."
                    ) from None
                cause = self.hide(f"{self._url.host} did not answer ({str(error) or type(error).__name__})")
                problem = Unavailable(f"Could not {what}: {cause}. Check the url and the network, and try again.")
                may_retry = repeatable or isinstance(error, _NEVER_SENT)
            else:
                if (failure := error_for(reply, self._service, what)) is None:
                    return reply
                if not isinstance(failure, Unavailable):
                    raise failure
                problem, asked = failure, throttled_for(reply)
                may_retry, wait = repeatable or (asked is not None and reply.status < 500), asked or wait
            if not may_retry or attempt == ATTEMPTS or wait > MAX_WAIT_S:
                raise problem
            self.sleep(wait)

    def _follow(self, method: str, url: httpx.URL, content: bytes | None, keep: int | None, what: str) -> HttpReply:
        is_own_host = True
        for _ in range(_MAX_REDIRECTS + 1):
            headers = {
                "Accept": "application/json" if keep is None else "*/*",
                **(self._headers if is_own_host else {}),
            }
            headers |= {"Content-Type": "application/json"} if content else {}
            self._http.cookies.clear()  # A session's cookie is as good as the token, and cookies ignore ports.
            request = self._http.build_request(method, url, content=content, headers=headers)
            self.requests += is_own_host
            with closing(self._http.send(request, stream=True)) as response:
                if response.next_request is None:
                    return self._read(response, keep, what, is_own_host=is_own_host)
                url = response.next_request.url
            # No token is sent after a redirect to another host, or that host could choose what is asked with it.
            is_own_host &= _origin(url) == _origin(self._url)
            may_leave = keep is not None and url.scheme in ("https", self._url.scheme)
            if not (is_own_host or may_leave) or response.next_request.method != method:
                raise ServiceError(
                    f"Could not {what}: {self._url.host} redirects to {url.scheme}://{url.netloc.decode()}{url.path}, "
                    "which scarsd does not follow. If the project has moved, change url or project in the settings."
                )
        raise ServiceError(f"Could not {what}: {self._url.host} redirects without end. Check url in the settings.")

    def _read(self, response: httpx.Response, keep: int | None, what: str, *, is_own_host: bool) -> HttpReply:
        data, size, deadline = bytearray(), 0, time.monotonic() + _DEADLINE_S
        for chunk in response.iter_bytes():
            data += chunk
            size += len(chunk)
            if time.monotonic() > deadline:  # httpx's timeout bounds each read, not the whole.
                raise httpx.ReadTimeout(f"still sending after {_DEADLINE_S} s")
            if keep is not None:
                del data[:-keep]
                if size > MAX_LOG_BYTES:
                    break
            elif size > MAX_BYTES:
                raise ServiceError(f"Could not {what}: the answer is over {MAX_BYTES >> 20} MiB. Check the url.")
        text = self.hide(data.decode(errors="replace"))
        link = response.links.get("next", {}).get("url")
        return HttpReply(response.status_code, dict(response.headers), text, size, link, is_own_host)


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _start_of(response: httpx.Response, limit: int) -> bytes:
    data, deadline = bytearray(), time.monotonic() + _DEADLINE_S
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > limit:
            break
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout(f"still sending after {_DEADLINE_S} s")
    return bytes(data)


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
