"""Finds the mistakes in `[fleet]` that show without connecting to it."""

import re
from collections.abc import Iterator

from scarsd.contracts.settings import Fleet
from scarsd.settings.mistakes import Mistake, is_variable_name

_ADDRESS = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", re.ASCII)
_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
# ssh://git@host names an account. Over HTTP, what comes before the @ is often a token on its own.
_CREDENTIALS = re.compile(r"^https?://[^/]*@|://[^/@]*:[^/@]*@|[?&][\w-]*(key|token)=", re.IGNORECASE)


def fleet_mistakes(fleet: Fleet) -> Iterator[Mistake]:
    for key, problem in _problems(fleet):
        yield Mistake(("fleet", key), f"fleet.{key} {problem}")


def _problems(fleet: Fleet) -> Iterator[tuple[str, str]]:
    if fleet.address is None:
        if fleet != Fleet():
            yield "address", "is missing. Give Temporal's host and port. A file that sets it has the whole section."
        return
    if not ((found := _ADDRESS.fullmatch(fleet.address)) and 0 < int(found[2]) < 2**16):
        yield "address", 'must be a host and a port, as in "temporal.example.org:7233". For TLS, add tls = true.'
    for key, name in (("namespace", fleet.namespace), ("queue", fleet.queue)):
        if not _NAME.fullmatch(name):
            yield key, "must be a name of at most 100 letters, digits, dots, dashes and underscores."
    if not fleet.remote or fleet.remote[0] == "-" or not fleet.remote.isprintable():
        yield "remote", "must be the name or the address of a git remote that every machine can push to."
    elif _CREDENTIALS.search(fleet.remote):
        yield "remote", "seems to hold a token or a password. Use SSH, or one of git's credential helpers."
    if fleet.api_key_env is not None and not is_variable_name(fleet.api_key_env):
        yield "api_key_env", "must be the name of the environment variable that holds the key, not a key or $NAME."
    if bool(fleet.tls_cert) != bool(fleet.tls_key):
        yield "tls_key" if fleet.tls_cert else "tls_cert", "is missing. A client certificate needs both its files."
    for key, path in (("tls_ca", fleet.tls_ca), ("tls_cert", fleet.tls_cert), ("tls_key", fleet.tls_key)):
        if path is not None and ("-----BEGIN" in path or not path.isprintable() or not path):
            yield key, "must be the path of a PEM file, not its content."
    if fleet.tls is False and fleet.model_copy(update={"tls": None}).uses_tls:
        yield "tls", "is false, but api_key_env and the tls_ settings need TLS. Remove one or the other."
