"""SSH signatures, made and checked by `ssh-keygen -Y`, as git does for commits.

A namespace says what a signature is for, so that one made for a sign-off is no good for a receipt.
"""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.text import printable

_SIGNER = re.compile(r"(?m)^[ \t]*(?!ssh-|ecdsa-|sk-)[^#\s].*[ \t](?:ssh|ecdsa|sk)-\S+[ \t]+AAAA")


def require_signers(allowed: str, name: str) -> None:
    """Refuse an allowed-signers file under which no signature could ever be good."""
    if not _SIGNER.search(allowed):
        raise SetupError(f"{name} names no signer. Write a line for each, as in: ann@example.org ssh-ed25519 AAAA...")
    _ssh_keygen("find-principals", message=b"", env={"PATH": os.environ.get("PATH", os.defpath)})  # Is it installed?


def sign(message: bytes, key: Path, namespace: str) -> str:
    """Return an armoured signature. `key` is a private key, or a public one whose private half an agent holds."""
    if not key.is_file():
        raise SetupError(f"There is no SSH key at {key}. Name a private key, or the public half of one in your agent.")
    done = _ssh_keygen("sign", "-n", namespace, "-f", str(key.absolute()), message=message, env=os.environ)
    if done.returncode:
        words = printable(done.stderr.decode(errors="replace")).strip().rpartition("\n")[2].rstrip(".")
        raise SetupError(f"ssh-keygen could not sign with {key}: {words}. Name another key, or add it to your agent.")
    return done.stdout.decode()


def is_signed_by(
    principal: str, message: bytes, signature: str, allowed: bytes, namespace: str, at: float | None = None
) -> bool:
    """Check that the signature is good, and by a key that `allowed` gave this principal at that time."""
    when = [] if at is None else ["-O", time.strftime("verify-time=%Y%m%d%H%M%S", time.gmtime(at))]
    done = _check("verify", "-I", principal, "-n", namespace, *when, message=message, sig=signature, allowed=allowed)
    return done.returncode == 0


def signer(message: bytes, signature: str, allowed: bytes, namespace: str) -> str | None:
    """Return who made this signature, if it is good and an allowed-signers file has their key."""
    found = _check("find-principals", message=b"", sig=signature, allowed=allowed)
    principals = found.stdout.decode(errors="replace").replace(",", "\n").splitlines()
    return next((each for each in principals if is_signed_by(each, message, signature, allowed, namespace)), None)


def fingerprint(message: bytes, signature: str, namespace: str) -> str | None:
    """Return the `SHA256:…` of the key that made a good signature. It says nothing of whose key that is."""
    done = _check("check-novalidate", "-n", namespace, message=message, sig=signature, allowed=None)
    return done.stdout.decode(errors="replace").split()[-1] if done.returncode == 0 else None


def _check(*arguments: str, message: bytes, sig: str, allowed: bytes | None) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryDirectory(prefix="scarsd-") as folder:
        files = []
        for option, content in (("-s", sig.encode(errors="replace")), ("-f", allowed)):
            if content is not None:
                (path := Path(folder, option)).write_bytes(content)
                files += [option, str(path)]
        # Times without a zone, ours and those in the file, must mean the same wherever they are checked.
        env = {"PATH": os.environ.get("PATH", os.defpath), "TZ": "UTC"}
        return _ssh_keygen(*(each.replace("\0", "?") for each in arguments), *files, message=message, env=env)


def _ssh_keygen(*arguments: str, message: bytes, env: Mapping[str, str]) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["ssh-keygen", "-Y", *arguments], input=message, env=env, capture_output=True, check=False
        )
    except FileNotFoundError:
        raise SetupError("Signatures need ssh-keygen, which is not on PATH. Install OpenSSH 8.7 or later.") from None
