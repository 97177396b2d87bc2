"""Decides from a provider's error what to do about it. Providers agree on neither statuses nor words."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto

import litellm

from scarsd.contracts.settings import Model
from scarsd.contracts.text import clipped, storable
from scarsd.worker.keys import Keys

_OVERFLOW = re.compile(
    r"context[ _-]?(length|window|size|limit)|(prompt|input|request) (is )?too (long|large)|too many (input )?tokens"
    r"|maximum (number of tokens|prompt length)|reduce the length",
    re.IGNORECASE,
)
# OpenAI's 429 for one request that is larger than a whole minute's tokens. No wait helps.
_OVER_THE_RATE = re.compile(r"request too large for", re.IGNORECASE)
# The model did reply, and is paid for, but its server or litellm could make nothing of the reply.
_GARBLED = re.compile(
    r"MALFORMED_FUNCTION_CALL|UNEXPECTED_TOOL_CALL|tool_use_failed|unknown items in responses API"
    r"|(error parsing|failed to parse) (tool call|input at pos)",
    re.IGNORECASE,
)
_STALE_THINKING = re.compile(r"invalid\W+signature\W+in\W+thinking|thinking.{0,60}cannot be modified", re.IGNORECASE)
# The words, too, since an error in the middle of a stream has no status of its own.
_BUSY = re.compile(r"overloaded|rate[ _]limit|slow_down|throttling|RESOURCE_EXHAUSTED|system_resource", re.IGNORECASE)
_BUSY_STATUSES = (429, 502, 503, 504, 529)
# A gateway that has already answered 200 gives the real status as the error's code.
_STATUS_IN_BODY = re.compile(r"['\"]code['\"]: ['\"]?([45]\d\d)\b")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_RETRY_DELAY = re.compile(r'retryDelay\W+([\d.]+)s"')
_LITELLM_PREFIX = re.compile(r"^(litellm\.\w+: |\w+Error: |\w+Exception - )+")

# What no wait and no other request can cure, by the words that give it away. The first match wins.
_REMEDIES = {
    r"Google Cloud SDK not found|No module named '(google|vertexai)": (
        "Vertex AI needs Google's SDK. Install scarsd with its extra, as scarsd[vertex]."
    ),
    r"No module named 'azure": "Microsoft Entra needs azure-identity. Install scarsd with its extra, as scarsd[azure].",
    r"CERTIFICATE_VERIFY_FAILED": (
        "If your company signs its own certificates, set SSL_CERT_FILE to a PEM file that holds its authority."
    ),
    r"not supported.{0,100}/chat/completions.{0,100}/responses": (
        "This model takes tools only on the Responses API. Write its id as {on_responses}."
    ),
    # Gemini names a delay with these two as well.
    r"quota exceeded for metric\S* \S+ limit: 0\b": (
        "{key} has no quota for this model. Turn on billing for its project, or choose another model."
    ),
    r"quotaId\W+\w+PerDay": (
        "{key} has used up today's quota for this model. Raise the quota, or choose another model."
    ),
    # Not "quota" or "billing" alone: Gemini words its limit for a minute that way.
    r"insufficient[ _](quota|balance|credit|funds)|credit[ _]balance|credits are depleted|all available credits"
    r"|specified (workspace )?API usage limits|(spend|usage)_limit_(exceeded|reached)|spending cap|billing_error": (
        "{key} belongs to an account that is empty or at its spending limit. Add credit, or raise the limit."
    ),
    r"model_not_found|(invalid|unknown) model|not a valid model|provider not provided": (
        "Check the model's id. `scarsd models` says if it is retired."
    ),
}
_REMEDIES_BY_STATUS = {
    401: "{key} was not accepted. Export a valid one, and name its variable in api_key_env.",
    402: "{key} belongs to an account that cannot pay. Add credit.",
    403: "{key} may not use this model. Check its permissions and its account.",
    404: "Check the model's id and api_base. `scarsd models` says if it is retired.",
}


class Kind(Enum):
    TRANSIENT = auto()  # Wait, and send it again a few times.
    BUSY = auto()  # The same for minutes, since the provider is there and will have room again.
    OVERFLOW = auto()  # Send less.
    GARBLED = auto()  # Take it for a reply that made no call.
    STALE_THINKING = auto()  # Send it without the model's earlier thinking.
    REJECTED = auto()  # Never send this request again.
    PERMANENT = auto()  # No request to this model can work.


@dataclass(frozen=True)
class Fault:
    kind: Kind
    message: str  # Short, and free of keys.
    retry_after_s: float | None = None
    remedy: str = ""  # A template, which `explained` fills in.

    def explained(self, model: Model) -> str:
        """Return the provider's message, followed by what a person can do about it."""
        if not self.remedy:
            return self.message
        route = "azure" if model.id.startswith("azure/") else "openai"
        remedy = self.remedy.format(
            key=f"The key in {model.api_key_env}" if model.api_key_env else "The key",
            on_responses=f"{route}/responses/{model.id.partition('/')[2] or model.id}",
        )
        return f"{self.message.rstrip('.')}. {remedy}"


def diagnose(error: Exception, keys: Keys) -> Fault:
    # litellm's own exception drops the provider's error code, which is still in those that led to it.
    details = " ".join(f"{cause} {getattr(cause, 'body', '')}" for cause in _causes(error))
    message = _LITELLM_PREFIX.sub("", str(error)).partition("\nTraceback")[0].strip()
    message = clipped(keys.hide_in_error(storable(message)), 600)
    if _GARBLED.search(details):  # First, since such an error quotes the model, which may have said anything.
        return Fault(Kind.GARBLED, message)
    status = getattr(error, "status_code", 500)
    if status in (None, 500) and (in_body := _STATUS_IN_BODY.search(details)):
        status = int(in_body[1])
    if remedy := _remedy(error, details) or _REMEDIES_BY_STATUS.get(status):
        return Fault(Kind.PERMANENT, message, remedy=remedy)
    return Fault(_kind(error, status, details), message, _retry_after(error, details))


def _remedy(error: Exception, details: str) -> str | None:
    """Return what a person must do, if no request to this model can work until then."""
    for words, remedy in _REMEDIES.items():
        if re.search(words, details, re.IGNORECASE):
            return remedy
    if isinstance(error, litellm.UnsupportedParamsError):
        return "Remove that from the model's params."
    if isinstance(error, ImportError):
        return "Install that package where scarsd is installed."
    return None


def _kind(error: Exception, status: object, details: str) -> Kind:
    if _STALE_THINKING.search(details):
        return Kind.STALE_THINKING
    is_too_large = isinstance(error, litellm.ContextWindowExceededError) or status == 413
    if is_too_large or _OVER_THE_RATE.search(details) or (status != 429 and _OVERFLOW.search(details)):
        return Kind.OVERFLOW
    if isinstance(status, int) and 400 <= status < 500 and status not in (408, 409, 429):
        return Kind.REJECTED
    # litellm turns some statuses into 500, which is also what it calls a connection that failed.
    statuses = [status, *(getattr(cause, "status_code", None) for cause in _causes(error))]
    if any(each in _BUSY_STATUSES for each in statuses) or _BUSY.search(details):
        return Kind.BUSY
    return Kind.TRANSIENT


def _retry_after(error: Exception, details: str) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or {}
    if _NUMBER.fullmatch(milliseconds := str(headers.get("retry-after-ms", "")).strip()):
        return float(milliseconds) / 1000
    value = str(headers.get("retry-after", "")).strip()
    if _NUMBER.fullmatch(value):
        return float(value)
    if found := _RETRY_DELAY.search(details):
        return float(found[1])
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
