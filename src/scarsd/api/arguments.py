"""Checks the arguments of front ends that have no command line to do it."""

from typing import Annotated

from pydantic import AfterValidator, ValidationError

from scarsd.contracts.base import SetupError
from scarsd.contracts.text import printable


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("a name cannot hold a NUL character")
    return text


Name = Annotated[str, AfterValidator(_without_nul)]
"""A ticket, a file, a revision or a model."""


def bad_arguments(function: str, error: ValidationError, known: list[str]) -> SetupError:
    faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    return SetupError(printable(f"Bad arguments for {function}. {'; '.join(faults)}. It takes {', '.join(known)}."))
