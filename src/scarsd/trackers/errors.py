"""What can go wrong with a tracker or a forge. Each message names the cause and the remedy, and holds no token."""

from scarsd.contracts.base import SetupError


class ServiceError(SetupError):
    """The service did not do what was asked. Asking again will not help, unless this is `Unavailable`."""


class BadToken(ServiceError):
    """The token is missing, expired or revoked."""


class Forbidden(ServiceError):
    """The token is good, and lacks a permission."""


class NotFound(ServiceError):
    """It does not exist, or the token may not see it: services do not say which."""


class RequestRejected(ServiceError):
    """The service understood the request, and turned it down."""


class BranchMoved(ServiceError):
    """The forge's branch is not where scarsd left it, so nothing was pushed."""


class Unavailable(ServiceError):
    """An outage or a rate limit. Every method of a tracker or forge may safely be called again."""

    def __init__(self, message: str, retry_after_s: float = 60) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class Throttled(Unavailable):
    """The rate limit is used up, so other requests would fail too."""
