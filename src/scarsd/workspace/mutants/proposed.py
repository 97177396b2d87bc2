"""A critic's own mutant, which it gives as text to replace."""

from scarsd.contracts.mutants import Mutant
from scarsd.contracts.results import ProposedMutant
from scarsd.contracts.text import storable

_SHOWN = 80


def place_mutant(proposed: ProposedMutant, content: bytes) -> Mutant | None:
    """Return the edit of this file, or None unless it changes text that occurs exactly once."""
    old, new = storable(proposed.old), storable(proposed.new)
    if b"\r\n" in content:
        old, new = (text.replace("\r\n", "\n").replace("\n", "\r\n") for text in (old, new))
    if old == new or content.count(old.encode()) != 1:
        return None
    start = content.index(old.encode())
    return Mutant(
        path=proposed.path,
        line=content.count(b"\n", 0, start) + 1,
        start=start,
        end=start + len(old.encode()),
        replacement=new,
        code=" ".join(new.split() or old.split())[:_SHOWN],
        how="" if new.strip() else "removed",
    )
