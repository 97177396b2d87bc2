"""Reads the files that a record names, from the state folder or from a receipt."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, get_args

from pydantic import BaseModel

from scarsd.contracts.base import STORED, SetupError, digest
from scarsd.workspace.git.repository import GitError, Repository

_DIGEST = re.compile("[0-9a-f]{64}")


class Materials(Protocol):
    """Each method raises SetupError for content that is missing, or is not what its name says."""

    def blob(self, name: str) -> bytes: ...

    def transcript(self, worker: str, name: str) -> bytes: ...

    def commit(self, name: str) -> bytes:
        """Return the commit object, as `git cat-file commit` prints it."""


@dataclass(frozen=True)
class OnDisk:
    repo: Repository

    def blob(self, name: str) -> bytes:
        return self.repo.state.blobs.get(name)

    def transcript(self, worker: str, name: str) -> bytes:
        path = self.repo.state.worker(worker).transcript
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            raise SetupError(f"{path} is missing") from None
        if digest(content) != name:
            raise SetupError(f"the transcript of {worker} was altered")
        return content

    def commit(self, name: str) -> bytes:
        try:
            return self.repo.git("cat-file", "--end-of-options", "commit", name)
        except GitError:
            raise SetupError(f"the commit {name[:12]} is not in this repository") from None


def blobs_named(value: object) -> Iterator[str]:
    """Yield the digests in `Blob` fields, at any depth."""
    return (text for text, stored in _texts(value, stored=False) if stored)


def digests_in(value: object) -> Iterator[str]:
    """Yield every string that looks like a digest, so that a receipt is whole even if a field is not typed `Blob`."""
    return (text for text, _ in _texts(value, stored=False) if _DIGEST.fullmatch(text))


def _texts(value: object, *, stored: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(value, str):
        yield value, stored
    elif isinstance(value, BaseModel):
        for name, member in value:
            yield from _texts(member, stored=name in _blob_fields(type(value)))
    elif isinstance(value, Mapping | tuple | list):
        for member in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(member, stored=stored)


@cache
def _blob_fields(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(name for name, field in model.model_fields.items() if _is_blob(field.rebuild_annotation()))


def _is_blob(annotation: Any) -> bool:
    return annotation is STORED or any(map(_is_blob, get_args(annotation)))
