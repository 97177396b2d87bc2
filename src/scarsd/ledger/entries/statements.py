"""The entries for what people say of a tree: sign-offs, objections, and evidence from outside."""

from typing import ClassVar, Literal

from pydantic import Field

from scarsd.contracts.base import Blob, Frozen
from scarsd.ledger.entries.acts import Act


class Signature(Frozen):
    armoured: str
    signers: Blob = Field(description="The digest of the allowed-signers file that it was checked against.")


class Statement(Frozen):
    """What someone says of one tree. Without a signature, who they are is only what their git settings assert."""

    person: str
    tree: str
    identity: Signature | Literal["asserted"] = "asserted"


class SignedOff(Statement):
    act: ClassVar = Act.DONE
    kind: Literal["signed_off"] = "signed_off"
    because: str = ""


class Objected(Statement):
    """Someone whose sign-off counts refused to give it."""

    act: ClassVar = Act.DECLINE
    kind: Literal["objected"] = "objected"
    because: str


class Submitted(Statement):
    """Values that scarsd did not observe."""

    act: ClassVar = Act.EVENT
    kind: Literal["submitted"] = "submitted"
    values: dict[str, str] = Field(description="Each as a JSON literal, whose spelling is its type.")
