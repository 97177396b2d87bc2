"""What every contract is built from."""

import errno
import hashlib
from typing import Annotated

from pydantic import BaseModel, ConfigDict

STORED = object()
# The digest of a file in the blob store. Whatever field has this type, `verify` asks for its file.
Blob = Annotated[str, STORED]


class Frozen(BaseModel):
    """Immutable, and strict about unknown fields."""

    # Schemas are built on first use, so a command pays only for the types that it touches.
    # An alias is the key under which a field is stored and printed. It never changes, though the Python name may.
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, validate_by_name=True, serialize_by_alias=True
    )


class SetupError(Exception):
    """Bad usage, settings, ticket or environment. The message names the cause and the remedy."""


def correctable(error: BaseException) -> SetupError | OSError | None:
    """Return the error, or the first of a group, if the user can correct all of it. Anything else is a bug."""
    if isinstance(error, ExceptionGroup) and error.split((SetupError, OSError))[1] is None:
        return correctable(error.exceptions[0])
    return error if isinstance(error, SetupError | OSError) else None


def explain(error: SetupError | OSError) -> str:
    """Describe an error as its cause and its remedy, followed by any notes that were added to it."""
    return "\n".join([_cause_and_remedy(error), *getattr(error, "__notes__", ())])


def _cause_and_remedy(error: SetupError | OSError) -> str:
    if isinstance(error, SetupError):
        return str(error)
    remedies = {
        errno.ENOSPC: "Make room on the disk",
        errno.EDQUOT: "Make room on the disk",
        errno.EACCES: "Check its owner and permissions",
        errno.EMFILE: "Raise the limit with `ulimit -n`",
    }
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}. {remedies.get(error.errno or 0, 'Put that right')}, then try again."


def digest(content: bytes | str) -> str:
    """The SHA-256 that names this content."""
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()
